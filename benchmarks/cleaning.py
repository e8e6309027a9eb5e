"""The editors and under-samplers beside their twins in imbalanced-learn, on 50,000 × 32.

python benchmarks/cleaning.py [METHOD ...] [--threads N] [--rows N] [--ours-only]

The peer takes minutes for all of them, so name the ones you want. Its RENN is stopped after two
rounds while ours runs to the end, which makes that ratio a lower bound.
"""

import argparse
from functools import partial

from imblearn import under_sampling as peer
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier

import repset
from timing import in_fresh_process, print_header, print_row, table, timed

MODE = {"kind_sel": "mode", "sampling_strategy": "auto"}
SEED = {"random_state": 0}
SMALL_FOREST = {"estimator": RandomForestClassifier(5, random_state=0), **SEED}
TWINS = {
    "enn": (repset.ENN(**MODE), peer.EditedNearestNeighbours(**MODE)),
    "renn": (repset.RENN(**MODE), peer.RepeatedEditedNearestNeighbours(max_iter=2, **MODE)),
    "all-knn": (repset.AllKNN(stepwise=True, **MODE), peer.AllKNN(**MODE)),
    "ncl": (repset.NCL(), peer.NeighbourhoodCleaningRule()),
    "tomek": (repset.TomekLinks(), peer.TomekLinks()),
    "one-sided": (repset.OneSidedSelection(**SEED), peer.OneSidedSelection(**SEED)),
    **{
        f"near-miss-{version}": (repset.NearMiss(version=version), peer.NearMiss(version=version))
        for version in (1, 2, 3)
    },
    "instance-hardness": (
        repset.InstanceHardnessThreshold(**SMALL_FOREST),
        peer.InstanceHardnessThreshold(**SMALL_FOREST),
    ),
    "cluster-centers": (
        repset.ClusterCenters(sampling_strategy="auto", **SEED),
        peer.ClusterCentroids(**SEED),
    ),
    "random-under": (repset.RandomUnderSampler(**SEED), peer.RandomUnderSampler(**SEED)),
}


def alike(sampler, threads):
    """The sampler on so many threads, with the unscaled columns that the peer uses."""
    settings = {"n_jobs": threads, "scale": None}
    known = settings.keys() & sampler.get_params().keys()
    return clone(sampler).set_params(**{name: settings[name] for name in known})


def near_miss_2(n_rows):
    repset.NearMiss(version=2).fit_resample(*table(n_rows, 32))


def main(methods, threads, rows, ours_only):
    X, y = table(rows, 32)
    print_header("Method", "imbalanced-learn", "repset", "Ratio", "Rows kept (peer, ours)")
    for name in methods or TWINS:
        ours, theirs = (alike(sampler, threads) for sampler in TWINS[name])
        ours.fit_resample(X[:2000], y[:2000])  # compiles
        fast, (_, kept) = timed(partial(ours.fit_resample, X, y), threads, patience=3)
        if ours_only:
            print_row(name, "", f"{fast:.3f} s", "", f"{len(kept):,}")
            continue
        slow, (_, their) = timed(partial(theirs.fit_resample, X, y), threads, patience=3)
        ratio = f"{'over ' * (name == 'renn')}{slow / fast:.1f}×"
        print_row(name, f"{slow:.3f} s", f"{fast:.3f} s", ratio, f"{len(their):,}; {len(kept):,}")
    if not methods or "near-miss-2" in methods:
        seconds, megabytes = in_fresh_process(near_miss_2, n_rows := rows * 7 // 5)
        print(f"\nNearMiss-2 on {n_rows:,} × 32: {seconds:.1f} s, {megabytes:.0f} MB at peak.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", help=", ".join(TWINS))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--ours-only", action="store_true")
    main(**vars(parser.parse_args()))
