"""Over-sampling by a genetic algorithm, inspired by Beckmann, de Lima and Ebecken (2011)."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, NamedTuple

import numpy as np

from repset.arrays import Floats, Ints, Mask
from repset.balancing.smote import neighborhoods_within, refuse_lone_rows, usable_k
from repset.classifiers.c45 import fit_tree, tree_probabilities
from repset.crossval import Fold, make_folds, run_folds
from repset.crossval.folds import n_units
from repset.parameters import Between, Count, Seeded, Share, draw_seed
from repset.runtime.progress import progress
from repset.sampler import Choice, DistanceSampler, OverSampler, Rows, Synthetic
from repset.tables import Data, read_target, target_of

FOLDS = 3
MUTATION_SPREAD = 0.1  # of a column's range in the class


class Boxes(NamedTuple):
    """A chromosome: the regions in which rows are made."""

    neighborhoods: Ints
    """For each box, the row and neighbours that it started from, which give it their categories."""
    bounds: Floats
    """Boxes × (lower, upper) × columns."""


class GeneticOverSampler(Seeded, OverSampler, DistanceSampler):
    """Evolve the regions to fill with new rows, so that C4.5 ranks the real rows best.

    Inspired by Beckmann et al. (2011). A candidate is a set of boxes within the class's range,
    each at first around one row and its neighbours, and filled uniformly. Its fitness is the AUC
    on the real rows of three inner folds.

    Args:
        n_regions: The number of boxes.
        k_neighbors: How many neighbours a box spans at first.
        population_size: The number of candidates in a generation.
        n_generations: How many generations follow the first.
        mutation_rate: The chance that a bound moves.

    Attributes:
        fitness_history_: For each class that grows, the best fitness of every generation.
    """

    name = "genetic-oversampling"
    jobs = ("balance",)
    row_limit = 20_000
    beyond_limit = "smote"

    n_regions: Annotated[int, Between(1, 1000)] = 5
    k_neighbors: Count = 5
    population_size: Annotated[int, Between(2, 1000)] = 20
    n_generations: Annotated[int, Between(0)] = 30
    mutation_rate: Share = 0.1

    def _choose(self, rows: Rows) -> Choice:
        additions = self._additions(rows)
        refuse_lone_rows(rows, additions, self.name)
        self.fitness_history_: dict[object, list[float]] = {}
        parts = [self._evolve(rows, label, count) for label, count in additions.items()]
        return Choice.adding(len(rows), parts)

    def _evolve(self, rows: Rows, label: int, count: int) -> Synthetic:
        rng, members = rows.rng, rows.of_class(label)
        neighborhoods = neighborhoods_within(rows, usable_k(rows, label, self.k_neighbors), members)
        limits = _bounds(rows.values[members])
        filling = Filling(rows, count, self.n_regions, neighborhoods.shape[1])
        score = _fitness(rows, label, filling)

        starts = rng.choice(neighborhoods, (self.population_size, self.n_regions))
        population = [Boxes(start, _bounds(rows.values[start])) for start in starts]
        fitness = np.array([score(boxes) for boxes in population])
        history = self.fitness_history_[rows.name(label)] = [float(fitness.max())]
        with progress("Evolving regions", self.n_generations) as advance:
            # A perfect score cannot be beaten, and a tie leaves the best in place.
            while len(history) <= self.n_generations and history[-1] < 1:
                rivals = rng.integers(len(population), size=(2, len(population) - 1, 2))
                winners = np.where(fitness[rivals[0]] >= fitness[rivals[1]], *rivals)
                crossed = [_crossed(population[a], population[b], rng) for a, b in winners]
                children = [_mutated(boxes, limits, self.mutation_rate, rng) for boxes in crossed]
                population = [population[fitness.argmax()], *children]
                fitness = np.array([history[-1], *map(score, children)])
                history.append(float(fitness.max()))
                advance(1)
        best = population[fitness.argmax()]
        return Synthetic.from_templates(
            filling.values(best), filling.templates(best), "in an evolved region"
        )


def _bounds(values: Floats) -> Floats:
    """The lowest and highest of each column, in place of the rows."""
    return np.stack([np.fmin.reduce(values, axis=-2), np.fmax.reduce(values, axis=-2)], axis=-2)


def _crossed(one: Boxes, other: Boxes, rng: np.random.Generator) -> Boxes:
    swapped = rng.random(len(one.neighborhoods)) < 0.5
    return Boxes(
        np.where(swapped[:, None], other.neighborhoods, one.neighborhoods),
        np.where(swapped[:, None, None], other.bounds, one.bounds),
    )


def _mutated(boxes: Boxes, limits: Floats, rate: float, rng: np.random.Generator) -> Boxes:
    low, high = limits
    moves = rng.normal(size=boxes.bounds.shape) * MUTATION_SPREAD * (high - low)
    moved = boxes.bounds + moves * (rng.random(moves.shape) < rate)
    return boxes._replace(bounds=np.sort(moved.clip(low, high), axis=1))


class Filling:
    """Turns boxes into rows. The draws are made once, so the same boxes give the same rows."""

    def __init__(self, rows: Rows, count: int, n_boxes: int, n_neighbors: int) -> None:
        self.real = rows.values
        self.is_nominal = np.array([column.is_nominal for column in rows.data.table.features])
        # A tree could tell synthetic rows by their fractions, where real ones have none.
        self._is_whole = ~(self.real % 1 > 0).any(axis=0)
        self._box = np.arange(count) * n_boxes // count
        self._template = rows.rng.integers(n_neighbors, size=count)
        self._places = rows.rng.random((count, len(self.is_nominal)))

    def templates(self, boxes: Boxes) -> Ints:
        """For each new row, the real one whose categories and missing values it has."""
        return boxes.neighborhoods[self._box, self._template]

    def values(self, boxes: Boxes) -> Floats:
        low, high = boxes.bounds[:, 0], boxes.bounds[:, 1]
        values = low[self._box] + (high - low)[self._box] * self._places
        copied = self.real[self.templates(boxes)]
        values = np.where(self._is_whole, np.rint(values), values)
        return np.where(self.is_nominal | np.isnan(copied), copied, values)


class FoldScorer:
    """Scores synthetic rows on one fold: they join its training rows, and real rows are tested."""

    def __init__(self, train: Data, test: Data, fold: Fold) -> None:
        self._train, self._labels = train.table.values, target_of(train).values == 1
        self._test, self._is_member = test.table.values, target_of(test).values == 1

    @property
    def has_both_classes(self) -> bool:
        return all(each.any() and not each.all() for each in (self._labels, self._is_member))

    def auc(self, synthetic: Floats, is_nominal: Mask) -> float:
        # Thousands of trees are grown, so they skip the checks of `C45Classifier`.
        labels = np.concatenate([self._labels, np.ones(len(synthetic), dtype=bool)])
        tree = fit_tree(np.concatenate([self._train, synthetic]), is_nominal, labels)
        scores = tree_probabilities(tree, self._test)[:, 1]
        return _auc(scores[self._is_member], np.sort(scores[~self._is_member]))


def _fitness(rows: Rows, label: int, filling: Filling) -> Callable[[Boxes], float]:
    """The mean AUC that a set of boxes gives, always on the same folds."""
    target = read_target(rows.labels == label, rows.data.table)
    data = replace(rows.data, target=target)
    folds = make_folds(data, min(FOLDS, n_units(data)), draw_seed(rows.rng))
    scorers = [each for each in run_folds([FoldScorer], data, folds) if each.has_both_classes]

    def fitness(boxes: Boxes) -> float:
        synthetic = filling.values(boxes)
        fold_of = np.arange(len(synthetic)) % FOLDS
        aucs = (
            scorer.auc(synthetic[fold_of != fold], filling.is_nominal)
            for fold, scorer in enumerate(scorers)
        )
        return sum(aucs) / max(1, len(scorers))

    return fitness


def _auc(positives: Floats, sorted_negatives: Floats) -> float:
    """scikit-learn's `roc_auc_score`, which takes longer than a small tree takes to grow."""
    below = sorted_negatives.searchsorted(positives, "left").sum()
    not_above = sorted_negatives.searchsorted(positives, "right").sum()
    return float(below + not_above) / (2 * len(positives) * len(sorted_negatives))
