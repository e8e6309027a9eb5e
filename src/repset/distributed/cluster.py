"""Starting a cluster, or joining one."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dask
from distributed import CancelledError, Client, KilledWorker, LocalCluster
from distributed.comm import CommClosedError

from repset.errors import InputError
from repset.runtime.threads import thread_count

LOOPBACK = "127.0.0.1"
TIMEOUT_SECONDS = 10


@contextmanager
def local_cluster(workers: int, **options: Any) -> Iterator[Any]:
    """A client of new worker processes, which listen on loopback only and have no dashboard.

    Args:
        workers: How many. They share the cores and the memory equally.
        options: Those of Dask's `LocalCluster`, such as `memory_limit`.
    """
    defaults = {
        "host": LOOPBACK,
        "threads_per_worker": max(1, thread_count(None) // workers),
        "silence_logs": logging.CRITICAL,
    }
    if "dashboard_address" not in options:
        # The scheduler serves HTTP even without a dashboard, by default on a well-known port.
        defaults["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
    settings = {
        # Only a dashboard would show what the profiler finds.
        "distributed.worker.profile.enabled": "dashboard_address" in options,
        # By default, a worker that is down 15 s after it died is closed, even if it is restarting.
        "distributed.deploy.lost-worker-timeout": "1h",
    }
    with (
        dask.config.set(settings),
        LocalCluster(n_workers=workers, **defaults | options) as cluster,
        Client(cluster) as client,
    ):
        yield client


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A client of the user's scheduler, which runs on afterwards."""
    try:
        client = Client(address, timeout=TIMEOUT_SECONDS)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {address}. Give the address that `dask scheduler` "
            "printed, or start a local cluster with --workers."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=TIMEOUT_SECONDS)
        except TimeoutError:
            raise InputError(
                f"The scheduler has no workers. Start some with `dask worker {address}`."
            ) from None
        yield client


@contextmanager
def explained_failures() -> Iterator[None]:
    """Turn the ways in which a cluster gives up into messages."""
    try:
        yield
    except KilledWorker:
        raise InputError(
            "Several workers died on the same piece of work, most likely for lack of memory. Give "
            "each worker more, or write the input with smaller row groups."
        ) from None
    except (CancelledError, CommClosedError):
        raise InputError("The scheduler went away. Start it again, and repeat the run.") from None
