"""Each over-sampler beside its twin in imbalanced-learn, and SMOTE's memory with many levels.

python benchmarks/oversampling.py [--rows N] [--threads N] [METHOD or memory]...
"""

import warnings
from argparse import ArgumentParser
from functools import partial

import numpy as np
import pandas as pd
from imblearn import combine, over_sampling
from imblearn.under_sampling import EditedNearestNeighbours

import repset
from timing import in_fresh_process, print_header, print_row, table, timed

# The peers are set to do the same job: the paper's vote, and a threshold that some cluster meets.
PEERS = {
    "random-over": over_sampling.RandomOverSampler,
    "smote": over_sampling.SMOTE,
    "borderline-smote": over_sampling.BorderlineSMOTE,
    "adasyn": over_sampling.ADASYN,
    "kmeans-smote": partial(over_sampling.KMeansSMOTE, cluster_balance_threshold=0.05),
    "svm-smote": over_sampling.SVMSMOTE,
    "smote-tomek": combine.SMOTETomek,
    "smote-enn": partial(
        combine.SMOTEENN, enn=EditedNearestNeighbours(sampling_strategy="all", kind_sel="mode")
    ),
}


def ours(name, threads):
    sampler = repset.make(name, random_state=0)
    return sampler if name == "random-over" else sampler.set_params(n_jobs=threads)


def smote_with_many_levels(n_rows=40_000, n_levels=17_000):
    X, y = table(n_rows, 8)
    frame = pd.DataFrame(X).add_prefix("x")
    codes = np.random.default_rng(0).permutation(n_rows) % n_levels
    frame["shop"] = [f"shop {code}" for code in codes]
    repset.SMOTE(random_state=0).fit_resample(frame, y)


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=[*PEERS, "memory"])
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    warnings.simplefilter("ignore", repset.RepsetWarning)

    X, y = table(options.rows, 32)
    print_header(f"{options.rows:,} × 32", "imbalanced-learn", "repset", "Ratio")
    for name in (name for name in options.methods if name != "memory"):
        samplers = PEERS[name](random_state=0), ours(name, options.threads)
        samplers[1].fit_resample(X[:2000], y[:2000])  # compiles
        slow, fast = (
            timed(partial(sampler.fit_resample, X, y), options.threads, repeats=15, patience=2)[0]
            for sampler in samplers
        )
        print_row(name, f"{slow:.3f} s", f"{fast:.3f} s", f"{slow / fast:.1f}×")
    if "memory" in options.methods:
        seconds, megabytes = in_fresh_process(smote_with_many_levels)
        print(f"\nSMOTE, 40,000 rows with 17,000 levels: {seconds:.1f} s, {megabytes:.0f} MB peak.")


if __name__ == "__main__":
    main()
