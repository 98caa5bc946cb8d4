"""Sequences from arrays and lists, and from the files that hold those: .npz, aeon's .ts and relational ARFF."""

import io
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import ArrayLike

from seqkit.errors import InputError, listing
from seqkit.kinds.sequences.options import SequenceFile
from seqkit.readers import files
from seqkit.readers.columns import find_column

EXPECTED = "Expected a 3-D array or a list of (steps, features) arrays of numbers"
MIN_AXIS_RATIO = 16  # of the last axis' length to the middle axis', from which an array may be channels-first
NPZ_NAMES = {
    "x": ("x", "data", "sequences"),
    "y": ("y", "labels", "target"),
    "groups": ("groups", "group", "subject", "subjects"),
}


class LabelledArrays(NamedTuple):
    """Sequences as the user has them, with a label and a group for each where there are any."""

    x: ArrayLike
    y: ArrayLike | None = None
    groups: ArrayLike | None = None
    has_classes: bool | None = None  # None leaves it to the type of `y`


def _convert_items(x: ArrayLike) -> list[np.ndarray]:
    """Return each item of `x` as a float array."""
    items = x.to_numpy() if hasattr(x, "to_numpy") else x
    try:
        return [np.asarray(item, float) for item in items]  # type: ignore[union-attr]
    except (TypeError, ValueError) as error:
        raise InputError(f"{EXPECTED}: {error}") from None


def infer_channels_first(x: ArrayLike, notes: list[str]) -> bool:
    """Return whether `x` is clearly in (sequences, channels, steps) order. Append a warning if it is or may be.

    It is if the last axis is the longer one and alone varies in length, or if it is much longer than the middle
    axis and values are smoother along it.
    """
    sequences = _convert_items(x)
    if not sequences or any(sequence.ndim != 2 or not sequence.size for sequence in sequences):
        return False
    row_counts, column_counts = np.array([sequence.shape for sequence in sequences]).T
    if np.ptp(row_counts):
        return False
    row_count, column_count = sequences[0].shape
    # One array of another width among many is a mistake in its channels, not a varying length.
    is_channels_first = bool(np.ptp(column_counts) and np.median(column_counts) > row_count)
    if not np.ptp(column_counts) and column_count > row_count:
        sample = np.ma.masked_invalid(sequences[:: len(sequences) // 100 + 1])
        row_change, column_change = (np.ma.filled(np.abs(np.ma.diff(sample, axis=axis)), 0) for axis in (1, 2))
        is_smoother = row_count == 1 or column_change.mean() < row_change.mean() / 2
        is_longer = column_count >= MIN_AXIS_RATIO * row_count
        is_channels_first = bool(is_smoother and is_longer)
        if is_smoother != is_longer:
            notes.append(
                f"Each sequence is read as {row_count:,} steps of {column_count:,} channels. If the axes are "
                "(sequences, channels, steps), pass --layout channels-first; --layout channels-last confirms them."
            )
    if is_channels_first:
        notes.append(
            f"The axes are read as (sequences, channels, steps), with {row_count:,} channels. "
            "For (sequences, steps, channels), pass --layout channels-last."
        )
    return is_channels_first


def transpose_sequences(arrays: LabelledArrays) -> LabelledArrays:
    """Convert each sequence from (channels, steps) to (steps, channels)."""
    return arrays._replace(x=[sequence.T for sequence in _convert_items(arrays.x)])


def as_sequences(x: ArrayLike) -> list[np.ndarray]:
    """Arrays of shape (steps, features), from a 3-D array or from sequences of any lengths.

    >>> [sequence.shape for sequence in as_sequences([[1, 2, 3], [4, 5]])]
    [(3, 1), (2, 1)]
    """
    sequences = _convert_items(x)
    if not sequences:
        raise InputError(f"{EXPECTED}, but there are no sequences.")
    sequences = [sequence[:, None] if sequence.ndim == 1 else sequence for sequence in sequences]
    for number, sequence in enumerate(sequences):
        if sequence.ndim != 2 or not sequence.size or sequence.shape[1] != sequences[0].shape[1]:
            raise InputError(f"{EXPECTED}, but sequence {number} has shape {sequence.shape}.")
        if np.isinf(sequence).any() or np.isnan(sequence).all():
            raise InputError(f"{EXPECTED}, but sequence {number} has infinity, or nothing but NaN.")
    return sequences


def is_table(x: object) -> bool:
    """Whether `x` has a row a sequence and a fixed number of columns: a 2-D array, a DataFrame or nested lists."""
    if isinstance(x, list):
        are_rows = all(isinstance(row, list) and row and np.isscalar(row[0]) for row in x)
        return are_rows and len(set(map(len, x))) == 1
    if isinstance(x, pd.DataFrame) or hasattr(x, "toarray"):  # as a sparse matrix has
        return True
    if isinstance(x, pd.Series) or not hasattr(x, "__array__"):
        return False
    array = np.asarray(x)
    is_ragged = array.ndim == 1 and array.dtype == object
    return array.ndim <= 2 and not is_ragged


def read_npz(path: Path) -> tuple[LabelledArrays, LabelledArrays | None]:
    """The arrays x, y and groups or, with those of a test split, x_train, x_test and so on."""
    with files.reading(path):
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > files.MOST_BYTES:
                    raise InputError(f"{path.name} unpacks to more than the limit of 2 GB. Use a part of it.")
            with np.load(path, allow_pickle=False) as saved:
                arrays = {name.lower(): saved[name] for name in saved}
        except InputError:
            raise
        except (zipfile.BadZipFile, ValueError) as error:
            raise InputError(f"Cannot read {path.name}: {error}. Save plain arrays, padded with NaN.") from None

    def part(*spellings: str) -> LabelledArrays | None:
        found = {}
        for role, names in NPZ_NAMES.items():
            keys = (spelling.format(name) for spelling in spellings for name in names)
            found[role] = next((arrays[key] for key in keys if key in arrays), None)
        return None if found["x"] is None else LabelledArrays(found["x"], found["y"], found["groups"])

    train = part("{}", "{}_train", "train_{}")
    if train is None:
        raise InputError(f"Expected the arrays x and y, or x_train and y_train, but {path.name} has {listing(arrays)}.")
    return train, part("{}_test", "test_{}")


def extract_relational_sequences(frame: pd.DataFrame, options: SequenceFile) -> LabelledArrays | None:
    """Return the sequences of a multivariate ARFF file of the UEA archive, or None if `frame` is a flat table.

    Args:
        frame: A result of `read_arff`. A relational cell has one record per channel and one field per step.
        options: May name the label attribute, which is otherwise the last.
    """
    relational_names = [name for name in frame if len(frame) and isinstance(frame[name].iloc[0], np.ndarray)]
    if not relational_names:
        return None
    cells = frame[relational_names[0]]
    if len(relational_names) > 1 or any(field[0].kind != "f" for field in cells.iloc[0].dtype.fields.values()):
        raise InputError(f"Expected one relational attribute, all numeric, but got {listing(relational_names)}.")
    sequences = [structured_to_unstructured(cell).T for cell in cells]
    label = find_column(frame, options.label_column or options.target or frame.columns[-1], "--label-column")
    if label in relational_names:
        return LabelledArrays(sequences)
    return LabelledArrays(sequences, frame[label].to_numpy(), has_classes=frame[label].dtype.kind not in "if")


def read_ts(path: Path) -> LabelledArrays:
    """Lines of tags, and then a line a sequence: its channels and its label, with colons between."""
    with files.reading(path):
        content = files.read_bytes(path)
        lines = [line.strip() for line in io.StringIO(content.decode(files.encoding_of(content, path)))]
    tags = {words[0]: words[1] for line in lines if line.startswith("@") and len(words := line.lower().split()) > 1}
    if tags.get("@timestamps") == "true":
        raise InputError(f"{path.name} has a time stamp on each value. Save it without, or as a long table.")
    has_classes = tags.get("@classlabel") == "true"
    has_labels = has_classes or tags.get("@targetlabel") == "true"

    sequences, labels = [], []
    for number, line in enumerate(lines, start=1):
        if not line or line[0] in "#@%":
            continue
        channels = line.split(":")
        if has_labels:
            labels.append(channels.pop())
        try:
            columns = [np.array(channel.replace("?", "nan").split(","), float) for channel in channels]
        except ValueError as error:
            raise InputError(f"Cannot read line {number:,} of {path.name}: {error}.") from None
        sequence = np.full((max(map(len, columns), default=0), len(columns)), np.nan)
        for position, column in enumerate(columns):
            sequence[: len(column), position] = column
        sequences.append(sequence)
    return LabelledArrays(sequences, np.array(labels) if has_labels else None, has_classes=has_classes)
