"""The options and defaults of forecasting."""

from typing import Annotated, Literal

from pydantic import Field

from seqkit.kinds.predicting import Predicting
from seqkit.kinds.settings import Settings
from seqkit.options import Commas, Keywords, Text, option
from seqkit.readers.options import TableOptions

Texts = Annotated[tuple[Text, ...], Commas]


class SeriesLayout(TableOptions):
    """How one file is written. A later file may differ in these from the one that a run trained on."""

    target: Text | None = option(None, "Column to forecast. Default: the adjusted close, or the close.")
    date_column: Text | None = option(None, "Column of dates, or those of its parts: year,week.")
    date_format: Text | None = option(None, "How dates are written, such as %d/%m/%Y.")
    series_column: Text | None = option(None, "Column that names each row's series, or several: a,b.")
    layout: Literal["columns", "rows"] | None = option(
        None, "Whether each series runs down the columns or along the rows, where no dates show it."
    )
    times: Literal["local", "utc"] | None = option(
        None, "How to read times that have an offset. Default: local, or utc if an hour repeats."
    )
    aggregate: Literal["sum", "mean", "last"] | None = option(
        None, "Make one row of those with the same date, by their sum, mean or last value."
    )
    every: Literal["minute", "hour", "day", "week", "month", "quarter", "year"] | None = option(
        None, "The period to aggregate over: minute, hour, day, week, month, quarter or year."
    )
    decimal: Literal[".", ","] | None = option(None, "Decimal mark, where the file does not show it.")
    keep_splits: bool = option(False, "Treat a step that the file shows to be a share split as a real return.")
    split_dates: Texts = option(
        (), "Share splits that the file does not show, by the first day at the new price: 2020-08-31,TSLA@2022-08-25."
    )


class SeriesPrediction(SeriesLayout, Predicting):
    """The flags of `predict`."""


class SeriesFile(SeriesLayout):
    features: Texts = option((), "Extra input columns, of numbers or categories: a,b.")
    known: Texts = option((), "Input columns that are known ahead, such as holidays or planned prices: a,b.")
    values: Literal["prices", "levels"] | None = option(
        None, "Model log returns (prices) or the values themselves (levels)."
    )


class SeriesSettings(SeriesFile, Settings):
    """Prices or other series, from a table."""

    kind = "series"

    window: int = option(60, "Past rows that the model reads.", ge=2, le=1_000_000)
    horizon: int = option(1, "Steps to forecast. Default: 1.", ge=1, le=10_000)
    season: Annotated[tuple[Annotated[int, Field(ge=1)], ...], Commas] = option(
        (), "Rows in a season, or in several: 24,168. 1 for none. Default: from the dates.", max_length=4
    )
    bare: bool = option(False, "A model that reads only its window: no seasonal lags, calendar or decoder.")
    segment: int = option(1, "Rows that make one recurrent step.", ge=1)
    scaling: Literal["window", "series"] = option(
        "window", "Scale by each window's own variation (window) or by that of its whole series (series)."
    )
    split: Annotated[Texts, Field(min_length=2, max_length=3)] | None = option(
        None,
        "Where validation and test begin (and, optionally, where test ends), as shares, rows, years or dates. "
        "Default: 0.65,0.8, or what fits the horizon and the number of series.",
    )
    folds: int = option(1, "Walk-forward folds in the test period.", ge=1, le=100)
    refit: bool = option(True, "After scoring, go on training on all rows. Default: on.")

    def is_bare(self, prices: bool) -> bool:
        """Whether the model reads only its window, as it always does for prices."""
        return prices or self.bare


def seasonal_defaults(given: SeriesSettings, seasons: list[int], longest: int, rows: int) -> Keywords:
    """`longest` is the rows of the longest series, and `rows` those of all."""
    cycles = [season * (8 if season <= 24 else 4 if season <= 200 else 3) for season in seasons]
    window = min(max(48, 3 * given.horizon, *cycles), max(longest, 2 * max(seasons, default=1)))
    # The fewer horizons' worth of rows, the closer the network is held to the classical forecast that it corrects.
    shrinkage = min(10 * given.horizon / rows, 0.12)  # of each weight, in an update at the peak learning rate
    learning_rate = given.learning_rate if "learning_rate" in given.model_fields_set else 4e-3
    weight_decay = float(f"{shrinkage / learning_rate:.3g}")
    training = {"epochs": 10, "patience": None, "batch_size": 128, "learning_rate": learning_rate, "schedule": "cosine"}
    return _in_segments(given, window, seasons[0] if seasons else 0) | training | {"weight_decay": weight_decay}


def bare_defaults(given: SeriesSettings, prices: bool, training_rows: int, season: int) -> Keywords:
    size: Keywords = {"units": 16} if prices else {"units": 64, "epochs": 40, "patience": 8}
    window = 60 if prices else max(60, 7 * season, 3 * given.horizon)
    window = max(min(window, training_rows // 3), 2)
    return _in_segments(given, window, None if prices else season) | size | {"batch_size": 64}


def _in_segments(given: SeriesSettings, window: int, season: int | None) -> Keywords:
    """The window, cut to whole segments. Prices, whose `season` is None, are read a row at a time."""
    segment = given.segment
    if season is not None and not {"window", "segment"} & given.model_fields_set:
        # With a season a step, the same time of day or year always meets the same weights.
        segment = season if 12 <= season <= window // 2 else max(window // 50, 1)
    return {"window": max(window // segment, 1) * segment, "segment": segment}
