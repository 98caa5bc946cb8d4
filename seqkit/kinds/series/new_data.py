"""Read the data that a saved run is applied to, and check that it is like that of its training."""

import warnings

import numpy as np
import pandas as pd

from seqkit.errors import InputError, listing, refuse_options
from seqkit.kinds.predicting import no_table_to_keep
from seqkit.kinds.series.columns import Trained
from seqkit.kinds.series.loader import SeriesData, read_series
from seqkit.kinds.series.options import SeriesFile, SeriesSettings
from seqkit.kinds.series.preprocessing import Preprocessing
from seqkit.options import Keywords
from seqkit.readers.columns import header_key

OF_TABLES = ("date_column", "series_column", "layout", "aggregate", "every")  # ignored for a bare list of values
FEWEST_GAPS = 3  # between dates, to tell a longer step from missing rows


def load_as_in_training(
    raw: object, options: Keywords, settings: SeriesSettings, read: Trained, trained: Preprocessing
) -> SeriesData:
    """`raw` is a file, a DataFrame, loaded data or a sequence of values."""
    values = "prices" if trained.prices else "levels"
    if isinstance(raw, SeriesData):
        refuse_options(options, "data that is already loaded")
        if read.keep:
            raise no_table_to_keep()
        data = raw
    else:
        data = _read(raw, {"values": values} | options, settings, read)
    columns, known = len(data.covariates.columns), len(data.options.known)
    if (data.prices, columns, known) != (trained.prices, len(trained.covariates), len(settings.known)):
        raise InputError(
            f"Load the data as in training: values={values!r}, features={settings.features}, known={settings.known}."
        )
    _check_frequency(data, trained)
    for position, covariate in enumerate(trained.covariates):
        cells = pd.concat([data.covariates.iloc[:, position], data.future_covariates.iloc[:, position]])
        if unseen := covariate.unseen(cells):
            usual = repr(covariate.categories[0]) if covariate.categories[0] else "an empty cell"
            note = f"Training never saw {listing(unseen)} in {covariate.name!r}, so {usual} stands in."
            warnings.warn(note, stacklevel=2)
    return data


def _read(raw: object, options: Keywords, settings: SeriesSettings, read: Trained) -> SeriesData:
    target = read.target
    if isinstance(raw, list | tuple | np.ndarray | pd.Series):  # values alone, oldest first
        if np.ndim(raw) != 1:
            raise InputError(f"Expected one sequence of values or a DataFrame, got shape {np.shape(raw)}.")
        name = target or "value"
        raw = pd.Series(raw, name=name)
        options = {"target": name} | dict.fromkeys(OF_TABLES) | options
    inherited = settings.only(SeriesFile)
    if read.series is not None:  # as a run of format 1 does not know how it read its times
        inherited["times"] = settings.times or "local"
    given = SeriesFile.parse(**(inherited | options))
    data = read_series(raw, given, read, marks_must_match="split_dates" in options)
    if target and not given.target and header_key(data.target) != header_key(target):
        warnings.warn(f"There is no column {target!r}, so {data.target or 'every column'} is used.", stacklevel=2)
    return data


def _check_frequency(data: SeriesData, trained: Preprocessing) -> None:
    found, expected = data.spacing, trained.spacing
    if not found.step or not expected.step:
        return
    gaps = len(data.table) - data.table.series.nunique()
    if not found.matches(expected) and (found.step < expected.step or gaps >= FEWEST_GAPS):
        raise InputError(
            f"The run was trained on a row {expected}, but this data has one {found}. "
            "Bring it to that frequency, or train a run on it."
        )
    if trained.seasons and not expected.has_times_of(data.table.date.to_numpy()):
        raise InputError(
            f"The run was trained on {len(expected.times_of_week):,} rows a week, but this data has rows on other "
            "days or at other hours too, so its seasons differ. Leave those rows out, or train a run on it."
        )
