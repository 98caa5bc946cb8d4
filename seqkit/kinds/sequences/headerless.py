"""Infer the layout and the column roles of a table that has no header."""

import re
from itertools import takewhile

import numpy as np
import pandas as pd

from seqkit.errors import InputError
from seqkit.kinds.sequences import wide
from seqkit.kinds.sequences.giveaways import FEWEST_ROWS
from seqkit.kinds.sequences.options import SequenceFile
from seqkit.kinds.sequences.ordering import MAX_REVERSAL_SHARE, is_regular, read_times, to_float_times
from seqkit.readers.columns import as_text
from seqkit.readers.numbers import find_decimal, is_null, is_numeric, to_numbers

MAX_KEY_COUNT = 3  # leading columns that may be a group, an id or a label

type Roles = dict[str, str]  # from an option, such as "id_column", to a column name


def get_column_number(name: str) -> int | None:
    """Return N for the generated name "column N", or None for any other name."""
    match = re.fullmatch(r"column (\d+)", name)
    return int(match[1]) if match else None


def infer_roles(frame: pd.DataFrame, roles: Roles, features: list[str], options: SequenceFile) -> tuple[Roles, bool]:
    """Complete `roles`, and decide whether each row is a sequence or a time step.

    In a recording, the leading columns that are constant over runs of rows are keys, the next column may be the time,
    and the label is a column of words or the last column. In a wide table, the label is the first or last column.

    Args:
        frame: The table, with generated column names.
        roles: The roles that the user specified.
        features: The input columns that the user specified.
        options: The loader's options.

    Returns:
        All roles, and whether each row is a sequence.
    """
    names = [name for name in frame if get_column_number(name) and name not in (*roles.values(), *features)]
    keys = list(takewhile(lambda name: _is_key(frame[name]), names[:MAX_KEY_COUNT]))
    time = roles.get("time_column") or next((name for name in names[len(keys) :][:1] if _is_time(frame, name)), None)
    names = [name for name in names if name != time]
    recording_label = roles.get("label_column") or _find_recording_label(frame, names, keys, time)
    wide_label = roles.get("label_column") or find_wide_label(frame, names)

    if options.layout == "rows" or options.window:
        is_wide = not options.window
    elif "id_column" in roles:
        is_wide = not frame.duplicated([roles[role] for role in ("group_column", "id_column") if role in roles]).any()
    else:
        label = recording_label or wide_label
        channels = features or [name for name in names if name not in (*keys, label)]
        is_wide = "time_column" not in roles and not _is_recording(frame, channels, label, time)

    if is_wide:
        # Increasing integers or dates number the sequences, whereas fractions are a step by which rows were sorted.
        index_roles = {"time_column": time} if time and _has_no_fractions(frame[time]) else {}
        return ({"label_column": wide_label} if wide_label else {}) | index_roles | roles, True
    inferred = {"label_column": recording_label, "time_column": time}
    keys = [name for name in keys if name != recording_label and (time or not _has_recurring_runs(frame[name]))]
    inferred |= zip([role for role in ("id_column", "group_column") if role not in roles], reversed(keys), strict=False)
    return {role: name for role, name in inferred.items() if name} | roles, False


def find_wide_label(frame: pd.DataFrame, names: list[str]) -> str | None:
    """Return the first or last of `names` if it holds words or a few integers, as labels do in the UCR archive."""
    ends = [name for name in (*names[:1], *names[-1:]) if _may_be_labels(frame[name])]
    return min(ends, key=lambda name: is_numeric(frame[name]), default=None)


def _may_be_labels(cells: pd.Series) -> bool:
    if is_null(cells).all():
        return False
    return not is_numeric(cells) or (_has_no_fractions(cells) and cells.nunique() <= max(len(cells) / 2, 2))


def _has_no_fractions(cells: pd.Series) -> bool:
    return not (to_numbers(cells, ".") % 1 > 0).any() and not (to_numbers(cells, ",") % 1 > 0).any()


def _is_key(cells: pd.Series) -> bool:
    """Return whether `cells` are words or integers that are constant over runs of rows."""
    return wide.has_long_runs(cells) and _has_no_fractions(cells.drop_duplicates())


def _has_recurring_runs(cells: pd.Series) -> bool:
    return not cells[cells != cells.shift()].is_unique


def _read_time_steps(frame: pd.DataFrame, name: str) -> np.ndarray:
    steps = np.diff(to_float_times(read_times(frame, name, find_decimal(frame[[name]], []))))
    return steps[~np.isnan(steps)]


def _is_time(frame: pd.DataFrame, name: str) -> bool:
    """Return whether column `name` holds dates, or numbers that increase apart from ties and rare restarts."""
    try:
        steps = _read_time_steps(frame, name)
    except InputError:
        return False
    if not is_numeric(frame[name]):
        return True
    rise_count, fall_count = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    increases = rise_count >= max(FEWEST_ROWS, len(steps) / 4) and fall_count <= MAX_REVERSAL_SHARE * rise_count
    return bool(increases) and (not fall_count or is_regular(steps) or _has_no_fractions(frame[name]))


def _find_recording_label(frame: pd.DataFrame, names: list[str], keys: list[str], time: str | None) -> str | None:
    """Return the column that can be a recording's label, or None if there is none or there are several."""
    word_columns = [name for name in names if as_text(frame[name].head()).str.match(r"[^\W\d]").all()]
    candidates = [name for name in word_columns if not is_numeric(frame[name]) and _may_be_labels(frame[name])]
    if names and _is_key(frame[names[-1]]) and frame[names[-1]].nunique() > 1:
        candidates = [names[-1]] if names[-1] in candidates else [*candidates, names[-1]]
    if not candidates and not time:  # a key before a time column is an id
        candidates = keys
    return candidates[0] if len(candidates) == 1 else None


def _is_recording(frame: pd.DataFrame, channels: list[str], label: str | None, time: str | None) -> bool:
    """Return whether each row is a time step of `channels`. Raise InputError if both layouts are plausible."""
    if len(frame) < FEWEST_ROWS or not channels:
        return False
    is_narrow = len(channels) < wide.FEWEST_STEPS
    has_label_runs = bool(label) and wide.has_long_runs(frame[label])
    if time:
        steps = _read_time_steps(frame, time)
        is_row_index = is_numeric(frame[time]) and (steps == 1).all()  # which a wide table may have too
        restarts = is_numeric(frame[time]) and (steps < 0).any()
        if is_narrow or restarts or (has_label_runs and not is_row_index):
            return True
    if len(channels) > 1 and wide.runs_down(frame[channels], frame.get(label)):
        return True
    if is_narrow and has_label_runs and len(channels) > 1:
        raise InputError(
            f"The table has no header, and its {len(channels)} columns of numbers may be channels or time steps. "
            "Pass --window N if each row is a time step of a recording, or --layout rows if each row is a sequence."
        )
    return len(channels) == 1


def restore_column_names(frame: pd.DataFrame, training_names: list[str], label: str | None) -> pd.DataFrame:
    """Give a table that lacks the training table's `label` column the names that its columns had in training."""
    numbers = [number for name in training_names if (number := get_column_number(name))]
    names = [name for name in frame if get_column_number(name)]
    if not label or not get_column_number(label) or len(names) != max(numbers) - 1:
        return frame
    new_names = [name for number in range(1, max(numbers) + 1) if (name := f"column {number}") != label]
    return frame.rename(columns=dict(zip(names, new_names, strict=True)))
