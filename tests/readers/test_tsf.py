"""Series from Monash .tsf files."""

import pandas as pd
import pytest

import seqkit

HEADER = """# Two series
@relation Test
@attribute series_name string
@attribute state string
@attribute start_timestamp date
@frequency yearly
@missing true
@data
"""
SERIES = "T1:NSW:2020-01-31 06-00-00:1.5,?,3,4\nT2:NSW:1990-01-01 00-00-00:7,8\n"


@pytest.fixture
def load_tsf(tmp_path):
    def load_tsf(content):
        (tmp_path / "a.tsf").write_text(content)
        return seqkit.load_series(tmp_path / "a.tsf").table

    return load_tsf


@pytest.mark.parametrize(
    ("frequency", "last_date"),
    [
        ("yearly", "2023-01-31 06:00"),
        ("quarterly", "2020-10-31 06:00"),
        ("monthly", "2020-04-30 06:00"),
        ("weekly", "2020-02-21 06:00"),
        ("half_hourly", "2020-01-31 07:30"),
        ("4_seconds", "2020-01-31 06:00:12"),
    ],
)
def test_dates_follow_the_frequency(load_tsf, frequency, last_date):
    table = load_tsf(HEADER.replace("yearly", frequency) + SERIES)
    assert table.series.tolist() == ["T1"] * 3 + ["T2"] * 2
    assert table.value.tolist() == [1.5, 3, 4, 7, 8]
    assert table.date[2:4].tolist() == [pd.Timestamp(last_date), pd.Timestamp("1990-01-01")]


def test_series_without_timestamps_end_together(load_tsf):
    table = load_tsf("@attribute series_name string\n@attribute horizon numeric\n@data\nT1:6:1,2,3\nT2:12:7,8\n")
    assert (table.date.tolist(), table.value.tolist()) == ([0, 1, 2, 1, 2], [1, 2, 3, 7, 8])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SERIES, "no @data"),
        (HEADER, "no series"),
        (HEADER + "T1:1,2\n", "line 9.*expected 3 attributes"),
        (HEADER + SERIES.replace("7", "seven"), "line 10.*seven"),
        (HEADER.replace("yearly", "often") + SERIES, "got 'often'"),
    ],
    ids=["no header", "no series", "attribute count", "value", "frequency"],
)
def test_invalid_tsf(load_tsf, content, message):
    with pytest.raises(seqkit.InputError, match=message):
        load_tsf(content)
