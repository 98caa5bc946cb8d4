"""One spelling and one order for the labels of classes, and the table that gives them back."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from typing import Literal

import numpy as np
import pandas as pd

from seqkit.errors import InputError, listing
from seqkit.readers.columns import TEXT, as_text

NUMBER = r"[-+]?[0-9]{1,9}([.,][0-9]+)?([eE][-+]?[0-9]{1,2})?"
BLANKS = ("", "na", "n/a", "nan", "null", "none")
STARS = {"1": "negative", "2": "negative", "3": "", "4": "positive", "5": "positive"}
LabelType = Literal["int", "bool", "str"]  # how the user has the labels, and gets them back


def is_number(label: str) -> bool:
    return re.fullmatch(NUMBER, label) is not None


def label_key(label: str) -> str:
    """What the spellings of one label have in common."""
    return unicodedata.normalize("NFKC", label).casefold().replace("i\u0307", "i").removesuffix(".")  # İ folds to i


def _format_number(label: str) -> str:
    """Return the shortest spelling of a numeric label's value."""
    return f"{float(label.replace(',', '.')):.12g}"


def _normalize_numeric_label(label: str) -> str:
    """As `_format_number`, but a fraction keeps its trailing zeros, which distinguish codes such as versions.

    >>> [_normalize_numeric_label(label) for label in ("5.0", "+05", "1,1", "1.10", "1.50e0")]
    ['5', '5', '1.1', '1.10', '1.5']
    """
    value = _format_number(label)
    trailing_zeros = re.search(r"[.,][0-9]*[1-9](0+)$", label)
    return value + trailing_zeros[1] if trailing_zeros and re.search(r"\.[0-9]+$", value) else value


def read_labels(cells: pd.Series) -> pd.Series:
    """The commonest spelling of labels that differ in case or spaces, or as 5.0 does from 5. "" is no label."""
    labels = as_text(cells).str.normalize("NFC").str.replace(r"\s+", " ", regex=True)
    counts = labels.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    all_numbers = any(map(is_number, counts.index)) and all(
        is_number(label) or label.casefold() in BLANKS for label in counts.index
    )
    spelling: dict[str, str] = {}
    commonest: dict[str, str] = {}
    for label, count in counts.items():
        # Among words, "None" and a common "NA" may well be classes.
        may_be_a_class = label.casefold() == "none" or (label == "NA" and count >= len(labels) / 10)
        if is_number(label):
            spelling[label] = _normalize_numeric_label(label)
        elif label.isdecimal() and not label.isascii():  # such as full-width digits
            spelling[label] = _format_number(label)
        elif label.casefold() in BLANKS and (all_numbers or not may_be_a_class):
            spelling[label] = ""
        else:
            spelling[label] = commonest.setdefault(label_key(label), label)
    return labels.map(spelling).astype(TEXT)


def in_order(labels: Collection[str]) -> list[str]:
    """
    >>> in_order(["10", "good", "2", "Bad"])
    ['2', '10', 'Bad', 'good']
    """
    numbers = [label for label in labels if is_number(label)]
    words = [label for label in labels if not is_number(label)]
    return sorted(sorted(numbers), key=float) + sorted(words, key=str.casefold)


def match_labels(labels: pd.Series, known: list[str]) -> pd.Series:
    """Spell the labels of new data as the training data does.

    A number such as 2.50 matches a known 2.5 only if neither the new nor the `known` labels spell it in two ways.
    """
    by_key = {label_key(label): label for label in known}
    known_by_value, new_by_value = _index_by_value(known), _index_by_value(labels.unique())
    by_value = {label: known_by_value[value] for value, label in new_by_value.items() if value in known_by_value}
    matched = labels.map(lambda label: label if label in known else by_key.get(label_key(label), by_value.get(label)))
    if matched.isna().any():
        raise InputError(
            f"The labels {listing(labels[matched.isna()].unique())} are not among the training labels, "
            f"{listing(known)}. Rename them, or remove those rows."
        )
    return matched


def _index_by_value(labels: Collection[str]) -> dict[str, str]:
    """Map each value that exactly one of the numeric `labels` has to that label."""
    values = {label: _format_number(label) for label in labels if is_number(label)}
    counts = Counter(values.values())
    return {value: label for label, value in values.items() if counts[value] == 1}


def label_type_of(labels: Collection[str], as_given: pd.Series | None) -> LabelType:
    """`as_given` is the user's own column, where that has a type. A file's has none."""
    if as_given is not None and as_given.dtype == bool:
        return "bool"
    are_strings = as_given is not None and pd.api.types.is_string_dtype(as_given)
    return "int" if not are_strings and all(re.fullmatch(r"-?[0-9]{1,9}", label) for label in labels) else "str"


def class_table(probabilities: np.ndarray, labels: list[str], label_type: LabelType) -> pd.DataFrame:
    """The likeliest label, its probability, and that of each."""
    typed = np.array(labels) == "True" if label_type == "bool" else np.array(labels).astype(label_type)
    columns = {f"p_{label}": probabilities[:, number] for number, label in enumerate(labels)}
    return pd.DataFrame(
        {"label": typed[probabilities.argmax(axis=1)], "probability": probabilities.max(axis=1), **columns}
    )


def labels_only(classes: np.ndarray, labels: list[str], label_type: LabelType) -> pd.DataFrame:
    """As `class_table`, for a baseline that gives no probabilities."""
    table = class_table(np.eye(len(labels))[classes], labels, label_type)
    return table.assign(**dict.fromkeys(table.columns.drop("label"), np.nan))


def beside_actual(
    probabilities: np.ndarray, classes: np.ndarray, labels: list[str], label_type: LabelType
) -> pd.DataFrame:
    """As `class_table`, after a column of the right labels."""
    table = class_table(probabilities.astype(float), labels, label_type)
    table.insert(0, "actual", labels_only(classes, labels, label_type).label)
    return table
