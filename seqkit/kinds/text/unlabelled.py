"""Texts to predict, a chunk at a time, from a table, a file of lines or any iterable."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from seqkit.kinds.labels import is_number, label_key
from seqkit.kinds.text import columns
from seqkit.readers.columns import as_text, header_key, is_unnamed
from seqkit.readers.delimited import is_cut_by
from seqkit.readers.files import open_text, suffix_inside
from seqkit.readers.records import is_fasttext
from seqkit.readers.tables import read_chunks, without_titles

CHUNK = 4096  # texts in memory at once


class Chunk(NamedTuple):
    texts: list[str]
    rows: pd.DataFrame | None = None  # all their columns, if they come from a table


def chunked(texts: Iterable[str]) -> Iterator[Chunk]:
    source = iter(texts)
    while chunk := list(islice(source, CHUNK)):
        yield Chunk(chunk)


def chunks_of_table(frame: pd.DataFrame, column: str) -> Iterator[Chunk]:
    for start in range(0, len(frame), CHUNK):
        rows = frame.iloc[start : start + CHUNK]
        yield Chunk(columns.texts_in(rows, column).tolist(), rows)


def text_column_of(frame: pd.DataFrame, wanted: str | None, trained_on: str) -> str:
    """In a table with a header: the column asked for, the one trained on, or the likeliest."""
    return columns.find_text(frame, wanted or columns.if_present(frame, trained_on))


def stream_texts(
    path: Path, column: str | None, trained_on: str, labels: Iterable[str] = (), separator: str | None = None
) -> Iterator[Chunk]:
    """Every row's text, in order. The column that the run `trained_on`, and its `labels`, help to recognise a table."""
    label_keys = set(map(label_key, labels))
    if column is None and _is_plain_lines(path, separator, trained_on, label_keys):
        with open_text(path) as lines:
            yield from chunked(lines)
        return
    names = {*columns.TEXTS, header_key(column or trained_on)}
    header: pd.Series | None = None
    for number, frame in enumerate(read_chunks(path, CHUNK, names, separator)):
        if is_unnamed(frame):
            if number == 0:
                header, frame = _split_header(frame, names, label_keys, [column, trained_on])
            frame = columns.under(header, frame)
        if number == 0:
            column = text_column_of(frame, column, trained_on)
        yield from chunks_of_table(frame, str(column))


def _split_header(
    frame: pd.DataFrame, names: set[str], label_keys: set[str], wanted: list[str | None]
) -> tuple[pd.Series | None, pd.DataFrame]:
    """Every text must get its row of output, so nothing is skipped without good reason."""

    def starts_with_a_name(rows: pd.DataFrame) -> bool:
        return len(rows) > 0 and as_text(rows.iloc[0]).map(header_key).isin(names).any()

    below_titles = without_titles(frame, notes=[])
    if starts_with_a_name(below_titles):
        frame = below_titles
    starts_with_a_label = as_text(frame.iloc[0]).map(label_key).isin(label_keys).any()
    if starts_with_a_label and not starts_with_a_name(frame):
        return None, frame
    return columns.split_header(frame, [], *wanted)


def _is_plain_lines(path: Path, separator: str | None, trained_on: str, label_keys: set[str]) -> bool:
    """Whether a .txt or .csv file is one text a line, and its commas are prose."""
    suffix = suffix_inside(path)
    if suffix not in (".txt", ".csv"):
        return False
    with open_text(path) as file:
        lines = [line for line in islice(file, 20) if line.strip()]
    if all("\t" in line or is_fasttext(line) or line.startswith("{") for line in lines):
        return False
    if separator and is_cut_by(lines, separator):
        return False
    if _has_header(lines, trained_on) or _has_short_column(lines, label_keys):
        return False
    has_prose_commas = any(", " in line for line in lines)
    has_separators = re.search(r'[;|"]|,\S', "".join(lines)) is not None
    return suffix == ".txt" or (has_prose_commas and not has_separators)


def _has_header(lines: list[str], trained_on: str) -> bool:
    """Whether the first line names a column of texts, or a line under a title names the one trained on."""
    rows = [[_unquoted(cell) for cell in re.split("[,;|\t]", line)] for line in lines[:10]]
    first = set(map(header_key, rows[0]))
    could_be_prose = re.search("[,;] ", lines[0]) and not first & columns.OTHER_HEADERS
    if first & {*columns.TEXTS, *map(header_key, trained_on.split(","))} and not could_be_prose:
        return True
    return any(len(cells) > 1 and trained_on.split(",")[0] in cells for cells in rows)


def _has_short_column(lines: list[str], label_keys: set[str]) -> bool:
    """Whether the lines, apart from a header, all start or all end with a cell that is a label or a number."""
    if len(lines) < 2:
        return False
    separator = r"(?!,\d{3}\b)[,;|]"  # but not the comma of "1,000 times better"
    if len(lines) < 10:  # a few lines of prose may all start like "No, it was dull"
        separator += r"(?!\s)"

    def has_short_cell(line: str, pattern: str) -> bool:
        found = re.search(pattern, line)
        return found is not None and (label_key(_unquoted(found[1])) in label_keys or is_number(_unquoted(found[1])))

    body = lines[1:] if len(lines) > 2 else lines
    first_and_last = (f"^([^,;|]*){separator}", f"{separator}([^,;|]*)$")
    return any(np.mean([has_short_cell(line, pattern) for line in body]) > 0.8 for pattern in first_and_last)


def _unquoted(cell: str) -> str:
    return cell.strip().strip('"')
