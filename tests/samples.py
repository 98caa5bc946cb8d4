"""Small made-up data sets, in the forms that real ones have."""

import numpy as np
import pandas as pd

PRAISE = ["great", "lovely", "superb", "好吃", "😀", "fine :)"]
BLAME = ["awful", "dull", "not great", "难吃", "😞", "bad :("]
FILLER = "the a film plot was and it this with cast very of scene to".split()  # noqa: SIM905


def prices(rows=400, seed=0, persistence=0.0):
    """A random walk of daily closes, whose returns may carry over a share of the one before."""
    returns = np.random.default_rng(seed).normal(0, 0.01, rows)
    for t in range(1, rows):
        returns[t] += persistence * returns[t - 1]
    return pd.DataFrame({"Date": pd.bdate_range("2015-01-01", periods=rows), "Close": 100 * np.exp(returns.cumsum())})


def reviews(rows=200, seed=0, positive=0.5):
    rng, records = np.random.default_rng(seed), []
    for i in range(rows):
        good = i < positive * rows
        words = [*rng.choice(FILLER, rng.integers(4, 20)), *rng.choice(PRAISE if good else BLAME, 2)]
        records.append({"review": " ".join(rng.permutation(words)), "sentiment": "pos" if good else "neg"})
    return pd.DataFrame(records)


def walks(count=30):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"walk": np.repeat(range(count), 12)})
    activity = np.where(rows.walk % 2, "run", "stroll")
    return rows.assign(person=rows.walk // 4, force=rng.normal(rows.walk % 2), activity=activity)
