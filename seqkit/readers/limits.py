"""The largest table that is read."""

from seqkit.errors import InputError

MOST_COLUMNS = 20_000
MOST_SPARSE = 10_000_000  # cells of a table that is nearly empty


def check_size(rows: int, columns: int, filled: int | None = None) -> None:
    """`filled` counts the cells that the file itself holds, if that may be far fewer than the table's."""
    if columns > MOST_COLUMNS:
        raise InputError(f"The table has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. Use fewer.")
    if filled is not None and rows * columns > max(100 * filled, MOST_SPARSE):
        raise InputError(
            f"The table has {rows:,} rows and {columns:,} columns, but under 1% of those cells are filled. "
            "Remove the stray cells."
        )
