"""Columns of numbers that are no readings: they would let a model score well without learning anything."""

import numpy as np
import pandas as pd

FEWEST_ROWS = 20  # to tell


def reason_to_leave_out(values: np.ndarray, labels: pd.Series) -> str | None:
    """
    >>> reason_to_leave_out(np.arange(30) / 50, pd.Series(["a", "b"] * 15))
    'counts the rows'
    """
    if len(values) < FEWEST_ROWS:
        return None
    steps = np.diff(values)
    usual_step = np.median(np.nan_to_num(steps))
    if usual_step > 0 and np.isclose(steps, usual_step, rtol=0.2, atol=0).mean() > 0.9:
        return "counts the rows"
    distinct = pd.Series(values).nunique()
    if 1 < distinct <= len(values) / 2 and distinct == labels.nunique():
        pairs = pd.DataFrame({"value": values, "label": labels.to_numpy()}).dropna().drop_duplicates()
        if len(pairs) == distinct:
            return "is the label under another name"
    return None
