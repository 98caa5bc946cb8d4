"""Formats in which each row names its own cells: JSON Lines and fastText."""

import json
import re
from collections.abc import Iterable, Iterator

from seqkit.errors import InputError
from seqkit.results import Record

LABEL = r"(?<!\S)__label__([^\s,]*)\s*,?"


def is_json(first_line: str) -> bool:
    return re.match(r'\{\s*("|$)|\[\s*(\{|$)', first_line) is not None


def json_records(documents: Iterable[str]) -> Iterator[Record]:
    """The flat values of each object. A document is one object or a list of them."""
    for number, document in enumerate(documents, start=1):
        try:
            value = json.loads(document) if document.strip() else []
        except ValueError as error:
            raise InputError(f"Line {number:,} is not JSON ({error}). Expected one object a line.") from None
        for record in value if isinstance(value, list) else [value]:
            if not isinstance(record, dict):
                raise InputError(f"Line {number:,} holds {str(record)[:40]!r}. Expected a JSON object.")
            flat = {key: cell for key, cell in record.items() if not isinstance(cell, list | dict)}
            if record and not flat:
                raise InputError(f"Line {number:,} holds only nested values. Expected one flat JSON object a row.")
            yield flat


def is_fasttext(first_line: str) -> bool:
    """Whether it starts or ends with a label."""
    return re.search(r"^\s*__label__|^[^\t]* __label__\S+\s*$", first_line) is not None


def fasttext_records(lines: Iterable[str]) -> Iterator[Record]:
    for line in filter(str.strip, lines):
        labels = re.findall(LABEL, line)
        if len(labels) > 1:
            raise InputError(f"Expected one label a line, got several in {line[:60]!r}. Keep one of them.")
        yield {"label": "".join(labels), "text": re.sub(LABEL, " ", line)}
