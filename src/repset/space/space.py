"""Every metric, as a way of encoding rows."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property, partial
from itertools import compress
from typing import Literal, Self, TypeAlias, get_args

import numpy as np

from repset.arrays import Floats, Ints, Mask
from repset.errors import InputError, unknown
from repset.space.categories import Categories, ClassProfiles
from repset.space.markers import describe_markers, find_bulk
from repset.space.points import Form, Points
from repset.space.scaling import MAX_COORDINATE, Scale, fit_scaling, fit_whitening, scale_as_one
from repset.space.sums import Aggregate, columns_of, moments, through
from repset.space.words import Texts
from repset.tables import Column, Kind, Table

Metric: TypeAlias = Literal[
    "euclidean", "manhattan", "cosine", "mahalanobis", "heom", "hvdm", "gower"
]

# These metrics define their own scaling, and their own rule for missing values.
OWN_SCALE: dict[Metric, Scale] = {"heom": "range", "hvdm": "standard", "gower": "range"}
FORMS = {"manhattan": Form.ABSOLUTE, "gower": Form.MEAN_OF_KNOWN}
HVDM_DEVIATIONS = 4
SECONDS_PER_DAY = 86_400
# Whitening mixes the columns, so a marker any farther out would drown the rest of its row.
MAX_WHITENED_DEVIATIONS = 1e6
MAX_MARKER_SPANS_IN_VECTORS = 3


class Space:
    """A metric fitted on the rows of `table`, which `points` holds encoded.

    Args:
        labels: Class codes, which only HVDM needs.
        aggregate: Measures a larger table to fit on, with the scale "range" or None. `table` then
            need only show each column's extremes, and a missing value if it has any.

    Attributes:
        notes: Sentences for the summary.

    Examples:
        >>> from repset.tables import read_table
        >>> Space(read_table([[2.5], [5.0], [12.5]])).points.coordinates.ravel().tolist()
        [0.0, 0.25, 1.0]
    """

    def __init__(
        self,
        table: Table,
        metric: Metric = "euclidean",
        scale: Scale = "range",
        labels: Ints | None = None,
        aggregate: Aggregate | None = None,
    ) -> None:
        if metric not in get_args(Metric):
            raise unknown("metric", metric, get_args(Metric))
        if scale not in (scales := ("range", "standard", "robust", None)):
            raise unknown("scale", scale, scales)
        self.metric = metric
        self.scale = OWN_SCALE.get(metric, scale)
        self.notes: list[str] = []
        self._power = 1 if metric == "manhattan" else 2

        self._texts = Texts(table)
        table = self._texts.table(table)
        # With `aggregate`, two more rows will stand for the limits of the ordinary values.
        values = np.vstack([table.values[:2], table.values]) if aggregate else table.values
        whole = aggregate or (lambda measure, _: measure(values))
        self._sort_columns(table)
        levels = partial(columns_of, chosen=self._levels)
        self.categories = Categories(levels(values), aggregate and through(aggregate, levels))
        self._missing_mismatches = self.categories.expected_mismatches()
        self._missing_costs: Floats = np.ones(np.count_nonzero(self._numbers))

        self._fit_bulk(table, whole, shows_all=aggregate is None)
        ordinary = self._without_markers(values)
        if aggregate:  # `table` may show only the markers, not the limits of the rest
            ordinary[:2, self._numbers] = self._bulk.low, self._bulk.high
        self._fit_scaling(table, columns_of(ordinary, self._numbers))
        if metric in OWN_SCALE:
            self._missing_mismatches[:] = 1
        if metric == "hvdm":
            self._fit_hvdm(values, labels)
        self._fit_points(values, ordinary, whole)

    def encode(self, values: Floats, features: Sequence[Column] | None = None) -> Points:
        """The points of other rows, given in the units of the table's `values`."""
        return self._encode(self._texts.values(values, features))

    def points_of(self, table: Table) -> Points:
        """The points of another table, which may have texts of its own."""
        return self.encode(table.values, table.features)

    def holding(self, points: Points) -> Self:
        """The same metric, with these points in place of its own."""
        space = copy(self)
        space.points = points
        return space

    def vectors(self, points: Points, max_axes: int = 64, lower_bound: bool = False) -> Floats:
        """Plain vectors without missing values, for models that need them.

        A category column takes up to `max_axes` coordinates. Where it has no more levels than
        that, Euclidean distances between complete rows are preserved, except that markers are
        drawn in to a few spans from their column. With `lower_bound`, none is ever overstated.
        """
        coordinates = points.coordinates
        if points.has_nan:
            coordinates = np.where(np.isnan(coordinates), self._moments[0], coordinates)
        if self._has_markers:
            coordinates = coordinates.clip(*self._vector_limits)
        if not points.codes.shape[1]:
            return coordinates
        one_hot = self.categories.one_hot(points.codes, max_axes, lower_bound)
        return np.hstack([coordinates, one_hot])

    def preserves(self, points: Points) -> Mask:
        """The rows whose numbers add to a squared distance what their `vectors` and spreads do."""
        preserved = np.full(points.n_rows, points.form == Form.SQUARES)
        if points.has_nan:
            preserved &= ~np.isnan(points.coordinates).any(axis=1)
        if self._has_markers:
            low, high = self._vector_limits
            preserved &= ((points.coordinates >= low) & (points.coordinates <= high)).all(axis=1)
        return preserved

    def _sort_columns(self, table: Table) -> None:
        """Which columns count as numbers, as categories, and as HVDM's class profiles."""
        values, is_hvdm = table.values, self.metric == "hvdm"
        informative = ~np.isnan(values[0])
        informative[~informative] = ~np.isnan(values[:, ~informative]).all(axis=0)
        if self.metric == "gower":
            informative &= np.fmin.reduce(values, axis=0) < np.fmax.reduce(values, axis=0)
        nominal = table.is_category | (of_kind(table, Kind.BOOLEAN) & is_hvdm)
        self._numbers = informative & ~nominal
        self._levels = informative & nominal & (not is_hvdm)
        self._profiled = informative & nominal & is_hvdm

    def _fit_scaling(self, table: Table, numbers: Floats) -> None:
        exempt = of_kind(table, Kind.BOOLEAN)[self._numbers]
        self._scaling = fit_scaling(numbers, self._bulk, self.scale, exempt)
        if self.scale is None:
            self._scaling.unit[of_kind(table, Kind.DATE)[self._numbers]] = SECONDS_PER_DAY
            return
        positions, is_vector = table.schema.positions, table.schema.is_vector
        for position in np.unique(positions[is_vector]):
            vector = (positions == position) & is_vector
            scale_as_one(self._scaling, vector[self._numbers], is_alone=bool(vector.all()))

    def _fit_bulk(self, table: Table, whole: Aggregate, shows_all: bool) -> None:
        numbers = through(whole, lambda part: columns_of(part, self._numbers))
        self._bulk = find_bulk(columns_of(table.values, self._numbers), numbers, shows_all)
        self._has_markers = bool(self._bulk.markers)
        if self._has_markers:
            columns = list(compress(table.features, self._numbers))
            counts = numbers(lambda part: self._bulk.excludes(part).sum(axis=0), sum)
            self.notes += describe_markers(self._bulk, columns, counts)

    def _without_markers(self, values: Floats) -> Floats:
        if not self._has_markers:
            return values
        values, numbers = values.copy(), values[:, self._numbers]
        values[:, self._numbers] = np.where(self._bulk.excludes(numbers), np.nan, numbers)
        return values

    def _fit_hvdm(self, values: Floats, labels: Ints | None) -> None:
        if labels is None:
            raise InputError("metric='hvdm' needs class labels. Give them, or use metric='heom'.")
        self._scaling = self._scaling._replace(unit=self._scaling.unit * HVDM_DEVIATIONS)
        self._profiles = ClassProfiles(values[:, self._profiled], labels)
        # A missing value costs 1 for its column, however many coordinates that takes.
        width = self._profiles.width
        costs = np.full(np.count_nonzero(self._profiled) * width, 1 / width)
        self._missing_costs = np.concatenate([self._missing_costs, costs])

    def _fit_points(self, values: Floats, ordinary: Floats, whole: Aggregate) -> None:
        scaled = self._scale(ordinary)
        if (has_nan := _has_nan(scaled)) or self.metric in ("cosine", "mahalanobis"):
            whole = through(through(whole, self._without_markers), self._scale)
            self._moments = moments(scaled, self._power, whole)
        else:
            self._complete = scaled
        if self.metric == "mahalanobis":
            self._fit_mahalanobis(scaled)
        self.points = self._points(scaled, self.categories.own_codes, has_nan)
        if self._has_markers:
            low = np.fmin.reduce(self.points.coordinates, axis=0)
            high = np.fmax.reduce(self.points.coordinates, axis=0)
            room = MAX_MARKER_SPANS_IN_VECTORS * (high - low).max(initial=0)
            self._vector_limits = low - room, high + room
            self.points = self._encode(values)

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        """A missing value stands at its column's mean, and adds the column's spread around it."""
        return moments(self._complete, self._power)

    def _fit_mahalanobis(self, scaled: Floats) -> None:
        mean, spread = self._moments
        # Standardising changes no distance, but keeps small units from passing for redundancy.
        deviation = np.sqrt(np.where(spread > 0, spread, 1))
        self._whitening = (
            fit_whitening(np.nan_to_num(scaled - mean) / deviation) / deviation[:, None]
        )
        self._max_offsets = MAX_WHITENED_DEVIATIONS * deviation
        self._moments = mean, spread * (self._whitening**2).sum(axis=1)
        columns, components = self._whitening.shape
        if components < columns:
            self.notes.append(
                f"Mahalanobis distance uses {components} principal components, because "
                f"{len(scaled):,} rows do not determine the covariance of {columns:,} columns."
            )

    def _scale(self, values: Floats) -> Floats:
        scaled = self._scaling.apply(columns_of(values, self._numbers))
        if self._has_markers:
            scaled = scaled.clip(-MAX_COORDINATE, MAX_COORDINATE)
        if self.metric == "hvdm":
            return np.hstack([scaled, *self._profiles.encode(values[:, self._profiled])])
        return scaled

    def _encode(self, values: Floats) -> Points:
        scaled = self._scale(values).copy()  # the caller may go on to change `values`
        codes = self.categories.encode(columns_of(values, self._levels))
        return self._points(scaled, codes, _has_nan(scaled))

    def _points(self, coordinates: Floats, codes: Ints, has_nan: bool) -> Points:
        spread: Floats = np.zeros(len(codes))
        # einsum, unlike BLAS, treats every row alike, so that equal rows stay equal.
        if has_nan and self.metric not in OWN_SCALE:
            missing, (mean, spreads) = np.isnan(coordinates), self._moments
            coordinates = np.where(missing, mean, coordinates)
            spread, has_nan = np.einsum("ij,j->i", missing, spreads), False
        if self.metric == "mahalanobis":
            offsets = (coordinates - self._moments[0]).clip(-self._max_offsets, self._max_offsets)
            coordinates = np.einsum("ij,jk->ik", offsets, self._whitening)
        if self.metric == "cosine":
            coordinates, spread = _on_unit_sphere(coordinates, spread)
        return Points(
            np.ascontiguousarray(coordinates),
            codes,
            spread,
            self._missing_costs,
            self._missing_mismatches,
            FORMS.get(self.metric, Form.SQUARES),
            has_nan,
            has_spread=bool(spread.any()),
        )


def of_kind(table: Table, kind: Kind) -> Mask:
    return np.array([column.kind is kind for column in table.features], dtype=bool)


def _has_nan(values: Floats) -> bool:
    return bool(np.isnan(values.min(initial=0)))


def _on_unit_sphere(coordinates: Floats, spread: Floats) -> tuple[Floats, Floats]:
    """Points whose distance is √(2 − 2 cos). A row of zeros is at right angles to all others."""
    squared = np.einsum("ij,ij->i", coordinates, coordinates) + spread
    zero = squared == 0
    squared[zero] = 1
    return coordinates / np.sqrt(squared)[:, None], spread / squared + zero
