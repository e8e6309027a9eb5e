"""Tables in and out.

`read_table` decides once what each column holds and which part it plays, and gives a `Table`:
numbers for the methods to work on, and the way back to the user's own rows. `read_data` adds the
target, weights and groups.
"""

from repset.options import Names, ReadOptions
from repset.tables.data import Data, read_data, target_of
from repset.tables.reading import read_table
from repset.tables.row_values import read_groups, read_target, read_weights
from repset.tables.schema import Column, Kind, Role
from repset.tables.table import Table
from repset.tables.target import Target, TargetKind, check_kind

__all__ = [
    "Column",
    "Data",
    "Kind",
    "Names",
    "ReadOptions",
    "Role",
    "Table",
    "Target",
    "TargetKind",
    "check_kind",
    "read_data",
    "read_groups",
    "read_table",
    "read_target",
    "read_weights",
    "target_of",
]
