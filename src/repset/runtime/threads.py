"""Kernels run on chunks of rows from a thread pool.

Numba's own threads would show no progress, ignore Ctrl-C, and crash after a fork.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import islice
from numbers import Integral
from typing import TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from repset.errors import InputError
from repset.runtime.progress import progress

Result = TypeVar("Result")

_cores = cache(joblib.cpu_count)
_libraries = cache(lambda: ThreadpoolController().select(user_api="blas"))


def thread_count(n_jobs: int | None) -> int:
    """None and -1 mean every core that the process may use, -2 all but one, and so on."""
    # joblib.effective_n_jobs counts processes, and so gives 1 inside a worker or a thread.
    if n_jobs is None:
        n_jobs = -1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs must be a number of threads, or -1 for all; not {n_jobs!r}.")
    return n_jobs if n_jobs > 0 else max(1, int(_cores()) + 1 + n_jobs)


class _OneBlasThread:
    """A context in which matrix products start no threads, which would fight with the pool's.

    The limit is the whole process's, so it is lifted only when the last thread leaves.
    """

    def __init__(self) -> None:
        self._lock, self._inside = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._limit = _libraries().limit(limits=1)
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limit.restore_original_limits()


one_blas_thread = _OneBlasThread()


def in_chunks(
    task: Callable[[slice], Result], total: int, size: int, threads: int, label: str
) -> Iterator[Result]:
    """Yield in order what `task` makes of each chunk of `total` rows."""
    if total <= size:
        yield task(slice(0, total))
        return
    chunks = (slice(start, min(start + size, total)) for start in range(0, total, size))
    if threads == 1:
        with progress(label, total) as advance:
            for chunk in chunks:
                yield task(chunk)
                advance(chunk.stop - chunk.start)
        return
    pool = ThreadPoolExecutor(threads)
    submitted = ((chunk, pool.submit(task, chunk)) for chunk in chunks)
    try:
        with progress(label, total) as advance:
            # Only a few chunks run ahead, so that results do not pile up.
            running = deque(islice(submitted, 3 * threads))
            while running:
                chunk, future = running.popleft()
                result = future.result()
                running.extend(islice(submitted, 1))
                advance(chunk.stop - chunk.start)
                yield result
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
