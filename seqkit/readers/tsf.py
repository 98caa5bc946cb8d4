"""The .tsf format of the Monash time series forecasting archive."""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd

from seqkit.errors import InputError, listing
from seqkit.readers import files

# The NumPy unit and the count of it for each @frequency. Others are written like "10_minutes".
FREQUENCIES = {
    "yearly": ("M", 12),
    "quarterly": ("M", 3),
    "monthly": ("M", 1),
    "weekly": ("D", 7),
    "daily": ("D", 1),
    "hourly": ("h", 1),
    "half_hourly": ("m", 30),
    "minutely": ("m", 1),
}
UNITS = {"second": "s", "minute": "m", "hour": "h", "day": "D", "week": "W", "month": "M"}
START_ATTRIBUTE, NAME_ATTRIBUTE = "start_timestamp", "series_name"


def read_tsf(path: Path) -> pd.DataFrame:
    """Read a .tsf file, which may be compressed, with one row for each value.

    Returns:
        The columns `unique_id` (the series name), any other attributes, `ds` (if the file has start timestamps and a
        frequency) and `y`.
    """
    lines = enumerate(map(str.strip, files.decode_lines(files.read_bytes(path), path)), start=1)
    lines_with_content = ((number, line) for number, line in lines if line and not line.startswith("#"))
    attribute_names, frequency = _read_header(lines_with_content, path)
    records, values, dates = [], [], []
    for number, line in lines_with_content:
        *attributes, series_text = line.split(":")
        try:
            if len(attributes) != len(attribute_names):
                raise ValueError(f"expected {len(attribute_names)} attributes before the values, got {len(attributes)}")
            record = dict(zip(attribute_names, attributes, strict=True))
            values.append(np.array(series_text.replace("?", "nan").split(","), float))
            if (start := record.pop(START_ATTRIBUTE, None)) is not None and frequency:
                dates.append(_build_dates(datetime.strptime(start, "%Y-%m-%d %H-%M-%S"), len(values[-1]), *frequency))
        except ValueError as error:
            raise InputError(f"Cannot read line {number:,} of {path.name}: {str(error)[:200]}.") from None
        records.append({"unique_id": record.pop(NAME_ATTRIBUTE, f"T{len(values)}"), **record})
    if not records:
        raise InputError(f"{path.name} has no series after its @data line.")
    table = pd.DataFrame(records).take(np.repeat(np.arange(len(values)), list(map(len, values))))
    table = table.assign(ds=np.concatenate(dates)) if dates else table
    return table.assign(y=np.concatenate(values)).reset_index(drop=True)


def _read_header(lines: Iterator[tuple[int, str]], path: Path) -> tuple[list[str], tuple[str, int] | None]:
    """Consume `lines` up to @data, and return the attribute names and the frequency."""
    attribute_names, frequency = [], None
    for _, line in lines:
        match line.split():
            case ["@attribute", name, *_]:
                attribute_names.append(name)
            case ["@frequency", name]:
                frequency = _parse_frequency(name, path)
            case ["@data"]:
                return attribute_names, frequency
    raise InputError(f"Cannot read {path.name} as a .tsf file: it has no @data line.")


def _parse_frequency(name: str, path: Path) -> tuple[str, int]:
    if match := re.fullmatch(rf"([1-9]\d{{0,4}})_({'|'.join(UNITS)})s?", name):
        return UNITS[match[2]], int(match[1])
    if name not in FREQUENCIES:
        expected = listing([*FREQUENCIES, "10_minutes"])
        raise InputError(f"Expected a @frequency such as {expected} in {path.name}, got {name[:40]!r}.")
    return FREQUENCIES[name]


def _build_dates(start: datetime, count: int, unit: str, step: int) -> np.ndarray:
    """Return `count` timestamps, `step` units apart. A day that a month lacks becomes that month's last."""
    first = np.datetime64(start, "us")
    offsets = (step * np.arange(count)).astype(f"timedelta64[{unit}]")
    if unit != "M":
        return first + offsets
    months, day = first.astype("datetime64[M]") + offsets, np.timedelta64(1, "D")
    days = np.minimum(months + (start.day - 1) * day, months + np.timedelta64(1, "M") - day)
    return days + (first - first.astype("datetime64[D]"))
