"""Our samplers inside imbalanced-learn, and its samplers inside ours."""

import re

import imblearn
import numpy as np
import pandas as pd
import pytest
from imblearn.combine import SMOTEENN
from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.over_sampling import SMOTE, SMOTENC, RandomOverSampler
from imblearn.pipeline import make_pipeline
from imblearn.tensorflow import balanced_batch_generator
from imblearn.under_sampling import RandomUnderSampler, TomekLinks
from imblearn.utils import estimator_checks
from quick import QUICK, for_classes
from scipy import sparse
from sklearn import config_context
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import repset
from repset import _IMBLEARN_NAMES
from repset.catalog import make_for
from repset.registry import SAMPLERS
from repset.sampler import Cleaner, OverSampler, UnderSampler
from repset.sampler.chain import Sequential

pytestmark = pytest.mark.filterwarnings("ignore::repset.RepsetWarning")

X, y = make_classification(200, 4, weights=[0.8], flip_y=0.1, random_state=0)
MANY, FEW = np.bincount(y)
COLOURS = np.random.default_rng(0).choice(["red", "green"], 200)
FRAME = pd.DataFrame({"id": np.arange(200), "a": X[:, 0], "colour": COLOURS, "b": X[:, 1]})
BALANCERS = [name for name in for_classes(SAMPLERS) if "balance" in SAMPLERS[name].jobs]
# These also get a corner of the checks' table, which would take them too long.
QUICKER = {
    "cluster-centers": {},
    "ebus": {},
    "guided-under": {},
    "kmeans-smote": {},
    "genetic-oversampling": {"population_size": 2, "n_generations": 0},
    "instance-hardness": {"estimator": GaussianNB(), "cv": 2},
}
AGAINST_OUR_PROMISES = {
    "knn-und": {
        "check_samplers_fit_resample": "it wants all but the smallest class cut, and KNN-Und "
        "spares one that is not much larger than that"
    },
    "random-over": {"check_target_type": "it wants several labels refused"},
    "random-under": {"check_target_type": "it wants several labels refused"},
}


@pytest.mark.parametrize("name", BALANCERS)
def test_passes_its_sampler_checks(name, monkeypatch):
    sampler = make_for("balance", name, QUICK.get(name, {}) | QUICKER.get(name, {}), seed=0)
    if name in QUICKER:
        X, y = estimator_checks.sample_dataset_generator()
        monkeypatch.setattr(
            estimator_checks, "sample_dataset_generator", lambda: (X[:50, :3], y[:50])
        )
    elif not isinstance(sampler, Sequential):  # it checks class sizes only for its own families
        monkeypatch.setattr(estimator_checks, "BaseOverSampler", OverSampler)
        monkeypatch.setattr(estimator_checks, "BaseUnderSampler", UnderSampler)
        monkeypatch.setattr(estimator_checks, "BaseCleaningSampler", Cleaner)
    failed = {}
    for instance, check in estimator_checks.estimator_checks_generator(sampler):
        try:
            check(instance)
        except Exception as error:
            failed[check.func.__name__] = error
    assert failed.keys() == AGAINST_OUR_PROMISES.get(name, {}).keys(), failed


def test_lets_routed_groups_and_weights_pass():
    params = {"groups": np.arange(200) % 9, "sample_weight": 1 + y}
    with config_context(enable_metadata_routing=True):
        model = LogisticRegression().set_fit_request(sample_weight=False)
        options = {"cv": GroupKFold(2), "scoring": repset.scorer("auc"), "params": params}
        scores = cross_val_score(make_pipeline(repset.SMOTE(), model), X, y, **options)
    assert scores.min() > 0.7


def test_names_its_columns_in_a_pipeline():
    frame = pd.DataFrame(X, columns=list("abcd"))
    steps = repset.SMOTE(), StandardScaler(), LogisticRegression()
    pipeline = make_pipeline(*steps).fit(frame, y)
    assert (pipeline.n_features_in_, list(pipeline.feature_names_in_)) == (4, list("abcd"))
    assert list(pipeline[:-1].get_feature_names_out()) == list("abcd")
    with config_context(enable_metadata_routing=True):
        assert pipeline.fit(X, y).score(X, y) > 0.7
    assert not hasattr(pipeline[0], "feature_names_in_")


@pytest.mark.parametrize(
    ("sampler", "strategy", "share"),
    [
        (repset.RandomUnderSampler(), {0: 20, 1: 10}, 1 / 3),
        (repset.SMOTE(), "auto", 0.5),
        (repset.Chain([repset.ENN(), repset.RandomOverSampler()]), "auto", 0.5),
    ],
)
def test_balances_the_bags_of_its_ensemble(sampler, strategy, share):
    bagging = BalancedBaggingClassifier(n_estimators=2, sampler=sampler, sampling_strategy=strategy)
    for bag in bagging.fit(X, y).estimators_:
        assert bag[-1].tree_.value[0, 0, 1] == pytest.approx(share)


@pytest.mark.parametrize(
    ("sampler", "size"), [(repset.RandomOverSampler(), MANY), (repset.NearMiss(), FEW)]
)
def test_balances_the_batches_of_its_generator(sampler, size):
    batches, _ = balanced_batch_generator(X, y, sampler=sampler, batch_size=1000)
    assert np.bincount(next(batches)[1]).tolist() == [size, size]


def test_its_generator_cannot_drop_synthetic_rows_in_silence():
    with pytest.raises(ValueError, match="read-only"):
        balanced_batch_generator(X, y, sampler=repset.SMOTE())


def test_sample_indices_list_the_copies():
    sampler = repset.RandomOverSampler()
    np.testing.assert_array_equal(sampler.fit_resample(X, y)[0], X[sampler.sample_indices_])


@pytest.mark.parametrize("wrap", [np.array, sparse.csr_matrix, pd.DataFrame])
@pytest.mark.parametrize(
    "sampler",
    [
        SMOTE(sampling_strategy={"yes": 100}, random_state=0),
        SMOTEENN(random_state=0),
        RandomOverSampler(random_state=0),
        RandomUnderSampler(replacement=True, random_state=0),
    ],
    ids=lambda sampler: type(sampler).__name__,
)
def test_resampled_learns_what_its_pipeline_does(sampler, wrap):
    labels, model = np.where(y, "yes", "no"), LogisticRegression(tol=1e-9)
    ours = repset.Resampled(sampler, model).fit(wrap(X), labels)
    theirs = make_pipeline(sampler, model).fit(wrap(X), labels)
    np.testing.assert_allclose(ours.predict_proba(wrap(X)), theirs.predict_proba(wrap(X)), 1e-5)
    assert type(ours.sampler_) is type(sampler)


@pytest.mark.parametrize("sampler", [SMOTE(), SMOTENC([2]), SMOTENC(["colour"])])
def test_its_samplers_take_a_raw_table_and_keep_its_weights(sampler):
    chain = repset.Chain([sampler], random_state=0)
    new_X, new_y = chain.fit_resample(FRAME, y, sample_weight=1 + y)
    pd.testing.assert_frame_equal(new_X[:200], FRAME, check_dtype=False)
    assert np.bincount(new_y).tolist() == [MANY, MANY]
    assert set(new_X.colour[200:]) == {"red", "green"}
    assert new_X.a[200:].between(X[y == 1, 0].min(), X[y == 1, 0].max()).all()
    assert new_X.a.nunique() > 250
    np.testing.assert_array_equal(chain.sample_weight_, 1 + new_y)
    pd.testing.assert_frame_equal(chain.fit_resample(FRAME, y)[0], new_X)


class Head:
    def fit_resample(self, X, y):
        return X[:50], y[:50]


def test_a_chain_records_the_rows_of_any_sampler():
    chain = repset.Chain([Head(), None, TomekLinks()]).fit(X, y)
    links = TomekLinks()
    links.fit_resample(X[:50], y[:50])
    assert chain.sample_indices_.tolist() == links.sample_indices_.tolist()
    assert chain.record_["reason"][50].as_py() == "removed by Head"
    assert repset.Chain([None]).fit_resample(X, y)[0].shape == X.shape
    with pytest.raises(repset.InputError, match="must have fit_resample"):
        repset.Chain([SMOTE]).fit(X, y)


@pytest.mark.parametrize(
    "cls", [repset.BalancedBagging, repset.BalancedForest, repset.EasyEnsemble, repset.RUSBoost]
)
@pytest.mark.parametrize("sampler", [SMOTE(), RandomUnderSampler(), "passthrough"], ids=str)
def test_ensembles_take_its_samplers(cls, sampler):
    one, two = (cls(sampler=sampler, n_estimators=3, random_state=0).fit(X, y) for _ in range(2))
    np.testing.assert_array_equal(one.predict_proba(X), two.predict_proba(X))
    assert one.score(X, y) > 0.7


def test_a_search_tunes_and_skips_samplers():
    chain = repset.Chain([SMOTE(), repset.ENN(), repset.ENN()], random_state=0)
    grid = [
        {"sampler": [None, "passthrough", RandomUnderSampler(random_state=0)]},
        {"sampler__smote__k_neighbors": [1, 9], "sampler__enn-2": [None]},
        {"sampler__smote": [None], "sampler__enn-1": [None], "sampler__enn-2": [None]},
    ]
    search = GridSearchCV(repset.Resampled(chain, LogisticRegression()), grid, scoring="roc_auc")
    scores = search.set_params(cv=2, error_score="raise").fit(X, y).cv_results_["mean_test_score"]
    plain = GridSearchCV(LogisticRegression(), {}, scoring="roc_auc", cv=2).fit(X, y).best_score_
    assert np.isclose(scores, plain).tolist() == [True, True, False, False, False, True]
    named = repset.Chain([("up", SMOTE())]).set_params(up__k_neighbors=2).fit(X, y)
    assert named.steps_[0].k_neighbors == 2


@pytest.mark.parametrize("name", _IMBLEARN_NAMES)
def test_its_names_give_a_call_that_runs(name):
    assert not hasattr(repset, name)
    with pytest.raises(AttributeError, match=re.escape(_IMBLEARN_NAMES[name])):
        getattr(repset, name)
    with pytest.raises(ImportError, match=re.escape(_IMBLEARN_NAMES[name])):
        exec(f"from repset import {name}")
    names = {"y_true": y, "y_pred": y, "sizes": {0: 9}, "categorical_features": []}
    names |= {"sampler": None, "estimator": DecisionTreeClassifier(), "func": None}
    assert eval(_IMBLEARN_NAMES[name], globals() | names | {"imblearn": imblearn}) is not None


def test_every_sampler_and_model_of_its_is_here_or_explained():
    packages = imblearn.combine, imblearn.ensemble, imblearn.over_sampling, imblearn.under_sampling
    assert {name for each in packages for name in each.__all__} <= {
        *repset.__all__,
        *_IMBLEARN_NAMES,
    }
