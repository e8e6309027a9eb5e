"""How often `compare` calls random parts of one table different, at alpha = 0.05.

Usage: python benchmarks/compare_false_alarms.py [SPLITS]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import repset

ABALONE = pd.read_csv(Path(__file__).parents[1] / "examples" / "abalone.csv")


def abalone(rng, n_rows):
    return ABALONE.sample(n_rows, random_state=rng)


def awkward(rng, n_rows):
    """An identifier, a heavy tail with gaps, ties, and rare levels."""
    return pd.DataFrame(
        {
            "id": rng.permutation(n_rows),
            "size": rng.normal(size=n_rows),
            "income": np.where(rng.random(n_rows) < 0.1, np.nan, rng.lognormal(0, 2, n_rows)),
            "visits": rng.poisson(1, n_rows),
            "town": [f"town {code}" for code in rng.zipf(1.7, n_rows)],
        }
    )


def main(splits):
    print("| Table | Rows | Verdict | Columns | Energy | Fasano-Franceschini | Classifier |")
    print("|---|---|---|---|---|---|---|")
    rng = np.random.default_rng(0)
    for make, first, second, repeats in (
        (abalone, 40, 40, splits),
        (awkward, 40, 40, splits),
        (awkward, 1_300, 330, splits // 4),
    ):
        alarms = []
        for seed in range(repeats):
            table = make(rng, first + second)
            result = repset.compare(table[:first], table[first:], random_state=seed)
            joint = result.energy, result.fasano_franceschini, result.classifier
            columns = min(column.adjusted_p_value for column in result.columns)
            p_values = [result.p_value, columns, *(test.p_value for test in joint)]
            alarms.append(np.array(p_values) <= 0.05)
        counts = " | ".join(f"{count} of {repeats}" for count in np.sum(alarms, axis=0))
        print(f"| {make.__name__} | {first:,} + {second:,} | {counts} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
