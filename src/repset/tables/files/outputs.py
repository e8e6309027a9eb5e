"""Output files that appear whole and together, or not at all."""

import os
import shutil
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType

from repset.errors import InputError
from repset.runtime.stopping import scratch_folder


class Outputs:
    """The files that a job will write, checked before it starts.

    Entering gives a temporary path for each. Leaving without an error moves them all into place:

        outputs = Outputs([path], inputs=[source])
        ...
        with outputs as staged:
            write_file(cells, staged[path], like)

    Args:
        paths: The files to write. Missing folders are made along with them.
        inputs: Files that must not be replaced, even with `force`.
        force: Whether existing files may be replaced.
    """

    def __init__(
        self, paths: Iterable[Path], inputs: Iterable[Path] = (), force: bool = False
    ) -> None:
        self._inputs = [Path(path) for path in inputs]
        self._force = force
        # Links are followed, so that a link stays one and its file gets the rows.
        self._targets = [(path, Path(os.path.realpath(path))) for path in paths]
        self._check()

    def __enter__(self) -> dict[Path, Path]:
        self._staged: dict[Path, Path] = {}
        with ExitStack() as cleanup:
            for path, target in self._targets:
                # Beside the target, because only a move within one disk is atomic.
                try:
                    folder = cleanup.enter_context(scratch_folder(nearest_place(target)))
                except OSError as error:
                    raise failed(path, error) from None
                self._staged[path] = folder / Path(path).name
            self._cleanup = cleanup.pop_all()
        return dict(self._staged)

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        with self._cleanup:
            try:
                if error is None:
                    self._check()
                    self._move_into_place()
                elif isinstance(error, OSError):
                    raise error
            except OSError as failure:
                raise failed(", ".join(map(str, self._staged)), failure) from None

    def _check(self) -> None:
        targets = [target for _, target in self._targets]
        for path, target in self._targets:
            try:
                fault = self._fault(target, targets)
            except OSError as error:
                raise failed(path, error) from None
            if fault:
                raise InputError(f"Cannot write {path}. {fault}")

    def _fault(self, target: Path, targets: list[Path]) -> str | None:
        if targets.count(target) > 1 or any(target in other.parents for other in targets):
            return "It is named for two outputs. Give each its own name."
        if target.is_dir():
            return "It is a folder. Name a file."
        if target.exists():
            if any(source.exists() and target.samefile(source) for source in self._inputs):
                return "It is the input. Choose another name."
            if not target.is_file():
                return "It is not a regular file. Choose another name."
            if not self._force:
                return "It exists. Give --force to replace it, or choose another name."
        place = nearest_place(target)
        if not place.is_dir():
            return f"{place} is a file, not a folder. Choose another place."
        if not os.access(place, os.W_OK | os.X_OK):
            return f"There is no permission to write in {place}. Choose another place."
        return None

    def _move_into_place(self) -> None:
        for staged in self._staged.values():
            with staged.open("rb+") as file:
                os.fsync(file.fileno())
        with ExitStack() as undo:
            for path, target in self._targets:
                staged = self._staged[path]
                for folder in reversed(target.parents):
                    if not folder.exists():
                        folder.mkdir()
                        undo.callback(folder.rmdir)
                if target.exists():
                    shutil.copymode(target, staged)
                    undo.callback(_keep_aside(target, staged).replace, target)
                else:
                    undo.callback(target.unlink, missing_ok=True)
                staged.replace(target)
            undo.pop_all()


def _keep_aside(target: Path, staged: Path) -> Path:
    """A second name for an earlier file, by which it can be put back."""
    earlier = staged.with_name("earlier" if staged.name != "earlier" else "former")
    try:
        earlier.hardlink_to(target)
    except OSError:  # FAT and some network disks have no links
        shutil.copy2(target, earlier)
    return earlier


def nearest_place(target: Path) -> Path:
    return next(folder for folder in target.parents if folder.exists())


def failed(path: object, error: OSError) -> InputError:
    return InputError(f"Cannot write {path}. {error.strerror or error}. No file was changed.")
