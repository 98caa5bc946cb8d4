"""The columns besides the target, as numbers: a measurement as it is, and a category as a flag for each value."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from seqkit.errors import InputError, listing
from seqkit.readers.columns import as_text

MOST_CATEGORIES = 20  # of one column with a flag of their own; the rarer ones share a flag


class Covariate(NamedTuple):
    """One column, as training found it."""

    name: str
    is_known: bool = False  # ahead of time
    categories: list[str] = []  # the commonest first, which needs no flag; empty for a measurement
    rare: list[str] = []
    is_steady: bool = False  # a flag or an attribute, which a window's own mean and deviation would erase
    mean: float = 0.0
    deviation: float = 1.0

    @property
    def width(self) -> int:
        return len(self.categories) - 1 + bool(self.rare) if self.categories else 1

    def numbers(self, cells: pd.Series) -> np.ndarray:
        """(rows, width), with NaN where the value is missing."""
        if not self.categories:
            if cells.dtype.kind != "f" and (cells == "").all():
                return np.full((len(cells), 1), np.nan)
            if cells.dtype.kind != "f":
                raise InputError(f"Expected numbers in {self.name!r}, as in training, but it has {listing(cells[:3])}.")
            return cells.to_numpy()[:, None]
        words = _words(cells)
        flags = [words == category for category in self.categories[1:]]
        if self.rare:
            flags.append(words.isin(self.rare))
        numbers = np.array(flags, float).reshape(self.width, len(cells)).T
        if "" not in self.categories + self.rare:  # where it is, an empty cell means something, such as no holiday
            numbers[(words == "").to_numpy()] = np.nan
        return numbers

    def unseen(self, cells: pd.Series) -> list[str]:
        """The categories that training never saw."""
        return sorted(set(_words(cells).unique()) - {"", *self.categories, *self.rare}) if self.categories else []


class Inputs(NamedTuple):
    """The same facts for each of the numbers that the covariates become, side by side."""

    name: np.ndarray
    is_known: np.ndarray
    is_steady: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def of(cls, covariates: list[Covariate]) -> Self:
        each = [covariate for covariate in covariates for _ in range(covariate.width)]
        return cls(*(np.array([getattr(covariate, name) for covariate in each]) for name in cls._fields))


def describe(cells: pd.Series, is_known: bool, series: np.ndarray, is_training: np.ndarray) -> Covariate:
    """Sizes come from the training rows. Categories come from all, as a refit will meet them all."""
    name = str(cells.name)
    is_mark = cells.nunique() <= 1 and cells.isna().any()  # such as a 1 on holidays, and nothing on other days
    if cells.dtype.kind != "f" or is_mark:
        ranked = _words(cells).value_counts().sort_index().sort_values(ascending=False, kind="stable").index.tolist()
        if len(ranked) > max(len(cells) / 2, MOST_CATEGORIES):
            raise InputError(f"Nearly every row of {name!r} has its own text, so it is no category. Leave it out.")
        return Covariate(name, is_known, ranked[:MOST_CATEGORIES], ranked[MOST_CATEGORIES:], is_steady=True)

    if cells.nunique() == 1:
        return Covariate(name, is_known, is_steady=True, mean=cells.max())
    if cells[is_training].nunique() <= 1:  # it comes to life later, in time for the refit
        is_training = np.ones(len(cells), bool)
    trained = cells[is_training]
    is_steady = trained.nunique() == 2 or trained.groupby(series[is_training]).nunique().max() == 1
    return Covariate(name, is_known, is_steady=bool(is_steady), mean=trained.mean(), deviation=trained.std())


def _words(cells: pd.Series) -> pd.Series:
    """Spelt alike whatever the letter case, and whether the column was read as numbers or as text."""
    return as_text(cells).str.lower().str.removesuffix(".0")
