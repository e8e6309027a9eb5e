"""The time to fit C4.5, beside scikit-learn's entropy tree, which does not prune.

python benchmarks/c45.py Letter-Vowel.csv

The file is UCI Letter Recognition with vowels against the rest, and its last column is the class.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from repset import C45Classifier
from timing import print_header, print_row, table, timed


def main(path):
    letters = pd.read_csv(path)
    tables = {
        "Letter-Vowel": (letters.iloc[:, :-1], letters.iloc[:, -1]),
        "Small": table(500, 8),
        "Large": table(20_000, 32),
    }
    C45Classifier().fit(*tables["Small"])  # compiles
    print_header("Table", "Rows × columns", "Leaves", "C45Classifier", "scikit-learn", "Ratio")
    for name, (X, y) in tables.items():
        ours, peer = C45Classifier(), DecisionTreeClassifier(criterion="entropy")
        fast, slow = (timed(partial(model.fit, X, y))[0] for model in (ours, peer))
        shape = "{:,} × {}".format(*np.shape(X))
        times = (f"{1000 * seconds:,.1f} ms" for seconds in (fast, slow))
        print_row(name, shape, ours.n_leaves_, *times, f"{slow / fast:.1f}×")


if __name__ == "__main__":
    main(*sys.argv[1:])
