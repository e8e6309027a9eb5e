"""Splits by chance, which are the ones to assess a model on."""

from typing import Annotated

import numpy as np

from repset.arrays import Ints, Mask
from repset.counting import by_appearance, members_of, rank_bands
from repset.errors import InputError
from repset.options import Names, ReadOptions
from repset.parameters import Between, DistanceParameters, Seeded
from repset.sampler import Rows
from repset.sampler.kmeans import k_means
from repset.space import Space
from repset.splitting.base import Splitter, Stratum
from repset.splitting.groups import deal_groups
from repset.splitting.partition import Plan
from repset.splitting.strata import marks_of, stratify_labels
from repset.tables import Table, TargetKind, read_table
from repset.tables.naming import find_columns

MAX_BANDS = 10
REGIONS_PER_PART = 5  # in the smallest
MAX_REGIONS = 1000
FITTED_PER_REGION = 200


class RandomSplit(Seeded, Splitter):
    """Deal the rows at random."""

    name = "random"

    def _divide(self, stratum: Stratum, sizes: Ints) -> list[Ints]:
        return np.split(stratum.rows.rng.permutation(len(stratum)), np.cumsum(sizes)[:-1])

    def _assign(self, rows: Rows, plan: Plan, strata: Ints, groups: Ints | None) -> list[Ints]:
        if groups is None:
            return super()._assign(rows, plan, strata, groups)
        labels = self._labels(rows, (int(groups.max()) + 1) // len(plan.sizes))
        parts = deal_groups(groups, labels, plan.sizes, rows.rng)
        return [np.flatnonzero(parts == part) for part in range(len(plan.sizes))]

    def _labels(self, rows: Rows, groups_per_part: int) -> Ints | Mask:
        """The classes that whole groups are to spread evenly."""
        return np.zeros(len(rows), dtype=np.int64)


class StratifiedSplit(RandomSplit):
    """Deal at random, giving every part the same mix of classes, or of a numeric target's ranks.

    Several labels or numbers are spread by iterative stratification (Sechidis et al. 2011).
    """

    name = "stratified"

    def _works_by_class(self) -> bool:
        return True

    def _divide(self, stratum: Stratum, sizes: Ints) -> list[Ints]:
        rows = stratum.rows
        if rows.target.kind in TargetKind.SEVERAL:
            return members_of(stratify_labels(marks_of(rows.target), sizes, rows.rng))
        if not rows.target.is_numeric:
            return super()._divide(stratum, sizes)
        ranked = np.lexsort((rows.rng.random(len(stratum)), rows.target.values[stratum.members]))
        picks = {}
        # Smallest first, each part takes one row from each of as many runs as it needs rows.
        for part in np.argsort(sizes, kind="stable"):
            runs = np.arange(sizes[part] + 1) * len(ranked) // sizes[part]
            places = rows.rng.integers(runs[:-1], runs[1:])
            picks[part], ranked = ranked[places], np.delete(ranked, places)
        return [picks[part] for part in sorted(picks)]

    def _labels(self, rows: Rows, groups_per_part: int) -> Ints | Mask:
        if rows.target.kind in TargetKind.SEVERAL:
            return marks_of(rows.target)
        if not rows.target.is_numeric:
            return rows.labels
        return rank_bands(rows.target.values, min(groups_per_part, MAX_BANDS))


class ClusterSplit(DistanceParameters, StratifiedSplit):
    """Hold out whole regions, so that a test row's close neighbours are not trained on.

    For spatial data and near-copies. The regions are k-means clusters, and are dealt like groups,
    so sizes are approximate.

    Args:
        n_clusters: The number of regions. By default enough for five in the smallest part.
        columns: Those that place a row, such as longitude and latitude. By default all features.
    """

    name = "clusters"

    n_clusters: Annotated[int, Between(2)] | None = None
    columns: Names = None

    def _groups(self, rows: Rows, plan: Plan) -> Ints:
        usual = min(REGIONS_PER_PART * len(rows) // int(plan.sizes.min()), MAX_REGIONS)
        n_regions = self.n_clusters or max(usual, len(plan.sizes))
        space = rows.space
        if self.columns is not None:
            space = Space(self._placing(rows.data.table), self.metric, self.scale)
        vectors = space.vectors(space.points)
        regions = k_means(vectors, n_regions, rows.rng, self.n_jobs, FITTED_PER_REGION * n_regions)
        if (groups := super()._groups(rows, plan)) is not None:
            regions = regions[np.unique(groups, return_index=True)[1]][groups]  # its first row's
        regions = by_appearance(regions)
        if (found := regions.max() + 1) < len(plan.sizes):
            raise InputError(
                f"{len(plan.sizes):,} parts need as many regions, but the rows make only "
                f"{found:,}. Ask for fewer parts, or for more clusters."
            )
        rows.notes.append(f"The rows were clustered into {found:,} regions, and none was divided.")
        return regions

    def _labels(self, rows: Rows, groups_per_part: int) -> Ints | Mask:
        if rows.data.target is None:
            return np.zeros(len(rows), dtype=np.int64)
        return super()._labels(rows, groups_per_part)

    def _placing(self, table: Table) -> Table:
        """The table with only `columns` for features."""
        chosen = find_columns(self.columns, table.container.labels)
        unused = [
            c.position for c in table.columns if c.position in chosen and c not in table.features
        ]
        others = [c.position for c in table.features if c.position not in chosen]
        if unused:
            name = table.container.labels[unused[0]]
            raise InputError(f"Column {name!r} is no feature, so it cannot place the rows.")
        return read_table(table, ReadOptions(ignore=others or None))
