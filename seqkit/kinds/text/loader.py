"""Load labelled texts from a table, or from one folder a class."""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, NamedTuple, NotRequired, TypedDict

import numpy as np
import pandas as pd

from seqkit.errors import InputError, dropped_notes, listing
from seqkit.kinds.labels import STARS, LabelType, in_order, label_type_of, match_labels, read_labels
from seqkit.kinds.text import columns
from seqkit.kinds.text.near_duplicates import NearDuplicates, TextHashes, group_near_duplicates, hash_texts
from seqkit.kinds.text.options import TextFile, TextLayout
from seqkit.kinds.text.tokens import Corpus, tokenise, without_markup
from seqkit.kinds.text.turkish import collect_dotless_words, lower_turkish_i
from seqkit.kinds.text.vector_files import read_vectors
from seqkit.kinds.text.vectors import Vectors
from seqkit.options import documents
from seqkit.readers.columns import as_text, find_column
from seqkit.readers.files import open_text
from seqkit.readers.markers import without_cells
from seqkit.readers.tables import Source, file_name, filled_cells, read_table
from seqkit.results import Facts

FEWEST_OF_A_CLASS = 3  # one each to train, validate and test on


class TextFacts(TypedDict):
    file: str | None
    text_column: str
    label_column: str
    dropped: dict[str, int]
    rows: int
    labels: dict[str, int]  # the rows of each
    duplicates: int
    conflicts: int  # texts whose copies differ in their label
    test_rows: NotRequired[int]
    test_overlap: NotRequired[int]


@dataclass(frozen=True, eq=False)
class TextData:
    """Checked texts with their labels as strings."""

    kind: ClassVar[str] = "text"
    table: pd.DataFrame  # text, label: without duplicates, and without the texts of `test`
    test: pd.DataFrame | None  # text, label: whole
    places: pd.DataFrame  # row, and any id: where the texts of `table` and then of `test` stand in their files
    label_type: LabelType
    facts: TextFacts
    warnings: list[str]
    options: TextFile

    def summary(self) -> Facts:
        """What was read, chosen and dropped."""
        return {**self.facts, "warnings": self.warnings}

    def vectors(self, source: str) -> Vectors:
        """Pretrained ones, which are read once for all the runs on this data."""
        if source not in self._vectors:
            self._vectors[source] = read_vectors(source, needed=set(self.tokens[0]))
        return self._vectors[source]

    @cached_property
    def _vectors(self) -> dict[str, Vectors]:
        return {}

    @cached_property
    def tokens(self) -> tuple[list[str], Corpus]:
        """Every word, and the texts of `table` and then `test` as positions in that list."""
        numbers: dict[str, int] = defaultdict(lambda: len(numbers))
        texts = pd.concat([self.table, self.test]).text.tolist()
        dotless_words = collect_dotless_words(texts)
        corpus = Corpus.of((tokenise(lower_turkish_i(text, dotless_words)) for text in texts), numbers.__getitem__)
        return list(numbers), corpus

    @cached_property
    def near_duplicates(self) -> NearDuplicates:
        """The groups of near-duplicates in `table`."""
        return group_near_duplicates(hash_texts(self.table.text), pd.factorize(self.table.label)[0])

    @cached_property
    def test_hashes(self) -> TextHashes | None:
        return None if self.test is None else hash_texts(self.test.text)


class Labelled(NamedTuple):
    """The rows of one file that have a label and a text, and how they were found."""

    table: pd.DataFrame  # text, label, row and any id
    text_column: str
    label_column: str
    label_type: LabelType
    dropped: dict[str, int]


@documents(TextLayout)
def load_text(source: Source, *, test: Source | None = None, **options: object) -> TextData:
    """Read labelled texts to train on.

    Args:
        source: A path, a folder with a folder for each class, or a DataFrame.
        test: Likewise, the texts to score on in place of a share of `source`.
        {options}

    >>> load_text(pd.DataFrame({"review": ["Fine", "NA"], "stars": [5.0, 1.0]})).summary()["labels"]
    {'1': 1, '5': 1}
    """
    if not isinstance(source, pd.DataFrame) and (Path(source) / "train").is_dir():  # aclImdb's layout
        if test is None and (Path(source) / "test").is_dir():
            test = Path(source) / "test"
        source = Path(source) / "train"
    if test is not None:
        options["test"] = None if isinstance(test, pd.DataFrame) else test
    given = TextFile.parse(**options)
    notes: list[str] = []
    found = read_labelled(source, given, notes)
    table = found.table.assign(key=fingerprints(found.table.text))
    counts = table.label.value_counts()
    facts = TextFacts(
        file=file_name(source),
        text_column=found.text_column,
        label_column=found.label_column,
        dropped=found.dropped,
        rows=len(table),
        labels={label: int(counts[label]) for label in in_order(counts.index)},
        duplicates=int(table.key.duplicated().sum()),
        conflicts=int((table.groupby("key").label.nunique() > 1).sum()),
    )
    notes += _notes_on(facts)
    table = _one_copy_of_each(table)

    held_out = None
    if test is not None:
        held_out = read_labelled(test, given, notes, (found.text_column, found.label_column)).table
        held_out["label"] = match_labels(held_out.label, list(facts["labels"]))
        is_in_both = table.key.isin(fingerprints(held_out.text))
        table = table[~is_in_both]
        facts["test_rows"], facts["test_overlap"] = len(held_out), int(is_in_both.sum())
        if is_in_both.any():
            notes.append(f"Texts also in the test file, and so left out of training: {is_in_both.sum():,}.")
    places = pd.concat([table, held_out], ignore_index=True).filter(["row", "id"])
    table, test_table = table[["text", "label"]], None if held_out is None else held_out[["text", "label"]]
    return TextData(table.reset_index(drop=True), test_table, places, found.label_type, facts, notes, given)


def _one_copy_of_each(table: pd.DataFrame) -> pd.DataFrame:
    """Of the copies of a text, keep one with the label that most have; none if labels tie."""
    votes = table.groupby(["key", "label"]).text.transform("size")
    leading = table[votes == votes.groupby(table.key).transform("max")]
    return leading.drop_duplicates(["key", "label"]).drop_duplicates("key", keep=False)


def _notes_on(facts: TextFacts) -> list[str]:
    notes = []
    if facts["duplicates"]:
        notes.append(f"Duplicate texts removed: {facts['duplicates']:,}.")
    if facts["conflicts"]:
        notes.append(f"Texts with conflicting labels: {facts['conflicts']:,}. The majority label is kept, if any.")
    if len(facts["labels"]) < 2:
        notes.append("There is only one class, and training needs two.")
    if rare := [label for label, rows in facts["labels"].items() if rows < FEWEST_OF_A_CLASS]:
        notes.append(f"Labels with too few rows to train on, perhaps slips: {listing(rare)}.")
    return notes


def read_labelled(
    source: Source, given: TextLayout, notes: list[str], trained_on: tuple[str, str] | None = None
) -> Labelled:
    """A file to be scored comes with the text and label columns `trained_on`, and keeps its empty texts."""
    if not isinstance(source, pd.DataFrame) and Path(source).is_dir():
        frame = _read_folder(Path(source))
    else:
        frame = read_table(
            source.reset_index(drop=True) if isinstance(source, pd.DataFrame) else source, notes, given.separator
        )
    trained_text, trained_label = trained_on or (None, None)
    frame = columns.with_header(frame, notes, given.text_column, given.label_column, trained_text, trained_label)
    if given.label_column:
        label: str | None = find_column(frame, given.label_column, "--label-column")
    else:
        label = columns.if_present(frame, trained_label)
    text = columns.find_text(frame, given.text_column or columns.if_present(frame, trained_text), besides=label)
    label = label or columns.find_label(frame, text)

    if not given.text_column and not trained_on and (others := columns.other_texts(frame, [text, label])):
        both = ",".join(name for name in frame.columns if name in (text, others[0]))
        notes.append(f"Not used: {listing(others)}. To join columns of text, pass --text-column '{both}'.")

    frame = frame[filled_cells(frame).any(axis=1)]
    frame = without_cells(frame, given.missing)
    table = pd.DataFrame({"text": columns.texts_in(frame, text), "label": read_labels(frame[label])})
    table["row"] = frame.index
    if name := columns.find_id(frame, used=[label, *text.split(",")]):
        table["id"] = frame[name] if frame[name].dtype.kind == "i" else as_text(frame[name])
    is_header_again = (table.text == text.replace(",", " ")) & (table.label == label)  # where files were joined
    table, dropped = _usable_rows(table[~is_header_again], given.binary_stars, trained_on is not None)
    if is_header_again.any():
        dropped["the header again"] = int(is_header_again.sum())
    notes += dropped_notes(dropped)
    if table.empty:
        raise InputError(f"No row has both a text in {text!r} and a label in {label!r}. Check the columns.")
    if table.label.nunique() > columns.MOST_CLASSES:
        raise InputError(
            f"{label!r} has {table.label.nunique():,} different labels; the limit is {columns.MOST_CLASSES}. "
            "Name the column of classes with --label-column."
        )

    is_typed = isinstance(source, pd.DataFrame) or frame[label].dtype == bool
    label_type = label_type_of(table.label.unique(), frame[label] if is_typed else None)
    return Labelled(table, text, label, label_type, dropped)


def _usable_rows(table: pd.DataFrame, binary_stars: bool, keep_empty: bool) -> tuple[pd.DataFrame, dict[str, int]]:
    """Those rows, and how many others were dropped for each reason."""
    is_empty = (table.text == "") & (table.label != "") & (not keep_empty)
    reasons = pd.DataFrame({"no label": table.label == "", "empty text": is_empty})
    if binary_stars:
        if odd := set(table.label) - {*STARS, ""}:
            raise InputError(f"--binary-stars expects the labels 1 to 5, but found {listing(sorted(odd))}.")
        reasons["3 stars"] = (table.label == "3") & ~is_empty
        table = table.assign(label=table.label.map(STARS))
    dropped = {reason: int(rows.sum()) for reason, rows in reasons.items() if rows.any()}
    return table[~reasons.any(axis=1)].reset_index(drop=True), dropped


def _read_folder(folder: Path) -> pd.DataFrame:
    records = []
    for path in sorted(folder.glob("*/*")):
        label = path.parent.name
        is_hidden = path.name.startswith(".") or label.startswith(".")
        if path.is_file() and path.suffix.lower() in (".txt", "") and label != "unsup" and not is_hidden:
            with open_text(path) as file:
                records.append({"text": file.read(), "label": label})
    if not records:
        raise InputError(f"Expected one folder a class in {str(folder)!r}, each with .txt files, but found none.")
    return pd.DataFrame(records)


def fingerprints(texts: Iterable[str]) -> np.ndarray:
    """A 64-bit hash of each text, equal for texts that differ only in case, spaces, HTML tags and Unicode form."""

    def digest(text: str) -> bytes:
        words = unicodedata.normalize("NFKC", without_markup(text)).casefold().split()
        return hashlib.blake2b("".join(words).encode(errors="replace"), digest_size=8).digest()

    return np.frombuffer(b"".join(map(digest, texts)), "<i8")
