"""The section on how far back the gradient travels."""

import numpy as np
import pandas as pd

from seqkit.gradients.figures import flow_figure
from seqkit.model.cells import CELLS
from seqkit.report.blocks import Picture, Sections, Table
from seqkit.report.tables import reach_table
from seqkit.results import Summary, reach_after, reach_before, top_layer


def top_curves(run: Summary, curves: pd.DataFrame) -> pd.DataFrame:
    """The `last_step` curves of the layer that the verdict speaks of, at every epoch."""
    return curves[(curves.source == "last_step") & (curves.layer == top_layer(run["reach"])["layer"])]


def sections(run: Summary, curves: pd.DataFrame) -> Sections:
    top, epoch = top_layer(run["reach"]), run["best_epoch"]
    colour = CELLS[run["cell"]].colour
    decay = f" The fitted norm changes by a factor of {top['decay']:.4g} a step." if top["decay"] else ""
    return {
        "How far back can it learn?": [
            Picture(
                flow_figure(curves, "last_step", epoch, colour),
                f"A unit error sent into the last output of {top['layer']} keeps a thousandth of its size for "
                f"{reach_after(top)} steps, and did so for {reach_before(top)} before training.{decay}",
            ),
            Table(reach_table(run["reach"]), "Reach in steps, and the fitted factor on the norm at each step."),
            Picture(flow_figure(curves, "loss", epoch, colour), _loss_caption(curves, top["layer"], epoch)),
        ]
    }


def _loss_caption(curves: pd.DataFrame, layer: str, epoch: int) -> str:
    by_lag = curves.norm[(curves.source == "loss") & (curves.layer == layer) & (curves.epoch == epoch)].fillna(np.inf)
    return (
        f"The gradient of the loss itself is {by_lag.iloc[0]:.2g} at the last step and {by_lag.iloc[-1]:.2g} at the "
        "first. Pooling and per-step losses feed error into every step, which hides decay in this view."
    )
