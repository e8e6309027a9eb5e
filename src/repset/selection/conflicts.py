"""Identical rows with different labels."""

import numpy as np

from repset.errors import warn
from repset.sampler import Rows


def warn_of_conflicts(rows: Rows) -> None:
    firsts = rows.search.first_copies
    if firsts is None:
        return
    disputed = firsts[rows.labels != rows.labels[firsts]]
    if count := np.isin(firsts, disputed).sum():
        warn(
            f"{count:,} rows have an identical row of another class, so no subset can label "
            "them all correctly."
        )
