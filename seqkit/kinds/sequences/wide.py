"""Tables with a row a sequence, under numbered headers such as t1 to t8, or x1 to x8 and y1 to y8."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from seqkit.readers.columns import by_column, end_to_end
from seqkit.readers.numbers import find_decimal, to_numbers

NUMBER = re.compile(r"\d+(?:\.\d+)?")
CHANNEL_INDEX = re.compile(r"(?<![a-z])(?:ch|channel|dim|dimension|axis|sensor|feature|var|lead)[ _]?\d+")
FEWEST_STEPS = 8
MIN_RUN_LENGTH = 5
MOST_BESIDE = 2  # columns of other numbers beside the steps, such as an age
MOST_CHANNELS = 64  # past which numbered columns are never a recording's
EXAMINED = 1000  # rows, to tell which way the values run


def _get_channel_name(header: str) -> str:
    """Return `header` with "#" for each number that is not a channel's index.

    >>> _get_channel_name("X_12"), _get_channel_name("dim2_t12")
    ('x_#', 'dim2_t#')
    """
    header = header.casefold()
    match = CHANNEL_INDEX.search(header)
    if not match or len(NUMBER.findall(header)) < 2:
        return NUMBER.sub("#", header)
    return NUMBER.sub("#", header[: match.start()]) + match[0] + NUMBER.sub("#", header[match.end() :])


def _get_step_numbers(header: str) -> list[float]:
    return list(map(float, NUMBER.findall(header)))


def find_steps(headers: list[str], is_wide: bool = False) -> list[str]:
    """Return the numbered headers sorted by channel and step, or [] if they are too few.

    Args:
        headers: The names of the numeric columns.
        is_wide: Whether each row is known to be a sequence. That allows more columns that are not steps, and fewer
            than FEWEST_STEPS steps if there are several channels, numbered from 0 or 1.

    >>> find_steps(["age", *(f"t{step}" for step in (1, 10, 2, 3, 4, 5, 6, 7))])[-3:]
    ['t6', 't7', 't10']
    >>> find_steps(["x1", "y1", "x2", "y2"], is_wide=True)
    ['x1', 'x2', 'y1', 'y2']
    """
    channel_names = {header: _get_channel_name(header) for header in headers}
    counts = Counter(name for name in channel_names.values() if "#" in name)
    step_count = max(counts.values(), default=0)
    steps = [header for header in headers if counts[channel_names[header]] == step_count]
    min_step_count, max_other_count = (2, max(MOST_BESIDE, len(steps) // 2)) if is_wide else (FEWEST_STEPS, MOST_BESIDE)
    if step_count < min_step_count or len(headers) - len(steps) > max_other_count:
        return []
    steps.sort(key=lambda header: (channel_names[header], _get_step_numbers(header)))
    if step_count < FEWEST_STEPS and (len(steps) == step_count or min(_get_step_numbers(steps[0])) > 1):
        return []
    return steps


def count_channels(steps: list[str]) -> int:
    """Return the number of channels in a result of `find_steps`, which is 1 if that is empty."""
    return max(len(set(map(_get_channel_name, steps))), 1)


def by_step(values: np.ndarray, channel_count: int) -> np.ndarray:
    """Reshape (rows, channels * steps) to (rows, steps, channels)."""
    return values.reshape(len(values), channel_count, values.shape[1] // channel_count).swapaxes(1, 2)


def has_long_runs(cells: pd.Series) -> bool:
    """Return whether `cells` stay constant for MIN_RUN_LENGTH rows on average, as a recording's labels do."""
    run_count = 1 + int(np.count_nonzero(np.diff(pd.factorize(cells)[0])))
    return len(cells) >= MIN_RUN_LENGTH * run_count


def runs_down(cells: pd.DataFrame, labels: pd.Series | None) -> bool:
    """Whether numbered columns are a recording's channels: then a row is far more like the next than a column is."""
    if cells.shape[1] > MOST_CHANNELS:
        return False
    decimal = find_decimal(cells, list(cells.columns))
    top = cells.head(EXAMINED)
    ranks = pd.DataFrame(by_column(to_numbers(end_to_end(top), decimal), top)).rank(pct=True)
    if labels is not None and labels.head(EXAMINED).nunique() <= len(ranks) / 2:  # a class is alike in any order
        ranks -= ranks.groupby(labels.head(EXAMINED).to_numpy()).transform("mean")
    return ranks.diff().abs().mean(axis=None) < ranks.diff(axis=1).abs().mean(axis=None) / 2
