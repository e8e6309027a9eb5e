"""Pools of threads, on which kernels run chunk by chunk, and of worker processes.

Numba's own threads would show no progress, ignore Ctrl-C, and crash after a fork.
"""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache
from itertools import islice
from multiprocessing import current_process
from numbers import Integral
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from repset.arrays import blocks
from repset.errors import InputError
from repset.runtime.progress import progress

Result = TypeVar("Result")

POLL_SECONDS = 0.5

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
    chunks = blocks(total, size)
    results = _on_threads(task, chunks, threads) if threads > 1 else (task(c) for c in chunks)
    with progress(label, total) as advance, closing(results):
        for chunk, result in zip(blocks(total, size), results, strict=True):
            advance(chunk.stop - chunk.start)
            yield result


def _on_threads(
    task: Callable[[slice], Result], chunks: Iterator[slice], threads: int
) -> Generator[Result, None, None]:
    """The caller is one of the threads. It never waits for a chunk to start, so work may nest."""
    pool, done_here = _pool(threads - 1, os.getpid()), {}
    submitted = ((pool.submit(task, chunk), chunk) for chunk in chunks)
    # Only a few chunks run ahead, so that results do not pile up.
    running = deque(islice(submitted, 3 * threads))
    try:
        while running:
            first = running[0][0]
            for future, chunk in running:
                if not first.done() and future not in done_here and future.cancel():
                    done_here[future] = task(chunk)
            running.popleft()
            running.extend(islice(submitted, 1))
            yield done_here.pop(first) if first in done_here else first.result()
    finally:
        for future, _ in running:
            future.cancel()


def meanwhile(task: Callable[[], Result], threads: int) -> Callable[[], Result]:
    """Offer `task` to another thread. Call what this returns, once, for its result."""
    future = _pool(threads - 1, os.getpid()).submit(task) if threads > 1 else None
    return lambda: task() if future is None or future.cancel() else future.result()


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Kept, as starting threads takes as long as a short step. A forked process gets its own."""
    return ThreadPoolExecutor(threads, "repset")


def process_pool(n_jobs: int, **options: Any) -> joblib.Parallel:
    """A `joblib.Parallel` whose workers exit even if this process is killed outright."""
    return joblib.Parallel(n_jobs, initializer=_exit_with, initargs=(os.getpid(),), **options)


def _exit_with(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:  # an orphan is given a new parent
            time.sleep(POLL_SECONDS)
        os._exit(1)

    # Only there is a worker sure to be a direct child.
    if os.name == "posix" and current_process().name.startswith("LokyProcess"):
        threading.Thread(target=watch, daemon=True).start()
