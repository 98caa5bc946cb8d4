"""The blocks that a page is made of."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Picture(NamedTuple):
    figure: Figure
    caption: str


class Table(NamedTuple):
    rows: pd.DataFrame
    caption: str


class Quote(NamedTuple):
    heading: str
    words: list[tuple[str, float]]  # each with a shade from -1 (orange) to 1 (blue)


class Quotes(NamedTuple):
    quotes: list[Quote]
    caption: str


class Note(NamedTuple):
    text: str
    code: str = ""


Block = Picture | Table | Quotes | Note
Sections = dict[str, list[Block]]  # by their headings
