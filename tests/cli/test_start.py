"""What a command imports, in a fresh process."""

import subprocess
import sys

import pytest

SCRIPT = """
import sys
from repset.cli import main
try:
    main()
finally:
    print("scipy.stats" in sys.modules)
    from sklearn.covariance import MinCovDet
    from sklearn.isotonic import check_increasing
    from sklearn.utils import fixes
    assert MinCovDet().fit([[0], [1], [2], [3], [4], [99]]).support_.sum() == 5
    assert not check_increasing(range(9), range(9, 0, -1))
    print(fixes.scipy.stats.rankdata([3, 1]).tolist(), fixes.scipy.stats.__spec__.name)
"""


@pytest.mark.parametrize(
    ("arguments", "needs_statistics"),
    [
        ("balance --method random-under --out=out.csv", False),
        ("evaluate --methods random-under", False),
        ("select --method svm --out=out.csv", True),
    ],
)
def test_scipy_stats_is_imported_only_when_used(tmp_path, arguments, needs_statistics):
    (tmp_path / "in.csv").write_text("x,y\n" + "".join(f"{n}.5,{n < 9}\n" for n in range(30)))
    command = [sys.executable, "-c", SCRIPT, *arguments.split(), "in.csv", "--target=y"]
    out = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert out.splitlines()[-2:] == [str(needs_statistics), "[2.0, 1.0] scipy.stats"]
