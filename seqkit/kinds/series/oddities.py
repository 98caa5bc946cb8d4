"""Values that are no ordinary measurements: a countdown, and a series that stands still."""

import numpy as np

from seqkit.errors import InputError
from seqkit.kinds.series.timeline import Timeline

FEWEST_STALE = 10  # equal values in a row


def refuse_countdown(rows: Timeline, is_training: np.ndarray, target: str | None) -> None:
    """A countdown falls by the same amount at each step, unless it rests at a cap or starts again."""
    steps = rows.changes(rows.values, 1)[is_training]
    falls = steps[steps < 0]
    if len(falls) < max(20, len(steps) / 4) or np.mean(steps > 0) > 0.1:
        return
    if np.isclose(falls, np.median(falls), rtol=1e-3, atol=0).mean() > 0.98 and rows.values[is_training].min() >= 0:
        raise InputError(
            f"{target or 'The target'!r} counts down at a fixed rate, as a remaining life does, so its own past gives "
            "it away and no score would mean anything. To estimate it from the other columns, use the kind "
            "`sequences`. To forecast it all the same, pass --values levels."
        )


def stale_rows(rows: Timeline, usable: np.ndarray, season: int) -> np.ndarray:
    """Mark the long flat stretches of series that otherwise move at nearly every step, as when trading is suspended.

    They say nothing about how large errors are. A series that is often flat, such as a count or a rate, has none.
    """
    is_flat = (rows.changes(rows.values, 1) == 0) & usable
    stretch = np.cumsum(~is_flat)
    is_stale = is_flat & (np.bincount(stretch)[stretch] > max(FEWEST_STALE, season))

    def count(marks: np.ndarray) -> np.ndarray:
        return np.bincount(rows.series, marks)

    moves = count(usable & ~is_flat & ~np.isnan(rows.values))
    usually_moves = (count(is_flat & ~is_stale) < moves / 5) & (count(is_stale) < 2 * moves)
    return is_stale & usually_moves[rows.series]
