"""Any table, from a file or a DataFrame.

Where a format does not mark its header, the columns come back numbered and the header is still a row. A table
from delimited text has its separator in `attrs["separator"]`.
"""

import io
import os
from collections.abc import Container, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from seqkit.errors import InputError, listing
from seqkit.options import FilePath
from seqkit.readers import arff, delimited, files, records, tsf, workbooks
from seqkit.readers.columns import TEXT, as_text, by_column, end_to_end, header_key, is_unnamed
from seqkit.readers.limits import check_size
from seqkit.results import Record

type Source = FilePath | pd.DataFrame
LARGE = 2**22  # bytes from which the multi-threaded parser pays
RAGGED_WIDTH = 6  # that counts as usual in a ragged table, so that a row of 3 cells is no title
MOST_TITLES = 3  # that are quoted
WIDE = 100  # columns, past which cells are Python strings in one block, as each Arrow column costs time of its own
SAMPLE, FEWEST_LINES = 300, 30  # lines that decide how a file is read; the fewest, where they are very long
SPREADSHEETS, PARQUET = (".xlsx", ".xlsm"), (".parquet", ".pq")


def read_table(source: Source, notes: list[str], separator: str | None = None, is_ragged: bool = False) -> pd.DataFrame:
    """The whole table, without title rows, empty rows and empty columns. Adds what it skipped to `notes`.

    In one that `is_ragged`, rows may have any length.
    """
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        raise InputError(f"Expected a path or a DataFrame, got {type(source).__name__}.")
    if isinstance(source, pd.DataFrame):
        frame = _drop_nested_columns(source, notes)
    else:
        frame = _read_file(Path(source), notes, separator, is_ragged)
    check_size(*frame.shape)
    if is_unnamed(frame):
        frame = without_titles(_without_empties(frame), notes, is_ragged)
        frame = frame.set_axis(range(frame.shape[1]), axis=1)
    if frame.empty:
        raise InputError("The table has no rows. Check that this is the right file.")
    return frame


def file_name(source: object) -> str | None:
    """Without its folder, which a report that is sent on should not show."""
    is_a_file = isinstance(source, str | os.PathLike) and Path(source) != files.STANDARD_INPUT
    return Path(str(source)).name if is_a_file else None


def read_chunks(path: Path, size: int, lone_headers: Container[str], separator: str | None) -> Iterator[pd.DataFrame]:
    """The table `size` rows at a time, empty rows included, in memory that does not grow with the file.

    A file whose first line is one of `lone_headers` has one column, whatever commas follow.
    """
    suffix = files.suffix_inside(path)
    if suffix in (*SPREADSHEETS, ".arff"):
        yield _read_file(path, notes=[])
    elif suffix in PARQUET:
        import pyarrow.parquet

        with files.reading(path), files.open_bytes(path) as file:
            for batch in pyarrow.parquet.ParquetFile(file).iter_batches(size):
                flat_names = [field.name for field in batch.schema if not pa.types.is_nested(field.type)]
                yield batch.select(flat_names).to_pandas()
    else:
        with files.open_text(path) as lines:
            yield from _parse(lines, separator, [], size=size, lone_headers=lone_headers)


def without_titles(frame: pd.DataFrame, notes: list[str], is_ragged: bool = False) -> pd.DataFrame:
    """Drop the leading rows that have fewer than half the usual cells, or one cell where two are usual."""
    is_filled = filled_cells(_top(frame))
    counts = is_filled.sum(axis=1)
    usual = pd.Series(counts).quantile(0.75, interpolation="higher") if len(counts) else 0
    usual = min(usual, RAGGED_WIDTH) if is_ragged else usual
    heads_an_unnamed_index = (counts > 0) & (counts == usual - 1) & ~is_filled[:, :1].any(axis=1)
    is_table = (counts >= max(min(2, usual), usual / 2)) | heads_an_unnamed_index
    first = int(is_table.argmax()) if is_table.any() else len(counts)
    notes += title_notes(frame.iloc[:first][counts[:first] > 0])
    return frame.iloc[first:]


def _top(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.head(SAMPLE if frame.shape[1] <= 10 * WIDE else FEWEST_LINES)


def title_notes(rows: pd.DataFrame) -> list[str]:
    quoted = (" ".join(as_text(row)).strip()[:80] for _, row in rows.head(MOST_TITLES).iterrows())
    notes = [f"Skipped a title row: {title!r}." for title in quoted]
    return [*notes, f"Skipped {len(rows) - MOST_TITLES:,} more like that."] if len(rows) > MOST_TITLES else notes


def _without_empties(frame: pd.DataFrame) -> pd.DataFrame:
    if filled_cells(_top(frame)).any(axis=0).all() and filled_cells(frame.iloc[:, :1]).all():
        return frame  # as a look at a few rows and one column shows
    is_filled = filled_cells(frame)
    return frame.loc[is_filled.any(axis=1), is_filled.any(axis=0)]


def filled_cells(frame: pd.DataFrame) -> np.ndarray:
    if any(dtype != TEXT for dtype in frame.dtypes):
        return (frame.notna() & frame.ne("") & frame.ne(" ")).to_numpy()
    return by_column(as_text(end_to_end(frame)) != "", frame)


def _drop_nested_columns(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Drop the columns whose cells are lists, arrays or dicts, and name them in `notes`."""
    is_nested = np.array([dtype.kind == "O" and _is_nested(frame.iloc[:, i]) for i, dtype in enumerate(frame.dtypes)])
    if not is_nested.any():
        return frame
    names = listing(frame.columns[is_nested])
    if is_nested.all():
        raise InputError(f"Expected one value in each cell, but the cells of {names} hold lists or records.")
    notes.append(f"Skipped {names}, whose cells hold lists or records.")
    flat = frame.loc[:, ~is_nested]
    return flat.set_axis(range(flat.shape[1]), axis=1) if is_unnamed(frame) else flat


def _is_nested(column: pd.Series) -> bool:
    is_string = pd.api.types.infer_dtype(column) == "string"
    return not is_string and any(map(pd.api.types.is_list_like, column))


def _read_parquet(content: bytes, path: Path) -> pd.DataFrame:
    import pyarrow.parquet

    metadata = pyarrow.parquet.read_metadata(io.BytesIO(content))
    files.check_byte_count(sum(metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups)), path)
    return pd.read_parquet(io.BytesIO(content))


def _read_file(path: Path, notes: list[str], separator: str | None = None, is_ragged: bool = False) -> pd.DataFrame:
    with files.reading(path):
        suffix = files.suffix_inside(path)
        if suffix == ".arff":
            return _drop_nested_columns(arff.read_arff(path), notes)
        if suffix == ".tsf":
            return tsf.read_tsf(path)
        content = files.read_bytes(path)
        if suffix in PARQUET:
            return _drop_nested_columns(_read_parquet(content, path), notes)
        if suffix in SPREADSHEETS:
            return workbooks.read_longest_sheet(content, path, notes)
        encoding = files.encoding_of(content, path)
        if not encoding.lower().startswith("utf") and not content.isascii():
            notes.append(f"Read the file as {encoding}. If its letters look wrong, save it as UTF-8.")
        frame = _parse_quickly(content, encoding, separator) if len(content) > LARGE else None
        if frame is not None:
            return frame
        lines = io.TextIOWrapper(io.BytesIO(content), encoding)
        return next(_parse(lines, separator, notes, is_ragged), pd.DataFrame())


def _parse_quickly(content: bytes, encoding: str, given_separator: str | None) -> pd.DataFrame | None:
    """The table, if it is delimited numbers with one whole row on every line."""
    head = _head(io.TextIOWrapper(io.BytesIO(content), encoding))
    sample = "".join(head)
    if sample.startswith(("{", "[")) or sum(map(sample.count, "0123456789")) < len(sample) / 3:
        return None
    dialect = delimited.find_dialect(head, given_separator)
    separator, width = dialect.separator, dialect.width
    if separator == " " or not separator.isascii() or width > WIDE or dialect.has_terminator or dialect.header_fix:
        return None
    names = [str(position) for position in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(column_names=names, encoding=encoding),
        pyarrow.csv.ParseOptions(delimiter=separator, invalid_row_handler=lambda row: "skip"),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    line_breaks = np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n"))
    if len(table) != (line_breaks if content.endswith(b"\n") else line_breaks + 1):
        return None
    return _separated_by(table.to_pandas(types_mapper=lambda _: TEXT).set_axis(range(width), axis=1), separator)


def _head(lines: Iterable[str]) -> list[str]:
    """Those that decide the dialect, which are fewer if they are very long."""
    head, size = [], 0
    for line in islice(lines, SAMPLE):
        head.append(line)
        size += len(line)
        if size > 2**20 and len(head) >= FEWEST_LINES:
            break
    return head


def _parse(
    text: Iterable[str],
    given_separator: str | None,
    notes: list[str],
    is_ragged: bool = False,
    size: int | None = None,
    lone_headers: Container[str] = (),
) -> Iterator[pd.DataFrame]:
    """Tables of `size` rows, or one table of them all."""
    head = _head(text)
    lines = chain(head, text)
    first = next((line.strip() for line in head if line.strip()), "")
    if records.is_json(first):
        found = records.json_records(["".join(lines)] if first.startswith("[") else lines)
        yield from map(_from_records, _in_chunks(found, size))
    elif records.is_fasttext(first):
        yield from map(_from_records, _in_chunks(records.fasttext_records(lines), size))
    else:
        dialect = (
            delimited.ONE_COLUMN if header_key(first) in lone_headers else delimited.find_dialect(head, given_separator)
        )
        if dialect.header_fix and not dialect.header_fix.names[0]:
            notes.append("The header has one field fewer than the rows, so the first column is read as row names.")
        for chunk in _in_chunks(delimited.rows(lines, dialect, notes, is_ragged), size):
            yield _from_rows(chunk, dialect)


def _in_chunks[Row](rows: Iterator[Row], size: int | None) -> Iterator[list[Row]]:
    while chunk := list(islice(rows, size)):
        yield chunk


def _from_records(chunk: list[Record]) -> pd.DataFrame:
    check_size(len(chunk), len(set().union(*chunk)), filled=sum(map(len, chunk)))
    return pd.DataFrame(chunk, dtype=object)


def _from_rows(rows: list[list[str]], dialect: delimited.Dialect) -> pd.DataFrame:
    """Short rows are filled up with empty cells."""
    width = max(dialect.width, *map(len, rows))
    check_size(len(rows), width, filled=sum(map(len, rows)))
    cells = np.full((len(rows), width), "", object)
    for own, row in zip(cells, rows, strict=True):
        own[: len(row)] = row
    return _separated_by(pd.DataFrame(cells, dtype=object if width > WIDE else TEXT), dialect.separator)


def _separated_by(frame: pd.DataFrame, separator: str) -> pd.DataFrame:
    frame.attrs["separator"] = separator
    return frame
