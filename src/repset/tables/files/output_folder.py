"""An output folder that appears whole, or not at all."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from repset.errors import InputError
from repset.runtime.stopping import scratch_folder
from repset.tables.files.outputs import failed, nearest_place

_OUR_FILE = re.compile(r"((train|validation|test|part-\d+)/)?part-\d{5,}\.parquet")


class OutputFolder:
    """The folder of Parquet files that a job will write, checked before it starts.

    Args:
        source: The input, which the output must stay clear of.
        force: Whether an earlier output may be replaced. No other folder ever is.
    """

    def __init__(self, path: Path, source: Path, force: bool) -> None:
        self._path, self._force = path, force
        self._target, self._source = (Path(os.path.realpath(each)) for each in (path, source))
        self._check()

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """A folder to fill. Leaving without an error drops its hidden files, and moves it in."""
        try:
            with scratch_folder(nearest_place(self._target)) as work:
                (staged := work / "new").mkdir()
                yield staged
                for unfinished in staged.rglob(".*"):
                    unfinished.unlink()
                self._check()
                self._target.parent.mkdir(parents=True, exist_ok=True)
                with ExitStack() as undo:
                    if self._target.exists():
                        shutil.copymode(self._target, staged)
                        undo.callback(self._target.rename(work / "earlier").rename, self._target)
                    staged.rename(self._target)
                    undo.pop_all()
        except OSError as error:
            raise failed(self._path, error) from None

    def _check(self) -> None:
        try:
            fault = self._fault()
        except OSError as error:
            raise failed(self._path, error) from None
        if fault:
            raise InputError(f"Cannot write {self._path}. {fault}")

    def _fault(self) -> str | None:
        target = self._target
        if target.is_relative_to(self._source) or self._source.is_relative_to(target):
            return "It is the input, lies in it or holds it. Choose another place."
        if Path.cwd().is_relative_to(target):
            return "It is the current folder, or holds it. Name a new one."
        if target.exists() and not target.is_dir():
            return "It is a file. Name a folder."
        files = [file for file in target.rglob("*") if file.is_symlink() or not file.is_dir()]
        for file in files:
            if not _OUR_FILE.fullmatch(name := file.relative_to(target).as_posix()):
                return f"It holds {name}, which is no part of an earlier output. Name a new folder."
        if files and not self._force:
            return "It exists. Give --force to replace it, or choose another name."
        place = nearest_place(target)
        if not place.is_dir() or not os.access(place, os.W_OK | os.X_OK):
            return f"{place} is not a folder that can be written in. Choose another place."
        return None
