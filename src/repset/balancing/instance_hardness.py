"""Under-sampling by instance hardness (Smith, Martinez and Giraud-Carrier 2014)."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from repset.arrays import Floats, Mask
from repset.classifiers.trees import TreeGrower
from repset.counting import copy_numbers
from repset.crossval import make_folds, predict_folds
from repset.crossval.folds import n_units
from repset.errors import InputError
from repset.parameters import Between, Seeded, draw_seed, reseeded
from repset.runtime.threads import thread_count
from repset.sampler import Choice, Rows, UnderSampler
from repset.sampler.choice import NOT_REDUCED
from repset.tables import read_table

TREES = 100
MIN_CELLS_FOR_THREADS = 10_000


class InstanceHardnessThreshold(Seeded, UnderSampler):
    """Keep the majority rows that a model finds easiest to label.

    A row is as easy as the probability of its own class, from a model that has not seen it
    (after Smith, Martinez and Giraud-Carrier 2014).

    Args:
        estimator: A classifier with `predict_proba`, which gets scaled numbers with none missing.
            By default one random forest, whose out-of-bag trees predict each row.
        cv: The number of folds for `estimator`, or for the forest where rows are in groups.
        n_jobs: The number of threads for the forest. None uses every core.
    """

    name = "instance-hardness"
    jobs = ("balance",)

    estimator: Any = None
    cv: Annotated[int, Between(2)] = 5
    n_jobs: int | None = None

    def _choose(self, rows: Rows) -> Choice:
        if self.estimator is not None and not hasattr(self.estimator, "predict_proba"):
            raise InputError(
                f"estimator must be a classifier with predict_proba, not {self.estimator!r}."
            )
        sizes = self._sizes(rows)
        reduced = (sizes < rows.counts)[rows.labels]
        kept = ~reduced
        if reduced.any():
            X = rows.vectors()
            X = X if X.size else np.zeros((len(rows), 1))
            if self.estimator is None and rows.data.groups is None:
                ease = self._out_of_bag(rows, X)
            else:
                ease = self._cross_validated(rows, X, reduced)
            ranked = np.argsort(-ease, kind="stable")
            kept[ranked] = copy_numbers(rows.labels[ranked]) < sizes[rows.labels[ranked]]
        why_kept = np.where(reduced, "among the easiest of its class", NOT_REDUCED)
        return Choice(kept, "not among the easiest of its class", why_kept)

    def _out_of_bag(self, rows: Rows, X: Floats) -> Floats:
        classes = [rows.of_class(label) for label in rows.classes]
        _, shares = TreeGrower(X.astype(np.float32), rows.labels, max_features="sqrt").bagging(
            lambda rng: np.concatenate([rng.choice(members, len(members)) for members in classes]),
            TREES,
            rows.rng,
            self.n_jobs if X.size >= MIN_CELLS_FOR_THREADS else 1,
            keep_trees=False,
            out_of_bag=True,
        )
        return shares[np.arange(len(rows)), np.searchsorted(rows.classes, rows.labels)]

    def _cross_validated(self, rows: Rows, X: Floats, reduced: Mask) -> Floats:
        from repset.classifiers.forest import QuickForestClassifier

        forest = QuickForestClassifier(TREES, n_jobs=thread_count(self.n_jobs))
        estimator = forest if self.estimator is None else self.estimator
        data = replace(rows.data, table=read_table(X))
        # The only row of a class always trains, so that every model knows every class.
        is_lone = rows.counts[rows.labels] == 1
        dealt, lone = np.flatnonzero(~is_lone), np.flatnonzero(is_lone)
        n_folds = min(self.cv, n_units(data.take(dealt)))
        folds = [
            (np.r_[dealt[fold.train], lone], test)
            for fold in make_folds(data.take(dealt), n_folds, draw_seed(rows.rng))
            if len(test := dealt[fold.test][reduced[dealt[fold.test]]])
        ]
        by_fold = predict_folds(reseeded(estimator, rows.rng, keep_seeds=True), data, folds)
        ease = np.zeros(len(rows))
        for (_, test), predictions in zip(folds, by_fold, strict=True):
            ease[test] = predictions.probability_of_truth
        return ease
