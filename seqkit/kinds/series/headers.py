"""The header of a table of series, and what its names say about prices."""

from functools import lru_cache

import numpy as np
import pandas as pd

from seqkit.readers.columns import as_text, by_column, end_to_end, header_key, header_words, is_unnamed, named
from seqkit.readers.date_columns import DATES
from seqkit.readers.date_parts import HEADERS
from seqkit.readers.numbers import is_null

ADJUSTED = ("adjclose", "adjustedclose", "closeadj", "closeadjusted", "adjcloseprice", "adjusted")
CLOSES = (*ADJUSTED, "close", "closelast", "closeprice", "closingprice", "last", "lastprice", "price", "settle")
CURRENCIES = {"usd", "eur", "gbp", "jpy", "cny", "inr", "chf", "cad", "aud", "rs", "元"}
# The headers of price exports in other languages, by their English equivalent.
TRANSLATIONS = {
    "close": "收盘 收盘价 收盤 收盤價 終値 종가 schlusskurs clôture cierre fechamento chiusura slotkoers zamkniecie",
    "adjclose": "調整後終値 수정종가",
    "high": "最高 最高价 最高價 高値 고가",
    "low": "最低 最低价 最低價 安値 저가",
}
ENGLISH_WORDS = {word: english for english, words in TRANSLATIONS.items() for word in words.split()}
DECOYS = {"pre", "prev", "previous", "prior", "time", "date", "change", "chg", "pct", "return", "lag"}
DECOYS |= {"volume", "open", "high", "low"}
SPLITS = ("split", "splits", "stocksplit", "stocksplits", "splitratio", "splitfactor", "splitcoefficient")
STARTS_LIKE_DATA = r"^\W*[A-Za-z]{0,9}\W{1,2}\d|^\W*\d"  # a number, or a date such as "Jan 5"


def with_header(frame: pd.DataFrame, target: str | None) -> pd.DataFrame:
    """One row of string headers. A date index becomes a column, and a level of tickers a column "Ticker"."""
    frame = with_index_as_column(frame)
    if is_unnamed(frame):
        frame = _under_its_header(frame)
    if isinstance(frame.columns, pd.MultiIndex):
        return _one_ticker_below_another(frame, target)
    return named(frame, frame.columns).reset_index(drop=True)


def with_index_as_column(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.rename(columns=str).reset_index(allow_duplicates=True) if _has_telling_index(frame) else frame


def _has_telling_index(frame: pd.DataFrame) -> bool:
    """Whether the index is more than row numbers. Whole numbers about 20 million are dates as yyyymmdd."""
    return frame.index.dtype.kind not in "iu" or any(frame.index.names) or 19e6 < frame.index.min() < 21e6


def _one_ticker_below_another(frame: pd.DataFrame, target: str | None) -> pd.DataFrame:
    def names_fields(names: np.ndarray) -> bool:
        return any(_key(name) in CLOSES or (target and header_key(name) == header_key(target)) for name in names)

    fields = as_text(frame.columns.get_level_values(0).to_series()).to_numpy()
    tickers = as_text(frame.columns.get_level_values(-1).to_series()).to_numpy()
    is_shared = (fields == "") | (tickers == "")  # as the date is
    if names_fields(tickers) and not names_fields(fields[~is_shared]):
        fields, tickers = tickers, fields
    fields = np.where(fields == "", tickers, fields)
    parts = []
    for ticker in dict.fromkeys(tickers[~is_shared]):
        own = is_shared | (tickers == ticker)
        parts.append(named(frame.iloc[:, own], fields[own]).assign(Ticker=ticker))
    return pd.concat(parts, ignore_index=True) if parts else named(frame, fields)


def _under_its_header(frame: pd.DataFrame) -> pd.DataFrame:
    header_rows = _find_header_rows(frame.iloc[:60, :100])
    body = frame.iloc[header_rows.stop if header_rows else 0 :]
    if not frame.attrs.get("separator"):  # a spreadsheet's cells have types of their own
        body = body.mask(body.eq("")).infer_objects()
    if header_rows is None:
        return named(body, [""] * frame.shape[1])
    rows = by_column(as_text(end_to_end(frame.iloc[header_rows])), frame.iloc[header_rows])
    levels = _fields_and_tickers(rows)
    if levels is not None:
        return body.set_axis(pd.MultiIndex.from_arrays(levels), axis=1)
    # The other rows are titles above the header, or units below it. The ONS names a series by its "Title".
    known_names = {*DATES, *HEADERS["year"].split(), *CLOSES, "title"}
    header = max(rows[::-1], key=lambda row: sum(_key(cell) in known_names for cell in row))
    return body.set_axis(header, axis=1)


def _find_header_rows(top: pd.DataFrame) -> slice | None:
    """The first run of rows with words above the columns of digits."""
    cells = as_text(end_to_end(top))
    is_data = by_column(cells.str.contains(STARTS_LIKE_DATA), top)
    is_word = ~is_data & ~by_column(is_null(cells), top)
    half = len(top) // 2
    data_columns = is_data[-max(half, 1) :].mean(axis=0) > 0.5
    is_wordy = is_word[:, data_columns].sum(axis=1) >= is_data[:, data_columns].sum(axis=1)
    has_known_name = by_column(cells.map(header_key).isin([*DATES, *CLOSES]), top).any(axis=1)
    is_header = ((is_wordy & is_word.any(axis=1)) | has_known_name) & (np.arange(len(top)) < max(half, 3))
    if data_columns.any() and not is_header.any():
        return None
    first = int(is_header.argmax()) if data_columns.any() else 0
    end = next((row for row in range(first + 1, len(top)) if not is_header[row]), first + 1)
    return slice(first, end)


def _fields_and_tickers(rows: np.ndarray) -> np.ndarray | None:
    """The two levels, if the rows are yfinance's: fields and tickers in either order, and perhaps the index name."""
    names_an_index = len(rows) == 3 or (len(rows) > 3 and header_key(rows[-1][0]) in DATES)
    has_index_row = names_an_index and not any(rows[-1][1:])
    levels = (rows[-3:-1] if has_index_row else rows[-2:]).copy()
    if len(levels) < 2 or not all(levels[:, 1:].ravel()):
        return None
    if has_index_row:
        levels[:, 0] = rows[-1][0], ""
    elif {"ticker", "symbols"} & {header_key(name) for name in levels[:, 0]}:
        levels[:, 0] = "Date", ""
    has_every_pair = len(set(levels[0, 1:])) * len(set(levels[1, 1:])) == levels.shape[1] - 1
    return levels if not all(levels[:, 0]) and (has_index_row or has_every_pair) else None


@lru_cache(maxsize=50_000)
def _key(name: str) -> str:
    """Return a header's letters without any currency, translated if they are in `TRANSLATIONS`."""
    key = "".join(word for word in header_words(name) if word not in CURRENCIES)
    return ENGLISH_WORDS.get(key, key)


def is_price_name(name: str) -> bool:
    return _key(name) in (*CLOSES, "open", "high", "low", "nav") or _mentions_a_close(name)


def is_close(name: str) -> bool:
    """Whether a header is one that only a traded price has. Onions have a "Price" too."""
    return _key(name) in (*CLOSES, "nav") and _key(name) not in ("price", "last", "adjusted")


def is_close_of_ticker(name: str) -> bool:
    """Such as "AAPL.Close", but not "Closing stock"."""
    words = header_words(name)
    return _mentions_a_close(name) and ("close" in words or "price" in words or words[-1] == "adjusted")


def is_adjusted(name: str) -> bool:
    start = "".join(header_words(name)[:3])  # a header may go on to explain itself
    return _key(name) in ADJUSTED or ("adj" in start and "unadj" not in start)


def is_adjusted_close(name: str) -> bool:
    return is_adjusted(name) and is_price_name(name)


def is_previous_close(name: str) -> bool:
    words = set(header_words(name))
    return "close" in words and bool({"pre", "prev", "previous"} & words)


def is_low(name: str) -> bool:
    return _key(name) in ("low", "lowprice")


def is_high(name: str) -> bool:
    return _key(name) in ("high", "highprice")


def is_volume(name: str) -> bool:
    return bool({"volume", "vol", "quantity", "qty"} & set(header_words(name)))


def is_split_column(name: str) -> bool:
    return _key(name) in SPLITS


def _mentions_a_close(name: str) -> bool:
    """Such as "AAPL.Close" or "Close (USD)", but not "Prev Close"."""
    words = set(header_words(name))
    return bool(words & {"close", "closing", "adjusted"}) and not words & DECOYS


def find_closes(names: list[str]) -> list[str]:
    """The adjusted close or else the close; or one of them for each ticker, where headers name tickers."""
    best = min(
        (name for name in names if _key(name) in CLOSES), key=lambda name: CLOSES.index(_key(name)), default=None
    )
    of_tickers = [name for name in names if _mentions_a_close(name)]
    adjusted = [name for name in of_tickers if is_adjusted(name)]
    if best and (is_adjusted(best) or not adjusted):
        return [best]
    return adjusted or of_tickers
