"""A run's held-out predictions as a CSV file, which is read back with the types that it had."""

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from seqkit.readers.columns import TEXT
from seqkit.runs.encoding import FORMULA


def column_types(table: pd.DataFrame) -> dict[str, str]:
    """NumPy's letter for each."""
    return {name: dtype.kind for name, dtype in table.dtypes.items()}


def read_predictions(content: bytes, types: dict[str, str]) -> pd.DataFrame:
    known = {"O": pa.string(), "f": pa.float64(), "M": pa.timestamp("us")}
    table = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        # The header row may have escaped names, and `types` has the original ones.
        read_options=pyarrow.csv.ReadOptions(column_names=list(types), skip_rows_after_names=1),
        parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True),
        convert_options=pyarrow.csv.ConvertOptions(
            column_types={name: known[kind] for name, kind in types.items() if kind in known}
        ),
    ).to_pandas(types_mapper={pa.string(): TEXT}.get)
    for name in table.columns[table.dtypes == TEXT]:  # without the quote that keeps a spreadsheet from running it
        table[name] = table[name].str.replace(f"^'{FORMULA}", r"\1", regex=True)
    return table
