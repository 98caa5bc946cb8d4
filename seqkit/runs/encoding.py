"""Values as strict JSON, and tables as safe CSV."""

import json
import math
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from seqkit.readers.columns import TEXT

FORMULA = r"(\s*[-=+@]|[\t\r])"  # how one starts


def jsonable(value: object) -> Any:
    """The value in strict JSON's types, with null for anything that is not a finite number."""
    if isinstance(value, dict):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [jsonable(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    if value is pd.NaT or value is pd.NA or (isinstance(value, float) and not math.isfinite(value)):
        return None
    return str(value) if isinstance(value, pd.Timestamp | os.PathLike) else value


def read_json(path: Path) -> dict[str, Any]:
    """The object in a file, or an empty one if there is none."""
    try:
        return dict(json.loads(path.read_bytes()))
    except OSError, ValueError, TypeError:
        return {}


def to_csv(table: pd.DataFrame, header: bool = True) -> str:
    """CSV in which text stays text: a cell or header that a spreadsheet would run as a formula gets a leading quote.

    >>> to_csv(pd.DataFrame({"label": ["=1+1", "-1"]})).split()
    ['label', "'=1+1", '-1']
    """
    cells = pd.DataFrame({name: _cells(column) for name, column in table.items()})
    names = _without_formulas(pd.Series(list(map(str, cells.columns)), dtype=object)).tolist()
    return cells.to_csv(index=False, header=header and names, lineterminator="\n")


def _cells(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "f":
        return _spelt(column)
    return _without_formulas(column) if column.dtype.kind == "O" else column


def _spelt(floats: pd.Series) -> pd.Series:
    """With the fewest digits that are exact, in a fraction of the time that pandas takes."""
    spelt = pd.Series(pd.array(pa.array(floats, from_pandas=True).cast(pa.string()), TEXT), floats.index)
    return spelt.str.replace(r"^(-?\d+)$", r"\1.0", regex=True)


def _without_formulas(column: pd.Series) -> pd.Series:
    text = column.astype(TEXT)
    starts_like_a_formula = text.str.match(FORMULA, na=False)
    is_number = text.str.fullmatch(r"[-+]?\d+(\.\d+)?", na=False)
    safe = text.mask(starts_like_a_formula & ~is_number, "'" + text)
    return safe.str.replace("\r\n?", "\n", regex=True)  # as a lone \r would get no quotes, and end the row
