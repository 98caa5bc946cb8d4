"""The names of the months in the main European languages."""

import re
import unicodedata
from collections.abc import Collection
from functools import cache
from itertools import product

import pandas as pd

LANGUAGES = "en de de_AT fr es it pt nl pl sv da nb fi cs sk ro hu tr el ru uk"
ENGLISH = (
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
)
IN_EXCEL = {"mrz": "marz"}
FILLERS = ("de", "del", "of", "er", "r", "\u0433")  # as in "3 de enero de 2020"
WORD = re.compile(r"[^\W\d_]+")
MOST_WORDS = 60  # that a column of dates may have


def month_numbers(words: Collection[str]) -> dict[str, int]:
    """Of those words that name a month, or begin to, in the language that has the most of them.

    >>> month_numbers(["Year", "janv.", "Août", "JUIL"])
    {'janv.': 1, 'Août': 8, 'JUIL': 7}
    """
    by_language = ({word: _month(_plain(word), language) for word in words} for language in LANGUAGES.split())
    best: dict[str, int] = {}
    for numbers in by_language:
        found = {word: number for word, number in numbers.items() if number}
        best = max(best, found, key=len)
        if len(best) == len(words):
            break
    return best


def all_months(words: Collection[str]) -> dict[str, int]:
    """As `month_numbers`, but empty unless the words have every month, or every third, and few others."""
    numbers = month_numbers(words) if 4 <= len(words) <= MOST_WORDS else {}
    distinct = sorted(set(numbers.values()))
    are_quarters = len(distinct) == 4 and distinct == list(range(distinct[0], 13, 3))
    return numbers if len(distinct) == 12 or are_quarters else {}


def with_english_months(days: pd.Series) -> pd.Series:
    """
    >>> with_english_months(pd.Series(["3 de enero de 2020", "5 de abril de 2020"])).tolist()
    ['3  jan  2020', '5  apr  2020']
    """
    words = set(WORD.findall(" ".join(days[days.str.contains(r"\d")])))
    names = {word for word in words if len(word) >= 3 and word.casefold() not in FILLERS}
    if len(names) > MOST_WORDS or all(map(_is_english, names)):
        return days
    english = {name: ENGLISH[number - 1][:3] for name, number in month_numbers(names).items()}
    if not english:
        return days
    english |= {word: "" for word in words if word.casefold() in FILLERS}
    return days.map(lambda day: WORD.sub(lambda word: english.get(word[0], word[0]), day)).astype(days.dtype)


def _is_english(word: str) -> bool:
    return any(month.startswith(word.lower()) for month in ENGLISH)


def _month(word: str, language: str) -> int | None:
    names = _names(language)
    word = IN_EXCEL.get(word, word)
    begun = {number for name, number in names.items() if name.startswith(word)}
    return names.get(word) or (begun.pop() if len(begun) == 1 and len(word) >= 3 else None)


@cache
def _names(language: str) -> dict[str, int]:
    from babel.dates import get_month_names

    forms = product(("wide", "abbreviated"), ("format", "stand-alone"))
    tables = [get_month_names(width, context, language) for width, context in forms]  # type: ignore[arg-type]
    return {_plain(name): number for table in tables for number, name in table.items()}


def _plain(word: str) -> str:
    """Without case, accents and full stops."""
    letters = unicodedata.normalize("NFD", word.casefold().replace("\u0131", "i").strip(". "))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
