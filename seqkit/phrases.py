"""Numbers and names as people write and order them."""

import math
import re


def show_number(value: float) -> str:
    """To four digits, and without an exponent unless it is tiny or huge.

    >>> [show_number(value) for value in (0.123456, 9999.6, 0.00001234, 1e-9)]
    ['0.1235', '10,000', '0.00001234', '1e-09']
    """
    if 9999.5 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    if 1e-6 <= abs(value) < 1e-4:
        return f"{value:.{3 - math.floor(math.log10(abs(value)))}f}".rstrip("0")
    return f"{value:,.4g}"


def show_p(p_value: float) -> str:
    """
    >>> show_p(0.0412), show_p(5e-9)
    ('p = 0.041', 'p < 0.001')
    """
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"


def natural_key(name: object) -> list[tuple[int, int, str]]:
    """
    >>> sorted(["Store 10", "store 2"], key=natural_key)
    ['store 2', 'Store 10']
    """
    parts = re.findall(r"([0-9]{1,18})|([^0-9]+)", str(name).casefold())
    return [(0, int(digits), "") if digits else (1, 0, letters) for digits, letters in parts]
