"""Sizes past which a file is refused, well above any real use."""

from repset.errors import InputError

COLUMNS = 100_000
CELL_BYTES = 1_000_000
UNPACKED_BYTES = 2_000_000_000
# Sparse ARFF and Excel files can describe far more cells than they store.
IMPLIED_CELLS = 100_000_000


def check(count: int, limit: int, what: str, remedy: str) -> None:
    if count > limit:
        raise InputError(f"It is past the limit of {limit:,} {what}. {remedy}")


def check_columns(count: int) -> None:
    check(count, COLUMNS, "columns", "Check that each row is on a line of its own.")


def check_cell(size: int) -> None:
    check(size, CELL_BYTES, "bytes in a cell", "Shorten or remove the longest texts.")
