"""What the results of all jobs can do: show in a notebook, and turn into a data frame."""

from abc import ABC, abstractmethod
from pkgutil import resolve_name
from typing import Any

import pyarrow as pa

from repset.errors import RepsetWarning

# A notebook asks the result for its page, but pages are made by a layer above every result.
_RENDERER = "repset.jobs.reporting:to_fragment"


class SummaryWarning(RepsetWarning):
    """What a result's summary says too. The command line prints that, and so skips this."""


class Result(ABC):
    """A job's result. Its page is that of the summary listed in `repset.jobs.reporting`."""

    @abstractmethod
    def to_arrow(self) -> pa.Table:
        """The main figures as a table."""

    @abstractmethod
    def _gist(self) -> str:
        """The conclusion in one line."""

    def to_pandas(self) -> Any:
        """`to_arrow` as a pandas frame."""
        return self.to_arrow().to_pandas()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._gist()}>"

    def _repr_html_(self) -> str:
        return resolve_name(_RENDERER)(self)


def table_of(rows: list[dict[str, Any]]) -> pa.Table:
    """A table of rows that need not all have the same keys."""
    names = dict.fromkeys(name for row in rows for name in row)
    return pa.table({name: [row.get(name) for row in rows] for name in names})
