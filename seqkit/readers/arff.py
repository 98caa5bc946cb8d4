"""Weka's ARFF format, parsed by SciPy."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd

from seqkit.errors import InputError
from seqkit.readers import files


def read_arff(path: Path) -> pd.DataFrame:
    """Read an ARFF file, which may be compressed.

    Returns:
        A column for each attribute. Nominal values are strings, and `?` is missing. Each cell of a relational
        attribute is a structured array with a field for each inner attribute.
    """
    from scipy.io import arff

    with files.reading(path):
        lines = files.decode_lines(files.read_bytes(path), path)
        try:
            records, _ = arff.loadarff(lines)
        except StopIteration:
            raise InputError(f"Cannot read {path.name} as ARFF: it has no @data line.") from None
        except IndexError:
            raise InputError(f"Cannot read {path.name} as ARFF: a row has fewer values than attributes.") from None
        except (arff.ArffError, NotImplementedError, ValueError, csv.Error) as error:
            raise InputError(
                f"Cannot read {path.name} as ARFF: {str(error).strip()[:200]}. Sparse rows, string attributes and "
                "non-ASCII nominal values are not supported; export such a file as CSV."
            ) from None
    return pd.DataFrame({name.strip("'\""): _convert_attribute(records[name]) for name in records.dtype.names or ()})


def _convert_attribute(values: np.ndarray) -> pd.Series:
    """Decode nominal values, and restore the integers that SciPy returns as floats."""
    if values.dtype.kind == "S":
        return pd.Series(values.astype(str)).mask(values == b"?")
    if values.dtype.kind == "f" and (np.abs(values) < 2**53).all() and not (values % 1).any():
        return pd.Series(values.astype(np.int64))
    return pd.Series(values)
