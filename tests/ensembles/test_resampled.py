import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from repset import SMOTE, C45Classifier, KNNUnd, RandomUnderSampler, Resampled


def test_only_the_training_rows_are_resampled(mixed):
    X, y = mixed
    model = Resampled(SMOTE(random_state=0), C45Classifier()).fit(X, y)
    by_hand = C45Classifier().fit(*SMOTE(random_state=0).fit_resample(X, y))
    assert model.estimator_.tree_.counts[0].tolist() == [(y == "no").sum()] * 2
    np.testing.assert_allclose(model.predict_proba(X), by_hand.predict_proba(X))
    assert not hasattr(model.sampler, "sample_indices_")


def test_weights_follow_their_rows(line):
    sampler = KNNUnd(n_neighbors=3, threshold=2)
    model = Resampled(sampler, C45Classifier()).fit(*line, sample_weight=np.arange(1, 15))
    assert model.estimator_.tree_.counts[0].tolist() == [77 - 9, 28]


class Parrot(KNeighborsClassifier):
    def predict_proba(self, X):
        return np.c_[1 - X[:, 0], X[:, 0]]


def test_probabilities_are_corrected_to_the_true_shares():
    X, y = np.random.default_rng(0).random((1000, 1)), np.arange(1000) < 20
    model = Resampled(RandomUnderSampler(), Parrot(), correct_priors=True).fit(X, y)
    assert model.predict_proba([[0.5], [0.9]])[:, 1] == pytest.approx([0.02, 0.1552], abs=5e-5)
    assert model.predict([[0.9], [0.99]]).tolist() == [False, True]


def test_a_column_that_one_part_ignores_is_ignored_by_all(mixed):
    X, y = mixed
    model = Resampled(SMOTE(ignore="answer"), C45Classifier(ignore="day"))
    model.fit(X.assign(answer=y), y)
    assert [c.name for c in model.estimator_.columns_ if c.role == "ignored"] == ["day", "answer"]
    assert len(model.predict(X)) == len(X)
