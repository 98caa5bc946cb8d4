"""The linear models on a run's windows: the ridge baseline, and the autoregression that the seasonal model reads."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from seqkit.kinds.series.autoregression import Autoregression
from seqkit.kinds.series.quantiles import MEDIAN
from seqkit.kinds.series.ridge import Examples, Linear, fit_ridge
from seqkit.kinds.series.seasonal import SeasonalWindows
from seqkit.kinds.series.windows import Encoded, Period, Sample, Windows, thinned
from seqkit.model.inputs import Arrays

MOST_POOLED = 50_000  # steps of all windows together
LARGEST_TARGET = 3  # on a window's scale. Least squares would chase larger ones


@dataclass
class WindowRidge:
    """Ridge regression on the network's own inputs.

    As in the network, what the decoder reads has the same weights for every step. The window explains what is left.
    """

    of_future: Linear | None
    of_window: Linear

    @classmethod
    def fit(cls, windows: Windows, train: Period, validation: Period, earlier: "WindowRidge | None") -> Self:
        trained, held_out = _samples(windows, train, validation)
        of_future = None
        if isinstance(windows, SeasonalWindows):
            of_future = fit_ridge(_by_step(trained), _by_step(held_out), earlier.of_future if earlier else None)

        def by_window(example: Sample) -> Examples:
            left = _targets(example) - _from_future(of_future, example.encoded)
            return Examples(_flat(example.encoded), np.where(example.weights > 0, left, 0), example.weights)

        return cls(
            of_future, fit_ridge(by_window(trained), by_window(held_out), earlier.of_window if earlier else None)
        )

    def forecast(self, encoded: Encoded) -> np.ndarray:
        """(windows, horizon) changes from the last value."""
        outputs = _from_future(self.of_future, encoded) + self.of_window(_flat(encoded))
        return encoded.start[..., MEDIAN] + encoded.unit * outputs

    def to_arrays(self) -> Arrays:
        return self.of_window.to_arrays("") | (self.of_future.to_arrays("future_") if self.of_future else {})

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        of_future = Linear.from_arrays(arrays, "future_") if "future_weights" in arrays else None
        return cls(of_future, Linear.from_arrays(arrays, ""))


def fit_autoregression(
    windows: SeasonalWindows, train: Period, validation: Period, earlier: Autoregression | None
) -> Autoregression:
    """To what the classical components leave unexplained, so `windows` must not have one yet."""
    trained, held_out = (
        Examples(_flat(sample.encoded), _targets(sample), sample.weights)
        for sample in _samples(windows, train, validation)
    )
    if earlier:
        return earlier.refit(trained)
    return Autoregression.fit(windows.regressors(trained.x.shape[1]), trained, held_out)


def _samples(windows: Windows, train: Period, validation: Period) -> tuple[Sample, Sample]:
    most = windows.affordable()
    held_out = validation if len(validation.origins) else Period(train.origins[:1], train.usable)
    return (
        windows.example(thinned(train.origins, most), train.usable),
        windows.example(thinned(held_out.origins, most // 3), held_out.usable),
    )


def _targets(example: Sample) -> np.ndarray:
    targets = example.y[..., MEDIAN]
    return targets if example.encoded.future is None else targets.clip(-LARGEST_TARGET, LARGEST_TARGET)


def _flat(encoded: Encoded) -> np.ndarray:
    return encoded.features.reshape(len(encoded.features), -1)


def _by_step(example: Sample) -> Examples:
    assert example.encoded.future is not None
    kept = np.unravel_index(thinned(np.flatnonzero(example.weights), MOST_POOLED), example.weights.shape)
    return Examples(example.encoded.future[kept], _targets(example)[kept][:, None], example.weights[kept][:, None])


def _from_future(linear: Linear | None, encoded: Encoded) -> np.ndarray | float:
    return linear(encoded.future)[..., 0] if linear and encoded.future is not None else 0.0
