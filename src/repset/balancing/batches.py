"""Balanced batches of row positions, for deep learning."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from repset.arrays import Ints
from repset.balancing.random import RandomOverSampler, RandomUnderSampler
from repset.counting import copy_numbers
from repset.errors import InputError
from repset.parameters import Seed, generator, parts_of, reseeded
from repset.sampler.foreign import Resampler, as_sampler
from repset.tables import read_data, target_of


class BalancedBatchSampler:
    """Lists of row positions, drawn afresh in each epoch. It is a `batch_sampler` for PyTorch.

    Each batch holds the classes in about the shares of the whole draw.

    >>> y = [0] * 20 + [1] * 4
    >>> batches = BalancedBatchSampler(None, y, batch_size=4)
    >>> [sorted(y[row] for row in batch) for batch in batches]
    [[0, 0, 1, 1], [0, 0, 1, 1]]

    Args:
        X: The features. The plain random samplers do not look at them, so for those None will do.
        y: The labels.
        sampler: Anything with `fit_resample` that selects or copies rows. The default is
            `RandomUnderSampler()`.
        batch_size: The rows in a batch.
        drop_last: Whether to leave out a last batch that is short.
        random_state: A seed, which makes the run of epochs repeat. By default, the sampler's.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        sampler: Resampler | None = None,
        batch_size: int = 32,
        drop_last: bool = False,
        random_state: Seed = None,
    ) -> None:
        if not isinstance(batch_size, int | np.integer) or batch_size < 1:
            raise InputError(f"batch_size must be a whole number from 1 up, not {batch_size!r}.")
        self.batch_size, self.drop_last = batch_size, drop_last
        self._sampler = as_sampler(sampler) or RandomUnderSampler()
        own_seed = getattr(sampler, "random_state", None)
        self._rng = generator(own_seed if random_state is None else random_state)
        if isinstance(self._sampler, RandomUnderSampler | RandomOverSampler):
            X = np.arange(len(y))[:, None] / len(y)  # any distinct numbers serve
        elif X is None:
            raise InputError(f"{type(sampler).__name__} chooses rows by their features. Give X.")
        self._data = read_data(X, y, options=self._sampler.read_options())
        self._is_random = any(hasattr(part, "random_state") for part in parts_of(self._sampler))
        self._rows, self._is_used = self._draw(), False

    def __len__(self) -> int:
        """The number of batches in the epoch under way, or else in the next."""
        full, rest = divmod(len(self._rows), self.batch_size)
        return full + (rest > 0 and not self.drop_last)

    def __iter__(self) -> Iterator[list[int]]:
        if self._is_used:  # an epoch was broken off
            self._renew()
        self._is_used, rows = True, self._interleaved(self._rows)
        for start in range(0, len(self) * self.batch_size, self.batch_size):
            yield rows[start : start + self.batch_size].tolist()
        self._renew()

    def _renew(self) -> None:
        self._is_used = False
        if self._is_random:
            self._rows = self._draw()

    def _draw(self) -> Ints:
        sampler = reseeded(self._sampler, self._rng)
        rows = sampler.resample(self._data, strict=True).table
        if rows.computed.any():
            raise InputError(
                "This sampler makes new rows, which have no position in X. Use one that selects "
                "or copies rows, such as RandomOverSampler(); or call fit_resample first."
            )
        return rows.origin

    def _interleaved(self, rows: Ints) -> Ints:
        """The rows in a random order that spreads each class evenly."""
        rows = self._rng.permutation(rows)
        labels = target_of(self._data).values[rows]
        places = (copy_numbers(labels) + self._rng.random(len(rows))) / np.bincount(labels)[labels]
        return rows[np.argsort(places)]
