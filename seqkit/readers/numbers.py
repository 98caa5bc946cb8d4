"""Numbers as exports spell them: currency signs, thousands marks, decimal commas, K, M and B."""

import unicodedata

import numpy as np
import pandas as pd

from seqkit.errors import InputError
from seqkit.readers.columns import TEXT, as_text, by_column, end_to_end

PLAIN = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"
DASHES = "\u2010\u2011\u2012\u2013\u2014\u2015\u2212\ufe63\uff0d"  # which word processors put for a minus
NULL = f"(?:[-{DASHES}.\u2026?*:]*|: [a-z]{{1,3}}|na|n/a|n\\.a\\.|#n/a|#(?:div/0|value|ref|num)!|nan|null|none|nd)"
SUFFIXES = {"k": 1e3, "m": 1e6, "b": 1e9, "t": 1e12}
SIGNS = "".join(sign for sign in map(chr, range(0x10000)) if unicodedata.category(sign) == "Sc" and sign != "¢")
# A pound or yen sign among digits is too little to tell a file's encoding by, so it may arrive as one of these.
MISREAD_SIGNS = "".join("£¥".encode("cp1252").decode(encoding) for encoding in ("cp1250", "cp1251"))
CURRENCY = (
    f"(?:[A-Z]{{0,2}}[{SIGNS}{MISREAD_SIGNS}]|(?i:USD|EUR|GB[PX]|CHF|JPY|CNY|INR|CAD|AUD|BRL|Rs\\.?|kr\\.?|zł)|元|円)"
)
# Other forms of a character, and invisible ones. Full Unicode normalisation would turn a footnote mark into a digit.
TO_ASCII = str.maketrans(
    {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
    | dict.fromkeys(DASHES, "-")
    | dict.fromkeys("\u00a0\u2007\u2009\u202f\u3000", " ")
    | dict.fromkeys("\u200b\u200e\u200f\u202a\u202b\u202c\u061c\ufeff")
    | {"\u2019": "'"}
)
# What may stand around and among the digits, and what it is replaced by, in this order.
DECORATIONS = (
    (r"""^=?"(.*)"$|^'""", r"\1"),  # a spreadsheet's ways to keep a number as text
    (f"^(?:{CURRENCY} *-\\?*|- *{CURRENCY})$", "0"),  # the accountants' zero
    (f"({CURRENCY}.*[0-9])m(\\)?)$", r"\1M\2"),  # without a currency, m may be metres or minutes
    (f"([0-9])m( *{CURRENCY})", r"\1M\2"),
    (f"^([-+(]? *){CURRENCY} *", r"\1"),
    (f" *(?:{CURRENCY}|p|%)(\\)?)$", r"\1"),
    (r"^\( *(.*?) *\)$", r"-\1"),  # accountants' negatives
    (r"^([\d., ']+)-$", r"-\1"),
    (r"^([-+]) +", r"\1"),
    (r"[ '](\d{3})\b", r"\1"),  # thousands marks
    (r" ([kKMBT])$", r"\1"),
    (r"(\d) [bcdefnprsuz]{1,3}$", r"\1"),  # Eurostat's flags, such as e for an estimate
)


def _pattern(decimal: str) -> str:
    point, mark = (r"\.", ",") if decimal == "." else (",", r"\.")
    grouped = f"[1-9][0-9]{{0,2}}({mark}[0-9]{{2,3}})*{mark}[0-9]{{3}}"  # groups of two are India's lakhs
    digits = f"({grouped}|[0-9]+)({point}[0-9]*)?|{point}[0-9]+"
    return f"(< ?|[-+])?({digits})([eE][-+]?[0-9]+)?[kKMbBT]?"


def _bare(cells: pd.Series) -> pd.Series:
    """The cells without their decorations. Any other character stays, so that the cell is no number."""
    text = as_text(cells).reset_index(drop=True)
    is_decorated = ~text.str.fullmatch("[-+]?[0-9.,]*")
    if not is_decorated.any():
        return text
    decorated = text[is_decorated]
    if decorated.str.contains("[^ -~]").any():
        decorated = decorated.str.translate(TO_ASCII).str.strip()
    for pattern, replacement in DECORATIONS:
        decorated = decorated.str.replace(pattern, replacement, regex=True)
    text[is_decorated] = decorated
    return text


def are_numbers(cells: pd.Series) -> np.ndarray:
    """For each cell, whether it is a number in any spelling."""
    return _bare(cells).str.fullmatch(f"({_pattern('.')}|{_pattern(',')})").to_numpy()


def is_null(cells: pd.Series) -> pd.Series:
    return as_text(cells).str.fullmatch(NULL, case=False)


def spread_sample(rows: pd.Series | pd.DataFrame) -> pd.Series | pd.DataFrame:
    """A small table or column whole, and otherwise eight stretches from its start to its end."""
    width = rows.shape[1] if rows.ndim == 2 else 1
    stretch = int(np.clip(20_000 // max(width, 1), 3, 250))
    if len(rows) <= 8 * stretch:
        return rows
    starts = np.linspace(0, len(rows) - stretch, 8, dtype=int)
    return rows.take(np.add.outer(starts, np.arange(stretch)).ravel())


def is_numeric(cells: pd.Series) -> bool:
    """Whether most of a column's filled cells are numbers."""
    return bool(numeric_columns(cells.to_frame()))


def numeric_columns(frame: pd.DataFrame) -> list[str]:
    """Those in which most filled cells are numbers."""
    is_typed = _is_typed(frame)
    written = frame.loc[:, ~is_typed]
    numbers, filled = _count_numbers(spread_sample(written))
    if (is_unseen := filled == 0).any():
        numbers[is_unseen], filled[is_unseen] = _count_numbers(written.loc[:, is_unseen])
    verdicts = np.zeros(frame.shape[1], bool)
    verdicts[is_typed] = frame.loc[:, is_typed].notna().any()
    verdicts[~is_typed] = numbers > filled / 2
    return list(frame.columns[verdicts])


def _count_numbers(frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """In each column, and its filled cells."""
    codes, distinct = pd.factorize(end_to_end(frame), use_na_sentinel=False)
    cells = pd.Series(distinct)
    is_number = are_numbers(cells)
    is_filled = ~is_null(cells).to_numpy()
    return by_column(is_number[codes], frame).sum(axis=0), by_column(is_filled[codes], frame).sum(axis=0)


def _is_typed(frame: pd.DataFrame, kinds: str = "iuf") -> np.ndarray:
    """For each column, whether it holds numbers and not their spellings."""
    return np.array([dtype.kind in kinds for dtype in frame.dtypes], bool)


def has_stray_characters(cells: pd.Series) -> bool:
    """Whether most cells of a column that is not numeric are a measurement with a unit or a mark, such as 12.3°C."""
    fraction_with_anything = r"[^\w\s]?[-+]?\d+[.,]\d+ ?[^\d.,]{0,4}"
    whole_with_a_symbol = r"[-+]?\d+ ?(?:[^\w\s.,][^\d]{0,3}|m)"
    return bool(
        as_text(spread_sample(cells)).str.fullmatch(f"({fraction_with_anything}|{whole_with_a_symbol})").mean() > 0.5
    )


def find_decimal(frame: pd.DataFrame, needed: list[str]) -> str:
    """The decimal mark of the table as a whole, by the cells that can be read in only one way.

    >>> find_decimal(pd.DataFrame({"close": ["100.923"], "change": ["-1,04%"]}), needed=["close"])
    ','
    """
    written = spread_sample(frame.loc[:, ~_is_typed(frame, "iufMb")])
    text = _bare(end_to_end(written))
    text = text[text.str.contains("[.,]")]
    fits_point, fits_comma = text.str.fullmatch(_pattern(".")), text.str.fullmatch(_pattern(","))
    for_point, for_comma = (fits_point & ~fits_comma).sum(), (fits_comma & ~fits_point).sum()
    if for_point or for_comma:
        return "." if for_point >= for_comma else ","

    separator = frame.attrs.get("separator") or ","
    for cells in (_bare(written[name]) for name in needed if name in written and len(text)):
        ambiguous = cells[cells.str.fullmatch(r"-?\d{1,3}[.,]\d{3}")]
        if ambiguous.empty:
            continue
        has_point = "." in ambiguous.iloc[0]
        crosses_a_thousand = cells.str.fullmatch(r"-?\d{3}").any() and ambiguous.str.match(r"-?\d[.,]").all()
        if crosses_a_thousand:  # 998 beside 1.001, whose mark is therefore not the decimal one
            return "," if has_point else "."
        if separator == ";" or (separator != "," and not has_point):
            raise InputError(
                f"Nothing in this file shows whether {ambiguous.iloc[0]!r} has a decimal or a thousands mark. "
                "Pass --decimal . or --decimal , to say which is the decimal mark."
            )
    return "."


def to_numbers(cells: pd.Series, decimal: str) -> np.ndarray:
    """Floats, with NaN for a cell that is no finite number.

    >>> to_numbers(pd.Series(["$1,234.5", "2.5M", "(3)", "null"]), ".").tolist()
    [1234.5, 2500000.0, -3.0, nan]
    """
    if cells.dtype.kind in "iufb":
        values = cells.to_numpy("float64", na_value=np.nan, copy=True)
    else:
        text = cells if cells.dtype == TEXT else as_text(cells)
        is_plain = text.str.fullmatch(PLAIN if decimal == "." else "-?[0-9]+", na=False).to_numpy()
        values = np.full(len(text), np.nan)
        values[is_plain] = _floats(text if is_plain.all() else text[is_plain])
        if not is_plain.all():  # most files need no more
            values[~is_plain] = _decorated_floats(text[~is_plain], decimal)
    values[np.isinf(values)] = np.nan
    return values


def read_numbers(frame: pd.DataFrame, decimal: str, used: np.ndarray, notes: list[str]) -> pd.DataFrame:
    """As `to_numbers`, but among the `used` rows a misspelt number is an error, and a word gets a note."""
    is_typed = _is_typed(frame, "iufb")
    values = np.empty(frame.shape, order="F")
    values[:, is_typed] = frame.loc[:, is_typed].to_numpy("float64", na_value=np.nan)
    values[np.isinf(values)] = np.nan
    written = frame.loc[:, ~is_typed]
    cells = end_to_end(written)
    values[:, ~is_typed] = by_column(found := to_numbers(cells, decimal), written)

    is_odd = np.isnan(found) & np.tile(used, written.shape[1])
    is_odd[is_odd] = ~is_null(cells[is_odd])
    for position in np.flatnonzero(by_column(is_odd, written).any(axis=0)):
        _report(written.iloc[:, position], by_column(is_odd, written)[:, position], decimal, notes)
    return pd.DataFrame(values, columns=frame.columns)


def _report(cells: pd.Series, is_odd: np.ndarray, decimal: str, notes: list[str]) -> None:
    unread = as_text(cells[is_odd])
    misspelt = unread[unread.str.contains(r"\d")]
    if len(misspelt):
        raise InputError(
            f"Cannot read {misspelt.iloc[0][:30]!r} in {cells.name!r} as a number with the decimal mark {decimal!r} "
            f"(cells like it: {len(misspelt):,}). Remove any stray character, pass --decimal or --missing, or "
            "choose the columns to read by name."
        )
    problem = f"{len(unread):,} cells of {cells.name!r}, such as {unread.iloc[0][:30]!r}, are no numbers."
    if len(unread) > max(3, len(cells) / 20):
        raise InputError(f"{problem} Mend them or, if they stand for missing values, name them with --missing.")
    notes.append(problem)


def _decorated_floats(cells: pd.Series, decimal: str) -> np.ndarray:
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    text = _bare(pd.Series(distinct))
    text = text.where(text.str.fullmatch(_pattern(decimal)))
    factors = text.str[-1].str.lower().map(SUFFIXES).astype(float).fillna(1).to_numpy()
    factors = np.where(text.str.startswith("<", na=False), factors / 2, factors)  # halfway to the limit
    thousands_mark = "," if decimal == "." else "."
    digits = text.str.strip("< kKMbBT").str.replace(thousands_mark, "").str.replace(",", ".")
    return (_floats(digits) * factors)[codes]


def _floats(text: pd.Series) -> np.ndarray:
    return text.astype("float64[pyarrow]").to_numpy("float64", na_value=np.nan)
