"""Read a directory with one recording per file, and optionally one subdirectory per class, as one long table."""

from pathlib import Path

import pandas as pd

from seqkit.errors import InputError, listing, refuse_options
from seqkit.kinds.sequences import tables
from seqkit.kinds.sequences.options import SequenceFile
from seqkit.kinds.sequences.tables import DIRECTORY_COLUMN, FILE_COLUMN, HEADERS, Columns, Table
from seqkit.readers import files
from seqkit.readers.columns import header_key, named
from seqkit.readers.numbers import numeric_columns

RECORDING_SUFFIXES = (*files.TABLES, ".txt", ".dat", ".arff")
MAX_FILE_NOTE_COUNT = 3


def read_directory(
    directory: Path, options: SequenceFile, trained: Columns | None, is_regression: bool, notes: list[str]
) -> Table:
    """Concatenate the recordings under `directory`.

    Args:
        directory: The root. A file's relative path is its id, and its top-level subdirectory is its class.
        options: The loader's options. `label_column` or `target` selects a column of the files as the label instead.
        trained: The training table's columns, when reading data to test, predict or evaluate.
        is_regression: Whether the trained run predicts numbers, so that subdirectories are not labels.
        notes: Warnings are appended to this list.
    """
    refuse_options([name for name in ("id_column", "layout") if getattr(options, name) and not trained], "a directory")
    if trained and trained.is_wide:
        trained = Columns()
    frames, file_notes = {}, list[str]()
    has_header = None  # the first file decides for all
    for path in _find_recordings(directory, notes):
        name = path.relative_to(directory).as_posix()
        try:
            frames[name], has_header = tables.read_rows(path, options, trained, file_notes, has_header)
        except InputError as error:
            raise InputError(f"In {name!r}: {error}") from None
    notes += list(dict.fromkeys(file_notes))[:MAX_FILE_NOTE_COUNT]

    rows = _concatenate_recordings(frames)
    if not trained:  # a recording's own id is not a channel
        specified_names = (options.label_column, options.target, options.group_column, options.time_column)
        id_keys = set(HEADERS["id_column"].split()) - set(map(header_key, (*specified_names, *options.features)))
        rows = rows.drop(columns=[name for name in rows if header_key(name) in id_keys])
    options = options.replace(id_column=FILE_COLUMN)
    if DIRECTORY_COLUMN in rows and not (options.label_column or options.target or is_regression):
        if trained is None:
            _check_label_column(rows)
        if trained is None or trained.label not in rows:
            options = options.replace(label_column=DIRECTORY_COLUMN)
    return tables.parse_rows(rows, bool(has_header), options, trained, notes)


def _find_recordings(directory: Path, notes: list[str]) -> list[Path]:
    """Return the recordings in subdirectories or, if there are none, those at the top level."""
    paths = [
        path
        for path in sorted(directory.rglob("*", recurse_symlinks=True))
        if path.is_file()
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(directory).parts)
        and not path.name.lower().startswith(files.NO_TABLES)
    ]
    recordings = [path for path in paths if files.suffix_inside(path) in RECORDING_SUFFIXES]
    recordings = [path for path in recordings if path.parent != directory] or recordings
    if not recordings:
        raise InputError(
            f"Found no recording in the directory {str(directory)!r}. Expected one subdirectory per class, with "
            f"files that end in {listing(RECORDING_SUFFIXES)}."
        )
    if skipped_paths := sorted(set(paths) - set(recordings)):
        names = (path.relative_to(directory).as_posix() for path in skipped_paths)
        notes.append(f"Skipped files that are not recordings of a class: {listing(names, 4)}.")
    return recordings


def _concatenate_recordings(frames: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Stack `frames`, matching columns by header, and prepend each row's file and any subdirectory."""
    (first_name, first_frame), *_ = frames.items()
    spellings = {header_key(column): column for column in reversed(first_frame.columns)}
    aligned_frames = []
    for name, frame in frames.items():
        if not frame.columns.equals(first_frame.columns):
            frame = named(frame, [spellings.get(header_key(column), column) for column in frame])
            extra_columns = numeric_columns(frame.drop(columns=first_frame.columns, errors="ignore"))
            if extra_columns or numeric_columns(first_frame.drop(columns=frame.columns, errors="ignore")):
                raise InputError(
                    f"Expected the same columns in every file, but {first_name!r} has {listing(first_frame.columns)} "
                    f"and {name!r} has {listing(frame.columns)}."
                )
        aligned_frames.append(frame)
    rows = pd.concat(aligned_frames, ignore_index=True)
    sources = pd.DataFrame({FILE_COLUMN: list(frames)})
    if "/" in first_name:
        sources[DIRECTORY_COLUMN] = sources[FILE_COLUMN].str.split("/").str[0]
    sources = sources.loc[sources.index.repeat(list(map(len, aligned_frames)))].reset_index(drop=True)
    table = named(pd.concat([sources, rows], axis=1), [*sources.columns, *rows.columns])
    table.attrs = rows.attrs
    return table


def _check_label_column(rows: pd.DataFrame) -> None:
    """Raise InputError if the files have a label column that contradicts their subdirectories."""
    for name in rows:
        is_label = header_key(name) in ("label", "class", "activity", "target")
        if is_label and rows.groupby(DIRECTORY_COLUMN)[name].nunique().max() > 1:
            raise InputError(
                f"The column {name!r} varies within a subdirectory, so either may be the label. "
                f"Pass --label-column {name!r} or --label-column {DIRECTORY_COLUMN}."
            )
