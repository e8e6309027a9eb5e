"""Odd shapes, sparse words and free text, beside imbalanced-learn on one thread.

python benchmarks/tables.py shapes
python benchmarks/tables.py words sms_spam.csv
python benchmarks/tables.py memory

Each table has its classes in the column `class`.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from imblearn import over_sampling, under_sampling
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

import repset
from timing import in_fresh_process, print_header, print_row, timed


def race_samplers(name, ours, peer, X, y, repeats=5):
    """In turns, so that both meet the same machine."""
    works = [partial(sampler.fit_resample, X, y) for sampler in (ours, peer)]
    times = [[timed(work, repeats=repeats)[0] for work in works] for _ in range(3)]
    ours, peer = np.min(times, axis=0)
    print_row(name, f"{ours * 1e3:,.1f}", f"{peer * 1e3:,.1f}", f"{peer / ours:.2f}×")


def smotes():
    return repset.SMOTE(random_state=0), over_sampling.SMOTE(random_state=0)


def shapes():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.normal(size=(500, 10))).add_prefix("x"), pd.Series(np.arange(500) < 50)
    race_samplers("SMOTE, a frame of 500 × 10", *smotes(), X, y.astype(int), repeats=50)
    X["x0"] = rng.integers(100, size=500)
    race_samplers("SMOTE, the same with an integer column", *smotes(), X, y.astype(int), repeats=50)
    wide = pd.DataFrame(rng.normal(size=(300, 5_000))).add_prefix("x")
    race_samplers("SMOTE, a frame of 300 × 5,000", *smotes(), wide, np.arange(300) < 30, repeats=2)
    race_samplers(
        "SMOTE, 100 × 20,000", *smotes(), rng.normal(size=(100, 20_000)), np.arange(100) < 20
    )


def words(path):
    table = pd.read_csv(path)
    y = table.pop("class")
    X = TfidfVectorizer().fit_transform(table.iloc[:, 0])
    race_samplers("SMOTE, TF-IDF", *smotes(), X, y)
    editors = repset.ENN(n_jobs=1), under_sampling.EditedNearestNeighbours(sampling_strategy="all")
    race_samplers("ENN, TF-IDF", *editors, X, y, repeats=1)


def balance_large(method, n_rows=200_000, n_columns=100_000, per_row=50):
    """Columns are drawn as words are: the k-th commonest about 1/k as often as the first."""
    rng = np.random.default_rng(0)
    columns = np.sort(n_columns ** rng.random((n_rows, per_row)), axis=1).astype(np.int32)
    columns = (columns + np.arange(per_row, dtype=np.int32)).ravel()
    starts = np.arange(n_rows + 1, dtype=np.int32) * per_row
    X = sparse.csr_array((rng.random(len(columns)), columns, starts), (n_rows, n_columns + per_row))
    repset.make(method).fit_resample(X, rng.random(n_rows) < 0.05)


def smote_with_many_levels(n_rows=40_000, n_levels=17_000):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 8))).add_prefix("x")
    X["shop"] = [f"shop {code}" for code in rng.permutation(n_rows) % n_levels]
    repset.SMOTE(random_state=0).fit_resample(X, rng.random(n_rows) < 0.05)


def memory():
    print_header("Work", "Seconds", "Peak MB")
    for name, *job in [
        ("SMOTE, 40,000 rows with a category of 17,000 levels", smote_with_many_levels),
        ("SMOTE, 200,000 × 100,000 with 50 values a row", balance_large, "smote"),
        ("random-under, the same", balance_large, "random-under"),
    ]:
        print_row(name, *(f"{figure:,.0f}" for figure in in_fresh_process(*job)))


if __name__ == "__main__":
    job = {each.__name__: each for each in (shapes, words, memory)}[sys.argv[1]]
    if job is not memory:
        print_header("Work", "repset, ms", "imbalanced-learn, ms", "Speed")
    job(*sys.argv[2:])
