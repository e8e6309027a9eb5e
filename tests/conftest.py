import itertools
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def repeatable_draws(monkeypatch):
    """Without a seed, each generator still differs from the last, but not from run to run."""
    seeds = itertools.count(2**40)  # none that a test gives, or a seed that is lost could pass
    seeded = np.random.default_rng
    monkeypatch.setattr(
        np.random, "default_rng", lambda seed=None: seeded(next(seeds) if seed is None else seed)
    )


@pytest.fixture(scope="session")
def reference_data():
    """The folder of public data sets and outside results, which is not part of the repository."""
    folder = Path(os.environ.get("REPSET_REFERENCE_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the reference data: set REPSET_REFERENCE_DATA to its folder")
    return folder


@pytest.fixture(scope="session")
def reference_set(reference_data):
    """Reads a set such as "imbalanced/Pima" as X, y."""

    def read(name):
        X = pd.read_csv(reference_data / f"{name}.csv", keep_default_na=False, na_values=[""])
        return X, X.pop("class")

    return read


@pytest.fixture
def abalone():
    return ROOT / "examples" / "abalone.csv"


@pytest.fixture
def line():
    """Fourteen points on a line, of which rows 2, 6, 7 and 9 are `yes`."""
    X = np.array([0, 10, 21, 33, 46, 60, 100, 110, 121, 133, 200, 210, 221, 233.0])[:, None]
    return X, np.where(np.isin(np.arange(14), [2, 6, 7, 9]), "yes", "no")


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """Runs `repset` in an empty folder, and gives its status, output and errors."""
    from repset.cli import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["repset", *map(str, arguments)])
        try:
            main()
            status = 0
        except SystemExit as stop:
            status = stop.code or 0
        return status, *capsys.readouterr()

    return run
