"""From a block of values to a row for each."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from seqkit.options import Keywords
from seqkit.readers.columns import by_column, end_to_end
from seqkit.readers.numbers import is_null


class Upright(NamedTuple):
    frame: pd.DataFrame  # under one row of headers, with time running down
    options: Keywords  # that name the columns which were made


def melt(values: pd.DataFrame, of_rows: pd.DataFrame, of_columns: pd.DataFrame) -> pd.DataFrame:
    """Each `value`, beside what those tables say of its row and column. Empty cells at a row's ends are left out.

    >>> melt(pd.DataFrame([[np.nan, 5]]), pd.DataFrame({"town": ["Ash"]}), pd.DataFrame({"year": [1990, 1991]}))
      town  year  value
    0  Ash  1991    5.0
    """
    if all(dtype.kind in "iuf" for dtype in values.dtypes):
        cells = pd.Series(values.to_numpy(float, na_value=np.nan).ravel("F"))
        has_value = by_column(cells.notna(), values)
    else:
        cells = end_to_end(values)
        has_value = by_column(~is_null(cells), values)
    has_begun = np.logical_or.accumulate(has_value, axis=1)
    goes_on = np.logical_or.accumulate(has_value[:, ::-1], axis=1)[:, ::-1]
    is_kept = has_begun & goes_on
    is_kept[~has_value.any(axis=1), 0] = True  # so that an empty row is counted, and named
    rows, columns = np.nonzero(is_kept)

    melted = pd.DataFrame(
        {name: own.array.take(rows) for name, own in of_rows.items()}
        | {name: own.array.take(columns) for name, own in of_columns.items()}
        | {"value": cells.array.take(columns * len(values) + rows)}
    )
    melted.attrs = values.attrs  # as `find_decimal` needs the separator
    return melted
