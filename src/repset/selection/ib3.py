"""IB3, which keeps only the rows that have proved to be good classifiers."""

from statistics import NormalDist
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from repset.arrays import Floats, Ints, Mask, blocks
from repset.counting import copy_numbers
from repset.neighbors import distance
from repset.parameters import Between, Count
from repset.runtime.compiling import kernel, step
from repset.runtime.progress import progress
from repset.sampler import Choice, DistanceSampler, Rows
from repset.selection.cnn import Scanning
from repset.space import Points

Confidence: TypeAlias = Annotated[float, Between(0, 0.9999)]

CHUNK_WORK = 200_000_000


class IB3(Scanning, DistanceSampler):
    """Store the mislabelled rows in one scan, and keep those that go on to classify well.

    Aha, Kibler and Albert 1991. A stored row is acceptable if its accuracy is significantly above
    its class's frequency, and is dropped once it is significantly below. The nearest acceptable
    rows vote on each new row, and every stored row that is as near as they are gains a trial.

    The defaults reproduce Wilson and Martinez 2000, whose intervals have z = 0.9 and 0.7. Aha's
    own are `n_neighbors=1, accept=0.9, drop=0.75`. In our reading, a row's first trial is on
    itself, only the first k of identical rows are kept, and a class with no acceptable row keeps
    its stored ones, with a warning.

    Args:
        n_neighbors: How many acceptable rows vote: the k of the k-NN that the rows are chosen for.
        accept: The two-sided confidence needed to accept a row.
        drop: The two-sided confidence needed to drop one.
        random_state: A seed for the order, and for the row that classifies while none is
            acceptable.
    """

    name = "ib3"
    jobs = ("select",)

    n_neighbors: Count = 3
    accept: Confidence = 0.63
    drop: Confidence = 0.52

    def _choose(self, rows: Rows) -> Choice:
        order, draws = self._scan_order(rows), rows.rng.random(len(rows))
        z_accept, z_drop = (NormalDist().inv_cdf((1 + c) / 2) for c in (self.accept, self.drop))
        stored, hits, trials = np.zeros((3, len(rows)), dtype=np.int64)
        records = Records(rows.labels, hits, trials, np.zeros_like(rows.counts), z_accept, z_drop)
        k, size = min(self.n_neighbors, len(rows)), 0
        chunk = max(1, CHUNK_WORK // (len(rows) * (1 + rows.values.shape[1])))
        with progress("Learning", len(rows)) as advance:
            for span in blocks(len(rows), chunk):
                size = _learn(records, rows.points, k, stored, size, order[span], draws[span])
                advance(len(order[span]))
        stored = stored[:size]
        kept = stored[_are_acceptable(records, stored)]
        reasons = np.array(["labelled correctly when its turn came"] * len(rows), dtype=object)
        reasons[trials > 0] = "dropped for classifying poorly"
        reasons[stored] = "stored, but never proved to classify well"
        if (firsts := rows.search.first_copies) is not None:
            # These could never vote here, but would under a k-NN that lets all tied rows vote.
            spare = copy_numbers(firsts[kept]) >= k
            reasons[kept[spare]], kept = "enough identical rows were stored before it", kept[~spare]
        return Choice(kept, reasons, "proved to classify well", reserve=stored)


class Records(NamedTuple):
    """How well each stored row has classified, and how many rows of each class have been seen."""

    labels: Ints
    hits: Ints
    trials: Ints
    class_counts: Ints
    z_accept: float
    z_drop: float


@kernel
def _learn(
    records: Records, points: Points, k: int, stored: Ints, size: int, rows: Ints, draws: Floats
) -> int:
    """Present `rows` in turn to the first `size` of `stored`, and return the new size."""
    labels, seen = records.labels, records.class_counts.sum()
    distances, voters = np.empty(len(stored)), np.empty(k + 1, dtype=np.int64)
    for turn, row in enumerate(rows):
        n_voters, reach = 0, np.inf
        for slot in range(size):
            distances[slot] = distance(points, row, points, stored[slot])
            if distances[slot] < reach and _is_acceptable(records, stored[slot], seen):
                place, n_voters = n_voters, min(n_voters + 1, k)
                while place and distances[voters[place - 1]] > distances[slot]:
                    voters[place], place = voters[place - 1], place - 1
                voters[place] = slot
                reach = distances[voters[k - 1]] if n_voters == k else np.inf
        if size and not n_voters:
            voters[0], n_voters = int(draws[turn] * size), 1
        reach = distances[voters[n_voters - 1]] if size else 0.0
        predicted = _majority(labels, stored, voters[:n_voters])
        seen += 1
        records.class_counts[labels[row]] += 1

        left = 0
        for slot in range(size):
            member = stored[slot]
            if distances[slot] <= reach:
                records.trials[member] += 1
                records.hits[member] += labels[member] == labels[row]
                if _is_poor(records, member, seen):
                    continue
            stored[left], left = member, left + 1
        if not left or predicted != labels[row]:
            stored[left], left = row, left + 1
            records.hits[row] = records.trials[row] = 1
        size = left
    return size


@kernel
def _are_acceptable(records: Records, rows: Ints) -> Mask:
    return np.array([_is_acceptable(records, row, len(records.labels)) for row in rows])


@step
def _majority(labels: Ints, stored: Ints, voters: Ints) -> int:
    """The voters' commonest class; of several, the first voter's."""
    winner, most = -1, 0
    for voter in voters:
        votes = 0
        for other in voters:
            votes += labels[stored[other]] == labels[stored[voter]]
        if votes > most:
            winner, most = labels[stored[voter]], votes
    return winner


@step
def _is_acceptable(records: Records, row: int, seen: int) -> bool:
    """Whether the interval of a row's accuracy lies above that of its class's frequency."""
    frequency = _bound(records.class_counts[records.labels[row]], seen, records.z_accept)
    return _bound(records.hits[row], records.trials[row], -records.z_accept) > frequency


@step
def _is_poor(records: Records, row: int, seen: int) -> bool:
    """Whether the interval of a row's accuracy lies below that of its class's frequency."""
    frequency = _bound(records.class_counts[records.labels[row]], seen, -records.z_drop)
    return _bound(records.hits[row], records.trials[row], records.z_drop) < frequency


@step
def _bound(hits: int, trials: int, z: float) -> float:
    """An end of Wilson's score interval: the lower one for a negative z."""
    spread = np.sqrt(hits * (trials - hits) / trials + z * z / 4)
    return (hits + z * z / 2 + z * spread) / (trials + z * z)
