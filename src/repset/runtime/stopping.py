"""Stopping at once on Ctrl-C or SIGTERM, and leaving nothing half done.

Python raises KeyboardInterrupt only between its own steps, which may be minutes apart while a
library fits a model. So a second thread hears of the signal too, and ends the process if the
first has not.
"""

import os
import shutil
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

GRACE_SECONDS = 0.4

_scratch: set[Path] = set()
_leaving = threading.Lock()


@contextmanager
def scratch_folder(place: Path) -> Iterator[Path]:
    """A hidden folder in `place`, which goes when the work ends or is stopped."""
    folder = Path(tempfile.mkdtemp(prefix=".repset-", dir=place))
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
    heard = [signal.SIGINT.value]
    listener, bell = socket.socketpair()
    bell.setblocking(False)

    def interrupt(number: int, _: object) -> NoReturn:
        heard.append(number)
        raise KeyboardInterrupt

    def watch() -> None:
        with listener:
            while number := listener.recv(1):
                if number[0] in (signal.SIGINT, signal.SIGTERM):
                    time.sleep(GRACE_SECONDS)
                    _leave(number[0])

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    earlier_bell = signal.set_wakeup_fd(bell.fileno())
    earlier_handler = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    except KeyboardInterrupt:
        _leave(heard[-1])
    finally:
        signal.signal(signal.SIGTERM, earlier_handler)
        signal.set_wakeup_fd(earlier_bell)
        bell.close()
        watcher.join()


def _leave(signal_number: int) -> NoReturn:
    """Exit without waiting for kernels that are still running."""
    from multiprocessing import active_children

    _leaving.acquire()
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
    with suppress(OSError):  # under another name, a writer that still runs can add nothing to it
        folder = folder.rename(folder.with_suffix(".gone"))
    shutil.rmtree(folder, ignore_errors=True)
