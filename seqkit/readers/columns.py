"""The columns of a table: their cells as text, and their headers."""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from seqkit.errors import InputError, listing

TEXT = pd.StringDtype("pyarrow", na_value=np.nan)  # strings held by Arrow, with NaN for a missing one
SPACES = " \t\r\n\u00a0\u2000-\u200a\u202f\u205f\u3000"  # as the content of a regex character class
INVISIBLE = "\\x00\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff"  # likewise; joiners are part of some spellings


def as_text(column: pd.Series) -> pd.Series:
    """Cells as stripped strings, with "" for an empty one."""
    if column.dtype == object:
        with suppress(pa.ArrowException, UnicodeError):  # unless they are all proper strings
            return as_text(pd.Series(pa.array(column, pa.large_string()), column.index, TEXT, column.name))
        column = pd.Series(map(_valid_unicode, column), column.index, dtype=object, name=column.name)
    return column.astype(TEXT).fillna("").str.strip()


def normalize_names(column: pd.Series) -> pd.Series:
    """Return cells as text in which names that are displayed alike are equal. Case and digits are preserved.

    >>> normalize_names(pd.Series(["North\\u00a0 Street\\u200b", "aB", "1.10"])).tolist()
    ['North Street', 'aB', '1.10']
    """
    text = as_text(column).str.normalize("NFC").str.replace(f"[{INVISIBLE}]", "", regex=True)
    return text.str.replace(f"[{SPACES}]+", " ", regex=True).str.strip()


def end_to_end(frame: pd.DataFrame) -> pd.Series:
    """All cells as text, one column after another. One call on these is far quicker than one on each column."""
    if len(set(frame.dtypes)) == 1 and frame.dtypes.iloc[0] != TEXT:
        return as_text(pd.Series(frame.to_numpy().ravel("F"), dtype=frame.dtypes.iloc[0]))
    columns = [column if column.dtype == TEXT else as_text(column) for _, column in frame.items()]
    return pd.concat(columns, ignore_index=True) if columns else pd.Series([], dtype=TEXT)


def by_column(values: pd.Series | np.ndarray, frame: pd.DataFrame) -> np.ndarray:
    """From a value for each cell `end_to_end`, back to the frame's shape."""
    return np.asarray(values).reshape(frame.shape, order="F")


def _valid_unicode(cell: object) -> object:
    """Parquet can hold bytes, and JSON half an emoji."""
    if isinstance(cell, str):
        cell = cell.encode(errors="replace")
    return cell.decode(errors="replace") if isinstance(cell, bytes) else cell


def header_key(name: object) -> str:
    """A header without case, spaces and punctuation.

    >>> header_key("<Adj. Close> ")
    'adjclose'
    """
    return re.sub(r"[\W_]+", "", str(name)).casefold()


def header_words(name: object) -> list[str]:
    """
    >>> header_words("AAPL.adjClose_2")
    ['aapl', 'adj', 'close']
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return re.findall(r"[^\W\d_]+", spaced.casefold())


def is_unnamed(frame: pd.DataFrame) -> bool:
    """Whether the columns are only numbered, so that any header is still among the rows."""
    return list(frame.columns) == list(range(frame.shape[1]))


def named(frame: pd.DataFrame, header: Iterable[object]) -> pd.DataFrame:
    """The frame under these headers, made into distinct strings."""
    names: dict[str, None] = {}  # which keeps their order
    for position, cell in enumerate(header, start=1):
        name = "" if pd.isna(cell) else str(cell).strip()
        while not name or name in names:
            name = f"{name or 'column'} {position}"
        names[name] = None
    return frame.set_axis(list(names), axis=1)


def require_rows(body: pd.DataFrame) -> None:
    if body.empty:
        raise InputError("The table has a header and no rows. Check that this is the right file.")


def counted_from(header: pd.Series | None, body: pd.DataFrame) -> pd.DataFrame:
    """With the row below the `header` as row 0. Empty rows, which are gone, still count."""
    return body if header is None else body.set_axis(body.index - header.name - 1)


def find_column(frame: pd.DataFrame, name: str, flag: str) -> str:
    """The column that the user named with this flag, forgiving case, spaces and punctuation."""
    if name in frame.columns:
        return name
    matches = [column for column in frame.columns if header_key(column) == header_key(name)]
    if len(matches) != 1:
        garbled = "" if "".join(frame.columns).isascii() else " If those look garbled, save the file as UTF-8."
        raise InputError(f"There is no column {name!r}. Set {flag} to one of {listing(frame.columns, 30)}.{garbled}")
    return matches[0]


def find_columns(frame: pd.DataFrame, names: str, flag: str) -> list[str]:
    """As `find_column`, for one name or for several with commas between them."""
    each = [names] if names in frame.columns else names.split(",")
    return list(dict.fromkeys(find_column(frame, name.strip(), flag) for name in each))
