"""From arrays or a table to sequences without gaps, each with its id, time, group and label."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from seqkit.errors import InputError, listing
from seqkit.kinds.labels import read_labels
from seqkit.kinds.sequences import wide
from seqkit.kinds.sequences.arrays import LabelledArrays, as_sequences
from seqkit.kinds.sequences.cutting import LONGEST_WINDOW, MAX_PAUSE_SHARE, Cut, find_pauses
from seqkit.kinds.sequences.identifiers import merge_case_variants, read_identifiers
from seqkit.kinds.sequences.options import SequenceFile
from seqkit.kinds.sequences.ordering import order_rows, to_float_times
from seqkit.kinds.sequences.store import Store
from seqkit.kinds.sequences.tables import Columns, Table
from seqkit.readers.columns import as_text
from seqkit.readers.numbers import is_numeric, read_numbers

MOST_CLASSES = 100


class Trained(NamedTuple):
    """How the training data was read, by which a test file or a later one is read too."""

    columns: Columns
    has_classes: bool
    cut: Cut | None


class Collection(NamedTuple):
    store: Store
    items: pd.DataFrame  # for each sequence: `row`, its last in the table, and any id, time, group and label
    columns: Columns
    counts: dict[str, int]  # of padding and missing readings
    dropped: dict[str, int]
    cut: Cut | None = None  # where recordings were cut into windows
    cells: pd.DataFrame | None = None  # the table that they came from


def from_arrays(arrays: LabelledArrays) -> Collection:
    store, counts = _without_gaps(Store.of(as_sequences(arrays.x)))
    items = pd.DataFrame({"row": range(len(store.starts))})
    for name, given in (("label", arrays.y), ("group", arrays.groups)):
        if given is None:
            continue
        cells = np.asarray(given)
        cells = cells[:, 0] if cells.shape[1:] == (1,) else cells
        if cells.shape != (len(items),):
            raise InputError(f"Expected a {name} for each of the {len(items):,} sequences, got shape {cells.shape}.")
        if name == "group" and pd.isna(cells).any():
            raise InputError("Some sequences have no group. Give each one, or leave those sequences out.")
        items[name] = cells
    if "label" in items:
        has_classes = items.label.dtype.kind != "f" if arrays.has_classes is None else arrays.has_classes
        items["label"] = _labels(items.label, has_classes, ".", [])
    return Collection(store, items, Columns(), counts, dropped={})


def from_table(table: Table, given: SequenceFile, trained: Trained | None, notes: list[str]) -> Collection:
    columns = table.columns
    has_classes = trained.has_classes if trained else _has_classes(table, given, notes)
    rows = _describe_rows(table, has_classes, notes)
    is_empty = np.isnan(table.values).all(axis=1)
    if columns.is_wide:
        whole = from_arrays(LabelledArrays(wide.by_step(table.values[~is_empty], columns.channel_count)))
        if "time" in rows and rows.time.dtype.kind == "m":
            rows["time"] = to_float_times(rows.time.to_numpy())
        dropped = {"no readings": int(is_empty.sum())} if is_empty.any() else {}
        return whole._replace(items=rows[~is_empty], columns=columns, dropped=dropped)

    rows, dropped = _in_recordings(rows, is_empty)
    _check_recurring_ids(rows, columns, notes)
    rows = _order_recordings(rows, columns, given, trained, notes)
    lengths = rows.groupby("recording").size().to_numpy()
    store, counts = _without_gaps(Store(table.values[rows.index], np.cumsum(lengths) - lengths, lengths))
    rows = rows.reset_index(drop=True)
    time_steps = rows.pop("time_step")

    cut = trained.cut if trained else _choose_cut(store, rows, time_steps, given, has_classes, notes)
    if not cut:
        if given.stride:
            raise InputError("--stride applies only with --window, or to a recording whose label changes.")
        given_rows = rows.assign(label=rows.label.where(has_label(rows.label))) if "label" in rows else rows
        items = given_rows.groupby("recording").last().drop(columns="time", errors="ignore")
        return Collection(store, items.reset_index(drop=True), columns, counts, dropped)

    cut = cut._replace(stride=given.stride or cut.stride)
    windows = cut.windows(cut.split_recordings(store, time_steps, rows.recording))
    ends = windows.starts + windows.lengths - 1
    items = rows.iloc[ends].reset_index(drop=True)
    if "time" not in items:
        items["time"] = ends - np.repeat(store.starts, lengths)[ends]
    return Collection(windows, items, columns, counts, dropped, cut)


def _describe_rows(table: Table, has_classes: bool, notes: list[str]) -> pd.DataFrame:
    """Each row's number, and whichever there are of its id, group, time and label."""
    columns, rows = table.columns, pd.DataFrame({"row": table.as_written.index}, table.rows.index)
    for role in ("id", "group"):
        if name := getattr(columns, role):
            rows[role] = read_identifiers(table.rows[name])
    if table.times is not None:
        rows["time"] = table.times
    for role in rows.columns.intersection(["id", "group"]).sort_values():  # ids are compared within merged groups
        rows[role] = merge_case_variants(rows, role, notes)
    if columns.label:
        rows["label"] = _labels(table.rows[columns.label], has_classes, table.decimal, notes)
    return rows


def _in_recordings(rows: pd.DataFrame, is_empty: np.ndarray) -> tuple[pd.DataFrame, dict[str, int]]:
    """The rows that can be placed, with the number of their recording, and how many could not be for each reason."""
    keys = [role for role in ("group", "id") if role in rows]
    reasons = pd.DataFrame(
        {f"no {role}": rows[role].isna() | (rows[role] == "") for role in (*keys, "time") if role in rows}, rows.index
    )
    recordings = rows.groupby(keys, sort=False).ngroup() if keys else pd.Series(0, rows.index)
    reasons["no readings"] = pd.Series(is_empty, rows.index).groupby(recordings).transform("all")
    dropped = {reason: int(marks.sum()) for reason, marks in reasons.items() if marks.any()}
    rows = rows.assign(recording=recordings)[~reasons.any(axis=1)]
    if rows.empty:
        raise InputError(f"No row is left: {dropped}. Check --id-column, --group-column and --time-column.")
    return rows, dropped


def _check_recurring_ids(rows: pd.DataFrame, columns: Columns, notes: list[str]) -> None:
    """Raise InputError, or warn if there is a time column, when separate blocks of rows share an id."""
    block_count = (rows.recording.diff() != 0).sum()
    if "id" in rows and 2 * rows.recording.nunique() <= block_count < len(rows) / 3:
        problem = f"The values of {columns.id!r} come again after others, as if they started anew for each person."
        if "time" not in rows:
            raise InputError(f"{problem} Name the --group-column, or a --time-column that orders the rows.")
        notes.append(f"{problem} If so, name the --group-column.")


def _order_recordings(
    rows: pd.DataFrame, columns: Columns, options: SequenceFile, trained: Trained | None, notes: list[str]
) -> pd.DataFrame:
    """Sort `rows` as `order_rows` does. Without ids, a restart of the time begins a new recording."""
    if "time" not in rows:
        return rows.sort_values("recording", kind="stable").assign(time_step=np.nan)
    rows = order_rows(rows)
    is_restart = rows.time_step < 0
    if trained:
        is_cut = bool(trained.cut)
    else:
        is_cut = "id" not in rows or bool(options.window) or len(_find_label_changes(rows)) > 0

    # Repeated times are expected only of long recordings that are cut into windows, each between two restarts.
    has_long_segments = len(rows) >= LONGEST_WINDOW * (is_restart.sum() + rows.recording.nunique())
    if is_cut and (has_long_segments or trained or options.window):
        is_repeat = rows.time_step == 0
    else:
        is_repeat = rows.duplicated(["recording", "time"])
    has_training_ids = trained and ("id" in rows or not trained.columns.id) and (is_cut or not is_restart.any())
    if is_repeat.mean() > 0.4 and not (options.time_column or has_training_ids):
        raise InputError(
            f"The times in {columns.time!r} repeat, so the table seems to hold several sequences. Name the "
            "--id-column that tells them apart or, if it is one recording, confirm its --time-column."
        )

    if not trained and (moved := rows.recording[rows.row.groupby(rows.recording).diff() < 0].nunique()):
        notes.append(f"Sorted the rows of {moved:,} of {rows.recording.nunique():,} recordings by {columns.time!r}.")
    if is_restart.any() and not (trained and is_cut):
        effect = "No window spans a restart" if is_cut else "The rows keep their order. Check --id-column"
        notes.append(f"Restarts of {columns.time!r} within a recording: {is_restart.sum():,}. {effect}.")
    if is_cut and "id" not in rows:
        rows["recording"] = (is_restart | rows.time_step.isna()).cumsum() - 1
    return rows


def _find_label_changes(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the labelled rows of the recordings that have more than one label."""
    labelled = rows[has_label(rows.label)]
    return labelled[labelled.groupby("recording").label.transform("nunique") > 1]


def _choose_cut(
    recordings: Store,
    rows: pd.DataFrame,
    time_steps: pd.Series,
    given: SequenceFile,
    has_classes: bool,
    notes: list[str],
) -> Cut | None:
    """None where each id is one sequence with one label."""
    changing = _find_label_changes(rows)
    if "id" in rows and changing.empty and not given.window:
        return None
    cut = Cut.choose(recordings.lengths, given, has_classes)
    cut = cut._replace(splits_at_pauses=bool(find_pauses(time_steps, rows.recording).mean() <= MAX_PAUSE_SHARE))
    if not given.window:
        reason = f"The label changes within {listing(changing.id.unique(), 3)}" if "id" in rows else "There is no id"
        notes.append(f"{reason}, so the rows are a continuous recording, and are cut into {cut}. See --window.")
    return cut


def has_label(labels: pd.Series) -> pd.Series:
    return labels.notna() & (labels != "")


def _has_classes(table: Table, given: SequenceFile, notes: list[str]) -> bool:
    """Unless a flag says, whole numbers are classes if there are few of them."""
    cells = table.rows[table.columns.label]
    if given.label_column or given.target or not is_numeric(cells):
        return not given.target
    numbers = _as_numbers(cells, table.decimal, notes=[]).dropna()
    counts_down = (numbers.diff() == -1).mean() > 0.3 and numbers.nunique() > 20  # as a remaining life does
    if (numbers % 1).any() or counts_down or numbers.nunique() > MOST_CLASSES:
        return False
    notes.append(f"The numbers in {cells.name!r} are taken as classes. For amounts, use --target.")
    return True


def _labels(cells: pd.Series, has_classes: bool, decimal: str, notes: list[str]) -> pd.Series:
    """Classes as strings, or numbers as floats."""
    if has_classes:
        return read_labels(cells)
    if not is_numeric(cells) and (as_text(cells) != "").any():
        raise InputError(f"Expected numbers in {cells.name!r}. For classes, use --label-column.")
    return _as_numbers(cells, decimal, notes)


def _as_numbers(cells: pd.Series, decimal: str, notes: list[str]) -> pd.Series:
    return read_numbers(cells.to_frame(), decimal, np.ones(len(cells), bool), notes).iloc[:, 0].set_axis(cells.index)


def _without_gaps(store: Store) -> tuple[Store, dict[str, int]]:
    """Empty steps at either end are padding. A missing reading takes the one before it, or else the first."""
    is_missing = np.isnan(store.values)
    if not is_missing.any():
        return store, {"padding": 0, "missing": 0}
    owners = np.repeat(np.arange(len(store.starts)), store.lengths)
    filled_rows = pd.Series(np.arange(len(owners)))[~is_missing.all(axis=1)]
    first, last = filled_rows.groupby(owners[filled_rows]).agg(["min", "max"]).to_numpy().T
    values = pd.DataFrame(store.values).groupby(owners).ffill().groupby(owners).bfill().to_numpy()
    padding = int(len(owners) - (last + 1 - first).sum())
    missing = int(is_missing.sum()) - padding * values.shape[1]
    return Store(values, first, last + 1 - first), {"padding": padding, "missing": missing}
