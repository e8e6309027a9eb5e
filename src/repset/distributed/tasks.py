"""What is asked of Dask: calls to make later, whose results are kept, fetched or shuffled.

Nothing is scattered from the client, so Dask can compute again whatever a lost worker held.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, pairwise
from typing import Any, NamedTuple, TypeAlias

import dask
import numpy as np
from distributed import Client, as_completed

from repset.arrays import Ints
from repset.counting import members_of
from repset.runtime.progress import progress

Task: TypeAlias = Any
"""A `dask.delayed` result."""

FAN_IN = 8


def task(function: Callable[..., Any], *arguments: Any) -> Task:
    return dask.delayed(function)(*arguments)


def each(function: Callable[..., Any], *arguments: Any) -> list[Task]:
    """A task for each partition. A list or a range holds one argument for each of them."""
    columns = {at: given for at, given in enumerate(arguments) if isinstance(given, list | range)}
    [n_tasks] = set(map(len, columns.values()))
    return [
        task(
            function, *(given[n] if at in columns else given for at, given in enumerate(arguments))
        )
        for n in range(n_tasks)
    ]


def shared(value: object) -> Task:
    """A value for many tasks, which is sent once."""
    return dask.delayed(value, traverse=False)


def keep(tasks: Sequence[Task]) -> list[Task]:
    """Start these tasks, and leave their results on the workers, which may spill them to disk."""
    with _sending():
        return list(dask.persist(*tasks))


def fetch(tasks: Sequence[Task], label: str) -> list[Any]:
    """The results of these tasks, which should be small."""
    if (client := _client()) is None:
        return list(dask.compute(*tasks))
    with _sending():
        futures = client.compute(list(tasks))
    try:
        with progress(label, len(futures)) as advance:
            for future in as_completed(futures):
                if future.status != "finished":
                    future.result()
                advance(1)
        return list(client.gather(futures))
    except BaseException:
        client.cancel(futures)
        raise


def reduced(merge: Callable[[list[Any]], Any], tasks: Sequence[Task]) -> Task:
    """All results in one, of which no process holds more than a few at a time."""
    while len(tasks) > 1:
        tasks = [task(merge, tasks[at : at + FAN_IN]) for at in range(0, len(tasks), FAN_IN)]
    return tasks[0]


def merged(merge: Callable[[list[Any]], Any], tasks: Sequence[Task], label: str) -> Any:
    """The result of `reduced`."""
    return fetch([reduced(merge, tasks)], label)[0]


def count_equal(parts: list[Task], value: float) -> int:
    """How many entries of these arrays have this value."""
    return int(merged(sum, [own.sum() for own in each(np.equal, parts, value)], "Counting rows"))


def thread_total() -> int:
    """How many tasks can run at once."""
    client = _client()
    return max(1, sum(client.nthreads().values())) if client else 1


@contextmanager
def _sending() -> Iterator[None]:
    """Tasks may carry row numbers. Dask would advise scattering them, which it cannot repeat."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield


def _client() -> Any:
    owner = getattr(dask.base.get_scheduler(), "__self__", None)
    return owner if isinstance(owner, Client) else None


class Piece(NamedTuple):
    """What one sender has for one place."""

    place: int
    sender: int
    content: Any


def pieces(places: Ints, sender: int, content: Callable[[Ints], Any]) -> list[Piece]:
    """A piece for each of the rows' `places`, with the `content` of its rows."""
    members = members_of(places) if len(places) else []
    return [Piece(int(places[rows[0]]), sender, content(rows)) for rows in members]


def shuffle(sent: list[Task], n_places: int) -> list[Task]:
    """For each place, the pieces that it was sent, in the order of `sent`.

    They move in stages, each of which divides the places among a few branches. So there is no task
    for every pair of a sender and a place.
    """
    return list(_stage(sent, 0, n_places))


def _stage(sent: list[Task], start: int, stop: int) -> Iterator[Task]:
    if stop - start == 1:
        yield task(_chained, sent)
        return
    n_branches = min(FAN_IN, stop - start)
    for low, high in pairwise(np.linspace(start, stop, n_branches + 1).astype(int).tolist()):
        own = each(_bound_for, sent, low, high)
        if high - low > 1:
            own = [
                task(_chained, own[at : at + n_branches]) for at in range(0, len(own), n_branches)
            ]
        yield from _stage(own, low, high)


def _bound_for(sent: list[Piece], low: int, high: int) -> list[Piece]:
    return [piece for piece in sent if low <= piece.place < high]


def _chained(parts: list[list[Piece]]) -> list[Piece]:
    return list(chain.from_iterable(parts))
