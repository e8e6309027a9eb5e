"""The `repset` command.

Each command imports what it needs inside its function, so that `--help` need not wait for it.
"""

import atexit
import gc
import io
import os
import sys

from cyclopts import App, Parameter

from repset.cli.choosing import balance, select, split
from repset.cli.console import tell
from repset.cli.evaluating import benchmark, evaluate, prepare
from repset.cli.inspecting import audit, compare, methods
from repset.errors import InputError
from repset.runtime.stopping import stoppable

ALLOCATIONS_PER_COLLECTION = 200_000

app = App(
    name="repset",
    help="Choose the rows that a model should learn from.",
    default_parameter=Parameter(negative=()),
    suppress_keyboard_interrupt=False,
)
for command in (audit, balance, select, split, compare, evaluate, prepare, benchmark, methods):
    app.command(command)


def main() -> None:
    # The large imports make many objects and free none. Searching them for garbage, as they load
    # and again at exit, would take a fifth of a short run.
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows gives a pipe an encoding that lacks ≥
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        with stoppable():
            app(sys.argv[1:])
    except (InputError, MemoryError) as error:
        remedy = "There is not enough memory. Use fewer rows or columns."
        tell(f"Error: {error if isinstance(error, InputError) else remedy}", "red")
        sys.exit(1)
    except BrokenPipeError:  # its reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
