"""One row for each set of copies or near-copies."""

from typing import Annotated, Any, Literal

import numpy as np

from repset.arrays import Floats, Ints, blocks
from repset.errors import InputError
from repset.neighbors import Search
from repset.neighbors.sparse import search_for
from repset.parameters import Between
from repset.sampler import Choice, Rows, Sampler
from repset.space import Space
from repset.space.sparse import SparseSpace
from repset.space.words import Words
from repset.tables import Kind, Table, TargetKind, read_table
from repset.tables.hashing import hash_rows, mix

USUAL_SIMILARITY = 0.95
MIN_EMBEDDING_WIDTH = 32  # shorter vectors point the same way by chance
BLOCK = 256


class Deduplicate(Sampler):
    """Keep one of each set of copies or near-copies, with the weight of them all.

    Rows are near-copies if their texts and embeddings are alike, and their other features and
    their target are equal. Every row removed is a near-copy of one that stays.

    Args:
        similarity: The least cosine between near-copies: of the TF-IDF weights of texts, and of
            embeddings less their mean. "auto" is 0.95 for these, and finds exact copies in a table
            without them. Given a number, such a table's numbers count as one embedding.
        n_jobs: The number of threads. None uses every core.

    Examples:
        >>> sampler = Deduplicate()
        >>> sampler.fit_resample([[1.5], [2.5], [1.5]])[0].count([1.5])
        1
        >>> sorted(sampler.sample_weight_.tolist())
        [1.0, 2.0]
    """

    name = "deduplicate"
    jobs = ("select",)
    target_kinds = TargetKind.ANY | TargetKind.SEVERAL

    similarity: Annotated[float, Between(0, 1)] | Literal["auto"] = "auto"
    n_jobs: int | None = None

    def _choose(self, rows: Rows) -> Choice:
        table, target, weights = rows.data.table, rows.data.target, rows.data.row_weights
        labels = np.zeros(len(rows), np.uint64) if target is None else target.hashes()
        _, firsts, copies = np.unique(mix(table.hashes(), labels), True, True)
        keepers = firsts[copies]
        is_copy = keepers != np.arange(len(rows))
        similarity = USUAL_SIMILARITY if self.similarity == "auto" else self.similarity
        if similarity < 1 and (compared := self._compared(table)):
            # The commonest form of each is the one to keep.
            order = np.lexsort((firsts, -np.bincount(copies, weights)))
            distinct = firsts[order]
            search = self._search(table.take(distinct), compared, labels[distinct])
            firsts[order] = distinct[_leaders(search, np.sqrt(2 - 2 * similarity))]
            keepers = firsts[copies]
        kept = keepers == np.arange(len(rows))
        return Choice(
            kept,
            np.where(is_copy, "a copy of another row", "a near-copy of another row").astype(object),
            neighbor=np.where(kept, -1, keepers),
            weights=np.bincount(keepers, weights, len(rows)).astype(np.float64),
            details={"similarity": similarity if similarity == 1 or compared else 1.0},
        )

    def _compared(self, table: Table) -> list[Ints]:
        """The places among the features of each text and embedding."""
        is_auto, found = self.similarity == "auto", []
        for column in table.columns:
            is_long = column.kind is Kind.VECTOR and (
                column.width >= MIN_EMBEDDING_WIDTH or not is_auto
            )
            if column.kind is Kind.TEXT or is_long:
                found.append(np.flatnonzero(table.schema.positions == column.position))
        if not found and not is_auto:
            found = [np.flatnonzero([column.kind is Kind.NUMBER for column in table.features])]
            if not len(found[0]):
                raise InputError("similarity needs text, embeddings or numbers. Leave it out.")
        return [places for places in found if len(places)]

    def _search(self, table: Table, compared: list[Ints], labels: Any) -> Search:
        """A search in which rows that differ in anything but the `compared` are far apart."""
        from scipy import sparse

        others = np.delete(np.arange(len(table.features)), np.concatenate(compared))
        kinds = np.unique(mix(hash_rows(table.stored[:, others]), labels), return_inverse=True)[1]
        parts = [_directions(table, places) for places in compared]
        if not any(map(sparse.issparse, parts)):
            joined = read_table(np.column_stack([*parts, 3.0 * kinds]))
            return Search(Space(joined, scale=None), self.n_jobs)
        marks = sparse.csr_array((np.full(len(kinds), 3.0), (np.arange(len(kinds)), kinds)))
        joined = read_table(sparse.hstack([*map(sparse.csr_array, parts), marks], "csr"))
        return search_for(SparseSpace(joined, "euclidean", None), self.n_jobs)


def _directions(table: Table, places: Ints) -> Any:
    """One text or embedding of each row, at length 1; or 0 if it is missing."""
    from sklearn.preprocessing import normalize

    values, column = table.stored[:, places], table.features[places[0]]
    if column.part_of is Kind.TEXT:
        return Words(column, values[:, 0], max_words=None).weights(column, values[:, 0])
    if table.is_sparse:
        np.nan_to_num(values.data, copy=False)
        return normalize(values)
    known: Floats = np.count_nonzero(~np.isnan(values), axis=0).clip(1)
    return normalize(np.nan_to_num(values - np.nansum(values, axis=0) / known))


def _leaders(search: Search, radius: float) -> Ints:
    """For each row, the first within `radius` that has no such leader itself."""
    leaders = np.arange(search.n_rows)
    paired = np.flatnonzero(search.count_closer(radius, cap=1))
    for span in blocks(len(paired), BLOCK):
        block = paired[span]
        block = block[leaders[block] == block]
        followers: dict[int, Ints] = {}
        for pairs in search.pairs_within(radius, block, paired):
            order = np.argsort(pairs.queries)
            queries, starts = np.unique(pairs.queries[order], return_index=True)
            followers |= dict(
                zip(block[queries], np.split(pairs.rows[order], starts)[1:], strict=True)
            )
        for row, near in sorted(followers.items()):
            if leaders[row] == row:
                leaders[near[(near > row) & (leaders[near] == near)]] = row
    return leaders
