"""Normalise the ids and group names of a table without merging distinct ones."""

import numpy as np
import pandas as pd

from seqkit.errors import listing
from seqkit.kinds.sequences.ordering import to_float_times
from seqkit.readers.columns import normalize_names


def read_identifiers(cells: pd.Series) -> pd.Series:
    """Normalise whitespace and Unicode form. If most cells are empty, as under merged cells, forward-fill them."""
    if cells.dtype.kind in "iu":
        return cells
    names = normalize_names(cells)
    if names.iloc[0] and (names == "").mean() > 0.5:
        names = names.mask(names == "").ffill()
    return names


def merge_case_variants(rows: pd.DataFrame, role: str, notes: list[str]) -> pd.Series:
    """Return column `role` ("id" or "group") with the case variants of one name replaced by its first spelling.

    Only lower, upper and title case count as variants, so `aB` and `Ab` stay distinct. Ids must also continue each
    other's time axis, as generated ids are often case-sensitive.
    """
    names = rows[role]
    if names.dtype.kind in "iu":
        return names
    spellings = pd.Series(names.unique())
    candidates = rows[names.isin(spellings[spellings.str.casefold().duplicated(keep=False)])]
    keys = [candidates[role].str.casefold(), *([candidates.group] if role == "id" and "group" in rows else [])]
    names, merged_names = names.copy(), []
    for _, variants in candidates.groupby(keys, sort=False):
        first_name, *other_names = distinct_names = variants[role].unique()
        have_usual_case = all(name in (name.lower(), name.upper(), name.title()) for name in distinct_names)
        if other_names and have_usual_case and (role == "group" or _is_one_recording(variants)):
            names[variants.index] = first_name
            merged_names += other_names
    if merged_names:
        notes.append(
            f"Merged each {role} that differs from an earlier one only in letter case: {listing(merged_names)}."
        )
    return names


def _is_one_recording(rows: pd.DataFrame) -> bool:
    """Return whether the times of `rows` neither repeat nor leave a gap where the spelling of the id changes."""
    if "time" not in rows:
        return False
    rows = rows.dropna(subset="time").sort_values("time")
    steps, ids = np.diff(to_float_times(rows.time.to_numpy())), rows.id.to_numpy()
    is_boundary = ids[1:] != ids[:-1]
    if not is_boundary.any() or is_boundary.mean() > 0.25:  # recordings that overlap in time alternate once sorted
        return False
    return bool(steps.min() > 0 and steps[is_boundary].max() <= 2 * steps[~is_boundary].max())
