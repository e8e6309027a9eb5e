"""Hart's condensed nearest neighbour rule, and those that shorten it, speed it up or thin it."""

from typing import Literal

import numpy as np

from repset.arrays import Ints, Mask
from repset.counting import copy_numbers
from repset.neighbors import TIE, SubsetTree, admit, closest, evict, make_pool
from repset.parameters import Seeded
from repset.runtime.progress import progress
from repset.sampler import Choice, Cleaner, DistanceSampler, Rows
from repset.sampler.choice import NOT_REDUCED
from repset.sampler.strategy import Classes
from repset.selection.subset import Subset, is_wrong, warn_of_conflicts
from repset.space.centers import central_members

REDUNDANT = "the nearest kept row has its class"


class Scanning(Seeded):
    """Parameters of the methods that visit the rows one by one.

    Args:
        shuffle: False visits the rows in the order given. True visits them in a scrambled order
            that does not depend on that.
        random_state: A seed for another scrambled order.
    """

    shuffle: bool = True

    def _scan_order(self, rows: Rows) -> Ints:
        if not self.shuffle:
            return rows.given_order
        if self.random_state is None:
            return np.arange(len(rows))
        return rows.rng.permutation(len(rows))


class CNN(Scanning, Cleaner, DistanceSampler):
    """Condensed nearest neighbour: keep each row that 1-NN on the rows kept so far gets wrong.

    Hart 1968. The scan repeats until it adds nothing, so 1-NN on the result labels the whole
    table correctly. Noise is kept. In our reading, a row that is equally near to its own class
    and another counts as wrong.

    Args:
        start: "first" starts from the first row of the scan, as Hart does; "each class" from the
            first of each class, as Borovicka et al. 2012 do.
        sampling_strategy: The classes to condense: a list, "all", "majority", "not majority", or
            "auto", which is "not minority". The others stay whole.

    Examples:
        >>> X, y = [[0.5], [1.5], [2.5], [8.5], [9.5]], ["a", "a", "a", "b", "b"]
        >>> CNN(shuffle=False).fit_resample(X, y)
        ([[0.5], [8.5]], ['a', 'b'])
    """

    name = "cnn"
    jobs = ("select", "balance")

    start: Literal["first", "each class"] = "first"
    sampling_strategy: Classes = "all"

    def _choose(self, rows: Rows) -> Choice:
        warn_of_conflicts(rows)
        spared = ~self._editable(rows)
        order = self._scan_order(rows)
        order = order[~spared[order]]
        reasons = np.array(["the rows kept before it did not label it"] * len(rows), dtype=object)
        reasons[spared] = NOT_REDUCED
        subset = Subset(rows)
        subset.add(np.flatnonzero(spared))
        if self.start == "each class":
            firsts = order[np.unique(rows.labels[order], return_index=True)[1]]
            subset.add(firsts)
            reasons[firsts] = "the first of its class"
        subset.scan(order, repeat=True)
        return subset.choice(REDUNDANT, reasons)


class IB2(Scanning, DistanceSampler):
    """Keep, in a single scan, each row that 1-NN on the rows kept so far gets wrong.

    Aha, Kibler and Albert 1991. This is CNN's first scan, so some removed rows may end up
    mislabelled. The paper rescales columns as rows arrive; in our reading they are scaled once.
    """

    name = "ib2"
    jobs = ("select",)

    def _choose(self, rows: Rows) -> Choice:
        subset = Subset(rows)
        subset.scan(self._scan_order(rows), repeat=False)
        why = "the rows kept before it labelled it", "the rows kept before it did not label it"
        return Choice(subset.members, *why)


class FCNN(DistanceSampler):
    """Fast CNN: start from the class centres, and add each kept row's nearest mislabelled row.

    FCNN1 of Angiulli 2007. 1-NN on the result labels the whole table correctly. Noise is kept. In
    our reading, a class's centre is its row nearest to the mean of the scaled, one-hot columns,
    whatever the metric, and a row equally near to its own class and another is mislabelled.
    """

    name = "fcnn"
    jobs = ("select",)

    def _choose(self, rows: Rows) -> Choice:
        warn_of_conflicts(rows)
        subset, all_rows = Subset(rows), np.arange(len(rows))
        reasons = np.array(["mislabelled by the nearest kept row"] * len(rows), dtype=object)
        joining = central_members(rows.vectors(), rows.labels)
        reasons[joining] = "the centre of its class"
        n_right = 0  # the most so far
        with progress("Condensing", len(rows)) as advance:
            while len(joining):
                subset.add(joining)
                subset.update(all_rows, joining)
                wrong = np.flatnonzero(subset.wrong(all_rows))
                wrong = wrong[np.argsort(subset.distance(wrong), kind="stable")]
                joining = wrong[np.unique(subset.nearest[wrong], return_index=True)[1]]
                gain = max(0, len(rows) - len(wrong) - n_right)
                advance(gain)
                n_right += gain
        return subset.choice(REDUNDANT, reasons)


class RNN(Scanning, DistanceSampler):
    """Reduced nearest neighbour: thin CNN's rows, while 1-NN still labels the whole table.

    Gates 1972. Each row is tried once, in the order in which CNN added it. In our reading, a row
    that is equally near to its own class and another counts as mislabelled.

    Args:
        start: "cnn" thins CNN's result, as Gates does; "table" thins all distinct rows, as
            Borovicka et al. 2012 do, which is slower.
    """

    name = "rnn"
    jobs = ("select",)

    start: Literal["cnn", "table"] = "cnn"

    def _choose(self, rows: Rows) -> Choice:
        warn_of_conflicts(rows)
        members = order = self._scan_order(rows)
        if self.start == "cnn":
            subset = Subset(rows)
            subset.scan(order, repeat=True)
            members = subset.members
            order = np.r_[members, np.setdiff1d(order, members)]
        queries = order[~_repeats(rows, order)]
        kept = _reduce(rows, members[np.isin(members, queries)], queries)
        return Choice(kept, REDUNDANT, "1-NN would mislabel some row without it")


def _repeats(rows: Rows, order: Ints) -> Mask:
    """Which rows of `order` coincide with an earlier classmate, and so fare as that one does."""
    firsts = rows.search.first_copies
    if firsts is None:
        return np.zeros(len(order), dtype=bool)
    repeats = copy_numbers((firsts * len(rows.counts) + rows.labels)[order]) > 0
    # Identical rows with missing values are some way apart.
    repeats[repeats] = rows.search.nearest(1, order[repeats]).distances[:, 0] == 0
    return repeats


def _reduce(rows: Rows, members: Ints, queries: Ints) -> Mask:
    """Remove each member in turn, if every row that depends on it finds another classmate."""
    dependents = {member: [member] for member in members.tolist()}
    others = np.setdiff1d(queries, members)
    for label in np.unique(rows.labels[others]):
        of_class, among = (part[rows.labels[part] == label] for part in (others, members))
        nearest = rows.search.nearest(1, of_class, among).rows[:, 0]
        for query, member in zip(of_class.tolist(), nearest.tolist(), strict=True):
            dependents[member].append(query)

    pool = make_pool(rows.search, members, members)
    with progress("Reducing", len(members)) as advance:
        for member in members.tolist():
            evict(pool, member)
            moves = []
            for query in dependents[member]:
                if (other := _labelling_member(pool, rows.labels, query)) is None:
                    admit(pool, member)
                    break
                moves.append((query, other))
            else:
                for query, other in moves:
                    dependents[other].append(query)
                del dependents[member]
            advance(1)
    return pool.members


def _labelling_member(pool: SubsetTree, labels: Ints, row: int, listed: int = 2) -> int | None:
    """The row's nearest classmate in the pool, or None if 1-NN may get the row wrong."""
    near, distances = np.empty(listed, dtype=np.int64), np.empty(listed)
    closest(pool, row, near, distances, np.inf)
    if near[-1] >= 0 and distances[-1] <= distances[0] * (1 + TIE):
        return _labelling_member(pool, labels, row, 8 * listed)
    same_class = labels[near] == labels[row]
    own, enemy = (distances[which].min(initial=np.inf) for which in (same_class, ~same_class))
    return None if is_wrong(own, enemy) else int(near[same_class][0])
