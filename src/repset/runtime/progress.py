"""Long work reports its progress here. The command line and notebooks show it."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from html import escape
from typing import TypeAlias

REDRAW_SECONDS = 0.5

Advance: TypeAlias = Callable[[int], None]
Display: TypeAlias = Callable[[str, int], AbstractContextManager[Advance]]


@contextmanager
def _notebook_bar(label: str, total: int) -> Iterator[Advance]:
    """A bar that appears once its work has proved long. Outside a notebook, nothing."""
    ipython = sys.modules.get("IPython")
    if ipython is None or not hasattr(ipython.get_ipython(), "kernel"):
        yield lambda done: None
        return
    handle, finished, drawn_at = None, 0, time.monotonic()

    def advance(done: int) -> None:
        nonlocal handle, finished, drawn_at
        finished += done
        if time.monotonic() - drawn_at > REDRAW_SECONDS:
            bar = f'{escape(label)} <progress value="{finished}" max="{total}"></progress>'
            if handle is None:
                handle = ipython.display.display({"text/html": bar}, raw=True, display_id=True)
            else:
                handle.update({"text/html": bar}, raw=True)
            drawn_at = time.monotonic()

    try:
        yield advance
    finally:
        if handle is not None:
            handle.update({"text/html": ""}, raw=True)


_display: ContextVar[Display | None] = ContextVar("display", default=_notebook_bar)


def progress(label: str, total: int) -> AbstractContextManager[Advance]:
    """Open a piece of work; call what this yields with each number of units done."""
    display = _display.get()
    return display(label, total) if display else nullcontext(lambda done: None)


@contextmanager
def progress_display(display: Display | None) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
