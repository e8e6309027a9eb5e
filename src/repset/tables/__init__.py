"""Tables in and out.

`read_table` decides once what each column holds and gives a `Table`: numbers for the methods
to work on, and the way back to the user's own rows. `read_target` does the same for labels.
"""

from repset.tables.columns import Column, Kind, Role
from repset.tables.reading import Names, read_table
from repset.tables.table import Table
from repset.tables.target import Target
from repset.tables.vectors import read_groups, read_target, read_weights

__all__ = [
    "Column",
    "Kind",
    "Names",
    "Role",
    "Table",
    "Target",
    "read_groups",
    "read_table",
    "read_target",
    "read_weights",
]
