"""Which texts train, which validate and which test."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from seqkit.errors import InputError
from seqkit.kinds.classes import hold_out
from seqkit.kinds.text.evidence import FOLDS

VALIDATION_SHARE, MOST_VALIDATED = 0.1, 2000
MAX_GROUP_SIZE_RATIO = 1.25  # the mean size of the held-out groups over that of all groups
MAX_DRAW_COUNT = 20


class Split(NamedTuple):
    """Row numbers, with those of a test file after the training file's."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    evidence_folds: np.ndarray  # for each training row

    @property
    def scored(self) -> np.ndarray:
        return self.test if len(self.test) else self.validation


def split_texts(
    classes: np.ndarray, groups: np.ndarray, rows: np.ndarray, test_file_rows: int, test_share: float, seed: int
) -> Split:
    """Split the training file so that each group of near-duplicates is in one split and one evidence fold.

    Args:
        classes: The class index of each row of the training file.
        groups: The near-duplicate group of each row of the training file.
        rows: The indices of the rows to use.
        test_file_rows: The number of rows in the test file, or 0.
        test_share: The share of groups to hold out if there is no test file.
        seed: Of the random selection.
    """
    rng = np.random.default_rng(seed)
    # A group is stratified by the class of its first row, and follows that row's run of neighbours.
    _, first_rows, group_indices = np.unique(groups[rows], return_index=True, return_inverse=True)
    group_classes = classes[rows[first_rows]]
    table = pd.DataFrame(
        {
            "label": classes[rows],
            "group": group_indices,
            "stratum": group_classes[group_indices],
            "block": _neighbours(group_classes)[group_indices],
        },
        index=rows,
    )
    test = len(classes) + np.arange(test_file_rows)
    if not test_file_rows:
        is_test = _select_held_out(table, test_share, rng)
        table, test = table[~is_test], rows[is_test]
    is_validation = _select_held_out(table, min(VALIDATION_SHARE, MOST_VALIDATED / len(table)), rng)
    if not is_validation.any():
        raise InputError(
            f"Too few rows are left to validate on: {table.group.nunique():,}, counting near-duplicates once. "
            "Add more distinct texts, or lower --test-share."
        )
    train, validation = table[~is_validation], table[is_validation]
    fold_of_block = rng.permutation(len(first_rows)) % FOLDS
    return Split(np.array(train.index), np.array(validation.index), test, fold_of_block[train.block])


def _select_held_out(table: pd.DataFrame, share: float, rng: np.random.Generator) -> np.ndarray:
    """Return a mask of the rows to hold out: about `share` of each stratum's blocks, and never a whole class.

    A selection is drawn again if a very large group would dominate the held-out rows.
    """
    for _ in range(MAX_DRAW_COUNT):
        is_held = hold_out(table.stratum.to_numpy(), table.block.to_numpy(), share, rng)
        is_class_lost = ~table.label.isin(table.label[~is_held])  # possible where a group has several labels
        is_held &= ~table.group.isin(table.group[is_class_lost]).to_numpy()
        if is_held.mean() <= MAX_GROUP_SIZE_RATIO * table.group[is_held].nunique() / table.group.nunique():
            break
    return is_held


def _neighbours(classes: np.ndarray) -> np.ndarray:
    """Number groups that are short runs of one class's texts, in file order.

    Files tend to keep the reviews of one product together. Holding out whole runs keeps the validation
    score, and the evidence that training sees, from resting on a product's name.
    """
    run_length = np.clip(np.bincount(classes) // 200, 1, 50)[classes]
    place_in_class = pd.Series(classes).groupby(classes).cumcount().to_numpy()
    runs = pd.DataFrame({"run": place_in_class // run_length, "class": classes})
    return runs.groupby(["run", "class"]).ngroup().to_numpy()
