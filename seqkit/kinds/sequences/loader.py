"""Load sequences of numbers, each with a class or a number, from a table, a directory, a file of arrays or arrays."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, TypeGuard, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from seqkit.errors import InputError, dropped_notes, listing, refuse_options
from seqkit.kinds.labels import LabelType, in_order, label_type_of, match_labels
from seqkit.kinds.sequences import tables
from seqkit.kinds.sequences.arrays import (
    LabelledArrays,
    extract_relational_sequences,
    infer_channels_first,
    read_npz,
    read_ts,
    transpose_sequences,
)
from seqkit.kinds.sequences.collection import Collection, Trained, from_arrays, from_table, has_label
from seqkit.kinds.sequences.cutting import Cut
from seqkit.kinds.sequences.directories import read_directory
from seqkit.kinds.sequences.options import SequenceFile
from seqkit.kinds.sequences.store import Store
from seqkit.kinds.sequences.tables import Columns
from seqkit.options import documents
from seqkit.readers import files
from seqkit.readers.arff import read_arff
from seqkit.readers.tables import Source, file_name
from seqkit.results import Facts

type Given = Source | ArrayLike | tuple[ArrayLike, ...]  # a file, a table, sequences, or (x, y) and their groups
# For arrays, `label_column` and `target` say whether `y` is classes or numbers.
FOR_ARRAYS = ("test", "label_column", "target", "layout")
VALIDATION_DIRECTORIES = ("val", "valid", "validation", "dev")


@dataclass(frozen=True, eq=False)
class SequenceData:
    """Checked sequences: those to train on, and then any of a test file."""

    kind: ClassVar[str] = "sequences"
    values: np.ndarray  # (rows, channels)
    table: pd.DataFrame  # for each: start, length, row, label, is_test, and any id, time, group and recording
    labels: list[str]  # empty where the label is a number
    label_type: LabelType
    columns: Columns
    cut: Cut | None  # where recordings were cut into windows
    facts: Facts
    warnings: list[str]
    options: SequenceFile

    @property
    def store(self) -> Store:
        return Store(self.values, self.table.start.to_numpy(), self.table.length.to_numpy())

    def summary(self) -> Facts:
        """What was read, chosen and dropped."""
        return {**self.facts, "warnings": self.warnings}


@documents(SequenceFile, only=SequenceFile.model_fields.keys() - {"test"})
def load_sequences(
    source: Source | ArrayLike,
    y: ArrayLike | None = None,
    *,
    groups: ArrayLike | None = None,
    test: Given | None = None,
    **options: object,
) -> SequenceData:
    """Read labelled sequences to train on.

    Args:
        source: A table, a .ts, .arff or .npz file, a directory with one subdirectory of recordings per class, or
            the sequences themselves: an array of shape (sequences, steps, channels), or a list of (steps, channels)
            arrays of any lengths.
        y: With sequences, the class of each, or a float to predict.
        groups: With sequences, such as the person that each is of. No split separates a group.
        test: What to score on in place of a share of `source`: a file, a directory, a table, (x, y) or (x, y, groups).
        {options}

    >>> load_sequences([[1, 2, 3], [4, 5, np.nan]], ["up", "down"]).summary()["lengths"]
    {'shortest': 2, 'median': 2, 'longest': 3}
    """
    given = SequenceFile.parse(**options, **({"test": test} if isinstance(test, str | os.PathLike) else {}))
    if given.label_column and given.target:
        raise InputError("Give either --label-column, for classes, or --target, for numbers.")
    if given.layout and given.window:
        raise InputError(f"--window cuts a recording, so it does not apply with --layout {given.layout}.")
    if isinstance(source, str | os.PathLike) and (
        y is not None or (groups is not None and suffix_of(source) != ".npz")
    ):
        raise InputError("`y` and `groups` go with arrays. For a table, pass label_column, target or group_column.")
    notes: list[str] = []
    own: Given | LabelledArrays = (
        source if y is None and groups is None else LabelledArrays(cast(ArrayLike, source), y, groups)
    )
    if suffix_of(source) == ".npz" and y is None:
        saved, own_test = read_npz(Path(str(source)))
        own = saved if groups is None else saved._replace(groups=groups)
        test = own_test if test is None else test
    if splits := _find_split_directories(source):
        own, test = splits["train"], splits.get("test") if test is None else test
        if unused := [splits[name].name for name in VALIDATION_DIRECTORIES if name in splits]:
            notes.append(f"The directory {listing(unused)} is not read, as validation sequences come from 'train'.")
    train = labelled(collect(own, given, notes), notes)
    if "group" in train.items and train.items.group.nunique() == 1:
        notes.append("There is only one group, so the scores say nothing about another.")
        train = train._replace(items=train.items.drop(columns="group"))
    has_groups = "group" in train.items
    has_classes = train.items.label.dtype.kind != "f"
    labels = in_order(train.items.label.unique()) if has_classes else []

    store, table = train.store, train.items.assign(is_test=False)
    facts = {"file": file_name(source), **_facts(train, labels)}
    if test is not None:
        held_out = labelled(collect(test, given, notes, Trained(train.columns, has_classes, train.cut)), notes)
        check_channels(held_out.store, store.values.shape[1])
        items = held_out.items.assign(is_test=True)
        if not has_groups:
            items = items.drop(columns="group", errors="ignore")
        if has_classes:
            items["label"] = match_labels(items.label, labels)
        store, table = store.joined(held_out.store), pd.concat([table, items], ignore_index=True)
        facts |= {"test_sequences": len(items)}

    table = table.reset_index(drop=True).assign(start=store.starts, length=store.lengths)
    as_given = source[train.columns.label] if isinstance(source, pd.DataFrame) and train.columns.label in source else y
    label_type = label_type_of(labels, None if as_given is None else pd.Series(np.ravel(as_given)))
    return SequenceData(store.values, table, labels, label_type, train.columns, train.cut, facts, notes, given)


def collect(
    source: Given | LabelledArrays, given: SequenceFile, notes: list[str], trained: Trained | None = None
) -> Collection:
    """The sequences of any source. Of an .npz file or a directory with two splits, these are the test's."""
    source = _find_split_directories(source).get("test", source)
    suffix = suffix_of(source)
    if suffix == ".npz":
        first, second = read_npz(Path(str(source)))
        source = second or first
    elif suffix == ".ts":
        source = read_ts(Path(str(source)))
    elif suffix == ".arff":
        frame = read_arff(Path(str(source)))
        source = extract_relational_sequences(frame, given) or frame
        is_last_nominal = frame.shape[1] > 1 and isinstance(frame.dtypes.iloc[-1], pd.StringDtype)
        if is_last_nominal and not (trained or given.label_column or given.target):
            given = given.replace(label_column=frame.columns[-1])  # Weka's default class attribute
    if isinstance(source, str | os.PathLike | pd.DataFrame):
        found = _collect_table(source, given, trained, notes)
    else:
        arrays = LabelledArrays(*source) if _has_labels(source) else LabelledArrays(cast(ArrayLike, source))
        found = _collect_arrays(arrays, given, trained, notes, has_fixed_axes=suffix in (".ts", ".arff"))
    notes += dropped_notes(found.dropped)
    if found.counts["missing"]:
        exception = ", except in a channel that is empty" if np.isnan(found.store.values).any() else ""
        notes.append(f"Missing readings, each filled with the one before it{exception}: {found.counts['missing']:,}.")
    return found


def _find_split_directories(source: object) -> dict[str, Path]:
    """Return the subdirectories of `source` by lower-case name if they are splits, one of them "train", or else {}."""
    if not isinstance(source, str | os.PathLike) or not Path(source).is_dir():
        return {}
    directories = {path.name.lower(): path for path in Path(source).glob("[!._]*/")}
    # "train" is a class, such as a mode of transport, if it is beside other classes.
    are_splits = "train" in directories and directories.keys() <= {"train", "test", *VALIDATION_DIRECTORIES}
    return directories if are_splits else {}


def _collect_table(source: Source, options: SequenceFile, trained: Trained | None, notes: list[str]) -> Collection:
    if options.layout not in (None, "rows") and not trained:
        raise InputError(f"--layout {options.layout} applies to arrays. For a table, the only layout is rows.")
    columns = trained.columns if trained else None
    if not isinstance(source, pd.DataFrame) and Path(source).is_dir():
        table = read_directory(Path(source), options, columns, bool(trained and not trained.has_classes), notes)
    else:
        table = tables.read(source, options, columns, notes)
    return from_table(table, options, trained, notes)._replace(cells=table.as_written)


def _collect_arrays(
    arrays: LabelledArrays, options: SequenceFile, trained: Trained | None, notes: list[str], has_fixed_axes: bool
) -> Collection:
    """Read `arrays` in the axis order of training. `has_fixed_axes` is for file formats that define the order."""
    if has_fixed_axes:
        refuse_options(["layout"] if options.layout and not trained else [], "a .ts or relational ARFF file")
        is_channels_first = False
    elif trained:
        is_channels_first = trained.columns.is_channels_first
    elif options.layout == "rows":
        raise InputError("--layout rows applies to tables. For arrays, pass channels-first or channels-last.")
    elif options.layout:
        is_channels_first = options.layout == "channels-first"
    else:
        is_channels_first = infer_channels_first(arrays.x, notes)
    collection = from_arrays(_as_asked(transpose_sequences(arrays) if is_channels_first else arrays, options, trained))
    return collection._replace(columns=Columns(is_channels_first=is_channels_first))


def _as_asked(arrays: LabelledArrays, given: SequenceFile, trained: Trained | None) -> LabelledArrays:
    """With classes or numbers, if training or an option says which."""
    if trained:
        return arrays._replace(has_classes=trained.has_classes)
    refuse_options([name for name, value in given.given().items() if value and name not in FOR_ARRAYS], "arrays")
    return arrays._replace(has_classes=not given.target) if given.label_column or given.target else arrays


def _has_labels(source: object) -> TypeGuard[tuple]:
    """Whether it is (x, y) or (x, y, groups), as against a tuple of sequences."""
    if isinstance(source, LabelledArrays) or not isinstance(source, tuple):
        return isinstance(source, LabelledArrays)
    return len(source) in (2, 3) and np.ndim(source[0][0]) > 0 and np.ndim(source[1][0]) == 0


def labelled(found: Collection, notes: list[str]) -> Collection:
    """Without the sequences that have no label."""
    if "label" not in found.items or not has_label(found.items.label).any():
        raise InputError("The sequences have no labels. Name the --label-column or the --target, or pass `y`.")
    is_kept = has_label(found.items.label).to_numpy()
    if is_kept.all():
        return found
    count = int((~is_kept).sum())
    notes.append(f"Left out {count:,} of the sequences, which have no label.")
    dropped = found.dropped | {"no label": count}
    return found._replace(store=found.store.take(is_kept), items=found.items[is_kept], dropped=dropped)


def check_channels(store: Store, expected: int) -> None:
    if store.values.shape[1] != expected:
        raise InputError(f"Expected {expected} features a step, got {store.values.shape[1]}.")


def suffix_of(source: object) -> str:
    """Of a file, before any for its packing."""
    if not isinstance(source, str | os.PathLike) or Path(source).is_dir():
        return ""
    suffixes = [suffix.lower() for suffix in Path(source).suffixes[-2:]]
    return next((suffix for suffix in (".npz", ".ts") if suffix in suffixes), "") or files.suffix_inside(Path(source))


def _facts(found: Collection, labels: list[str]) -> dict[str, object]:
    columns, items, lengths = found.columns, found.items, found.store.lengths
    counts = items.label.value_counts()
    return {
        "label_column": columns.label if labels else None,
        "target": None if labels else columns.label,
        "id_column": columns.id,
        "time_column": columns.time,
        "group_column": columns.group,
        "features": [] if columns.is_wide else columns.features,
        "window": found.cut.window if found.cut else None,
        "stride": found.cut.stride if found.cut else None,
        "sequences": len(items),
        "channels": found.store.values.shape[1],
        "lengths": {"shortest": int(lengths.min()), "median": int(np.median(lengths)), "longest": int(lengths.max())},
        "groups": items.group.nunique() if "group" in items else None,
        "labels": {label: int(counts[label]) for label in labels},
        **found.counts,
        "dropped": found.dropped,
    }
