"""The header of a table of texts, and which column holds the texts and which the labels."""

import numpy as np
import pandas as pd

from seqkit.errors import InputError, listing
from seqkit.readers.columns import (
    as_text,
    counted_from,
    find_columns,
    header_key,
    header_words,
    is_unnamed,
    named,
    require_rows,
)
from seqkit.readers.tables import title_notes

TEXTS = {"text", "texts", "review", "reviews", "reviewtext", "reviewbody", "sentence", "phrase", "content", "body"}
TEXTS |= {"comment", "comments", "commenttext", "tweet", "message", "feedback", "sentimenttext"}
# Header words of a column that holds another author's text, such as a developer's reply to a review.
REPLY_WORDS = {"reply", "replies", "response", "answer", "developer", "owner", "parent", "quoted"}
REPLY_WORDS |= {"antwort", "respuesta", "réponse", "reponse", "risposta", "resposta", "cevap", "ответ"}
UNSPACED_REPLY_WORDS = ("回复", "回覆", "返信")  # which are matched anywhere in a header
# A header from an earlier group wins. Two from one group are ambiguous.
LABELS = (
    ("label", "labels"),
    ("sentiment", "polarity", "target", "liked"),
    ("stars", "star", "overall", "rating", "score", "class", "recommended"),
    ("category", "topic"),
)
NOT_LABELS = {"id", "index", "unnamed", "helpful", "helpfulness", "useful", "funny", "cool", "verified"}
NOT_LABELS |= {"vote", "votes", "likes", "count", "date", "time", "year", "split"}
OTHER_HEADERS = NOT_LABELS.union(*LABELS)
MOST_CLASSES = 100
SAMPLE = 2000  # rows that decide
# A character of a script that has no spaces, or else a word. An id or a date counts as one at most.
WORD = "[^\\x00-\u0dff]|[A-Za-z\u00c0-\u0dff]\\S*"


def with_header(frame: pd.DataFrame, notes: list[str], *wanted: str | None) -> pd.DataFrame:
    """The table with its columns named, by its header or else "column 1" and so on, and its rows counted from 0."""
    if not is_unnamed(frame):
        return named(frame, frame.columns).reset_index(drop=True)
    header, body = split_header(frame, notes, *wanted)
    return under(header, counted_from(header, body))


def split_header(frame: pd.DataFrame, notes: list[str], *wanted: str | None) -> tuple[pd.Series | None, pd.DataFrame]:
    """The header row, if there is one, and the rows of data. The `wanted` names help to know it."""
    known = TEXTS.union(*LABELS, (header_key(part) for name in wanted if name for part in (name, *name.split(","))))
    top = frame.head(SAMPLE).apply(as_text)
    known_in_row = top.head(10).map(header_key).isin(known).sum(axis=1).to_numpy()
    at = int(known_in_row.argmax()) if known_in_row.max() > 1 else 0  # below title rows as wide as the table
    is_repeated_header = (top == top.iloc[at]).all(axis=1) & (np.arange(len(top)) > at)  # in concatenated files
    distinct = top[~is_repeated_header] if top.shape[1] > 1 else top
    if not ((known_in_row[at] and not _recurs(distinct, at)) or _first_row_stands_out(distinct)):
        return None, frame
    # A row above the header is data if it has one of the labels, as after a table was sorted with its header.
    above, below = top.iloc[:at], top.iloc[at + 1 :]
    recurring = {name: cells[cells.duplicated() & (cells != "")].unique() for name, cells in below.items()}
    is_data = above.isin(recurring).any(axis=1).to_numpy()
    notes += title_notes(above[~is_data])
    return top.iloc[at], frame[np.concatenate([is_data, [False], np.ones(len(frame) - at - 1, bool)])]


def under(header: pd.Series | None, body: pd.DataFrame) -> pd.DataFrame:
    """Name the columns. Cells past the header's last are the rest of a text that had separators and no quotes."""
    if header is None:
        return named(body, [""] * body.shape[1])
    last = int(np.flatnonzero(header != "")[-1])
    separator = body.attrs.get("separator")
    if last + 1 == len(header) or not separator:
        return named(body, header)
    has_spilled = body.iloc[:, last + 1 :].ne("").any(axis=1)
    text_is_not_last = last > 0 and body.iloc[:, last - 1].str.contains(" ").mean() > 0.5
    if has_spilled.any() and text_is_not_last:
        raise InputError(
            f"Some rows have more cells than the header, such as {separator.join(body[has_spilled].iloc[0])[:60]!r}. "
            f"Put double quotes around a cell that contains {separator!r}."
        )
    rejoined = [f"{separator} ".join(filter(None, cells)) for cells in body.iloc[:, last:].to_numpy()]
    return named(body.iloc[:, :last].assign(text=rejoined), header[: last + 1])


def _recurs(top: pd.DataFrame, at: int) -> bool:
    """Whether a row that looks like a header has a label such as "review", which many other rows have too."""
    is_the_same = (top == top.iloc[at]) & (top != "")
    return bool(is_the_same.sum().max() > max(3, len(top) / 20))


def _first_row_stands_out(top: pd.DataFrame) -> bool:
    """Whether it is short words, with one of its own above each column of numbers or of labels."""
    first, body = top.iloc[0], top.iloc[1:]
    if list(first) == [str(position) for position in range(max(len(first), 2))]:  # as pandas heads unnamed columns
        return True
    if len(first) < 2 or body.empty or first.str.split().str.len().max() > 3:
        return False
    verdicts = []
    for name in top.columns[first != ""]:
        is_number = top[name].str.fullmatch(r"[-+]?[\d.,]+")
        if is_number.iloc[1:].all() or body[name].nunique() <= len(top) / 2:
            verdicts.append(not is_number.iloc[0] and first[name].casefold() not in set(body[name].str.casefold()))
    return bool(verdicts) and all(verdicts)


def if_present(frame: pd.DataFrame, name: str | None) -> str | None:
    """A name such as "column 2" is only a position, which says nothing about another file."""
    is_there = name and (name in frame.columns or set(name.split(",")) <= set(frame.columns))
    return name if name and is_there and not name.startswith("column ") else None


def texts_in(frame: pd.DataFrame, name: str) -> pd.Series:
    """Of one column, or of several with commas between their names. A chunk of JSON records may lack one."""
    parts = frame.reindex(columns=[name] if name in frame.columns else name.split(","))
    first, *others = (as_text(cells) for _, cells in parts.items())
    return first.str.cat(others, sep=" ").str.strip() if others else first


def find_id(frame: pd.DataFrame, used: list[str]) -> str | None:
    """A column that names each text. One that may name a person does not count."""
    things = ("", "row", "unique", "record", "doc", "ticket", "case", "post", "article", "email", "question", *TEXTS)
    keys = {f"{thing}id" for thing in things}
    return next(
        (name for name in frame if header_key(name) in keys and name not in used and frame[name].is_unique), None
    )


def other_texts(frame: pd.DataFrame, used: list[str]) -> list[str]:
    """Columns such as a title, whose cells are mostly several words and seldom the same."""
    top = frame.head(SAMPLE).drop(columns=[*used, *filter(_is_reply, frame.columns)]).iloc[:, :50]
    texts = [(name, as_text(cells)) for name, cells in top.items()]
    texts = [(name, cells) for name, cells in texts if not cells.str.contains(r"\d:\d\d").all()]  # as times are
    return [name for name, cells in texts if cells.str.count(WORD).median() > 2 and cells.nunique() > len(top) / 2]


def find_text(frame: pd.DataFrame, name: str | None, besides: str | None = None) -> str:
    """The column of that name, or else the one that is headed like texts or is clearly the wordiest."""
    if name:
        return ",".join(find_columns(frame, name, "--text-column"))
    require_rows(frame)
    top = frame.head(SAMPLE).drop(columns=[besides] if besides else []).apply(as_text)
    if top.shape[1] == 1:
        return top.columns[0]
    if any(_holds_main_texts(cells) for _, cells in top.items()):
        top = top.drop(columns=list(filter(_is_reply, top.columns)))
    mean_words = top.apply(lambda column: column.str.count(WORD).mean()).sort_values(ascending=False)
    worded = list(mean_words.index[mean_words > 0.2])
    headed = [name for name in worded if header_key(name) in TEXTS or _last_word(name) in TEXTS]
    if headed and [name for name in headed if header_key(name) in TEXTS] == headed[:1]:
        return headed[0]
    varied = [name for name in worded if top[name].nunique() > len(top) / 2]
    candidates = headed or varied or worded
    # A reply may be the text to classify or not, so its length alone does not select it.
    has_clear_lead = len(candidates) > 1 and mean_words[candidates[0]] >= 1.8 * mean_words[candidates[1]]
    is_reply_beside_text = has_clear_lead and _is_reply(candidates[0]) and mean_words[candidates[1]] > 2
    if len(candidates) == 1 or (has_clear_lead and not is_reply_beside_text):
        return candidates[0]
    choices = listing(candidates or frame.columns)
    raise InputError(f"Cannot tell which column holds the texts. Set --text-column to one of {choices}.")


def _is_reply(name: str) -> bool:
    return not REPLY_WORDS.isdisjoint(header_words(name)) or any(word in name for word in UNSPACED_REPLY_WORDS)


def _holds_main_texts(cells: pd.Series) -> bool:
    """Return whether a column is headed as texts other than replies, and has varied cells of several words."""
    name, texts = str(cells.name), cells[cells != ""]
    has_text_header = header_key(name) in TEXTS or not TEXTS.isdisjoint(header_words(name))
    if not has_text_header or _is_reply(name):
        return False
    min_word_count = 1 if header_key(name) in TEXTS else 2  # "review date" has a text header too
    return texts.str.count(WORD).mean() > min_word_count and texts.nunique() > len(texts) / 10


def find_label(frame: pd.DataFrame, text: str) -> str:
    others = [name for name in frame.columns if name not in (text, *text.split(","))]
    if len(frame) > 10:
        others = [name for name in others if not as_text(frame[name]).is_unique]  # as row numbers are
    if not others:
        raise InputError(f"Expected a column of labels beside {text!r}, but no other column has repeating values.")
    if len(others) == 1:
        return others[0]
    distinct = {name: as_text(frame[name]).nunique() for name in others}
    possible = [name for name in others if distinct[name] <= MOST_CLASSES and not NOT_LABELS & set(header_words(name))]
    choices = _headed_like_labels(possible) or [name for name in possible if 2 <= distinct[name] <= len(frame) / 2]
    if len(choices) != 1:
        raise InputError(
            f"Cannot tell which column holds the labels. Set --label-column to one of {listing(choices or others)}."
        )
    return choices[0]


def _headed_like_labels(names: list[str]) -> list[str]:
    for group in LABELS:
        exactly = [name for name in names if header_key(name) in group]
        by_last_word = [name for name in names if _last_word(name) in group]
        if exactly or by_last_word:
            return exactly or by_last_word
    return []


def _last_word(name: str) -> str:
    words = header_words(name)
    return words[-1] if words else ""
