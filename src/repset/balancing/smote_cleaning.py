"""SMOTE, then a cleaner on every class (Batista, Prati and Monard 2004)."""

from dataclasses import replace
from typing import Any

from repset.balancing.cleaning import TomekLinks
from repset.balancing.smote import SMOTE
from repset.parameters import Count, DistanceParameters, Seeded
from repset.sampler import Choice, OverSampler, Sampler
from repset.sampler.chain import Sequential
from repset.selection.editing import ENN, VoteRule
from repset.tables import Data


class CleanedSMOTE(Seeded, OverSampler, DistanceParameters, Sequential):
    """SMOTE up to the sizes asked for, then `_cleaner`, which may leave fewer rows.

    Args:
        k_neighbors: SMOTE's k.
    """

    jobs = ("balance",)

    k_neighbors: Count = 5

    def _cleaner(self, **shared: Any) -> Sampler:
        raise NotImplementedError

    def _steps(self) -> list[Sampler]:
        shared: dict[str, Any] = {"metric": self.metric, "scale": self.scale, "n_jobs": self.n_jobs}
        return [
            SMOTE(
                k_neighbors=self.k_neighbors,
                sampling_strategy=self.sampling_strategy,
                tiny_classes=self.tiny_classes,
                **shared,
            ),
            self._cleaner(sampling_strategy="all", **shared),
        ]

    def _decide(self, data: Data) -> Choice:
        choice = super()._decide(data)
        self.sampling_strategy_ = self.steps_[0].sampling_strategy_
        n_added = sum(self.sampling_strategy_.values())
        n_left = len(choice.synthetic.parents) if choice.synthetic else 0
        note = (
            f"SMOTE made {n_added:,} rows, to reach the sizes asked for. Cleaning then removed "
            f"{n_added - n_left:,} of those and {len(data) - len(choice.kept):,} real rows."
        )
        return replace(choice, details={}, notes=(*choice.notes, note))


class SMOTETomek(CleanedSMOTE):
    """SMOTE, then remove both rows of every Tomek link.

    Batista et al. (2004). A Tomek link is two rows of different classes, each nearest to the other.
    """

    name = "smote-tomek"

    def _cleaner(self, **shared: Any) -> Sampler:
        return TomekLinks(**shared)


class SMOTEENN(CleanedSMOTE):
    """SMOTE, then remove the rows of any class that their neighbours outvote.

    Batista et al. (2004).

    Args:
        n_neighbors: ENN's k, the number of rows that vote.
        kind_sel: "mode" goes by the majority. "all" removes a row if any neighbour disagrees.
    """

    name = "smote-enn"

    n_neighbors: Count = 3
    kind_sel: VoteRule = "mode"

    def _cleaner(self, **shared: Any) -> Sampler:
        return ENN(n_neighbors=self.n_neighbors, kind_sel=self.kind_sel, **shared)
