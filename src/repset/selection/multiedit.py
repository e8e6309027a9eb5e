"""Multiedit (Devijver and Kittler 1980)."""

from typing import Annotated

import numpy as np

from repset.runtime.progress import progress
from repset.sampler import Between, Choice, Count, Rows, Seeded
from repset.selection.editing import Editor, outvoted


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
        rounds = quiet = 0
        with progress("Removing rows", len(rows)) as advance:
            while quiet < self.patience and np.count_nonzero(kept) >= self.n_blocks:
                rounds, quiet = rounds + 1, quiet + 1
                blocks = np.array_split(rows.rng.permutation(np.flatnonzero(kept)), self.n_blocks)
                for block, judges in zip(blocks, [*blocks[1:], blocks[0]], strict=True):
                    judged = block[editable[block]]
                    if len(gone := judged[outvoted(rows.search, 1, rows.labels, judged, judges)]):
                        kept[gone], quiet = False, 0
                        reasons[gone] = f"mislabelled by the next block, in round {rounds}"
                    advance(len(gone))
        why_kept = np.where(editable, "never mislabelled", "its class is not edited")
        return Choice(kept, reasons, why_kept, details={"rounds": rounds})
