"""Tables in the shapes that people have them. Each is made from known series, which must come back."""

import io
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from babel.dates import format_date, get_month_names

import seqkit

RNG = np.random.default_rng(0)
MONTHS = pd.date_range("2015-01-01", periods=48, freq="MS")
TOWNS = pd.DataFrame(RNG.integers(10, 9000, (48, 3)) / 10, MONTHS, ["Ash", "Birch", "Cedar"])
ONE = TOWNS[["Ash"]]


@pytest.fixture
def load(tmp_path):
    def load(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return seqkit.load_series(tmp_path / name, **options)

    return load


def csv(frame, **options):
    return frame.to_csv(**({"index": False} | options))


def assert_holds(data, expected):
    """`expected` has a column for each series, in any order. A lone series may have any name."""
    found = data.table.astype({"series": str}).pivot(index="date", columns="series", values="value")
    if expected.shape[1] > 1:
        assert sorted(found.columns) == sorted(expected.columns)
        found = found[expected.columns]
    np.testing.assert_array_equal(found.index, expected.index)
    np.testing.assert_allclose(found, expected)


def sideways(frame, form="%Y-%m-%d"):
    return frame.set_axis(frame.index.strftime(form)).T.rename_axis("Town").reset_index()


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%m/%d/%y", "%b-%y", "%YM%m", "%Y%m", "%B %Y"])
def test_dates_as_headers(load, form):
    frame = sideways(TOWNS.shift(12, freq="D") if "%d" in form else TOWNS, form)
    frame.insert(0, "Province", "")
    frame.insert(2, "Lat", [1.5, 2.5, 3.5])
    expected = TOWNS.shift(12, freq="D") if "%d" in form else TOWNS
    assert_holds(load("My towns\n\n" + csv(frame)), expected)
    assert_holds(seqkit.load_series(frame), expected)
    assert_holds(seqkit.load_series(frame.iloc[:, [0, *range(2, 51), 1]]), expected)
    assert_holds(load(csv(frame), target="birch"), expected[["Birch"]])


@pytest.mark.parametrize("form", ["%Y", "Y%Y", "%Y [YR%Y]", "%Y (p)"])
def test_years_as_headers_with_empty_early_years(load, form):
    yearly = TOWNS.set_axis(pd.date_range("1970", periods=48, freq="YS"))
    yearly.iloc[:30, 1] = np.nan
    frame = sideways(yearly, form).assign(Unit="tons")
    assert_holds(load(csv(frame, na_rep="..") + "Source: us\n"), yearly)
    assert_holds(seqkit.load_series(yearly.T), yearly)


@pytest.mark.parametrize("form", ["{:.2f}", "{:,.2f}", "{:,.2f} €"])
@pytest.mark.parametrize("date_columns", [["Datum"], ["Von", "Bis"]])
def test_a_row_of_dates_and_spelt_amounts_is_no_header(load, form, date_columns):
    sales = pd.DataFrame({"Umsatz": 1500.25 + np.arange(60)}, pd.date_range("2022-01-01", periods=60))
    amounts = [form.format(value).translate(str.maketrans(",.", ".,")) for value in sales.Umsatz]
    frame = pd.DataFrame(dict.fromkeys(date_columns, sales.index.strftime("%d.%m.%Y")) | {"Umsatz": amounts})
    assert_holds(load(csv(frame, sep=";")), sales)


def test_years_that_head_series_beside_a_column_of_dates_stay_columns(load):
    contracts = TOWNS.set_axis(["2020", "2021", "2022"], axis=1)
    assert_holds(load(csv(contracts.rename_axis("Date"), index=True)), contracts)


@pytest.mark.parametrize("header", [True, False, "numbers"])
@pytest.mark.parametrize("has_names", [True, False])
def test_rows_without_dates_are_read_only_when_asked(load, header, has_names):
    values = [np.arange(length) * 1.5 + 100 * length for length in (12, 40, 30, 40)]
    rows = [[f"H{number}"] * has_names + own.tolist() for number, own in enumerate(values)]
    if header:
        rows.insert(0, ["id"] * has_names + [step if header == "numbers" else f"V{step}" for step in range(1, 41)])
    content = "\n".join(",".join(map(str, row)) for row in rows)
    with pytest.raises(seqkit.InputError, match="--layout rows"):
        load(content)
    table = load(content, layout="rows").table
    assert [own.tolist() for _, own in table.groupby("series", observed=True).value] == [list(own) for own in values]


def test_a_tall_table_without_dates_runs_down():
    walks = pd.DataFrame(RNG.normal(size=(200, 12)).cumsum(axis=0)).add_prefix("V")
    assert seqkit.load_series(walks).table.series.nunique() == 12
    with pytest.raises(seqkit.InputError, match="--layout columns"):
        seqkit.load_series(pd.DataFrame(RNG.normal(size=(200, 12)).cumsum(axis=1) + 100 * RNG.random((200, 1))))


@pytest.mark.parametrize("language", ["en", "de", "fr", "pl", None])
def test_a_grid_of_years_and_months(load, language):
    names = list(get_month_names("abbreviated", locale=language).values()) if language else list(range(1, 13))
    grid = pd.DataFrame(ONE.to_numpy(copy=True).reshape(4, 12), pd.Index(range(2015, 2019), name="Year"), names)
    grid.iloc[-1, -3:] = np.nan
    assert_holds(load("Rain\n" + csv(grid.assign(Annual=5), index=True, na_rep="***")), ONE[:-3])
    if language:
        assert_holds(load(csv(grid.T.rename_axis("Month"), index=True)), ONE[:-3])


def test_a_grid_of_several_stations(load):
    grids = {
        town: pd.DataFrame(TOWNS[town].to_numpy().reshape(4, 12), range(2015, 2019), MONTHS[:12].strftime("%b"))
        for town in TOWNS
    }
    assert_holds(load(csv(pd.concat(grids, names=["Station", "YEAR"]), index=True)), TOWNS)


DATED = TOWNS.rename_axis("Date").reset_index()


@pytest.mark.parametrize(
    "below",
    [
        "\nYearly\n" + csv(DATED[::12].assign(Date=range(2015, 2019))),
        "\nIn percent\n" + csv(DATED.assign(Ash=1.5)),
        "\n" + csv(DATED.assign(Ash=1.5).set_axis(["Day", "Elm", "Fir", "Oak"], axis=1)),
    ],
)
def test_a_second_table_is_left_out(load, below):
    data = load(csv(DATED) + below)
    assert_holds(data, TOWNS)
    assert "second table" in data.warnings[0]


@pytest.mark.parametrize("between", ["", "\n", "Page 2\n", ",shut,shut,shut\n", "Holiday,closed,,\n"])
def test_joined_files_are_one_table(load, between):
    assert_holds(load(csv(DATED[:20]) + between + csv(DATED[20:])), TOWNS)


def test_of_mixed_periods_the_finest_are_kept(load):
    quarters = [f"{year} Q{quarter}" for year in range(1990, 2019) for quarter in range(1, 5)]
    periods = [*range(1950, 2019), *quarters, *MONTHS.strftime("%Y %b").str.upper()]
    rows = pd.DataFrame({"period": periods, "value": [7] * (69 + len(quarters)) + ONE.Ash.tolist()})
    about = "Title,Prices\nCDID,AB12\nPreUnit,\nRelease date,16-01-2019\nNext release,13 February 2019\nNotes,\n"
    data = load(about + csv(rows, header=False))
    assert_holds(data, ONE)
    assert (data.target, data.dropped["a longer period than the rest"]) == ("Prices", 69 + len(quarters))


HOURS = pd.date_range("2021-03-21", periods=96, freq="h")
HALF_HOURS = pd.date_range("2021-03-01", periods=96, freq="30min")
MONDAYS = pd.date_range("2019-12-30", periods=96, freq="7D")
QUARTERS = pd.date_range("1990-01-01", periods=96, freq="QS")


@pytest.mark.parametrize(
    ("dates", "parts", "asked"),
    [
        (HOURS, {"day": "%Y-%m-%d", "hr": "%H"}, None),
        (HOURS, {"day": "%Y-%m-%d", "slot": "%H"}, "day,slot"),
        (HOURS, {"No": "%j%H", "year": "%Y", "month": "%m", "day": "%d", "hour": "%H"}, None),
        (HALF_HOURS, {"Year": "%Y", "Month": "%m", "Day": "%d", "Hour": "%H", "Minute": "%M"}, None),
        (HALF_HOURS, {"a": "%Y", "b": "%m", "c": "%d", "d": "%H", "e": "%M"}, "a,b,c,d,e"),
        (MONDAYS, {"Week": "%G-W%V"}, None),
        (MONDAYS, {"when": "%GW%V"}, None),
        (MONDAYS, {"year_week": "%G-%V"}, None),
        (MONDAYS, {"WEEK": "%V", "YEAR": "%G"}, None),
        (MONDAYS, {"a": "%G", "b": "%V"}, "a,b"),
        (HOURS, {"Date": "%d/%m/%Y", "Time": "%H.%M.%S"}, None),
        (HOURS, {"MESS_DATUM": "%Y%m%d%H"}, None),
        (pd.date_range("2021-01-01", periods=96), {"YEAR": "%Y", "DOY": "%j"}, None),
        (HOURS, {"ds": "%Y-%m-%d %H:%M", "year": "%G", "week": "%V"}, None),
        (QUARTERS, {"first": "%Y", "second": "%B"}, None),
        (QUARTERS, {"year": "%Y", "period": "M%m"}, None),
        (QUARTERS, {"Jahr": "%Y", "Monat": "%B"}, None),
    ],
)
def test_a_date_in_parts_or_in_weeks(load, dates, parts, asked):
    values = pd.DataFrame({"n": np.arange(96.0) ** 2}, dates)
    content = csv(values.assign(**{name: dates.strftime(form) for name, form in parts.items()})[[*parts, "n"]])
    assert_holds(load(content, date_column=asked), values)


def test_weeks_that_begin_on_sunday_show_themselves_by_a_week_53():
    weeks = pd.DataFrame({"Year": [2014, 2014, 2015], "Week": [52, 53, 1], "Cases": [1, 2, 3]})
    assert seqkit.load_series(weeks).table.date.tolist() == list(pd.date_range("2014-12-21", periods=3, freq="7D"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "language", ["de", "fr", "es", "it", "pt", "nl", "pl", "sv", "cs", "tr", "ru", "el", "fi", "hu", "uk"]
)
@pytest.mark.parametrize("form", ["d MMMM y", "LLLL y", "dd-MMM-yy"])
def test_month_names(load, language, form):
    dates = [format_date(month, form, language) for month in MONTHS]
    assert_holds(load(csv(ONE.assign(Datum=dates), sep=";", decimal=",")), ONE)


def test_series_named_by_several_columns():
    index = pd.MultiIndex.from_product([MONTHS, [1, 2, 11], [1, 11]], names=["date", "store", "item"])
    sales = pd.DataFrame({"sales": RNG.integers(100, size=len(index)), "chain": "ours"}, index).reset_index()
    expected = sales.pivot(index="date", columns=["store", "item"], values="sales")
    expected.columns = [f"{store} {item}" for store, item in expected.columns]
    assert_holds(seqkit.load_series(sales), expected)
    unclear = sales.rename(columns={"store": "a", "item": "b"})
    with pytest.raises(seqkit.InputError, match="--series-column 'a,b'"):
        seqkit.load_series(unclear, target="sales")
    assert_holds(seqkit.load_series(unclear, series_column="a,b"), expected)
    total = seqkit.load_series(sales, target="sales", aggregate="sum", series_column="none")
    assert_holds(total, expected.sum(axis=1).to_frame())


def test_hours_under_an_unknown_header_get_their_own_advice():
    rows = pd.DataFrame({"day": HOURS.normalize(), "slot": HOURS.hour, "n": np.arange(96.0)})
    with pytest.raises(seqkit.InputError, match="--date-column 'day,slot'"):
        seqkit.load_series(rows, target="n")


ORDERS = pd.DataFrame(
    {
        "Order Date": pd.Timestamp("2022-01-03") + pd.to_timedelta(RNG.integers(200, size=500), "D"),
        "Category": RNG.choice(["Paper", "Desks", "Lamps"], 500),
        "Customer ID": RNG.integers(150, size=500),
        "Sales": RNG.integers(1, 4, size=500) * 2.5,
    }
)


@pytest.mark.parametrize("how", ["sum", "mean", "last"])
@pytest.mark.parametrize(("every", "rule"), [("day", "D"), ("week", "W-MON"), ("month", "MS")])
def test_transactions_agree_with_resampling(how, every, rule):
    by_date = ORDERS.sort_values("Order Date", kind="stable").set_index("Order Date")[["Sales"]]
    expected = by_date.resample(rule, closed="left", label="left").agg(how).dropna()
    assert_holds(seqkit.load_series(ORDERS, target="Sales", aggregate=how, every=every), expected)


def test_transactions_ask_for_a_sum_and_a_product_that_stops_selling_goes_on_at_zero():
    with pytest.raises(seqkit.InputError, match="transactions, pass --aggregate sum"):
        seqkit.load_series(ORDERS, target="Sales")
    orders = ORDERS.query("Category != 'Lamps' or `Order Date` < '2022-05'")
    data = seqkit.load_series(orders, target="Sales", aggregate="sum", every="month", series_column="Category")
    assert data.table.query("series == 'Lamps'").value.tolist()[-3:] == [0, 0, 0]
    assert data.table.value.sum() == orders.Sales.sum()
    assert "last month may be short" in data.warnings[0]


@pytest.mark.slow
def test_a_run_reads_later_files_alike():
    times = pd.date_range("2021-10-01", "2021-11-05", freq="h", tz="Europe/Berlin")
    rows = pd.concat(pd.DataFrame({"time": times, "meter": name, "kw": RNG.random(len(times))}) for name in "ab")
    run = seqkit.train(seqkit.load_series(rows), epochs=1, units=2, refit=False, verbose=False)
    later = run.predict(rows[-48:])  # which has one meter, and no clock change
    assert (later.series[0], later.date[0]) == ("b", pd.Timestamp("2021-11-05 00:00"))

    data = seqkit.load_series(ORDERS, target="Sales", aggregate="sum", every="day")
    run = seqkit.train(data, epochs=1, units=2, refit=False, verbose=False)
    one_a_day = ORDERS.drop_duplicates(["Order Date", "Category"]).query("`Order Date` > '2022-07-01'")
    assert run.predict(one_a_day).series.tolist() == ["Sales"]
    assert len(run.predict([1.0, 2.0, 3.0])) == 1


def test_mending_a_slip_keeps_the_series_apart():
    long = TOWNS.rename_axis(index="date", columns="town").stack().reset_index(name="n")
    assert_holds(seqkit.load_series(pd.concat([long[:1].assign(n=5), long]), aggregate="last"), TOWNS)


def test_slots_of_a_day_and_numbers_that_could_count_anything():
    rows = pd.DataFrame({"day": HALF_HOURS.normalize(), "slot": np.arange(96) % 48 + 1, "n": np.arange(96.0)})
    assert_holds(seqkit.load_series(rows, date_column="day,slot"), rows[["n"]].set_axis(HALF_HOURS))
    early = pd.DataFrame({"a": 2021, "b": [1, 2, 3, 4], "n": [1.0, 2, 3, 5]})
    with pytest.raises(seqkit.InputError, match="what 'b' counts"):
        seqkit.load_series(early, date_column="a,b")
    assert seqkit.load_series(early, date_column="a,b", date_format="%G %V").table.date[1] == pd.Timestamp("2021-01-11")


def test_a_series_without_a_usable_row_is_named(load):
    frame = sideways(TOWNS.assign(Birch=np.nan), "%Y-%m")
    assert "can be used: 'Birch'" in " ".join(load(csv(frame)).warnings)


def test_a_grid_aligned_by_spaces_and_one_of_fiscal_years(load):
    grid = pd.DataFrame(ONE.to_numpy(copy=True).reshape(4, 12), range(2015, 2019), MONTHS[:12].strftime("%b")).assign(
        ann=5.5
    )
    grid.iloc[-1, 6:12] = np.nan
    assert_holds(load("Rain, by our own office, in mm\n" + grid.to_string(na_rep="")), ONE[:-6])
    with pytest.raises(seqkit.InputError, match="calendar year"):
        load(csv(grid.iloc[:, np.roll(range(12), -3)].rename_axis("Year"), index=True))


@pytest.mark.slow
@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York", "Australia/Sydney"])
def test_the_hour_that_repeats_at_a_clock_change(zone):
    times = pd.date_range("2021-01-01", "2021-12-31", freq="30min", tz=zone)
    rows = pd.DataFrame({"time": times, "load": np.arange(len(times), dtype=float)})
    local = rows.assign(time=times.tz_localize(None))
    assert_holds(seqkit.load_series(local), local.groupby("time").mean())
    assert_holds(seqkit.load_series(rows, times="local"), local.groupby("time").mean())
    in_utc = seqkit.load_series(rows)
    assert_holds(in_utc, rows.set_index(times.tz_convert(None))[["load"]])
    with pytest.raises(seqkit.InputError, match="Few dates are like that"):
        seqkit.load_series(pd.concat([local, local[5000:5001].assign(load=1.0)]))


@pytest.mark.parametrize(
    ("marker", "spelt"), [(-200, "-200,000"), (-99.99, "-99,990"), (9999, "9999"), (-999.9, "-999,9")]
)
def test_a_marker_is_suggested_and_then_missing(load, marker, spelt):
    values = ONE / 20
    cells = values.Ash.astype(str).str.replace(".", ",").mask(MONTHS.month == 5, spelt)
    content = csv(pd.DataFrame({"Date": MONTHS, "T": cells}), sep=";")
    with pytest.raises(seqkit.InputError, match=f"--missing={marker}"):
        load(content)
    assert_holds(load(content, missing=marker), values[MONTHS.month != 5])
    assert (load(content, missing="None").table.value == marker).sum() == 4


@pytest.mark.parametrize("seed", range(5))
def test_ordinary_values_that_recur_are_no_markers(seed):
    rng = np.random.default_rng(seed)
    usual = [
        rng.poisson(9, 500),
        rng.normal(size=500).clip(-2, 2),
        rng.integers(-1, 100, 500),
        rng.integers(90, 100, 500),
    ]
    usual += [np.where(rng.random(500) < 0.1, 0, rng.normal(900, 9, 500)), rng.normal(10, 6, 500).round()]
    notes = seqkit.load_series(pd.DataFrame(np.transpose(usual)).add_prefix("v")).warnings
    assert not [note for note in notes if "--missing" in note]


@pytest.mark.parametrize(
    ("cell", "value"), [("<1", 0.5), ("< 0.5", 0.25), (" $-   ", 0), ("- €", 0), ("M", None), ("#DIV/0!", None)]
)
def test_cells_with_a_meaning(cell, value):
    data = seqkit.load_series(pd.DataFrame({"Date": MONTHS[:9], "n": ["5.5"] + [cell] * 8}), missing="M")
    assert data.table.value.tolist() == [5.5] + [value] * 8 * (value is not None)


def test_y_is_the_target_beside_ds():
    assert seqkit.load_series(pd.DataFrame({"ds": MONTHS, "y": ONE.Ash, "price": 3.5})).target == "y"


def test_a_close_outside_its_range_is_reported():
    bars = pd.DataFrame({"High": ONE.Ash + 1, "Low": ONE.Ash - 1, "Close": ONE.Ash, "Adj Close": ONE.Ash / 2})
    assert not [note for note in seqkit.load_series(bars).warnings if "outside" in note]
    bars.iloc[3:5, 2] *= 2
    assert "in 2 of the rows, first on 2015-04-01" in seqkit.load_series(bars).warnings[-1]


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in files.items():
            archive.writestr(name, member)
    return content.getvalue()


def test_a_zip_with_one_table_and_standard_input(load, monkeypatch):
    assert_holds(load(zipped({"a/b.csv": csv(DATED), "README.txt": "Hi", "__MACOSX/._b.csv": "?"}), "a.zip"), TOWNS)
    assert_holds(load(zipped({"b.parquet": DATED.to_parquet()}), "a.zip"), TOWNS)
    with pytest.raises(seqkit.InputError, match=r"found 'a\.csv', 'b\.csv'"):
        load(zipped({"a.csv": "", "b.csv": ""}), "a.zip")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(csv(DATED).encode("utf-16"))))
    assert_holds(seqkit.load_series("-"), TOWNS)


def test_the_space_before_a_time_is_no_separator_under_many_titles(load):
    values = pd.DataFrame({"n": np.arange(12.0)}, HOURS[:12])
    assert_holds(load("My meter\nIn the cellar\nIn kW\n" + csv(values.rename_axis("time"), index=True)), values)


def test_an_unusual_separator_is_suggested(load):
    with pytest.raises(seqkit.InputError, match="--separator '~'"):
        load(csv(DATED, sep="~"))
    assert_holds(load(csv(DATED, sep="~"), separator="~"), TOWNS)


def test_a_space_in_a_workbooks_far_corner_takes_no_memory(load):
    workbook = openpyxl.Workbook()
    for row in [list(DATED), *DATED.to_numpy().tolist()]:
        workbook.active.append(row)
    workbook.active["XFD20000"] = " "
    workbook.save(content := io.BytesIO())
    tracemalloc.start()
    data = load(content.getvalue(), "a.xlsx")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_holds(data, TOWNS)
    assert peak < 50e6


@pytest.mark.parametrize(
    ("content", "message"),
    [("a," * 20_001 + "\n" + "1," * 20_001, "limit is 20,000"), ("a," * 5000 + "\n" + "1,2\n" * 5000, "under 1%")],
    ids=["wide", "empty"],
)
def test_a_table_past_a_limit_is_refused(load, content, message):
    with pytest.raises(seqkit.InputError, match=message):
        load(content)
