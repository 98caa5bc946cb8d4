"""Whether one model of a comparison leads the others on validation data by more than chance."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from seqkit.kinds.judge import Judge
from seqkit.significance import LEVEL


def pick_winner(rows: pd.DataFrame, losses: Sequence[pd.Series], judge: Judge) -> tuple[str | None, str]:
    """The winner or None, and a sentence on why.

    `rows` has each run's model, seed and validation score, and `losses` its loss on each validation example.
    """
    rows = rows.fillna({"validation": np.inf})
    means = rows.groupby("model", sort=False).validation.mean().sort_values(kind="stable")
    best, *rivals = means.index
    seeds = rows.seed.nunique()
    if not rivals:
        return None, "There is only one model, so no winner."
    if seeds == 1:
        return None, f"One seed is too few to name a winner, though {best} did best on validation data."

    level = 0.8 * LEVEL / len(means)  # any model could have come first by luck, and losses are not quite normal
    leads = [judge.lead(rows, losses, best, rival, level) for rival in rivals]
    doubtful = [lead for lead in leads if not lead.is_clear]
    lead = doubtful[0] if doubtful else leads[0]
    facts = f"{best} leads {lead.rival} on validation data by {lead.size:.3g}"
    if not doubtful:
        return best, f"The winner is {best}: {facts}, where chance explains up to {lead.margin:.3g}."
    if lead.size == lead.margin == 0 and seeds > 2:
        return None, f"A tie: {best} and {lead.rival} have the same validation score."
    if lead.size >= lead.by_sample:
        return None, f"{seeds} seeds are too few to name a winner: {facts}."
    return None, f"No winner: {facts}, which is too little to tell from so few validation examples."
