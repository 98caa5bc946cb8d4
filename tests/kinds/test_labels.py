import pandas as pd
import pytest

import seqkit
from seqkit.kinds.labels import match_labels, read_labels

CODES = ["1.1", "1.10", "1.2", "2.10"]


@pytest.mark.parametrize("suffix", [None, "csv", "parquet", "xlsx", "json"])
def test_trailing_zeros_distinguish_labels(suffix, tmp_path):
    source = table = pd.DataFrame({"text": [f"ticket {index} is open" for index in range(12)], "label": CODES * 3})
    if suffix:
        source = tmp_path / f"tickets.{suffix}"
        options = {"orient": "records"} if suffix == "json" else {"index": False}
        getattr(table, "to_excel" if suffix == "xlsx" else f"to_{suffix}")(source, **options)
    data = seqkit.load_text(source)
    assert list(data.facts["labels"].items()) == [(code, 3) for code in CODES]
    assert data.label_type == "str"


def test_trailing_zeros_distinguish_sequence_labels(tmp_path):
    table = pd.DataFrame({"id": sorted([*range(12)] * 5), "force": [0.5, 0.1, 0.7, 0.2] * 15})
    table.assign(label=[CODES[index % 4] for index in table.id]).to_csv(path := tmp_path / "walks.csv", index=False)
    assert seqkit.load_sequences(path, label_column="label").summary()["labels"] == dict.fromkeys(CODES, 3)


def test_numbers_match_by_value_only_if_unambiguous():
    assert match_labels(pd.Series(["1.10", "1.1", "2.1"]), CODES).tolist() == ["1.10", "1.1", "2.10"]
    for labels, unmatched in ((["1.100"], "1.100"), (["1.2", "1.20"], "1.20")):
        with pytest.raises(seqkit.InputError, match=f"labels '{unmatched}' are not among"):
            match_labels(pd.Series(labels), CODES)


def test_dotted_capital_i_folds_in_labels():
    assert read_labels(pd.Series(["negatif", "NEGATİF", "negatif"])).tolist() == ["negatif"] * 3


def test_full_width_digits_are_numbers():
    assert read_labels(pd.Series(["1", "\uff11", "2"])).tolist() == ["1", "1", "2"]
