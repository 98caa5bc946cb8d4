import csv
import io

import pandas as pd
import pytest

from seqkit.runs.encoding import to_csv
from seqkit.runs.predictions import column_types, read_predictions


def test_formulas_in_the_header_are_escaped():
    table = pd.DataFrame([range(7)], columns=["=1+1", "@a", " +b", "\tc", "-1", -2, "plain"])
    header, _ = csv.reader(io.StringIO(to_csv(table)))
    assert header == ["'=1+1", "'@a", "' +b", "'\tc", "-1", "-2", "plain"]
    assert to_csv(table, header=False) == "0,1,2,3,4,5,6\n"


@pytest.mark.parametrize("row_count", [0, 2])
def test_predictions_with_escaped_headers_read_back(row_count):
    table = pd.DataFrame({"=id": ["007", "=2"], "'=id": [1.5, 2.0], "-a\r\nb": ["x", "y"]}).head(row_count)
    restored = read_predictions(to_csv(table).encode(), column_types(table))
    assert restored.to_dict("list") == table.to_dict("list")
