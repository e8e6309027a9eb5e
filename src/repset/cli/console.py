"""What a command says: its result on standard output, and all else on standard error."""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

from repset.errors import FOR_DEVELOPERS, RepsetWarning
from repset.report.document import Document, Grid, Picture, cell_text, visible
from repset.runtime.progress import Advance, progress_display

QUIET_SECONDS = 0.5
WIDTH_IN_A_FILE = 200

errors = Console(stderr=True)


def tell(message: str, style: str = "") -> None:
    errors.print(plain(" ".join(message.split("\n")), style), soft_wrap=True)


def run(job: Callable[[], Document], as_json: bool) -> None:
    """Do a job, with its progress and warnings in view, and print its result."""
    from repset.jobs.output_plan import warnings_in_reports
    from repset.report.document import to_json
    from repset.runtime.compiling import on_first_compile
    from repset.runtime.result import SummaryWarning

    shown: dict[str, bool] = {}  # each warning, and whether it is repset's own

    def show_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        is_own = issubclass(category, RepsetWarning)
        text = str(message) if is_own else f"{category.__name__}: {message}"
        if text not in shown and not issubclass(category, FOR_DEVELOPERS):
            shown[text] = is_own
            tell(f"Warning: {text}", "yellow")

    notice = "Compiling for this processor. That takes some seconds, and is done only once."
    with (
        warnings.catch_warnings(),
        progress_display(_Bars().bar),
        on_first_compile(lambda: tell(notice)),
    ):
        warnings.showwarning = show_warning
        warnings.simplefilter("always", RepsetWarning)
        warnings.simplefilter("ignore", SummaryWarning)
        with warnings_in_reports(shown), redirect_stdout(sys.stderr):  # a model may print
            document = job()
    if as_json:
        own = [text for text in shown if shown[text]]
        notes = [*document.facts.get("notes", ()), *(text for text in shown if not shown[text])]
        print(to_json(document.facts | ({"notes": notes} if notes else {}) | {"warnings": own}))
    else:
        show(document, Console(width=None if Console().is_terminal else WIDTH_IN_A_FILE))


class _Bars:
    """Progress bars that appear once their work has proved long, and go when it ends."""

    def __init__(self) -> None:
        self._progress = Progress(console=errors, transient=True, disable=not errors.is_terminal)

    @contextmanager
    def bar(self, label: str, total: int) -> Iterator[Advance]:
        bars, start = self._progress, time.monotonic()
        task = bars.add_task(escape(label), total=total, visible=False)

        def advance(done: int) -> None:
            is_long = time.monotonic() - start > QUIET_SECONDS
            bars.update(task, advance=done, visible=is_long)
            if is_long:
                bars.start()

        try:
            yield advance
        finally:
            bars.remove_task(task)
            if not bars.tasks and bars.live.is_started:
                bars.stop()


def plain(text: str, style: str = "") -> Text:
    """Text in which neither markup nor a control character has any effect."""
    return Text(visible(text), style)


def show(document: Document, console: Console) -> None:
    console.print(plain(document.lead, "bold"), soft_wrap=True)
    for paragraph in document.explanation:
        console.print(plain(paragraph), soft_wrap=True)
    previous = None
    for block in document.blocks:
        if isinstance(block, Picture):
            continue
        if not (isinstance(block, str) and isinstance(previous, str)):
            console.print()
        if isinstance(block, Grid):
            if block.title:
                console.print(plain(block.title, "bold"), soft_wrap=True)
            console.print(_table(block))
        else:
            console.print(plain(block), soft_wrap=True)
        previous = block


def _table(grid: Grid) -> Table:
    table = Table(box=None, header_style="dim", padding=(0, 0, 0, 2))
    for place, name in enumerate(grid.header):
        numeric = any(not isinstance(row[place], str) for row in grid.rows)
        table.add_column(plain(name), justify="right" if numeric else "left", overflow="fold")
    for row in grid.rows:
        table.add_row(*(plain(cell_text(cell)) for cell in row))
    return table
