"""How much of a random cut's loss the guided cut wins back, on 30% held-out rows.

python benchmarks/guided_cut.py FOLDER [KEEP] [SPLITS] [TABLE]... [--own-model]

FOLDER holds Parquet or CSV files, whose label is `class`, or `target` if it is a number. At most
50,000 rows of each are used. Random cuts are stratified, and three are averaged. With
--own-model, the rows are chosen for LightGBM, which alone judges them.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from guided_judges import chosen, held_out, judge, mean_and_error, predictions, read, won_back

import repset
from timing import print_header, print_row

OWN_MODEL = "--own-model" in sys.argv
JUDGES = ["LightGBM"] if OWN_MODEL else ["LightGBM", "other booster", "forest", "linear"]


def scores(X, y, rows, test):
    """By judge and measure. RMSE is in standard deviations, so that tables add up."""
    found = {}
    for name in JUDGES:
        predicted = predictions(name, X[rows], y[rows], X[test])
        if y.dtype.kind == "f":
            found[name, "RMSE"] = np.sqrt(np.mean((predicted - y[test]) ** 2)) / y.std()
            continue
        found[name, "accuracy"] = np.mean(predicted.argmax(axis=1) == y[test])
        if name != "forest":  # whose votes may give the right class nothing
            own = predicted[np.arange(len(test)), y[test]]
            found[name, "log loss"] = -np.log(own.clip(1e-15)).mean()
    return found


def one_split(frame, X, y, keep, seed):
    train, test = held_out(y, 50_000, 0.3, seed)
    cuts = [repset.RandomCut(keep=keep, random_state=draw) for draw in range(3)]
    drawn = [scores(X, y, chosen(cut, pd.DataFrame(X), y, train), test) for cut in cuts]
    estimator = judge("LightGBM", y.dtype.kind == "f") if OWN_MODEL else None
    ours = scores(
        X,
        y,
        chosen(
            repset.GuidedCut(keep=keep, estimator=estimator, random_state=seed), frame, y, train
        ),
        test,
    )
    whole = scores(X, y, train, test)
    return {key: (whole[key], np.mean([each[key] for each in drawn]), ours[key]) for key in ours}


def main(folder, keep=0.1, n_splits=3, *names):
    print_header("Table", "Judge", "Measure", "All rows", "Random", "Guided", "Gain", "Won back")
    every = defaultdict(list)
    for path in sorted(Path(folder).glob("*.*")):
        if names and path.stem not in names:
            continue
        table = read(path)
        splits = [one_split(*table, float(keep), seed) for seed in range(int(n_splits))]
        for key in splits[0]:
            runs = np.array([split[key] for split in splits])
            means, gain = runs.mean(axis=0), mean_and_error(runs[:, 2] - runs[:, 1])
            print_row(path.stem, *key, *(f"{mean:.4f}" for mean in means), gain, won_back(runs))
            every[key].append(means)
    for key, means in every.items():
        print_row("All", *key, *(f"{m:.4f}" for m in np.mean(means, axis=0)), "", won_back(means))


if __name__ == "__main__":
    main(*(word for word in sys.argv[1:] if word != "--own-model"))
