"""What a cut costs, beside a stratified random cut of the same size, on 25% held-out rows.

python benchmarks/representative.py FOLDER [KEEP] [NAME]...

FOLDER holds CSV files whose label is the column `class`.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier

import repset
from repset.space import Space
from repset.tables import read_table
from timing import print_header, print_row

MODELS = KNeighborsClassifier(1), RandomForestClassifier(random_state=0)


def accuracies(X, y, keep, seed):
    """Per model: with the random cut, with ours, and for the first seeds with all rows."""
    train, test = repset.split(X, y, sizes=(0.75, 0.25), random_state=seed)
    ours = train[repset.Representative(keep=keep).fit(X.iloc[train], y[train]).sample_indices_]
    sizes = dict(zip(*np.unique(y[ours], return_counts=True), strict=True))
    draw = repset.RandomUnderSampler(sampling_strategy=sizes, random_state=seed)
    drawn = train[draw.fit(X.iloc[train], y[train]).sample_indices_]
    table = read_table(X)
    space = Space(table.take(train))
    vectors = space.vectors(space.encode(table.values))

    def score(model, rows):
        return model.fit(vectors[rows], y[rows]).score(vectors[test], y[test])

    return [
        [score(m, drawn), score(m, ours), score(m, train) if seed < 3 else np.nan] for m in MODELS
    ]


def main(folder, keep=0.1, *names):
    warnings.simplefilter("ignore", UserWarning)
    columns = [f"{m}: {c}" for m in ("1-NN", "Forest") for c in ("all", "random", "ours", "gain")]
    print_header("Set", "Splits", *columns)
    for path in sorted(Path(folder).glob("*.csv")):
        if names and path.stem not in names:
            continue
        X = pd.read_csv(path)
        y, n_splits = X.pop("class").to_numpy(), 3 if len(X) > 5000 else 10
        runs = np.array([accuracies(X, y, float(keep), seed) for seed in range(n_splits)])
        cells = []
        for drawn, ours, full in runs.transpose(1, 2, 0):
            error = (ours - drawn).std(ddof=1) / np.sqrt(n_splits)
            cells += [f"{np.nanmean(scores):.3f}" for scores in (full, drawn, ours)]
            cells.append(f"{(ours - drawn).mean():+.3f} ± {error:.3f}")
        print_row(path.stem, n_splits, *cells)


if __name__ == "__main__":
    main(*sys.argv[1:])
