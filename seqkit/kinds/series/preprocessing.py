"""What a run learns about its data before the network trains, and needs again to read new data alike."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Self, TypedDict

import pandas as pd

from seqkit.kinds.base import State
from seqkit.kinds.series.autoregression import Autoregression
from seqkit.kinds.series.covariates import Covariate, Inputs
from seqkit.kinds.series.options import SeriesSettings
from seqkit.kinds.series.spacing import Spacing
from seqkit.readers.columns import normalize_names


class Scale(TypedDict):
    """Of one series' path."""

    drift: float  # the mean step
    spread: float  # the standard deviation of its steps
    range: float  # and of the path itself


Scales = dict[str, Scale]  # by the name of the series
PLAIN = ("prices", "seasons", "cycles", "was_negative", "scales")  # the fields that are saved as they are


@dataclass(frozen=True)
class Preprocessing:
    prices: bool
    covariates: list[Covariate]
    spacing: Spacing = field(default_factory=Spacing)
    seasons: list[int] = field(default_factory=list)  # in rows, the shortest first
    cycles: list[str] = field(default_factory=list)  # of the calendar inputs
    was_negative: dict[str, bool] = field(default_factory=dict)  # by series; empty if no forecast is held at zero
    scales: Scales = field(default_factory=dict)  # for the bare model
    autoregression: Autoregression | None = None  # for the seasonal model

    @property
    def season(self) -> int:
        """The one that MASE and seasonal naive go by; 1 if there is none."""
        return self.seasons[0] if self.seasons else 1

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs.of(self.covariates)

    def state(self) -> State:
        values = {name: getattr(self, name) for name in PLAIN}
        values |= {"spacing": asdict(self.spacing), "covariates": [column._asdict() for column in self.covariates]}
        return State(values, self.autoregression.to_arrays() if self.autoregression else {})

    @classmethod
    def restore(cls, settings: SeriesSettings, state: State) -> Self:
        values = state.values
        for key in values.keys() & {"scales", "was_negative"}:  # formats 1 and 2 have the series' names as written
            names = normalize_names(pd.Series(list(values[key]), dtype=str))
            values = values | {key: dict(zip(names, values[key].values(), strict=True))}
        if "spacing" not in values:  # a run of format 1
            seasons = [season] if (season := int(state.arrays["season"])) else []
            covariates = [Covariate(name) for name in settings.features]
            return cls(values["prices"], covariates, seasons=seasons, scales=values["scales"])
        is_bare = settings.is_bare(values["prices"])
        return cls(
            **{name: values[name] for name in PLAIN},
            covariates=[Covariate(**column) for column in values["covariates"]],
            spacing=Spacing(**values["spacing"]),
            autoregression=None if is_bare else Autoregression.from_arrays(state.arrays),
        )
