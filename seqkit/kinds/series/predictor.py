"""From raw series to dated forecasts with bands, and to scores on new rows."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from seqkit.errors import InputError, listing
from seqkit.kinds.base import Predictor, State
from seqkit.kinds.predicting import after_kept, split_off
from seqkit.kinds.series.bare import BareWindows
from seqkit.kinds.series.baselines import Baselines, Rivals
from seqkit.kinds.series.columns import Trained
from seqkit.kinds.series.events import ended_early
from seqkit.kinds.series.fingerprints import unseen_rows
from seqkit.kinds.series.held_out import forecast_rows, listed_origins
from seqkit.kinds.series.loader import SeriesData
from seqkit.kinds.series.new_data import load_as_in_training
from seqkit.kinds.series.options import SeriesSettings
from seqkit.kinds.series.preprocessing import Preprocessing
from seqkit.kinds.series.quantiles import COLUMNS, widened
from seqkit.kinds.series.scores import Backtest, Tally, score
from seqkit.kinds.series.seasonal import SeasonalWindows
from seqkit.kinds.series.windows import Encoded, Period, Windows
from seqkit.model.inputs import Arrays
from seqkit.model.network import Network
from seqkit.options import Keywords
from seqkit.readers.dates import show_date
from seqkit.results import Scores

RECENT = 120  # rows that the report draws
SAVED_VALUES = ("target", "widening", "seen_until", "series_columns")


def make_windows(data: SeriesData, settings: SeriesSettings, preprocessing: Preprocessing) -> Windows:
    if settings.is_bare(preprocessing.prices):
        return BareWindows(data, settings, preprocessing)
    return SeasonalWindows(data, settings, preprocessing)


@dataclass
class Forecaster(Predictor):
    settings: SeriesSettings
    target: str | None
    preprocessing: Preprocessing
    widening: list[float]
    seen_until: str | None  # the last date used to fit or choose the model; None for an undated file
    seen: np.ndarray | None  # the fingerprints of those rows; None in a run of format 1
    baselines: Baselines
    series_columns: list[str] | None  # None in a run of format 1
    margin: list[float] | None = None  # the part of the widening that a refit keeps; not saved

    def encode(self, raw: object, options: Keywords) -> Arrays:
        windows = self._windows(self._load(raw, options))
        return windows.encode(self._last_origins(windows)).inputs

    def decode(self, outputs: np.ndarray, raw: object, options: Keywords) -> pd.DataFrame:
        windows = self._windows(self._load(raw, options))
        origins = self._last_origins(windows)
        return self._table(windows, origins, self._changes(outputs, windows, origins, windows.encode(origins)))

    def predict(self, network: Network, raw: object, options: Keywords) -> Iterator[pd.DataFrame]:
        asked, options = split_off(options, self.baselines.names)
        data = self._load(raw, options, asked.keep)
        if data.dropped and data is not raw:
            last_date = show_date(data.table.date.max())
            warnings.warn(f"Rows dropped: {data.dropped}. The last one left is of {last_date}.", stacklevel=2)
        windows = self._windows(data)
        for note in [*ended_early(data.table), *windows.rows.notes]:
            warnings.warn(note, stacklevel=2)
        origins = self._last_origins(windows)
        if asked.model:
            table = self._table(windows, origins, self.baselines.forecast(asked.model, windows, origins))
        else:
            table = self.forecast(network, windows, origins)
        yield after_kept(data.kept.loc[table.series], table) if asked.keep else table

    def _last_origins(self, windows: Windows) -> np.ndarray:
        """Of the series that can be forecast. The others are named."""
        rows, origins = windows.rows, windows.last_origins()
        if not len(origins):
            raise InputError(
                f"A forecast takes the last {windows.history} rows, but there are only {rows.lengths.max()}."
            )
        if too_short := np.delete(rows.names, rows.series[origins]).tolist():
            warnings.warn(f"Too few rows to forecast {listing(too_short)}.", stacklevel=2)

        is_missing = windows.missing_known(origins)
        is_complete = ~is_missing.any(axis=(1, 2))
        if not is_complete.all():
            problem = self._missing_known(windows, origins[~is_complete], is_missing[~is_complete])
            if not is_complete.any():
                raise InputError(problem)
            warnings.warn(f"{problem} Those series are left out.", stacklevel=2)
        return origins[is_complete]

    def _missing_known(self, windows: Windows, origins: np.ndarray, is_missing: np.ndarray) -> str:
        rows = windows.rows
        columns = dict.fromkeys(self.preprocessing.inputs.name[is_missing.any(axis=(0, 1))])
        steps = is_missing[0].any(axis=1)
        dates = windows.future_dates(origins[:1])[0]
        if dates.dtype.kind == "M":
            when = f"on {listing(map(show_date, dates[steps]), most=4)}"
        else:
            when = f"at steps {listing(windows.steps_ahead[steps], most=4)}"
        names = [rows.names[number] for number in rows.series[origins]]
        others = f", and some for {listing(names[1:], most=4)}" if len(names) > 1 else ""
        return (
            f"Known values of {listing(columns)} are missing for {names[0]!r} {when}{others}. After a series' last "
            f"value, add a row for each of the {self.settings.horizon} steps, with those columns and an empty target."
        )

    def forecast(self, network: Network, windows: Windows, origins: np.ndarray) -> pd.DataFrame:
        """Past these last rows."""
        return self._table(windows, origins, self._quantiles(network, windows, origins))

    def evaluate(self, network: Network, raw: object, options: Keywords) -> Scores:
        """Score the rows after the last one that training saw."""
        data = self._load(raw, options)
        windows = self._windows(data)
        is_new, notes = self._new_rows(windows)
        period = windows.scored_period(is_new & windows.has_history())
        if not len(period.origins):
            which = f"after {self.seen_until}" if self.seen_until else "that are new"
            refit = ", or train with --no-refit to keep the test rows unseen" if self.settings.refit else ""
            raise InputError(
                f"Nothing to score: that takes some history and then {windows.fewest_targets} or more rows {which}. "
                f"Use a newer or longer file{refit}."
            )
        scores = score([self.backtest(network, windows, period)], data.prices)
        scores.warnings = [*data.warnings, *windows.rows.notes, *notes, *scores.warnings]
        return scores

    def _new_rows(self, windows: Windows) -> tuple[np.ndarray, list[str]]:
        """Mark the rows that training never saw, with a note on the others."""
        rows = windows.rows
        if self.seen_until and rows.dates.dtype.kind == "M":
            note = f"Scored only the rows after {self.seen_until}, the last date used in training."
            return rows.dates > np.datetime64(self.seen_until), [note]
        if self.seen is None:
            note = "Every row is scored, as this older run cannot know those it trained on without dates."
            return np.ones(len(rows.dates), bool), [note]
        is_new = unseen_rows(rows.series, rows.values, self.seen)
        left_out = np.count_nonzero(~is_new & ~np.isnan(rows.values))
        return is_new, [f"Left out {left_out:,} rows that the run trained or validated on."] if left_out else []

    def backtest(self, network: Network, windows: Windows, period: Period) -> Backtest:
        """The errors of the model and of each baseline in this period."""
        rivals = Rivals(self.baselines, windows, period.origins)
        tally, listed, forecasts = Tally(windows, period), listed_origins(windows, period), []
        for origins in windows.chunks(period.origins):
            encoded = windows.encode(origins)
            own = self._changes(network(encoded.x), windows, origins, encoded)
            tally.add(origins, {"model": own} | rivals.forecast(origins, encoded))
            is_listed = np.isin(origins, listed)
            forecasts.append(forecast_rows(windows, period, origins[is_listed], own[is_listed]))
        return tally.backtest(self._recent(network, windows, period.origins), pd.concat(forecasts))

    def _recent(self, network: Network, windows: Windows, origins: np.ndarray) -> pd.DataFrame:
        """The one-step forecasts of the series that goes on longest, up to its last test row, beside what happened."""
        rows = windows.rows
        chosen = rows.series[origins[rows.dates[origins].argmax()]]
        own = origins[rows.series[origins] == chosen]
        shown = np.union1d(own, own[-1] + np.arange(self.settings.horizon))
        shown = shown[shown < rows.lasts[chosen]]
        shown = shown[~np.isnan(rows.values[shown] + rows.values[shown + 1])][-RECENT:]
        values = (
            windows.to_values(shown, self._quantiles(network, windows, shown)) if len(shown) else np.empty((0, 1, 5))
        )
        actual = {"series": rows.names[chosen], "date": rows.dates[shown + 1], "actual": rows.values[shown + 1]}
        return pd.DataFrame(actual | {name: values[:, 0, at] for name, at in COLUMNS.items()})

    def _quantiles(self, network: Network, windows: Windows, origins: np.ndarray) -> np.ndarray:
        parts = []
        for chunk in windows.chunks(origins):
            encoded = windows.encode(chunk)
            parts.append(self._changes(network(encoded.x), windows, chunk, encoded))
        return np.concatenate(parts)

    def _changes(self, outputs: np.ndarray, windows: Windows, origins: np.ndarray, encoded: Encoded) -> np.ndarray:
        """The calibrated quantiles of the change: (windows, horizon, quantiles)."""
        return np.maximum(widened(encoded.quantiles(outputs), self.widening), windows.lowest(origins))

    def _table(self, windows: Windows, origins: np.ndarray, changes: np.ndarray) -> pd.DataFrame:
        values = windows.to_values(origins, changes)
        dates = windows.future_dates(origins).ravel()
        table = pd.DataFrame(
            {
                "series": np.repeat(np.array(windows.rows.names)[windows.rows.series[origins]], self.settings.horizon),
                "date": dates if dates.dtype.kind == "M" else np.full(len(dates), np.datetime64("NaT", "us")),
                "step": np.tile(windows.steps_ahead, len(origins)),
                **{name: values[..., at].ravel() for name, at in COLUMNS.items()},
            }
        )
        return table[windows.is_open(origins).ravel()].reset_index(drop=True)

    def _windows(self, data: SeriesData) -> Windows:
        return make_windows(data, self.settings, self.preprocessing)

    def _load(self, raw: object, options: Keywords, keep: tuple[str, ...] = ()) -> SeriesData:
        return load_as_in_training(
            raw, options, self.settings, Trained(self.target, self.series_columns, keep), self.preprocessing
        )

    def state(self) -> State:
        values, arrays = self.preprocessing.state()
        arrays |= self.baselines.to_arrays()
        if self.seen is not None:
            arrays["seen"] = self.seen
        return State(values | {name: getattr(self, name) for name in SAVED_VALUES}, arrays)

    @classmethod
    def restore(cls, settings: SeriesSettings, state: State) -> Self:
        values = dict(state.values)
        values.setdefault("series_columns", None)  # which format 1 lacks
        return cls(
            settings,
            **{name: values[name] for name in SAVED_VALUES},
            preprocessing=Preprocessing.restore(settings, state),
            seen=state.arrays.get("seen"),
            baselines=Baselines.from_arrays(state.arrays),
        )
