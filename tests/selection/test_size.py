import numpy as np
import pytest

import repset
from repset.selection.cut import class_quotas, rows_to_keep


@pytest.mark.parametrize(
    ("keep", "size"),
    [(0.07, 7), (0.29, 29), (0.57, 57), (0.145, 15), (1e-6, 1), (1, 1), (1.0, 100)],
)
def test_a_float_is_a_share_and_an_int_a_count(keep, size):
    assert rows_to_keep(keep, 100) == size


@pytest.mark.parametrize("keep", [0, 0.0, 101])
def test_an_impossible_size_is_refused(keep):
    with pytest.raises(repset.InputError, match="keep"):
        rows_to_keep(keep, 100)


def test_classes_share_a_size_in_proportion():
    assert class_quotas(5000, np.array([35_000, 12_500, 2500])).tolist() == [3500, 1250, 250]
    assert class_quotas(10, np.array([96, 0, 2, 2])).tolist() == [8, 0, 1, 1]


def test_shares_add_up_and_fit_their_classes():
    rng = np.random.default_rng(0)
    for _ in range(300):
        counts = rng.choice([0, 1, 2, 3, 10, 90], size=6) + np.eye(6, dtype=int)[0]
        size = rng.integers(np.count_nonzero(counts), counts.sum() + 1)
        sizes = class_quotas(size, counts)
        assert sizes.sum() == size
        assert (np.minimum(counts, 1) <= sizes).all()
        assert (sizes <= counts).all()


def test_a_size_under_the_number_of_classes_is_raised_with_a_warning():
    with pytest.warns(repset.RepsetWarning, match="3 rows rather than 2"):
        assert class_quotas(2, np.array([5, 5, 5])).tolist() == [1, 1, 1]
