"""From gradient norms by lag to tables, reach and decay. Needs no TensorFlow."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from seqkit.results import Reach

Key = tuple[str, str, str]  # source, layer, state
WHOLE = "all"  # the name of a layer's states taken together
FOLD = 1000  # reach ends where the norm has fallen this many times


def tabulate(norms: Mapping[Key, Sequence[np.ndarray]], epochs: Sequence[int]) -> pd.DataFrame:
    """One row for each epoch, source, layer, state and lag."""
    parts = [
        pd.DataFrame(
            {
                "epoch": np.repeat(epochs, len(curves[0])),
                "source": source,
                "layer": layer,
                "state": state,
                "lag": np.tile(np.arange(len(curves[0])), len(epochs)),
                "norm": np.concatenate(curves),
            }
        )
        for (source, layer, state), curves in norms.items()
    ]
    if not parts:
        return pd.DataFrame(columns=["epoch", "source", "layer", "state", "lag", "norm"])
    return pd.concat(parts).sort_values("epoch", kind="stable", ignore_index=True)


def reach(norms: np.ndarray) -> int:
    """The largest lag up to which the norm stays at or above 1/1000 of its value at lag 0.

    >>> reach(0.5 ** np.arange(20))
    9
    """
    fallen = np.flatnonzero((norms < norms[:1] / FOLD) | (norms == 0))
    first_fallen = int(fallen[0]) if len(fallen) else len(norms)
    return max(first_fallen - 1, 0)


def decay(norms: np.ndarray) -> float | None:
    """The factor by which the norm changes a step: a straight line fitted to its logarithm.

    >>> round(decay(0.5 ** np.arange(20)), 6)
    0.5
    """
    lags = np.flatnonzero(np.isfinite(norms) & (norms > 0))
    return float(np.exp(np.polyfit(lags, np.log(norms[lags]), 1)[0])) if len(lags) > 1 else None


def explodes(norms: np.ndarray) -> bool:
    return bool((~np.isfinite(norms) | (norms > norms[:1] * FOLD)).any())


def summarise(layer: str, before: np.ndarray, after: np.ndarray) -> Reach:
    """One layer's entry in `reach`, from its `last_step` curves before and after training."""
    return Reach(
        layer=layer,
        before=reach(before),
        after=reach(after),
        at_least=reach(after) == len(after) - 1,
        explodes=explodes(after),
        decay=decay(after),
        at_least_before=reach(before) == len(before) - 1,
        explodes_before=explodes(before),
        decay_before=decay(before),
    )


def thin_lags(table: pd.DataFrame, whole_up_to: int = 2000) -> pd.DataFrame:
    """Keep a table of very long sequences small: 2,000 lags, half spaced evenly and half logarithmically."""
    longest = table.lag.max()
    if longest <= whole_up_to:
        return table
    kept = np.concatenate([np.linspace(0, longest, 1000), np.geomspace(1, longest, 1000)]).round()
    return table[table.lag.isin(kept)].reset_index(drop=True)
