"""Running many fits side by side."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, TypeVar

from joblib import delayed
from sklearn.base import clone

from repset.parameters import Parameters
from repset.runtime.processes import process_pool
from repset.runtime.progress import progress, progress_display
from repset.runtime.threads import thread_count

Result = TypeVar("Result")

MIN_SECONDS = 8.0  # of work left; a new process takes a few to import its libraries


class Workers:
    """Runs tasks here until their pace shows that processes would repay their start.

    Processes, since small fits spend their time in Python, where threads take turns. Starting
    here also compiles the kernels once, rather than in every process.

    Args:
        n_jobs: The number of processes. None uses every core.
        total: How many tasks are to come over all runs, if that is more than one run's.
    """

    def __init__(self, n_jobs: int | None, total: int = 0) -> None:
        self._count, self._left = thread_count(n_jobs), total
        self._seconds: list[float] = []

    def run(
        self,
        task: Callable[..., Result],
        calls: Iterable[tuple[Any, ...]],
        n_calls: int,
        label: str,
        ordered: bool = True,
    ) -> Iterator[Result]:
        """Yield the result of each call: in their order, or else as they finish."""
        self._left, calls = max(self._left, n_calls), iter(calls)
        with progress(label, n_calls) as advance:
            for call in calls:
                if self._is_long():
                    order = "generator" if ordered else "generator_unordered"
                    # Arrays are copied, not mapped, as the kernels do not take read-only maps.
                    pool = process_pool(self._count, return_as=order, max_nbytes=None)
                    results = pool(delayed(task)(*each) for each in chain([call], calls))
                else:
                    results = [self._timed(task, call)]
                for result in results:
                    advance(1)
                    yield result

    def _timed(self, task: Callable[..., Result], call: tuple[Any, ...]) -> Result:
        start = time.perf_counter()
        with progress_display(None):
            result = task(*call)
        self._seconds.append(time.perf_counter() - start)
        self._left -= 1
        return result

    def _is_long(self) -> bool:
        if self._count == 1 or not self._seconds or self._left == 1:
            return False
        # The first task also pays for imports and kernels, so it counts only if it is very long.
        first, *later = self._seconds
        pace = sum(later) / len(later) if len(later) > 3 else 0
        return max(first / 2, sum(later), pace * self._left) > MIN_SECONDS


def single_threaded(estimator: Any) -> Any:
    """A copy that leaves the other cores to other folds, unless it was told otherwise."""
    if estimator is None:
        return None
    copy = clone(estimator)
    for part in (copy, *copy.get_params().values()):
        if isinstance(part, Parameters) and getattr(part, "n_jobs", 1) is None:
            part.n_jobs = 1
    return copy
