"""Stopping at once on Ctrl-C or SIGTERM, and leaving nothing half done.

Python runs a signal handler only between bytecodes, which may be minutes apart while a library
fits a model. So a watcher thread also receives the signal, and ends the process if the main thread
has not.
"""

import os
import shutil
import signal
import socket
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

GRACE_SECONDS = 0.4
DISCARD_TRIES = 10

_scratch: set[Path] = set()
_exiting = threading.Lock()


@contextmanager
def scratch_folder(place: Path) -> Iterator[Path]:
    """A hidden folder in `place`, which goes when the work ends or is stopped."""
    # Not tempfile's, whose mode 0700 would lock out a cluster's workers that run as another user.
    folder = place.absolute() / f".repset-{uuid.uuid4().hex[:12]}"
    folder.mkdir()
    _scratch.add(folder)
    try:
        yield folder
    finally:
        _discard(folder)
        _scratch.discard(folder)


@contextmanager
def stoppable() -> Iterator[None]:
    """Within this context, Ctrl-C and SIGTERM end the process. It is for the main thread."""
    # A helper process of joblib frees the workers' locks after a stop, and would say so at length.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
    received = [signal.SIGINT.value]
    listener, sender = socket.socketpair()
    sender.setblocking(False)

    def interrupt(number: int, _: object) -> NoReturn:
        received.append(number)
        raise KeyboardInterrupt

    def watch() -> None:
        with listener:
            while number := listener.recv(1):
                if number[0] in (signal.SIGINT, signal.SIGTERM):
                    time.sleep(GRACE_SECONDS)
                    _exit(number[0])

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    earlier_fd = signal.set_wakeup_fd(sender.fileno())
    earlier_handler = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    except KeyboardInterrupt:
        _exit(received[-1])
    finally:
        signal.signal(signal.SIGTERM, earlier_handler)
        signal.set_wakeup_fd(earlier_fd)
        sender.close()
        watcher.join()


def _exit(signal_number: int) -> NoReturn:
    """Exit without waiting for kernels that are still running."""
    from multiprocessing import active_children

    _exiting.acquire()
    try:
        for worker in active_children():
            worker.terminate()
        for folder in list(_scratch):
            _discard(folder)
        # A progress bar hides the cursor.
        os.write(2, b"\x1b[?25h\nStopped.\n" if sys.stderr.isatty() else b"Stopped.\n")
    finally:
        os._exit(128 + signal_number)


def _discard(folder: Path) -> None:
    # A worker may still be writing. Under another name, it can only finish the call that it is in.
    with suppress(OSError):
        folder = folder.rename(folder.with_suffix(".gone"))
    for _ in range(DISCARD_TRIES):
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            return
