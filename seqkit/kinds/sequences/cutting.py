"""From continuous recordings to windows, each of which has its last row's label."""

import math
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from seqkit.kinds.sequences.options import SequenceFile
from seqkit.kinds.sequences.store import Store

FEWEST_RECORDINGS = 5  # to hold out whole ones. Fewer are each split by time
LONGEST_WINDOW = 64  # rows, where the user did not choose
LONGEST_HISTORY, SHORTEST_HISTORY = 256, 8  # likewise, for a window that begins with its recording
MOST_BY_DEFAULT = 30_000  # windows, past which the default stride grows
PAUSE = 20  # times the usual step between two rows
MAX_PAUSE_SHARE = 0.01  # of rows; more frequent pauses, such as nights, are part of a recording


class Cut(NamedTuple):
    window: int
    stride: int
    shortest: int  # rows in a window near the start of a recording
    splits_at_pauses: bool | None = None  # None decides for each recording, by MAX_PAUSE_SHARE

    @classmethod
    def choose(cls, lengths: np.ndarray, given: SequenceFile, has_classes: bool) -> Self:
        """A number such as wear builds up, and shows best against how the same recording began."""
        if given.window:
            window = shortest = given.window
        elif has_classes or not _can_hold_out_whole(lengths):
            window = shortest = int(np.clip(np.median(lengths) // 3, 2, LONGEST_WINDOW))
        else:
            window = min(int(lengths.max()), LONGEST_HISTORY)
            shortest = min(window, SHORTEST_HISTORY)
        usual_stride = max(window // 4, 1) if has_classes else 1
        stride_for_limit = math.ceil(lengths.sum() / MOST_BY_DEFAULT)
        return cls(window, given.stride or max(usual_stride, stride_for_limit), shortest)

    def split_recordings(self, store: Store, time_steps: pd.Series, recordings: pd.Series) -> Store:
        """Split the sequences of `store` at time restarts and pauses, so that no window spans one.

        Args:
            store: One sequence per recording.
            time_steps: For each row of `store.values`, the time since the recording's previous row, or NaN.
            recordings: Each row's recording index.
        """
        is_pause = find_pauses(time_steps, recordings)
        if self.splits_at_pauses is None:
            is_pause &= is_pause.groupby(recordings).transform("mean") <= MAX_PAUSE_SHARE
        else:
            is_pause &= self.splits_at_pauses
        is_inside = store.is_used()
        is_inside[store.starts] = False
        splits = np.flatnonzero(is_inside & (is_pause | (time_steps < 0)))
        starts, ends = np.union1d(store.starts, splits), np.union1d(store.starts + store.lengths, splits)
        return Store(store.values, starts, ends - starts)

    def windows(self, recordings: Store) -> Store:
        """Counted back from the end of each recording, so that its last row has a window. A short one stays whole."""
        counts = np.maximum(recordings.lengths - self.shortest, 0) // self.stride + 1
        strides_from_end = np.repeat(np.cumsum(counts), counts) - np.arange(counts.sum()) - 1
        ends = np.repeat(recordings.starts + recordings.lengths, counts) - strides_from_end * self.stride
        starts = np.maximum(ends - self.window, np.repeat(recordings.starts, counts))
        return Store(recordings.values, starts, ends - starts)

    def endings(self, windows: Store) -> Store:
        """The last rows of each, by which it is known again however much of its recording a file has."""
        lengths = np.minimum(windows.lengths, self.shortest)
        return Store(windows.values, windows.starts + windows.lengths - lengths, lengths)

    def every_ending(self, windows: Store) -> Store:
        """Those of these windows, and of any that another stride would cut from the same rows."""
        last_rows = np.flatnonzero(windows.is_used())
        last_rows = last_rows[last_rows >= self.shortest - 1]
        starts = np.concatenate([windows.starts, last_rows + 1 - self.shortest])
        lengths = np.concatenate([windows.lengths, np.full(len(last_rows), self.shortest)])
        return self.endings(Store(windows.values, starts, lengths))

    def __str__(self) -> str:
        return f"windows of {'up to ' if self.shortest < self.window else ''}{self.window}"


def _can_hold_out_whole(lengths: np.ndarray) -> bool:
    """Windows that all begin with their recording could not be split by time."""
    windows = np.maximum(lengths - SHORTEST_HISTORY, 1)
    return len(lengths) >= FEWEST_RECORDINGS and windows.max() < 0.4 * windows.sum()


def find_pauses(time_steps: pd.Series, recordings: pd.Series) -> pd.Series:
    """Mark the `time_steps` that exceed PAUSE times the 90th percentile of their own recording's positive steps."""
    return time_steps > PAUSE * time_steps.where(time_steps > 0).groupby(recordings).transform("quantile", 0.9)
