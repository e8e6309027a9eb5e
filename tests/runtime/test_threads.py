"""Chunks on the kept pool of threads."""

import multiprocessing
import threading

import pytest

from repset.runtime.threads import in_chunks, meanwhile


def starts(total=40, threads=2):
    return list(in_chunks(lambda chunk: chunk.start, total, 1, threads, "Counting"))


def meet():
    """Ends only if two threads each take a chunk."""
    barrier = threading.Barrier(2, timeout=30)
    return sorted(in_chunks(lambda _: barrier.wait(), 2, 1, 2, "Meeting"))


@pytest.mark.parametrize("threads", [2, 5])
def test_nested_chunks_come_once_each_and_in_order(threads):
    found = in_chunks(lambda chunk: starts(chunk.stop, threads), 30, 1, threads, "Nesting")
    assert list(found) == [list(range(stop)) for stop in range(1, 31)]


@pytest.mark.parametrize("threads", [1, 2])
def test_a_task_offered_from_a_busy_pool_still_runs(threads):
    def offer(chunk):
        return meanwhile(lambda: chunk.start, threads)()

    assert list(in_chunks(offer, 20, 1, 2, "Offering")) == list(range(20))


def test_an_error_ends_the_work_and_leaves_the_pool_usable():
    begun = []

    def fail(chunk):
        begun.append(chunk.start)
        raise ValueError("no")

    with pytest.raises(ValueError, match="no"):
        list(in_chunks(fail, 1000, 1, 2, "Failing"))
    assert meet() == [0, 1]
    assert len(begun) <= 7


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_process_gets_threads_of_its_own():
    assert meet() == [0, 1]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(meet) == [0, 1]
