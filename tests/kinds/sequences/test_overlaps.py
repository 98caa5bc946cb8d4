import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter1d

import seqkit
from seqkit.kinds.sequences.options import SequenceSettings
from seqkit.kinds.sequences.overlaps import find_recordings
from seqkit.kinds.sequences.seen_rows import SeenRows
from seqkit.kinds.sequences.splits import find_places
from seqkit.kinds.sequences.task import SequenceTask


def make_noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def cut_windows(recordings, stride=8, offset=0):
    """Return shuffled windows of 64 rows, with the recording and start row of each."""
    keys = [(index, start) for index in range(len(recordings)) for start in range(offset, 97, stride)]
    indices, starts = np.random.default_rng(0).permutation(keys).T
    return (
        np.array([recordings[index, start : start + 64] for index, start in zip(indices, starts, strict=True)]),
        indices,
        starts,
    )


def standardize(x):
    return (x - np.nanmean(x, axis=1, keepdims=True)) / np.nanstd(x, axis=1, keepdims=True)


def scale_min_max(x):
    return (x - x.min(axis=1, keepdims=True)) / np.ptp(x, axis=1, keepdims=True)


def drop_readings(x):
    return np.where(np.random.default_rng(1).random(x.shape) < 0.02, np.nan, x)


def quantize(x):
    return x.round().clip(-2, 2)


def smooth(x):
    return gaussian_filter1d(x, 4, axis=1)


def load_store(x):
    return seqkit.load_sequences(x, np.arange(len(x)) % 2).store


def build_seen_rows(store, items=None, cut=None):
    return SeenRows.build(store, find_places(store, pd.DataFrame(items)), cut, store)


# The transformations of each recording, and of each window that is cut from it.
VARIANTS = {
    "raw": (np.copy, np.copy),
    "standardized": (np.copy, standardize),
    "min_max_rounded": (np.copy, lambda x: scale_min_max(x).round(2)),
    "five_levels": (quantize, np.copy),
    "missing": (drop_readings, np.copy),
    "missing_per_window": (np.copy, drop_readings),
    "smooth_standardized": (smooth, standardize),
    "combined": (quantize, lambda x: standardize(drop_readings(x)).round(3).astype("float32")),
}


@pytest.mark.parametrize("channel_count", [1, 3])
@pytest.mark.parametrize("variant", VARIANTS)
def test_recordings_are_recovered(variant, channel_count):
    transform_recordings, transform_windows = VARIANTS[variant]
    x, indices, starts = cut_windows(transform_recordings(make_noise(12, 160, channel_count)))
    store = load_store(transform_windows(x))
    starts = pd.Series(starts + store.starts % 64)  # the loader trims empty first rows as padding
    recordings, offsets = find_recordings(store)
    np.testing.assert_array_equal(recordings, pd.factorize(indices)[0])
    np.testing.assert_array_equal(offsets, starts - starts.groupby(indices).transform("min"))


def test_split_keeps_recordings_whole():
    x, indices, _ = cut_windows(make_noise(20, 160, 2))
    split = SequenceTask(seqkit.load_sequences(standardize(x), indices % 2), SequenceSettings()).split
    assert [len(set(indices[rows])) for rows in split] == [14, 2, 4]


def test_one_recording_is_split_by_time():
    recording, starts = make_noise(3000, 1), np.arange(0, 2936, 8)
    x = standardize(np.array([recording[start : start + 64] for start in starts]))
    split = SequenceTask(seqkit.load_sequences(x, starts // 200 % 2), SequenceSettings()).split
    assert starts[split.fitted].max() + 64 <= starts[split.test].min()


NOISE = make_noise(300, 64, 2)
SINES = np.sin(0.3 * np.arange(64)[:, None] + 9 * make_noise(300, 1, 2, seed=1))
INDEPENDENT = {
    "five_levels": quantize(NOISE),
    "smooth": smooth(NOISE),
    "sines": SINES,
    "noisy_sines": SINES + 0.05 * NOISE,
    "five_level_sines": quantize(2 * SINES + 0.2 * NOISE),
    "ramps": NOISE[:, :1] * np.arange(64)[:, None],
    "template": make_noise(64, 2, seed=2) + 0.02 * NOISE,
    "common_channel": np.where([True, False], make_noise(64, 2, seed=2), NOISE),
}


@pytest.mark.parametrize("name", INDEPENDENT)
def test_independent_sequences_do_not_match(name):
    store = load_store(INDEPENDENT[name])
    assert len(set(find_recordings(store)[0])) == 300
    assert not build_seen_rows(store.take(np.arange(200))).find_copies(store.take(np.arange(200, 300))).any()


@pytest.mark.parametrize("decimals", [9, 4, 1])
@pytest.mark.parametrize("offset", [0, 4])
@pytest.mark.parametrize("transform", [np.copy, standardize])
def test_seen_windows_are_recognized(transform, offset, decimals):
    recordings = make_noise(20, 160, 3)
    seen = build_seen_rows(load_store(transform(cut_windows(recordings[:15])[0])))
    x, indices, _ = cut_windows(recordings, offset=offset)
    np.testing.assert_array_equal(seen.find_copies(load_store(transform(x).round(decimals))), indices < 15)


def test_short_rounded_sequences_are_recognized():
    x = make_noise(100, 5, 1)
    is_copy = build_seen_rows(load_store(x[:60])).find_copies(load_store(x.round(2)))
    np.testing.assert_array_equal(is_copy, np.arange(100) < 60)


def make_logs():
    return pd.DataFrame({"id": np.repeat(range(8), 100), "heat": make_noise(800), "life": make_noise(800, seed=1)})


@pytest.mark.parametrize("options", [{}, {"window": 30}])
def test_rounded_logs_are_recognized(options):
    logs = make_logs()
    data = seqkit.load_sequences(logs[logs.id < 6], target="life", **options)
    rounded = seqkit.load_sequences(logs.round(2), target="life", **options)
    is_copy = build_seen_rows(data.store, data.table, data.cut).find_copies(rounded.store)
    np.testing.assert_array_equal(is_copy, rounded.table.id < 6)


def test_test_file_overlap_is_dropped_from_training():
    recordings = make_noise(20, 160, 3)
    x, indices, _ = cut_windows(recordings)
    test_x, test_indices, _ = cut_windows(recordings[15:].round(3), offset=4)
    task = SequenceTask(seqkit.load_sequences(x, indices % 2, test=(test_x, test_indices % 2)), SequenceSettings())
    assert sorted(task.data.table.row[task.split.fitted]) == np.flatnonzero(indices < 15).tolist()
    assert len(task.test_file) == len(test_x)
    assert "65 of 260 training sequences" in task.data.warnings[-1]


def test_test_log_overlap_is_dropped_from_training():
    logs = make_logs()
    task = SequenceTask(seqkit.load_sequences(logs, target="life", test=logs[logs.id > 5].round(2)), SequenceSettings())
    assert set(task.data.table.id[task.split.fitted]) == set(range(6))


def test_training_file_as_test_file_is_refused():
    x, y = make_noise(40, 30, 2), np.arange(40) % 2
    with pytest.raises(seqkit.InputError, match="40 of 40 training sequences share rows"):
        SequenceTask(seqkit.load_sequences(x, y, test=(x.round(2), y)), SequenceSettings())


def test_idle_sequences_in_both_files_are_kept():
    x, y = make_noise(60, 30, 1), np.arange(60) % 2
    x[y == 0] = 0
    task = SequenceTask(seqkit.load_sequences(x[:40], y[:40], test=(x[40:], y[40:])), SequenceSettings())
    assert len(task.split.fitted) == 40


def test_all_zero_test_sequence_matches_no_rounded_training_sequence():
    x = np.random.default_rng(0).normal(0, 0.05, (110, 50, 1))
    x[100] = 0
    data = seqkit.load_sequences(x[:100], ["a", "b"] * 50, test=(x[100:], ["a", "b"] * 5))
    assert len(SequenceTask(data, SequenceSettings()).data.table) == 110
