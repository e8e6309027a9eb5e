"""The `repset` command.

Each command imports what it needs inside its function, so that `--help` need not wait for it.
"""

import gc
import os
import sys

from cyclopts import App, Parameter

from repset.cli.balance import balance
from repset.cli.benchmark import benchmark
from repset.cli.compare import compare
from repset.cli.evaluate import evaluate
from repset.cli.methods import methods
from repset.cli.prepare import prepare
from repset.cli.select import select
from repset.cli.split import split
from repset.errors import InputError

app = App(
    name="repset",
    help="Choose the rows that a model should learn from.",
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
    suppress_keyboard_interrupt=False,
)
for command in (
    balance,
    select,
    split,
    compare,
    evaluate,
    prepare,
    benchmark,
    methods,
):
    app.command(command)


def main() -> None:
    gc.set_threshold(200_000)  # collecting during the large imports costs a fifth of a short run
    try:
        app(sys.argv[1:])
    except (InputError, MemoryError) as error:
        from repset.cli.console import tell

        remedy = "There is not enough memory. Use fewer rows or columns."
        tell(f"Error: {error if isinstance(error, InputError) else remedy}", "red")
        sys.exit(1)
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr, flush=True)
        os._exit(130)  # without waiting for kernels that are still running
    finally:
        gc.freeze()  # likewise at exit
