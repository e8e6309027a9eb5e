"""`prepare` on every table in a folder, on one with a numeric target and on one with groups.

python benchmarks/prepare_all.py FOLDER [MODEL]

Each table's target is its column `class`. The model is c45 unless another is named.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import repset
from timing import print_header, print_row


def made_tables(folder):
    rng = np.random.default_rng(0)
    patient = np.arange(600) // 5
    table = pd.DataFrame(rng.normal(size=(120, 4))[patient] + rng.normal(size=(600, 4)) / 3)
    table = table.add_prefix("x")
    amount = table.x0 + table.x1**2 + rng.normal(size=600) / 3
    table.assign(**{"class": amount}).to_csv(folder / "numeric.csv", index=False)
    table.assign(patient=patient, **{"class": amount > 2.5}).to_csv(
        folder / "groups.csv", index=False
    )
    return [(folder / "numeric.csv", {}), (folder / "groups.csv", {"groups": "patient"})]


def main(folder, model="c45"):
    print_header("Table", "Measure", "Gain shown", "Use", "Test score", "As it was", "Seconds")
    failures = 0
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        given = [(path, {}) for path in sorted(Path(folder).glob("*.csv"))]
        for path, options in given + made_tables(scratch):
            start = time.perf_counter()
            try:
                result = repset.prepare(
                    path, "class", out=scratch / path.stem, model=model, **options
                )
            except repset.InputError as error:
                failures += 1
                print_row(path.stem, f"failed: {error}")
                continue
            assert all(file.stat().st_size for file in result.files)
            verdict, used, none = result.verdict, result.test_outcomes[0], result.test_outcomes[-1]
            print_row(
                path.stem,
                result.evaluation.measure.label,
                "yes" if verdict.gain_shown else "no",
                verdict.use,
                f"{used.score:.3f}",
                f"{none.score:.3f}",
                f"{time.perf_counter() - start:.1f}",
            )
    return failures


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
