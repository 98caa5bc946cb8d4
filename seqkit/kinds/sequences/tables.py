"""Sequences from a table: a row a step, or a row a sequence."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from seqkit.errors import InputError, flag, listing
from seqkit.kinds.sequences import headerless, wide
from seqkit.kinds.sequences.giveaways import reason_to_leave_out
from seqkit.kinds.sequences.headerless import Roles
from seqkit.kinds.sequences.identifiers import read_identifiers
from seqkit.kinds.sequences.options import SequenceFile
from seqkit.kinds.sequences.ordering import is_time_axis, read_times
from seqkit.readers.columns import as_text, counted_from, find_column, header_key, is_unnamed, named, require_rows
from seqkit.readers.markers import without_cells, without_numbers, words_among
from seqkit.readers.numbers import are_numbers, find_decimal, is_null, numeric_columns, read_numbers
from seqkit.readers.tables import Source, read_table

HEADERS = {  # by the option that names such a column, the surest first
    "label_column": "label class activity target y rul state",
    "group_column": "group subject subjectid person personid user userid participant patient patientid",
    "id_column": "id sequence sequenceid seqid uniqueid series seriesid recording unit engine machine trial instance",
    "time_column": "step timestep time timestamp datetime t times timems seconds secondselapsed cycle frame date ds",
}
COUNTERS = ("column1", "unnamed0", "index", "row", "rowid")  # of a column that only numbers the rows
FILE_COLUMN, DIRECTORY_COLUMN = "file", "directory"  # added to the rows of a directory of recordings


class Columns(NamedTuple):
    """What a run knows of its training table, by which it reads a later one."""

    label: str | None = None
    id: str | None = None
    time: str | None = None
    group: str | None = None
    features: list[str] = []
    is_wide: bool = False  # a row a sequence
    channel_count: int = 1  # of a wide table, whose `features` list one channel's steps after another's
    is_channels_first: bool = False  # whether arrays have the shape (sequences, channels, steps)

    @property
    def names(self) -> list[str]:
        """Every column that has a role or is a feature."""
        return [*filter(None, [self.label, self.id, self.time, self.group]), *self.features]


class Table(NamedTuple):
    rows: pd.DataFrame  # as in the file, under headers
    columns: Columns
    values: np.ndarray  # (rows, features)
    times: np.ndarray | None  # from `read_times`
    decimal: str
    as_written: pd.DataFrame  # with any markers, by the rows' numbers in the file


def read(source: Source, given: SequenceFile, trained: Columns | None, notes: list[str]) -> Table:
    return parse_rows(*read_rows(source, given, trained, notes), given, trained, notes)


def read_rows(
    source: Source, options: SequenceFile, trained: Columns | None, notes: list[str], has_header: bool | None = None
) -> tuple[pd.DataFrame, bool]:
    """Return the unparsed rows of `source` under column names, and `has_header`, which is detected if None."""
    if isinstance(source, pd.DataFrame) and is_unnamed(source):
        source = source.reset_index(drop=True)
    frame = read_table(source, notes, options.separator)
    if not is_unnamed(frame):
        frame = frame.reset_index(drop=not any(frame.index.names))
        return named(frame, frame.columns), True
    if _has_index_header(frame):
        frame = counted_from(frame.iloc[0], frame.iloc[1:])
    if has_header is None:
        has_header = _has_header(frame, trained)
    if has_header:
        frame = named(counted_from(frame.iloc[0], frame.iloc[1:]), frame.iloc[0])
    else:
        frame = named(frame, [""] * frame.shape[1])
        if trained:
            frame = headerless.restore_column_names(frame, trained.names, trained.label)
    require_rows(frame)
    return frame, has_header


def parse_rows(
    as_written: pd.DataFrame,
    has_header: bool,
    given: SequenceFile,
    trained: Columns | None,
    notes: list[str],
    non_time_columns: tuple[str, ...] = (),
) -> Table:
    """Assign roles to the columns of a result of `read_rows`, and parse the features and times.

    `non_time_columns` are the columns that have a time column's header but were found to be no time axis.
    """
    frame = as_written.reset_index(drop=True)
    blanked = without_cells(frame, words_among(given.missing))
    if has_header:
        columns = _choose_by_header(blanked, given, trained, non_time_columns)
    else:
        columns = _choose_by_position(blanked, given, trained)
    frame = blanked.assign(**frame[list(filter(None, [columns.id, columns.group]))])
    if columns.label:
        frame = frame.assign(**without_cells(frame[[columns.label]], given.missing))
    decimal = given.decimal or find_decimal(frame[columns.features], columns.features)
    every_row = np.ones(len(frame), bool)
    number_notes: list[str] = []
    numbers = read_numbers(frame[columns.features], decimal, every_row, number_notes)
    values = without_numbers(numbers, given.missing, number_notes).to_numpy(copy=True)
    times = read_times(frame, columns.time, decimal) if columns.time else None
    is_time_guessed = has_header and not (trained or given.time_column or columns.is_wide)
    if columns.time and times is not None and is_time_guessed and not _is_time_axis(frame, columns, times, values):
        notes.append(f"{columns.time!r} is no time axis, so it does not order the rows. See --time-column.")
        return parse_rows(as_written, has_header, given, trained, notes, (*non_time_columns, columns.time))
    notes += number_notes
    if not (trained or columns.id or columns.time or columns.is_wide):
        columns = _with_unnamed_id(frame, columns, values, notes)
    if columns.label and not (trained or given.features or columns.is_wide):
        columns, values = _without_giveaways(frame[columns.label], columns, values, notes)
    is_plain = given.layout or (wide.find_steps(columns.features, is_wide=True) and columns.id)
    is_archive_format = not has_header and len(columns.features) > wide.MOST_CHANNELS
    if columns.is_wide and not (trained or is_plain or is_archive_format):
        steps = listing(columns.features, most=4)
        notes.append(f"Each row is read as a sequence, with the steps {steps}. For a recording, pass --window.")
    if trained and trained.is_wide and len(columns.features) != len(trained.features):
        step_counts = [len(table.features) // table.channel_count for table in (columns, trained)]
        notes.append("The rows have {:,} steps, and had {:,} in training.".format(*step_counts))
    if trained and not columns.is_wide:
        pairs = (trained.id, columns.id), (trained.group, columns.group)
        if absent := [name for name, found in pairs if name and not found and name != FILE_COLUMN]:
            notes.append(f"There is no column {listing(absent)}, so rows that differed in it are read as one sequence.")
    unused = frame.columns.difference(columns.names, False)
    if len(unused) and not trained and not given.features:
        notes.append(f"Not used: {listing(unused)}.")
    return Table(frame, columns, values, times, decimal, as_written)


def _is_time_axis(frame: pd.DataFrame, columns: Columns, times: np.ndarray, values: np.ndarray) -> bool:
    keys = [read_identifiers(frame[name]) for name in (columns.group, columns.id) if name]
    recordings = frame.groupby(keys).ngroup().to_numpy() if keys else np.zeros(len(frame))
    signals = pd.DataFrame(values).assign(label=pd.factorize(frame[columns.label])[0])
    return is_time_axis(str(columns.time), times, recordings, signals)


def _without_giveaways(
    labels: pd.Series, columns: Columns, values: np.ndarray, notes: list[str]
) -> tuple[Columns, np.ndarray]:
    reasons = {name: reason_to_leave_out(own, labels) for name, own in zip(columns.features, values.T, strict=True)}
    kept = [name for name, reason in reasons.items() if not reason]
    if not kept:
        return columns, values
    notes += [f"{name!r} {reason}, so it is no input. See --features." for name, reason in reasons.items() if reason]
    return columns._replace(features=kept), values[:, np.isin(columns.features, kept)]


def _has_index_header(frame: pd.DataFrame) -> bool:
    """Return whether the first row is 0, 1, 2, ..., which pandas writes above unnamed columns."""
    row_count, column_count = frame.shape
    if row_count < 2 or frame.iloc[0].tolist() != list(map(str, range(column_count))):
        return False
    return column_count > 4 or not str(frame.iloc[1, 0]).lstrip("-").isdigit()  # a few integers may be data


def _has_header(frame: pd.DataFrame, trained: Columns | None) -> bool:
    """Return whether the first row of `frame` holds column names."""
    first_row, body = as_text(frame.iloc[0]), frame.iloc[1:]
    if trained and trained.features and set(trained.features) <= set(first_row):
        return True
    if {header_key(first_row.iloc[0]), header_key(first_row.iloc[-1])} & set(HEADERS["label_column"].split()):
        return True
    is_date = first_row.str.match(r"\d+[-/.:]\w+[-/.:]\d|\d+:\d").to_numpy()
    words = first_row[~(are_numbers(first_row) | is_null(first_row).to_numpy() | is_date)]
    if words.empty or body.empty:
        return len(words) > 1
    numeric_count = len(numeric_columns(body[words.index]))
    if numeric_count > 1:
        return True
    # A label recurs in its column, unlike a header, given enough rows.
    recurs = any((as_text(body[position]) == word).any() for position, word in words.items())
    return not recurs and (numeric_count > 0 or len(words) > 1 or len(frame) > 20)


def _choose_by_position(frame: pd.DataFrame, options: SequenceFile, trained: Columns | None) -> Columns:
    """Return the columns of a table without a header."""
    roles = _find_specified_roles(frame, options)
    features = [find_column(frame, name, "--features") for name in options.features]
    if trained is None:
        roles, is_wide = headerless.infer_roles(frame, roles, features, options)
        if "label_column" not in roles:
            inferred = "".join(f" {flag(option)} is {name!r}." for option, name in roles.items())
            raise InputError(
                f"The table has no header, and no single column is clearly the label.{inferred} Name one of "
                f"{frame.columns[0]!r} to {frame.columns[-1]!r} with --label-column, for classes, or --target, for "
                "numbers. If the file has no labels, add a column of them."
            )
    elif trained.features and not trained.is_wide:
        return _choose_by_header(frame, options, trained)
    elif _has_training_columns(frame, trained) and set(roles.values()).isdisjoint(trained.features):
        roles, features, is_wide = _roles(frame, options, trained, []), trained.features, True
    else:
        is_wide = trained.is_wide or "id_column" not in roles
        names = [name for name in frame if name not in roles.values()]
        if is_wide and len(names) != len(trained.features) and (label := headerless.find_wide_label(frame, names)):
            roles = {"label_column": label} | roles
    names = [name for name in frame if name not in roles.values()]
    label, group, identity, time = (roles.get(option) for option in HEADERS)
    columns = Columns(label, identity, time, group, features or (names if is_wide else numeric_columns(frame[names])))
    _check_features(frame, columns)
    return columns._replace(is_wide=is_wide)


def _has_training_columns(frame: pd.DataFrame, trained: Columns) -> bool:
    """Return whether a headerless table has all the training table's features, and ends in no other column."""
    return set(trained.features) <= set(frame.columns) and frame.columns[-1] in trained.names


def _choose_by_header(
    frame: pd.DataFrame, given: SequenceFile, trained: Columns | None, non_time_columns: tuple[str, ...] = ()
) -> Columns:
    asked_features = [find_column(frame, name, "--features") for name in given.features]
    chosen = _roles(frame, given, trained, [*asked_features, *non_time_columns])
    rest = [name for name in frame.columns if name not in chosen.values()]
    if "label_column" not in chosen and not trained:
        words = [name for name in _columns_of_words(frame[rest]) if name not in non_time_columns]
        if len(words) != 1:
            raise InputError(f"Name what to predict among {listing(frame.columns)}, with --label-column or --target.")
        chosen["label_column"] = words[0]

    label, group, identity, time = (chosen.get(option) for option in HEADERS)
    if trained and trained.features and not trained.is_wide:
        asked_features = [find_column(frame, name, "the header of this feature") for name in trained.features]
    numeric = [name for name in numeric_columns(frame[rest]) if header_key(name) not in COUNTERS]
    columns = Columns(label, identity, time, group, asked_features or numeric)
    _check_features(frame, columns)
    is_per_row = identity and not (given.id_column or given.layout or trained) and frame[identity].is_unique
    if is_per_row and (time or given.window or _runs_down(frame, columns)):
        columns = columns._replace(id=None)  # it only numbers the rows

    if not (trained.is_wide if trained and trained.features else _is_wide(frame, given, columns)):
        return columns
    # A step's column is empty if every sequence in this table is shorter.
    empty = [name for name in frame[rest].columns.difference(numeric) if is_null(frame[name]).all()]
    steps = wide.find_steps(asked_features or numeric + empty, is_wide=True)
    channel_count = wide.count_channels(steps)
    if trained and trained.features and set(trained.features) <= set(rest):
        if not (set(steps) > set(trained.features) and channel_count == trained.channel_count):
            steps, channel_count = trained.features, trained.channel_count
    elif asked_features and (channel_count == 1 or len(steps) < len(asked_features)):
        steps, channel_count = asked_features, 1
    return columns._replace(features=steps or numeric, is_wide=True, channel_count=channel_count)


def _find_specified_roles(frame: pd.DataFrame, options: SequenceFile) -> Roles:
    """Return the column for each option of HEADERS that the user specified."""
    names = {option: getattr(options, option) for option in HEADERS}
    names["label_column"] = options.label_column or options.target
    return {option: find_column(frame, name, flag(option)) for option, name in names.items() if name}


def _roles(frame: pd.DataFrame, given: SequenceFile, trained: Columns | None, features: list[str]) -> Roles:
    """The column for each option of HEADERS: as asked for, as in training, or under a usual header."""
    chosen = _find_specified_roles(frame, given)
    by_key = {header_key(name): name for name in reversed(frame.columns)}
    if trained:
        earlier = zip(HEADERS, (trained.label, trained.group, trained.id, trained.time), strict=True)
        keys = {option: header_key(name) for option, name in earlier if name}
        return {option: by_key[key] for option, key in keys.items() if key in by_key} | chosen
    if "x" in by_key:  # then y is an axis
        by_key.pop("y", None)
    for option, headers in HEADERS.items():
        usual = [by_key[key] for key in headers.split() if key in by_key]
        free = [name for name in usual if name not in (*chosen.values(), *features)]
        if free and option not in chosen:
            chosen[option] = free[0]
    return chosen


def _columns_of_words(frame: pd.DataFrame) -> list[str]:
    return list(frame.columns.drop(numeric_columns(frame)))


def _check_features(frame: pd.DataFrame, columns: Columns) -> None:
    if columns.label in columns.features:
        raise InputError(f"--features cannot have {columns.label!r}, which is what to predict.")
    if bad := [name for name in _columns_of_words(frame[columns.features]) if not is_null(frame[name]).all()]:
        raise InputError(f"Expected numbers in {listing(bad)}. Choose the inputs with --features.")
    if not columns.features:
        raise InputError(f"Found no column of numbers to read among {listing(frame.columns)}.")


def _is_wide(frame: pd.DataFrame, given: SequenceFile, columns: Columns) -> bool:
    if given.window or given.layout:
        return not given.window
    if columns.id:
        return not frame.duplicated([name for name in (columns.group, columns.id) if name]).any()
    # Headers such as x1, y1, x2, y2 may also be two sensors' channels, but a recording's class changes rarely.
    labels = frame.get(columns.label)
    has_row_classes = labels is not None and labels.nunique() <= len(frame) / 2 and not wide.has_long_runs(labels)
    steps = wide.find_steps(columns.features, is_wide=has_row_classes)
    return bool(steps) and not columns.time and not _runs_down(frame, columns)


def _runs_down(frame: pd.DataFrame, columns: Columns) -> bool:
    steps = wide.find_steps(columns.features)
    return bool(steps) and wide.runs_down(frame[steps], frame.get(columns.label))


def _with_unnamed_id(frame: pd.DataFrame, columns: Columns, values: np.ndarray, notes: list[str]) -> Columns:
    """A column of words names the recordings if it changes just where some count of the rows starts again."""
    words = (name for name in _columns_of_words(frame) if name not in (columns.label, columns.group))
    falls = np.diff(values, axis=0) < 0
    for name in words:
        changes = (frame[name] != frame[name].shift()).to_numpy()[1:]
        if 1 < changes.sum() < len(frame) / 4 and (falls == changes[:, None]).all(axis=0).any():
            notes.append(f"{name!r} is taken to name the recordings. See --id-column.")
            return columns._replace(id=name)
    return columns
