import os
import subprocess
import sys
from pathlib import Path

import pytest

from repset.runtime.stopping import scratch_folder

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and modes")

BUSY = """
import time
from joblib import delayed
from repset.runtime.threads import process_pool

def work():
    print("working", flush=True)
    time.sleep(90)

process_pool(2)([delayed(work)()])
"""


def test_busy_and_idle_workers_end_with_a_killed_parent():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", BUSY], **pipes) as parent:
        assert parent.stdout.readline() == b"working\n"
        parent.kill()
        # The workers share the pipe, which closes only when the last of them has gone.
        assert parent.communicate(timeout=60)[0] == b""


@pytest.mark.parametrize("umask", [0o002, 0o077])
def test_a_staging_folder_has_the_mode_of_any_new_folder(tmp_path, umask):
    earlier = os.umask(umask)
    try:
        with scratch_folder(tmp_path) as folder:
            assert folder.stat().st_mode & 0o777 == 0o777 & ~umask
    finally:
        os.umask(earlier)
    assert not list(tmp_path.iterdir())


def test_a_staging_folder_goes_even_if_a_file_arrives_as_it_is_emptied(tmp_path, monkeypatch):
    real_rmdir = os.rmdir

    def after_a_late_write(folder, **options):
        monkeypatch.undo()
        Path(folder, "late").touch()
        real_rmdir(folder, **options)

    with scratch_folder(tmp_path):
        monkeypatch.setattr(os, "rmdir", after_a_late_write)
    assert not list(tmp_path.iterdir())
