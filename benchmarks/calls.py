"""Every public call and command on one table, each with its peer if it has one."""

import subprocess
import sys
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import dask.dataframe as dd
import fpsample
import numpy as np
import pandas as pd
import twinning
from cleanlab.filter import find_label_issues
from imblearn import combine, ensemble, over_sampling, under_sampling
from imblearn.pipeline import make_pipeline
from iterstrat.ml_stratifiers import MultilabelStratifiedKFold
from scipy import stats
from sklearn import metrics, model_selection
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import OneHotEncoder, scale
from sklearn.tree import DecisionTreeClassifier

import repset
from repset.catalog import make_for
from repset.registry import MODELS, ON_PARTITIONS, SAMPLERS, SPLITTERS
from repset.tables import TargetKind

# Where the defaults differ, the peer is set to do our job: the papers' vote, on the same classes.
VOTE = {"kind_sel": "mode"}
SAMPLER_PEERS = {
    "adasyn": over_sampling.ADASYN(),
    "all-knn": under_sampling.AllKNN(**VOTE),
    "borderline-smote": over_sampling.BorderlineSMOTE(),
    "cluster-centers": under_sampling.ClusterCentroids(),
    "cnn": under_sampling.CondensedNearestNeighbour(),
    "enn": under_sampling.EditedNearestNeighbours(**VOTE),
    "instance-hardness": under_sampling.InstanceHardnessThreshold(),
    "kmeans-smote": over_sampling.KMeansSMOTE(cluster_balance_threshold=0.01),
    "ncl": under_sampling.NeighbourhoodCleaningRule(),
    "near-miss": under_sampling.NearMiss(),
    "one-sided": under_sampling.OneSidedSelection(),
    "random-over": over_sampling.RandomOverSampler(),
    "random-under": under_sampling.RandomUnderSampler(),
    "renn": under_sampling.RepeatedEditedNearestNeighbours(**VOTE),
    "smote": over_sampling.SMOTE(),
    "smote-enn": combine.SMOTEENN(
        enn=under_sampling.EditedNearestNeighbours(sampling_strategy="all", **VOTE)
    ),
    "smote-tomek": combine.SMOTETomek(),
    "svm-smote": over_sampling.SVMSMOTE(),
    "tomek": under_sampling.TomekLinks(),
}
# Our RUSBoost grows C4.5 trees, so the peer's gets whole trees too. Its EasyEnsemble keeps its
# stumps, as one whole tree would fit the sample and end the boosting.
TREE = DecisionTreeClassifier(criterion="entropy")
MODEL_PEERS = {
    "balanced-bagging": ensemble.BalancedBaggingClassifier(),
    "balanced-forest": ensemble.BalancedRandomForestClassifier(),
    "c45": TREE,
    "easy-ensemble": ensemble.EasyEnsembleClassifier(),
    "knn": KNeighborsClassifier(),
    "rus-boost": ensemble.RUSBoostClassifier(TREE),
}
PEER_SCRIPT = """
import sys, pandas as pd
X = pd.read_csv(sys.argv[1])
y = X.pop(sys.argv[2])
"""
PEER_BALANCE = """
from imblearn.under_sampling import RandomUnderSampler
pd.concat(RandomUnderSampler().fit_resample(X, y), axis=1).to_csv("peer.csv", index=False)
"""
PEER_SPLIT = """
from sklearn.model_selection import train_test_split
train, rest = train_test_split(X.join(y), train_size=0.7, stratify=y)
for place, part in enumerate([train, *train_test_split(rest, stratify=rest[y.name])]):
    part.to_csv(f"peer-{place}.csv", index=False)
"""


class Call(NamedTuple):
    name: str
    ours: Callable
    peer: Callable | None = None


def calls(X, y, kind, folder):
    """We get the raw frame. A peer that needs numbers gets them ready, which is not timed."""
    ready = as_numbers(X)
    yield from samplers(X, y, kind, ready)
    yield from splits(X, y, kind, ready)
    yield from functions(X, y, kind, ready, folder)
    yield from commands(X, y, kind, folder)
    if kind is TargetKind.CLASSES:
        yield from models(X, y, ready)
        yield from several_labels(X, y, ready)
        yield from measures(y, ready)
        yield from partitions(X, y)


def as_numbers(X):
    numbers, others = X.select_dtypes("number"), X.select_dtypes(exclude="number")
    parts = [scale(numbers.fillna(numbers.median()))] if numbers.size else []
    if others.size:
        parts.append(OneHotEncoder(max_categories=50, sparse_output=False).fit_transform(others))
    return pd.DataFrame(np.hstack(parts))


def samplers(X, y, kind, ready):
    peers = SAMPLER_PEERS if kind is TargetKind.CLASSES else {}
    codes = pd.Series(y.factorize()[0])  # the peer's vote takes no text
    for name, cls in SAMPLERS.items():
        if kind in cls.target_kinds:
            job = cls.jobs[-1]
            ours = partial(make_for(job, name, {}, seed=0).fit_resample, X, y)
            given = X if name.startswith("random") else ready
            peer = partial(peers[name].fit_resample, given, codes) if name in peers else None
            yield Call(f"{job}: {name}", ours, peer)
    if kind is TargetKind.CLASSES:
        ours = repset.Chain([repset.TomekLinks(), repset.SMOTE()])
        peer = make_pipeline(under_sampling.TomekLinks(), over_sampling.SMOTE())
        yield Call(
            "balance: Chain", partial(ours.fit_resample, X, y), partial(peer.fit_resample, ready, y)
        )


def several_labels(X, y, ready):
    """The labels are the rarest class, and the highest values of three columns."""
    tails = ready.iloc[:, :3] > ready.iloc[:, :3].quantile(0.9)
    labels = np.c_[y == y.value_counts().idxmin(), tails].astype(int)
    for name, cls in SAMPLERS.items():
        if TargetKind.LABELS in cls.target_kinds:
            sampler = make_for(cls.jobs[-1], name, {}, seed=0)
            yield Call(f"labels: {name}", partial(sampler.fit_resample, X, labels))
    schemes = repset.KFold(), MultilabelStratifiedKFold(5, shuffle=True)
    yield Call("labels: KFold", *(partial(count_tested, each, X, labels) for each in schemes))


def partitions(X, y):
    """On four partitions, in this process."""
    frame, distributed = dd.from_pandas(X.join(y), npartitions=4), repset.distributed

    def resample(sampler):
        return distributed.resample(sampler, frame, y.name).compute()

    for name in ON_PARTITIONS:
        if name in SAMPLERS:
            yield Call(f"partitions: {name}", partial(resample, repset.make(name)))
    sharded = distributed.Sharded(repset.ENN(), shard_rows=len(X) // 2)
    yield Call("partitions: Sharded", partial(resample, sharded))
    yield Call("partitions: split", lambda: [p.compute() for p in distributed.split(frame, y.name)])


def splits(X, y, kind, ready):
    peers = {
        "kennard-stone": lambda: fpsample.fps_sampling(ready.to_numpy(), len(X) * 4 // 5),
        "twinning": lambda: twinning.twin(np.ascontiguousarray(ready), 5),
    }
    for name in SPLITTERS:
        ours = partial(repset.split, X, y, method=name, sizes=(0.8, 0.2), random_state=0)
        yield Call(f"split: {name}", ours, peers.get(name))
    classes = kind is TargetKind.CLASSES
    yield Call(
        "split: train_test_split",
        partial(repset.train_test_split, X, y),
        partial(model_selection.train_test_split, X, y, stratify=y if classes else None),
    )

    k_fold = model_selection.StratifiedKFold if classes else model_selection.KFold
    holdout = model_selection.StratifiedShuffleSplit if classes else model_selection.ShuffleSplit
    for ours, peer in [
        (repset.KFold(), k_fold(shuffle=True)),
        (repset.RepeatedHoldout(), holdout()),
        (repset.LeaveOneOut(), model_selection.LeaveOneOut()),
        (repset.Bootstrap(), None),
        (repset.TimeFolds(time=np.arange(len(X))), None),
    ]:
        runs = [each and partial(count_tested, each, X, y) for each in (ours, peer)]
        yield Call(f"split: {type(ours).__name__}", *runs)


def count_tested(scheme, X, y):
    return sum(len(test) for _, test in scheme.split(X, y))


def models(X, y, ready):
    """A fit, and a prediction of the same rows."""
    ensembles = {name: cls for name, cls in MODELS.items() if hasattr(repset, cls.__name__)}
    for name, cls in (
        ensembles | {"c45": repset.C45Classifier, "knn": repset.KNNClassifier}
    ).items():
        ours, peer = cls(), MODEL_PEERS.get(name)
        if peer is not None:
            sizes = {"n_estimators", "n_neighbors"} & ours.get_params().keys()
            peer = clone(peer).set_params(**{size: getattr(ours, size) for size in sizes})
            peer = partial(fit_and_predict, peer, ready, y)
        yield Call(f"model: {name}", partial(fit_and_predict, ours, X, y), peer)
    resampled = repset.Resampled(repset.SMOTE(), LogisticRegression())
    pipeline = make_pipeline(over_sampling.SMOTE(), LogisticRegression())
    yield Call(
        "model: Resampled",
        partial(fit_and_predict, resampled, ready, y),  # as unscaled columns slow the solver
        partial(fit_and_predict, pipeline, ready, y),
    )
    least_cost = repset.LeastCost(LogisticRegression())
    yield Call("model: LeastCost", partial(fit_and_predict, least_cost, X, y))


def fit_and_predict(model, X, y):
    return model.fit(X, y).predict(X)


def functions(X, y, kind, ready, folder):
    def cleanlab():
        codes, booster = y.factorize()[0], HistGradientBoostingClassifier()
        chances = model_selection.cross_val_predict(booster, ready, codes, method="predict_proba")
        return find_label_issues(codes, chances, n_jobs=1)

    classes = kind is TargetKind.CLASSES
    yield Call("function: audit", partial(repset.audit, X, y), cleanlab if classes else None)
    yield Call("function: compare", partial(repset.compare, X[::2], X[1::2]))
    yield Call("function: evaluate", partial(repset.evaluate, X, y))
    yield Call("function: prepare", partial(repset.prepare, X, y))
    if not classes:
        return
    tree, halves = repset.C45Classifier(), (X[::2], y[::2], X[1::2], y[1::2])
    yield Call("function: benchmark", partial(repset.benchmark, {"table": (X, y)}))
    yield Call("function: estimate_error", partial(repset.estimate_error, tree, X, y))
    yield Call("function: bias_variance", partial(repset.bias_variance, tree, *halves))
    yield Call("function: BalancedBatchSampler", lambda: list(repset.BalancedBatchSampler(X, y)))
    compared = cache(partial(repset.compare, X[::2], X[1::2]))  # which the first run pays for
    yield Call(
        "function: write_report",
        lambda: repset.write_report(compared(), folder / "page.html", force=True),
    )
    page = folder / "map.png"
    yield Call(
        "function: write_map", partial(repset.write_map, repset.ENN(), X, y, page, force=True)
    )


def measures(y, ready):
    """Scores of a fitted model, and tests on made-up scores of four models on 30 tables."""
    model = LogisticRegression().fit(ready, y)
    predicted, scores = model.predict(ready), np.random.default_rng(0).random((4, 30))
    yield Call(
        "measure: score",
        partial(repset.score, "balanced_accuracy", y, predicted),
        partial(metrics.balanced_accuracy_score, y, predicted),
    )
    for ours, peer in [("balanced_accuracy", "balanced_accuracy"), ("auc", "roc_auc_ovr")]:
        scorers = repset.scorer(ours), metrics.get_scorer(peer)
        yield Call(f"measure: scorer, {ours}", *(partial(s, model, ready, y) for s in scorers))
    differences = scores[0] - scores[1]
    for ours, arguments, peer in [
        (repset.mcnemar_test, (y, predicted, predicted[::-1]), None),
        (repset.corrected_t_test, (differences, 0.25), partial(stats.ttest_1samp, differences, 0)),
        (repset.five_by_two_test, (differences[:10].reshape(5, 2),), None),
        (repset.wilcoxon_test, (differences,), partial(stats.wilcoxon, differences)),
        (repset.rank_models, (dict(zip("abcd", scores, strict=True)),), None),
        (repset.holm, (scores[0],), None),
    ]:
        yield Call(f"measure: {ours.__name__}", partial(ours, *arguments), peer)


def commands(X, y, kind, folder):
    """From CSV to CSV, with the start of Python."""
    (folder / "tables").mkdir()
    X.join(y).to_csv(folder / (source := "tables/table.csv"), index=False)
    X[::2].join(y).to_csv(folder / "half.csv", index=False)

    def python(*arguments):
        command = [sys.executable, *arguments]
        return partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)

    def command(name, arguments="", script=None):
        ours = python("-m", "repset", *name.split(), *arguments.split())
        peer = script and python("-c", PEER_SCRIPT + script, source, y.name)
        return Call(f"command: {name}", ours, peer)

    classes, table = kind is TargetKind.CLASSES, f"{source} --target {y.name} --force"
    yield command("--help")
    yield command("methods")
    yield command("audit", table)
    yield command("balance", f"{table} --out out.csv")
    yield command(
        "balance --method random-under", f"{table} --out out.csv", PEER_BALANCE if classes else None
    )
    yield command("select --keep 10%", f"{table} --out out.csv")
    if classes:
        yield command("select --method enn", f"{table} --out out.csv")
    yield command("split", f"{table} --out parts", PEER_SPLIT if classes else None)
    yield command("split --folds 5", f"{table} --out folds.csv")
    yield command("split --report page.html", f"{table} --out parts")
    yield command("compare", f"{source} half.csv")
    yield command("evaluate", table)
    yield command("prepare", f"{table} --out prepared")
    name, run, _ = command("benchmark", f"tables --target {y.name} --state state.jsonl")
    yield Call(name, lambda: (run(), (folder / "state.jsonl").unlink()))  # or it would resume
