import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import repset
from repset import Chain, InputError, KNNUnd, RandomUnderSampler, RepsetWarning
from repset.sampler import Choice, Sampler, Synthetic

KEPT = [2, 6, 7, 9, 10, 11, 12, 13]


class DropFirstClass(Sampler):
    def _choose(self, rows):
        return Choice(rows.labels > 0, "first class")


class Midpoint(Sampler):
    """Makes one row between the extremes of the last class."""

    def _choose(self, rows):
        members = rows.of_class(rows.classes[-1])
        parents = members[np.argsort(rows.values[members, 0])[[[0, -1]]]].reshape(1, 2)
        return Choice(
            np.arange(len(rows)), synthetic=Synthetic(rows.values[parents].mean(1), parents, "mid")
        )


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("knn-undd", {}, "Did you mean 'knn-und'"),
        ("knn-und", {"n_neighbours": 3}, "Did you mean 'n_neighbors'"),
        ("knn-und", {"n_neighbors": 0}, "a whole number from 1 up or 'auto', not 0"),
        ("knn-und", {"threshold": 1.5}, "threshold must be"),
        ("knn-und", {"metric": "l7"}, "'euclidean' or"),
        ("random-under", {"sampling_strategy": 2.0}, "a number from 0 to 1"),
    ],
)
def test_make_names_the_mistake(name, parameters, message):
    with pytest.raises(InputError, match=message):
        repset.make(name, **parameters)


def test_no_class_vanishes(line):
    sampler = DropFirstClass()
    with pytest.warns(RepsetWarning, match="class 'no'"):
        assert len(sampler.fit_resample(*line)[0]) == 14
    assert sampler.record_["reason"][0].as_py() == "its class would vanish"


def test_a_frame_keeps_its_index_and_exact_identifiers(line):
    frame = pd.DataFrame({"id": 9007199254740993 + np.arange(14), "x": line[0][:, 0]})
    frame.index = np.arange(113, 99, -1)
    labels = pd.Series(line[1], frame.index)
    for y in (labels, labels.reset_index(drop=True)):
        pd.testing.assert_frame_equal(
            KNNUnd(n_neighbors=3).fit_resample(frame, y)[0], frame.iloc[KEPT]
        )
    polars = pl.from_pandas(frame)
    assert KNNUnd(n_neighbors=3).fit_resample(polars, line[1])[0].equals(polars[KEPT])


def test_random_sampling_leaves_a_wide_matrix_sparse():
    X = sparse.random(2000, 200_000, 1e-5, "csr", rng=0)
    sampler = RandomUnderSampler()
    new_X, _ = sampler.fit_resample(X, np.arange(2000) < 100)
    assert new_X.shape == (200, 200_000)
    assert (new_X != X[sampler.sample_indices_]).nnz == 0


def test_a_chain_equals_its_steps_and_records_original_rows(line):
    steps = [KNNUnd(n_neighbors=3), Midpoint(), RandomUnderSampler(sampling_strategy={"no": 2})]
    chain = Chain(steps, random_state=0)
    new_X, new_y = chain.fit_resample(*line, sample_weight=np.arange(14.0))
    X, y = line
    for step in chain.steps_:
        X, y = step.fit_resample(X, y)
    np.testing.assert_equal((new_X, new_y), (X, y))

    record = chain.record_.to_pylist()
    assert (record[8]["fate"], record[8]["neighbor"]) == ("removed", 7)
    assert (record[14]["fate"], record[14]["parent"], record[14]["other_parent"]) == ("made", 2, 9)
    assert [row["reason"] for row in record].count("not drawn at random") == 2
    assert (new_X[-1], chain.sample_weight_[-1]) == (77, 5.5)


def test_a_chain_decides_column_roles_once(line):
    frame = pd.DataFrame({"x": line[0][:, 0], "noise": np.arange(14) % 2 * 1.5})
    chain = Chain([RandomUnderSampler(sampling_strategy={"no": 9}), KNNUnd(ignore="noise")])
    chain.fit(frame, line[1])
    assert [step.columns_[1].role for step in chain.steps_] == ["ignored", "ignored"]


def test_fit_sets_the_weights_and_groups_that_fit_resample_does(line):
    given = {"sample_weight": np.arange(1.0, 15), "groups": np.arange(14) // 7}
    fitted, resampled = (repset.SMOTE(k_neighbors=1, random_state=0) for _ in range(2))
    resampled.fit_resample(*line, groups=None, sample_weight=given["sample_weight"])
    fitted.fit(*line, sample_weight=given["sample_weight"])
    assert fitted.sample_weight_.tolist() == resampled.sample_weight_.tolist()
    assert len(fitted.sample_weight_) == 20
    cut = repset.RandomUnderSampler().fit(*line, **given)
    assert cut.groups_.tolist() == (cut.sample_indices_ // 7).tolist()
