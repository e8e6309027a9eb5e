import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from repset import C45Classifier, InputError, LeastCost, MetaCost, RepsetWarning

LABELLED = pd.DataFrame([[0, 9], [1, 0]], index=["yes", "no"], columns=["yes", "no"])


@pytest.mark.parametrize("costs", [[[0, 1], [9, 0]], {"yes": 9}, LABELLED, pd.Series({"yes": 9})])
def test_two_classes_get_elkans_threshold(mixed, costs):
    X, y = mixed
    model = LeastCost(LogisticRegression(), costs).fit(X, y)
    assert model.costs_.tolist() == [[0, 1], [9, 0]]
    assert ((model.predict(X) == "yes") == (model.predict_proba(X)[:, 1] > 0.1)).all()


def test_the_cheapest_class_need_not_be_likely():
    X, y = np.zeros((10, 1)), list("aaaaabcccc")
    model = LeastCost(C45Classifier(), [[0, 1, 9], [1, 0, 1], [9, 1, 0]]).fit(X, y)
    np.testing.assert_allclose(model.expected_costs(X[:1]), [[3.7, 0.9, 4.6]])
    assert model.predict(X[:1]).tolist() == ["b"]
    assert LeastCost(C45Classifier()).fit(X, y).costs_.max(axis=1).tolist() == [1, 5, 1.25]


@pytest.mark.parametrize(
    "costs",
    [[[0, 1]], [[0, 1], [2]], [[0, np.nan], [1, 0]], {"yes": -1}, {"yes": "x"}, {"ya": 2}, "x"],
)
def test_refuses_costs_that_make_no_sense(line, costs):
    with pytest.raises(InputError, match=r"cost|no class"):
        LeastCost(C45Classifier(), costs).fit(*line)


def test_metacost_relabels_rows_whose_risk_is_worth_the_cost():
    X = np.repeat([0.0, 1.0], 100)[:, None]
    y = np.arange(200) >= 170  # 30% of the second group
    model = MetaCost(LogisticRegression(), {True: 9}, random_state=0).fit(X, y)
    assert model.estimator_.predict([[0], [1]]).tolist() == [False, True]
    with pytest.warns(RepsetWarning, match="no row is best labelled True"):
        assert not MetaCost(LogisticRegression(), {}, random_state=0).fit(X, y).predict(X).any()


def test_metacost_does_not_pass_off_scores_as_probabilities():
    X = np.repeat([0.0, 1.0], 10)[:, None]
    assert not MetaCost(LinearSVC(), n_estimators=2).fit(X, X[:, 0] > 0).is_calibrated
