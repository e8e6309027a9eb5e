"""What the models that hold samplers and other models share."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import field, replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np

from repset.arrays import Int, Ints
from repset.balancing.random import RandomUnderSampler
from repset.classifiers.base import WeightedClassifier
from repset.classifiers.c45 import C45Classifier
from repset.counting import apportion, members_of
from repset.crossval import Model, fit_model
from repset.crossval.model import requested_in_fit
from repset.crossval.trial import resample_for_training
from repset.crossval.weights import weight_keyword
from repset.errors import InputError
from repset.parameters import Seeded, TableParameters, generator, reseeded
from repset.runtime.progress import progress
from repset.sampler import Sampler
from repset.sampler.foreign import Step, as_sampler
from repset.sampler.strategy import Sizes
from repset.tables import Data, target_of


class Composite(WeightedClassifier):
    """A classifier with parts. A column that one part ignores, all ignore; so for each role."""

    def _readers(self) -> list[TableParameters]:
        return [p for p in self.get_params(deep=False).values() if isinstance(p, TableParameters)]


class Wrapper(Composite):
    """A classifier around a user's `estimator`, which gets any further keywords of `fit`."""

    _fit_params: ClassVar[Mapping[str, Any]] = {}

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Other keywords, such as `eval_set`, go to the estimator."""
        return self._fit_with(self._read_training(X, y, sample_weight), fit_params)

    def fit_data(self, data: Data, **fit_params: Any) -> Self:
        data = self._read_training(data.table, data.target, data.weights, data.groups)
        return self._fit_with(data, fit_params)

    def _fit_with(self, data: Data, fit_params: dict[str, Any]) -> Self:
        own = {name.removeprefix("estimator__"): value for name, value in fit_params.items()}
        self.__dict__["_fit_params"] = own
        try:
            self._fit(data)
        finally:  # they may hold the user's data
            del self.__dict__["_fit_params"]
        return self

    def get_metadata_routing(self) -> Any:
        """Ask also for whatever the estimator's `fit` asks for."""
        request = super().get_metadata_routing()
        for name, alias in requested_in_fit(self.estimator):
            if request.fit.requests.get(name) is None:
                request.fit.add_request(param=name, alias=alias)
        return request


class Ensemble(Seeded, Composite):
    """A classifier that draws at random. A subclass fills `_grow`, which gets canonical order."""

    def _grow(self, data: Data, rng: np.random.Generator) -> None:
        raise NotImplementedError

    def _fit(self, data: Data) -> None:
        order = data.canonical_order()
        if data.weights is not None:
            order = order[data.weights[order] > 0]
        self._grow(data.take(order), generator(self.random_state))


class Homogeneous(Ensemble, Wrapper):
    """An ensemble of copies of one classifier.

    Args:
        estimator: Any classifier. The default is `C45Classifier()`.
    """

    estimator: Any = field(default=None, kw_only=False)

    def _member(self) -> Any:
        return C45Classifier() if self.estimator is None else self.estimator

    def _fit_member(self, data: Data, rng: np.random.Generator) -> Model:
        return fit_model(self._member(), data, rng, fit_params=self._fit_params)


class ResamplingEnsemble(Ensemble):
    """An ensemble whose members learn from resampled rows.

    Args:
        sampler: Anything with `fit_resample`, in place of the method's own; or "passthrough" for
            no resampling.
        sampling_strategy: The class sizes for the method's own sampler.
    """

    sampler: Step = None
    sampling_strategy: Sizes = "auto"

    def _own_sampler(self) -> Sampler:
        return RandomUnderSampler(sampling_strategy=self.sampling_strategy)

    def _sampler_for(self, data: Data, rng: np.random.Generator) -> Sampler | None:
        """A newly seeded sampler, or None where there is nothing to balance."""
        is_auto = isinstance(self.sampling_strategy, str) and self.sampling_strategy == "auto"
        if self.sampler is not None and not is_auto:
            raise InputError("sampler and sampling_strategy both set the sizes. Give only one.")
        sizes = [size for size in target_of(data).counts if size]
        if len(sizes) == 1 or (self.sampler is None and is_auto and min(sizes) == max(sizes)):
            return None
        sampler = self._own_sampler() if self.sampler is None else as_sampler(self.sampler)
        return None if sampler is None else reseeded(sampler, rng)

    def _resampled(self, data: Data, rng: np.random.Generator) -> Data:
        sampler = self._sampler_for(data, rng)
        return data if sampler is None else resample_for_training(sampler, data)


def rounds(total: int) -> Iterator[int]:
    """Count to `total`, and show it as progress."""
    with progress("Fitting models", total) as advance:
        for done in range(total):
            yield done
            advance(1)


def class_members(data: Data) -> list[Ints]:
    """The rows of each class that has any."""
    return members_of(target_of(data).values)


def draw_within(
    classes: list[Ints], sizes: Iterable[Int], rng: np.random.Generator, replacement: bool = True
) -> list[Ints]:
    """So many rows of each class. Drawn that way, no bag loses a rare one."""
    return [rng.choice(rows, size, replacement) for rows, size in zip(classes, sizes, strict=True)]


def under_sampled_sizes(data: Data, strategy: Sizes) -> Ints:
    """The rows that under-sampling leaves, in each class that has any."""
    sizes = target_of(data).counts
    if strategy != "auto" or np.ptp(sizes[sizes > 0]):
        sizes = target_of(RandomUnderSampler(sampling_strategy=strategy).resample(data)).counts
    return sizes[sizes > 0]


def cut_to(max_samples: float | None, sizes: Ints) -> Ints:
    """Class sizes, cut in proportion to a number of rows or a share of them, but not to none."""
    if max_samples is None:
        return sizes
    total = max_samples if isinstance(max_samples, Integral) else round(max_samples * sizes.sum())
    return apportion(min(int(total), int(sizes.sum())), sizes).clip(1)


def fit_weighted(estimator: Any, data: Data, rng: np.random.Generator, **options: Any) -> Model:
    """`fit_model`, where a classifier that takes no weights gets rows drawn by them."""
    if data.weights is not None and not weight_keyword(estimator):
        rows = rng.choice(len(data), len(data), p=data.weights / data.weights.sum())
        data = replace(data.take(rows), weights=None)
    return fit_model(estimator, data, rng, **options)
