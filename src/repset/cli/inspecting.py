"""The commands that change no table: `audit`, `compare` and `methods`."""

from functools import partial
from pathlib import Path

from repset.cli.console import run
from repset.cli.options import (
    AS_FOUND,
    ForceFlag,
    JsonFlag,
    ReadFlags,
    ReportFlag,
    SeedFlag,
    TableFlags,
)
from repset.cli.startup import load_libraries

NO_FLAGS = TableFlags()


def audit(
    file: Path,
    /,
    *,
    target: str,
    out: Path | None = None,
    top: int | None = None,
    test: Path | None = None,
    groups: str | None = None,
    time: str | None = None,
    report: ReportFlag = None,
    jobs: int | None = None,
    flags: TableFlags = NO_FLAGS,
) -> None:
    """Find wrong labels, give-away columns, copies, and entities or time that would leak.

    No data is changed. Each finding ends with the command or option that deals with it.

    Args:
        file: The table.
        target: The column to predict, of classes or numbers.
        out: Write the rows with doubtful labels to this file, worst first.
        top: List this many rows, in place of the estimated number of wrong labels.
        test: A file of test rows, which must share nothing with the table.
        groups: Columns, such as a patient, whose rows never judge each other; or "none".
        time: The column of time, if it is known; or "none", not to look for one.
        jobs: The number of threads. By default one per core.
    """
    load_libraries(with_models=True)
    from repset.auditing.audit import audit_dataset
    from repset.jobs.inspecting import write_audit
    from repset.jobs.output_plan import OutputPlan
    from repset.selection.wrong_labels.scores import KINDS
    from repset.tables.dataset import read_dataset
    from repset.tables.files import check_writable_format

    if out is not None:
        check_writable_format(out)
    outputs = OutputPlan("audit", [file, test], [out], report=report, force=flags.force)
    roles = {"groups": groups, "time": time, "positive": flags.positive, "test": test}
    read = partial(read_dataset, file, target, accepted=KINDS, options=flags.reading, **roles)
    run(lambda: write_audit(audit_dataset(read(), top, flags.seed, jobs), outputs, out), flags.json)


def compare(
    first: Path,
    second: Path,
    /,
    *,
    alpha: float = 0.05,
    report: ReportFlag = None,
    seed: SeedFlag = 0,
    json: JsonFlag = False,
    force: ForceFlag = False,
    reading: ReadFlags = AS_FOUND,
) -> None:
    """Say whether two tables are alike, and where they differ.

    Columns are matched by name. Identifiers are left out.

    Args:
        first: One table.
        second: The other, in any format.
        alpha: How often random parts of one table may be called different.
    """
    from repset.jobs.inspecting import compare_files
    from repset.jobs.output_plan import OutputPlan

    outputs = OutputPlan("compare", [first, second], report=report, force=force)
    run(lambda: outputs.write(compare_files(first, second, alpha, seed, reading)), json)


def methods(name: str | None = None, /, *, json: JsonFlag = False) -> None:
    """List the methods, or explain one.

    Args:
        name: The method to explain.
    """
    load_libraries()
    from repset.report.methods import method_list, method_page

    run(lambda: method_list() if name is None else method_page(name), json)
