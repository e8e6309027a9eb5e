"""Multiedit (Devijver and Kittler 1980)."""

from typing import Annotated

import numpy as np

from repset.arrays import Ints, Mask
from repset.neighbors import TIE
from repset.parameters import Between, Count, Seeded
from repset.runtime.progress import progress
from repset.sampler import Choice, Rows
from repset.selection.editing.wilson import Editor, outvoted

LISTED_CLASSMATES = 24


class Multiedit(Seeded, Editor):
    """Split the rows into random blocks, and remove those that the next block mislabels.

    Rounds repeat, each with a fresh split, until only pure clusters are left (Devijver and
    Kittler 1980). It needs large classes: small ones are worn away.

    Args:
        n_blocks: The number of blocks.
        patience: How many rounds in a row must remove nothing. The default is our choice.
    """

    name = "multiedit"
    jobs = ("select",)

    n_blocks: Annotated[int, Between(3)] = 3
    patience: Count = 5

    def _choose(self, rows: Rows) -> Choice:
        editable, kept = self._editable(rows), np.ones(len(rows), dtype=bool)
        reasons = np.empty(len(rows), dtype=object)
        classifier = _BlockClassifier(rows)
        rounds = idle_rounds = 0
        with progress("Removing rows", len(rows)) as advance:
            while idle_rounds < self.patience and np.count_nonzero(kept) >= self.n_blocks:
                rounds, idle_rounds = rounds + 1, idle_rounds + 1
                blocks = np.array_split(rows.rng.permutation(np.flatnonzero(kept)), self.n_blocks)
                classifier.update(kept)
                for block, next_block in zip(blocks, [*blocks[1:], blocks[0]], strict=True):
                    if len(gone := classifier.mislabelled(block[editable[block]], next_block)):
                        kept[gone], idle_rounds = False, 0
                        reasons[gone] = f"mislabelled by the next block, in round {rounds}"
                    advance(len(gone))
        why_kept = np.where(editable, "never mislabelled", "its class is not edited")
        return Choice(kept, reasons, why_kept, details={"rounds": rounds})


class _BlockClassifier:
    """1-NN for hundreds of rounds. Each row lists some rows of its class, closer than any enemy.

    A block that holds one of them labels the row correctly, so only the other rows search.
    """

    def __init__(self, rows: Rows) -> None:
        self.search, self.labels = rows.search, rows.labels
        self.classmates = np.full((len(rows), LISTED_CLASSMATES), -1)
        self.searches = 0

    def update(self, kept: Mask) -> None:
        """List the classmates afresh, once searching without them has cost about as much."""
        if self.searches >= 2 * np.count_nonzero(kept):
            listed, distances = self.search.nearest(LISTED_CLASSMATES, kept, kept)
            is_enemy = self.labels[listed] != self.labels[kept, None]
            safe_within = np.where(is_enemy, distances, distances[:, -1:]).min(axis=1)[:, None]
            self.classmates[kept] = np.where(distances * (1 + TIE) < safe_within, listed, -1)
            self.searches = 0

    def mislabelled(self, queries: Ints, block: Ints) -> Ints:
        doubtful = queries[~np.isin(self.classmates[queries], block).any(axis=1)]
        if not len(doubtful):
            return doubtful
        self.searches += len(doubtful)
        return doubtful[outvoted(self.search, 1, self.labels, doubtful, block)]
