import gzip
import io

import numpy as np
import pandas as pd
import pytest
import samples

import seqkit
from seqkit.readers import tables

CLEAN = samples.prices(60).assign(Close=lambda frame: (20 * frame.Close).round(2))
BARS = CLEAN.assign(High=CLEAN.Close + 9, Low=CLEAN.Close - 9, Volume=1000)


def load(tmp_path, content, name="prices.csv", **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return seqkit.load_series(tmp_path / name, **options)


def csv(frame=CLEAN, **options):
    return frame.to_csv(index=False, **options)


def spelled(form):
    return CLEAN.assign(Close=CLEAN.Close.map(form))


def assert_clean(data):
    np.testing.assert_array_equal(data.table.date, CLEAN.Date)
    np.testing.assert_allclose(data.table.value, CLEAN.Close, rtol=1e-12)
    assert data.prices


DATE_FORMATS = ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%Y%m%d", "%d-%b-%Y", "%B %d, %Y", "%a, %d %b %Y", "%Y年%m月%d日"]
SPELLINGS = {
    **{f"separator {sep!r}": csv(sep=sep) for sep in ";\t| "},
    **{form: csv(date_format=form) for form in [*DATE_FORMATS, "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M:%S %p"]},
    **{name: csv().encode(name) for name in ("utf-8-sig", "utf-16")},
    "decimal commas": csv(sep=";", decimal=","),
    "newest first": csv(CLEAN[::-1]),
    "titles, gaps and a footer": "My prices\nSymbol,ABC\n\n" + csv().replace("\n", "\r\n\r\n") + ",\nSource: me\n",
    "upper case and spaces": csv().upper().replace(",", " , "),
    "dollars": csv(spelled("${:,.2f}".format)),
    "euros": csv(spelled(lambda x: f"{x:,.2f} €".translate(str.maketrans(",.", ".,")))),
    "suffixes": csv(spelled(lambda x: f"{x / 1000:.5f}K")),
    "unix": csv(CLEAN.assign(Date=CLEAN.Date.astype("datetime64[s]").astype(int))),
    "unix ms": csv(CLEAN.assign(Date=CLEAN.Date.astype("datetime64[ms]").astype(int))),
    "offsets": csv(CLEAN.assign(Date=CLEAN.Date.dt.tz_localize("America/New_York"))),
    "decoys": csv(CLEAN.assign(**{"Prev Close": 1, "Open": 2})[["Prev Close", "Open", "Close", "Date"]]),
    "adjusted": csv(CLEAN.assign(**{"Adj Close": CLEAN.Close, "Close": 5})),
    "fields over tickers": "Price,Close\nTicker,ABC\nDate,\n" + csv(header=False),
    "tickers over fields": "Ticker,ABC\nPrice,Close\nDate,\n" + csv(header=False),
    "a row of units": csv(BARS).replace("\n", "\n,USD,USD,USD,shares\n", 1),
    "full-width digits": csv().replace("1", "\uff11"),
    "pounds in cp1252": csv(spelled("£{:.2f}".format)).encode("cp1252"),
    "a currency in the header": csv(BARS.assign(Close=1, adj=CLEAN.Close)).replace("adj", "Adj Close (USD)"),
    "unix in two units": csv(
        CLEAN.assign(Date=CLEAN.Date.astype("datetime64[s]").astype(int) * 1000 ** (CLEAN.index // 30))
    ),
    "repeats and nulls": csv() + csv(CLEAN[:2], header=False) + "2016-01-04,null\n11:34,5\n",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_gives_the_clean_result(tmp_path, name):
    assert_clean(load(tmp_path, SPELLINGS[name]))


@pytest.mark.parametrize("name", ["decimal commas", "dollars", "titles, gaps and a footer", "fields over tickers"])
def test_the_parser_for_large_files_agrees(tmp_path, name, monkeypatch):
    monkeypatch.setattr(tables, "LARGE", 0)
    assert_clean(load(tmp_path, SPELLINGS[name]))


@pytest.mark.slow
def test_other_containers(tmp_path):
    CLEAN.to_excel(workbook := io.BytesIO(), index=False, startrow=2, startcol=1)
    for name, content in {"a.csv.gz": gzip.compress(csv().encode()), "a.xlsx": workbook.getvalue()}.items():
        assert_clean(load(tmp_path, content, name))
    assert_clean(load(tmp_path, CLEAN.to_parquet(), "a.parquet"))
    indexed = CLEAN.set_index("Date")
    for frame in (CLEAN, indexed, indexed.Close, indexed.rename_axis(None), indexed.tz_localize("Asia/Tokyo")):
        assert_clean(seqkit.load_series(frame))


def test_several_tickers_long_wide_or_in_two_levels():
    both = {"A": BARS.set_index("Date"), "B": 2 * BARS.set_index("Date")}
    levels = pd.concat(both, axis=1)
    long = pd.concat(both, names=["Company"]).reset_index().sample(frac=1, random_state=0)
    for frame in (levels, levels.swaplevel(axis=1), long, levels.xs("Close", axis=1, level=1)):
        series = seqkit.load_series(frame).summary()["series"]
        assert [(s["name"], s["rows"], s["first_value"] / CLEAN.Close[0]) for s in series] == [
            ("A", 60, 1),
            ("B", 60, 2),
        ]


def test_without_a_known_target_or_dates_the_output_says_so(tmp_path):
    data = load(tmp_path, "Wert\n1,5\n-2\n0\n")
    assert data.table.value.tolist() == [1.5, -2, 0]
    assert "file order" in data.warnings[0]
    assert "--target" in data.warnings[1]


def test_separate_times_and_months(tmp_path):
    hourly = load(tmp_path, "<DATE>\t<TIME>\t<CLOSE>\n2024.01.02\t09:00:00\t1.5\n2024.01.02\t10:00:00\t1.6\n")
    assert hourly.summary()["series"][0]["last_date"] == "2024-01-02 10:00:00"
    for months in (
        "Month,n\n1949-01,5\n1949-02,6\n",
        "Month,n\nJan 1949,5\nFeb 1949,6\n",
        "year,month,n\n1949,1,5\n1949,2,6",
    ):
        assert load(tmp_path, months).summary()["series"][0]["last_date"] == "1949-02-01"


def test_zero_is_missing_only_in_daily_bars_whatever_their_language(tmp_path):
    english = BARS.assign(Close=BARS.Close.mask(BARS.index == 5, 0), Open=BARS.Close + 2)
    bars = english.set_axis(["日期", "现价", "最高价", "最低价", "成交量", "开盘价"], axis=1)
    assert load(tmp_path, csv(bars).encode("gbk"), target="现价").dropped == {"zero price (no trading)": 1}
    assert len(seqkit.load_series(english.eval("AdjClose = Close / 2")).table) == 59
    assert seqkit.load_series(bars.iloc[:, :2]).dropped == {}
    assert seqkit.load_series(bars.iloc[:, :4], target="现价").dropped == {}  # as a mean between two extremes


def test_a_gap_is_reported():
    assert "gap of 31 days from 2015-01-09" in seqkit.load_series(CLEAN.drop(range(7, 27))).warnings[0]


def with_one_cell(cell, column="Close"):
    frame = BARS.astype({column: str})
    frame.loc[7, column] = cell
    return frame[["Date", "Close", "Volume"]]


@pytest.mark.parametrize(
    "cell",
    [f"{dash}5.2" for dash in "\u2010\u2011\u2012\u2013\u2014\u2212\uff0d"]
    + ["\u2013$5.2", "$-5.2", "(€5.2)", "₿ -5.2", "-5.2 ₴", "5.2-", "\u200e-5.2", '="-5.2"', "- 5.2", "-5.2%"],
)
def test_every_way_to_write_a_negative_number(cell):
    assert seqkit.load_series(with_one_cell(cell)).table.value[7] == -5.2


@pytest.mark.parametrize(
    "cell", ["~5.2", "≈5.2", "▼5.2", "±5.2", "5.2*", "52¹", "5$2", "5 2", "12 2019", "99¢", "5'2", "5=2", "12t", "é5"]
)
@pytest.mark.parametrize("column", ["Close", "Volume"])
def test_a_stray_character_is_an_error(cell, column):
    with pytest.raises(seqkit.InputError, match=f"in '{column}' as a number"):
        seqkit.load_series(with_one_cell(cell, column), features="Volume")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("Date,Close\n01/02/2024,1\n01/03/2024,2\n", {}, "--date-format"),
        ("Date;Close\n2024-01-02;1.234\n2024-01-03;1.235\n", {}, "--decimal"),
        ("Date\tClose\n2024-01-02\t1,234\n2024-01-03\t1,235\n", {}, "--decimal"),
        ("Week,n\n2024-X02,1\n2024-X01,2\n", {}, "'2024-X02' in 'Week' as a date"),
        (csv(date_format="%d/%m/%Y"), {"date_format": "%d/%m/%y"}, "as a date"),
        (csv(BARS.assign(Close="shut")), {}, "Expected numbers in 'Close'"),
        (csv() + "2015-01-02,5\n", {}, "two values on 2015-01-02"),
        (csv(), {"target": "Open"}, "no column 'Open'.*'Close'"),
        (csv() + "2016-01-04,1,234.5\n", {}, "3 cells"),
        ("Date,Heat,Rain\n2024-01-02,12.3°C,1\n2024-01-03,9.5°C,2\n", {}, "'Heat' has numbers with other"),
        ("Date,Close\n", {}, "no rows"),
        ("", {}, "no rows"),
        (bytes(range(256)), {}, "not text"),
    ],
)
def test_bad_files_get_a_message_naming_the_cause(tmp_path, content, options, message):
    with pytest.raises(seqkit.InputError, match=message):
        load(tmp_path, content, **options)


def test_hours_in_their_own_column_and_tickers_named_like_other_things(tmp_path):
    for times in (("0930", "1000"), ("93000", "100000"), ("9", "10")):
        data = load(tmp_path, "Date,Time,Close\n20240102,{},1\n20240102,{},2".format(*times))
        assert str(data.table.date[1]) == "2024-01-02 10:00:00"
    wide = seqkit.load_series(CLEAN.rename(columns={"Close": "ID"}).eval("DAY = ID * 2"))
    assert list(wide.table.series.unique()) == ["ID", "DAY"]
    assert load(tmp_path, "Date,Close\n2024-01-02,998\n2024-01-03,1.001").table.value.tolist() == [998, 1001]


def test_options_settle_what_is_ambiguous(tmp_path):
    data = load(tmp_path, "Date;Close\n01/02/2024;1.234\n01/03/2024;1.235\n", date_format="%d/%m/%Y", decimal=",")
    assert (str(data.table.date[1].date()), data.table.value[1]) == ("2024-03-01", 1235)


@pytest.mark.parametrize("name", ["Temp °C", "Clôture", "Eröffnung", "Último"])
def test_one_accent_in_the_header_of_a_windows_file(tmp_path, name):
    assert load(tmp_path, csv().replace("Close", name).encode("cp1252")).target == name


@pytest.mark.parametrize("close", ["收盘", "收盘价(元)", "終値", "종가", "Schlusskurs"])
def test_close_in_another_language(close):
    assert_clean(seqkit.load_series(BARS.rename(columns={"Close": close}).assign(股票代码=600001)))


def test_tab_separated_header_over_comma_separated_minutes(tmp_path):
    rows = "".join(f"2024/01/02,093{minute},20.{minute},21.5,19.5,20.{minute}5,900\n" for minute in range(1, 9))
    header = "      日期\t    时间\t    开盘\t    最高\t    最低\t    收盘\t    成交量\n"
    data = load(tmp_path, f"600001 示例股份 1分钟线 前复权\n{header}{rows}数据来源:示例\n".encode("gbk"))
    assert (data.target, data.table.value[7], str(data.table.date[7])) == ("收盘", 20.85, "2024-01-02 09:38:00")


@pytest.mark.parametrize("location", ["Location 4100E 4300N, 134 metres amsl", "Location 5000E 1700N 25m amsl"])
def test_station_table_with_footnote_marks_and_remarks(tmp_path, location):
    content = f"""Exampleton
{location}
Estimates have a * after the value.
   yyyy  mm   tmax    tmin      af    rain     sun
              degC    degC    days      mm   hours
"""
    for month in range(1, 10):
        content += f"   2023   {month}    {month}.5    -0.2       7    15.4     ---\n"
    content += "   2023  10   10.5*    3.6*      9*   11.7*   88.8#  Provisional\n"
    content += "   2023  11   11.5     1.8      11    89.6    65.2$  Moved to another site\nSite closed\n"
    data = load(tmp_path, content, target="tmax")
    assert data.table.value.tolist() == [month + 0.5 for month in range(1, 12)]
    assert data.table.date.tolist() == list(pd.date_range("2023-01", periods=11, freq="MS"))
    assert "'10.5*': 5" in " ".join(data.warnings)
    assert load(tmp_path, content, target="sun").table.value.tolist() == [88.8, 65.2]


def test_space_in_a_last_cell_is_not_a_remark(tmp_path):
    with pytest.raises(seqkit.InputError, match="5 cells"):
        load(tmp_path, "a b c town\n" + "1 2 3 New\n" * 9 + "1 2 3 New York\n")


MIXED_YEARS = [date.strftime("%m-%d-%Y" if date.day <= 12 else "%m/%d/%y") for date in CLEAN.Date]


def test_two_digit_and_four_digit_years():
    assert_clean(seqkit.load_series(CLEAN.assign(Date=MIXED_YEARS)))
    table = seqkit.load_series(pd.DataFrame([CLEAN.Close.to_numpy()], ["north"], MIXED_YEARS)).table
    assert (table.date.tolist(), table.value.tolist()) == (CLEAN.Date.tolist(), CLEAN.Close.tolist())


def test_date_header_in_another_format_is_refused():
    header = ["2014-12-31", *CLEAN.Date.dt.strftime("%m/%d/%y")[1:]]
    with pytest.raises(seqkit.InputError, match="'2014-12-31' are not dates in the format"):
        seqkit.load_series(pd.DataFrame([CLEAN.Close.to_numpy()], ["north"], header))


@pytest.mark.parametrize("options", [{}, {"target": "Close"}])
@pytest.mark.parametrize("cell", ["12m", "12.5m", "12 m"])
def test_m_without_a_currency_is_refused(cell, options):
    with pytest.raises(seqkit.InputError, match=repr(cell)):
        seqkit.load_series(CLEAN.assign(Close=cell), **options)


@pytest.mark.parametrize("cell", ["12M", "£12m", "12m €"])
def test_millions(cell):
    assert seqkit.load_series(with_one_cell(cell)).table.value[7] == 12e6


def count_series_rows(**keys):
    frame = pd.concat(
        CLEAN[:10].assign(**dict(zip(keys, key, strict=True))) for key in zip(*keys.values(), strict=True)
    )
    frame["Date"] = pd.date_range("2024-01-01", periods=len(frame))
    return seqkit.load_series(frame, series_column=",".join(keys)).table.series.value_counts().to_dict()


def test_invisible_differences_in_series_names_are_ignored():
    names = ["Café Nord", "Café\u00a0Nord", "Cafe\u0301  Nord", "\ufeffCafé Nord\u200b\0"]
    assert count_series_rows(store=names) == {"Café Nord": 40}


def test_distinct_series_names_stay_distinct():
    assert count_series_rows(store=["aB", "Ab", "1.1", "1.10"]) == dict.fromkeys(["aB", "Ab", "1.1", "1.10"], 10)
    assert count_series_rows(store=["a b", "a"], item=["c", "b c"]) == {"a b|c": 10, "a|b c": 10}


def test_missing_covariates_are_counted():
    rain, holiday = CLEAN.Close.mask(CLEAN.index >= 20), np.where(CLEAN.index % 7, np.nan, 1)
    data = seqkit.load_series(CLEAN.assign(rain=rain, holiday=holiday), features="rain,holiday")
    assert data.warnings == ["Missing values among the 60 rows of the input columns: 40 in 'rain'."]
