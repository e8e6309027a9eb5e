"""Free text as numbers, by what the training rows' texts show."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from repset.arrays import Floats, Ints
from repset.tables import Column, Kind, Table
from repset.tables.kinds import UNSPACED
from repset.tables.opening import open_container
from repset.tables.schema import Schema

MAX_WORDS = 50_000
TOPICS = 64
MAX_TOPIC_TEXTS = 20_000
_TOKEN = rf"[^\W{UNSPACED}]+|\S"  # a word, or a character that stands alone


class Words:
    """The vocabulary of one text column. Rows come as the column and their codes in it."""

    def __init__(self, column: Column, codes: Floats, max_words: int | None = MAX_WORDS) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer

        self._vectorizer = TfidfVectorizer(
            token_pattern=_TOKEN, sublinear_tf=True, max_features=max_words
        )
        # Each text counts once, in sorted order. The last keeps the vocabulary from being empty.
        self._codes, texts, _ = _distinct(column, codes)
        self._known, self._levels = self._vectorizer.fit_transform([*texts, "a"]), column.levels
        self.n_words: int = self._known.shape[1]
        self.n_topics = min(TOPICS, *self._known.shape)

    def weights(self, column: Column, codes: Floats) -> Any:
        """Sparse TF-IDF rows of length 1. A missing text has no words."""
        matrix, places = self._weigh(column, codes)
        return matrix[places]

    def topics(self, column: Column, codes: Floats) -> Floats:
        """Short dense rows of length 1: the weights along their main axes."""
        from sklearn.preprocessing import normalize

        matrix, places = self._weigh(column, codes)
        return np.asarray(normalize(matrix @ self._axes)[places])

    def _weigh(self, column: Column, codes: Floats) -> tuple[Any, Ints]:
        distinct, texts, places = _distinct(column, codes)
        is_training = column.levels is self._levels and np.array_equal(distinct, self._codes)
        return self._known if is_training else self._vectorizer.transform(texts), places

    @cached_property
    def _axes(self) -> Floats:
        from sklearn.utils.extmath import randomized_svd

        sample = self._known[:: self._known.shape[0] // MAX_TOPIC_TEXTS + 1]
        _, lengths, axes = randomized_svd(sample, self.n_topics, n_iter=2, random_state=0)
        return np.ascontiguousarray(axes.T * (lengths > 1e-9 * lengths[0]))


class Texts:
    """Turns the text features of tables like the training `table` into vector features.

    A text's first coordinate takes its place, and the others follow all the features.

    Attributes:
        words: By the place of each text feature.
        sources: For each feature afterwards, the place of the one that it comes from.
    """

    def __init__(self, table: Table) -> None:
        features, places = table.features, np.flatnonzero(table.is_text).tolist()
        self._features = {at: features[at] for at in places}
        self.words = {at: Words(features[at], table.values[:, at]) for at in places}
        more = [np.full(words.n_topics - 1, at) for at, words in self.words.items()]
        self.sources = np.concatenate([np.arange(len(features)), *more])

    def table(self, table: Table) -> Table:
        if not self.words:
            return table
        values, features = self.values(table.values, table.features), list(table.features)
        for at, words in self.words.items():
            name, position = features[at].name, features[at].position
            vector = Column(name, position, Kind.VECTOR, width=words.n_topics)
            features[at], *others = vector.as_features()
            features += others
        container = open_container(values)
        container.names = [column.name for column in features]
        return replace(Table.whole(container, Schema(features), values), origin=table.origin)

    def values(self, values: Floats, features: Sequence[Column] | None = None) -> Floats:
        """The same for values alone. `features` has their texts, if training's do not."""
        if not self.words:
            return values
        parts = [values.copy()]
        for at, words in self.words.items():
            topics = words.topics((features or self._features)[at], values[:, at])
            parts[0][:, at] = topics[:, 0]
            parts.append(topics[:, 1:])
        return np.hstack(parts)


def _distinct(column: Column, codes: Floats) -> tuple[Ints, list[str], Ints]:
    """The codes that occur, their texts, and each row's place among them."""
    distinct, places = np.unique(np.nan_to_num(codes, nan=-1).astype(np.intp), return_inverse=True)
    texts = [column.levels[code] if code >= 0 else "" for code in distinct.tolist()]
    return distinct, texts, places
