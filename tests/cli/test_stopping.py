"""Commands in a process of their own: signals, and outputs that cannot take what is printed."""

import os
import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and pipes")

# The command is stuck with a file half written: in Python, or in a call that heeds no signal.
STUCK = """
import hashlib, sys, time
from pathlib import Path
from repset.cli import app, main
from repset.runtime.stopping import scratch_folder

@app.command
def stuck(native: bool):
    with scratch_folder(Path()) as folder:
        (folder / "half.csv").write_text("a,b")
        print("writing", flush=True)
        hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1) if native else time.sleep(600)

main()
"""


@pytest.mark.parametrize(
    ("number", "native"), [(signal.SIGINT, True), (signal.SIGTERM, True), (signal.SIGTERM, False)]
)
def test_a_signal_stops_a_command_and_leaves_nothing(tmp_path, number, native):
    with subprocess.Popen(
        [sys.executable, "-c", STUCK, "stuck", str(native)],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert process.stdout.readline() == b"writing\n"
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.1)
            process.send_signal(number)
            _, errors = process.communicate(timeout=30)
        finally:
            process.kill()
    assert (process.returncode, errors) == (128 + number, b"Stopped.\n")
    assert not list(tmp_path.iterdir())


def printing(text, **settings):
    program = f"from repset.cli import app, main; app.default(lambda: print({text!a})); main()"
    return subprocess.run([sys.executable, "-c", program], stderr=subprocess.PIPE, **settings)


def test_a_closed_pipe_is_no_cause_for_a_traceback():
    reader, writer = os.pipe()
    os.close(reader)
    result = printing("{}", stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (1, b"")


def test_a_character_that_the_output_lacks_is_escaped():
    western = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert printing("é ≥", stdout=subprocess.PIPE, env=western).stdout == b"\xe9 \\u2265\n"
