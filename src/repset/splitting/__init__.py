"""Dividing rows into parts: holdouts, folds and designed splits.

A method subclasses `Splitter` and fills one hook, which divides the rows of one class.
"""

from repset.splitting.base import Splitter, make_splitter
from repset.splitting.by_time import forward_folds
from repset.splitting.leaks import Guarded, Leak, guard
from repset.splitting.partition import Partition, Plan

__all__ = [
    "Guarded",
    "Leak",
    "Partition",
    "Plan",
    "Splitter",
    "forward_folds",
    "guard",
    "make_splitter",
]
