"""From the data and the user's options to all that is settled before a series is cut into windows."""

import numpy as np

from seqkit.errors import InputError, flag
from seqkit.kinds.series import seasons
from seqkit.kinds.series.calendar import find_cycles
from seqkit.kinds.series.covariates import describe
from seqkit.kinds.series.loader import SeriesData
from seqkit.kinds.series.oddities import refuse_countdown
from seqkit.kinds.series.options import SeriesSettings, bare_defaults, seasonal_defaults
from seqkit.kinds.series.preprocessing import Preprocessing
from seqkit.kinds.series.splits import Split, default_split, find_borders
from seqkit.kinds.series.timeline import Timeline


def prepare(data: SeriesData, given: SeriesSettings, dates: np.ndarray) -> tuple[SeriesSettings, Preprocessing, Split]:
    """The settings with their defaults, the preprocessing, and the split.

    It goes by all dates and names of categories, but by the target only in the first fold's training rows.
    So it is the same in every fold.
    """
    rows = Timeline.of_rows(data, covariates=[])
    lengths, longest = rows.lengths, int(rows.lengths.max())
    _check_options(data, given, longest)
    split = given.split or default_split(len(dates), lengths, given.horizon, given.folds, data.prices)
    training_dates = find_borders(dates, split, given.folds, fold=0).validation
    is_training = np.searchsorted(dates, rows.dates) < training_dates
    if not data.prices and not given.values:
        refuse_countdown(rows, is_training, data.target)

    found = _seasons(data, given, rows, is_training)
    if given.is_bare(data.prices):
        defaults = bare_defaults(given, data.prices, training_dates, found[0] if found else 0)
    else:
        defaults = seasonal_defaults(given, found, longest, int(lengths.sum()))
    settings = given.with_defaults(defaults)
    if settings.window % settings.segment:
        raise InputError(f"--segment {settings.segment} must divide --window {settings.window}.")

    first_known = len(data.covariates.columns) - len(given.known)
    covariates = [
        describe(cells, position >= first_known, rows.series, is_training)
        for position, (_, cells) in enumerate(data.covariates.items())
    ]
    cycles = [] if given.is_bare(data.prices) else find_cycles(data.spacing, dates)
    return settings, Preprocessing(data.prices, covariates, data.spacing, found, cycles), split


def _check_options(data: SeriesData, given: SeriesSettings, longest: int) -> None:
    for name in ("known", "season"):
        if data.prices and getattr(given, name):
            raise InputError(f"{flag(name)} does not apply to prices, which are modelled as returns. See --values.")
    if given.bare and given.known:
        raise InputError("--known does not apply with --bare, whose model reads only its window. See --features.")
    if given.horizon >= longest:
        raise InputError(f"Too few rows: the longest series has {longest:,}, and --horizon is {given.horizon:,}.")


def _seasons(data: SeriesData, given: SeriesSettings, rows: Timeline, is_training: np.ndarray) -> list[int]:
    longest = int(rows.lengths.max())
    if data.prices:
        return []
    if not given.season:
        return seasons.from_dates(data.spacing.seasons(), longest)
    found = seasons.as_given(given.season, longest)
    if len(found) == 1 and not data.date_column and is_training.any():
        found += seasons.find_longer(rows, is_training, found[0])
    return found
