"""Which columns of a table name its series, and the names that they give."""

import numpy as np
import pandas as pd

from seqkit.readers.columns import header_key, header_words, normalize_names
from seqkit.readers.numbers import is_numeric

TICKERS = ("ticker", "symbol", "tscode", "stock", "tic", "uniqueid")
OWNERS = ("store", "shop", "series", "item", "product", "sku", "sensor", "station", "site", "meter")
CODES = {"code", "id", "permno", "nbr", "dept", "department", "zone", "region", *OWNERS}  # in the header of an id
CODES |= {"代码", "股票代码", "证券代码"}
AMOUNTS = {"price", "sales", "count", "cnt", "cost", "size", "value", "amount", "total", "reading"}
NONE = "none"  # as --series-column, for one series in all
MOST_COLUMNS = 20  # that are tried
FEWEST_ROWS = 10  # of an average series that is not dense


def find_series_columns(
    frame: pd.DataFrame, dates: np.ndarray | None, numeric: set[str], covariates: list[str], must_be_dense: bool
) -> list[str]:
    """Those that tell apart the rows of one date, or else one that is headed like a ticker or a shop.

    In what may be transactions, series `must_be_dense`: have a row on most dates.
    """
    names = list(frame.columns)
    ticker = [name for name in names if header_key(name) in TICKERS and not _keeps_changing(frame[name])][:1]
    if dates is None or not pd.Index(dates[pd.notna(dates)]).has_duplicates:
        if ticker or must_be_dense:
            return ticker
        owners = [name for name in names if header_key(name) in OWNERS and name not in {*covariates, *numeric}]
        return [name for name in owners if 1 < frame[name].nunique() <= len(frame) / 10][:1]

    naming = [name for name in names if name not in ticker and (name not in numeric or is_code(name))][:MOST_COLUMNS]
    frame, dates = frame.loc[pd.notna(dates), ticker + naming], dates[pd.notna(dates)]
    groups = combined(codes_of(dates), name_rows(frame[ticker])[0] + 1)
    repeats = count_repeats(groups)
    if ticker and repeats <= len(frame) / 100:
        return ticker
    recurring = [name for name in naming if frame[name].nunique() <= len(frame) / 2]
    chosen, left = tell_apart(frame[recurring], groups, enough=repeats // 100)
    chosen = [name for name in names if name in {*ticker, *chosen}]
    if left >= repeats / 10:
        return ticker
    are_long = len(chosen) == 1 and len(frame) >= FEWEST_ROWS * frame[chosen[0]].nunique()
    return chosen if (are_long and not must_be_dense) or are_dense(frame[chosen], dates) else ticker


def is_code(name: str) -> bool:
    words = set(header_words(name))
    return bool(words & CODES) and not words & AMOUNTS


def tell_apart(frame: pd.DataFrame, groups: np.ndarray, enough: int = 0) -> tuple[list[str], int]:
    """The fewest columns that differ between the rows of each group, and the repeats that are left.

    >>> tell_apart(pd.DataFrame({"state": list("aaaa"), "town": list("bbcc"), "aim": list("xyxy")}), np.zeros(4, int))
    (['town', 'aim'], 0)
    """
    codes = {name: codes_of(cells) for name, cells in frame.items()}
    chosen: list[str] = []
    while count_repeats(groups) > enough:
        left = {name: count_repeats(combined(groups, own)) for name, own in codes.items() if name not in chosen}
        best = min(left, key=lambda name: left[name], default=None)
        if best is None or left[best] == count_repeats(groups):
            break
        chosen.append(best)
        groups = combined(groups, codes[best])
    return [name for name in frame.columns if name in chosen], count_repeats(groups)


def codes_of(cells: pd.Series | np.ndarray) -> np.ndarray:
    return pd.factorize(cells, use_na_sentinel=False)[0]


def combined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A code, counted from 0, for each pair of codes."""
    return pd.factorize(first * (second.max(initial=0) + 1) + second)[0]


def count_repeats(codes: np.ndarray) -> int:
    return len(codes) - int(codes.max(initial=-1)) - 1


def are_dense(frame: pd.DataFrame, dates: np.ndarray) -> bool:
    """Whether the series that these columns name have a row on most dates.

    Enough columns tell any order lines apart too, but into groups that have a row only now and then.
    """
    positions = pd.Series(pd.factorize(dates, sort=True)[0]).groupby(name_rows(frame)[0])
    rows, spans = positions.size(), positions.max() - positions.min() + 1
    return bool(rows.sum() > spans.sum() / 2 and rows.mean() >= 2)


def name_rows(frame: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
    """Each row's position among the sorted names, or -1 if it has none; and those names.

    >>> name_rows(pd.DataFrame({"province": ["", "Yukon", ""], "country": ["Chad", "Canada", ""]}))
    (array([ 0,  1, -1]), ['Chad', 'Yukon Canada'])
    """
    if not frame.shape[1]:
        return np.zeros(len(frame), int), [""]
    spelling_of_row = np.zeros(len(frame), int)
    for _, cells in frame.items():
        spelling_of_row = combined(spelling_of_row, codes_of(cells))
    spellings = frame[~pd.Index(spelling_of_row).duplicated()]
    keys = pd.Series(map(tuple, spellings.apply(normalize_names).to_numpy(object)), dtype=object)
    names = keys.map(lambda key: " ".join(filter(None, key)))
    # Distinct keys such as ("a b", "c") and ("a", "b c") must not share a name.
    distinct_names = names[~keys.duplicated()]
    names = names.mask(names.isin(distinct_names[distinct_names.duplicated()]), keys.map("|".join))
    position_of_spelling, distinct = pd.factorize(names.where(names != ""), sort=True)
    return position_of_spelling[spelling_of_row], list(distinct)


def _keeps_changing(column: pd.Series) -> bool:
    """As the numbers do under a header "Stock" that means goods in store."""
    return is_numeric(column) and column.nunique() > len(column) / 10
