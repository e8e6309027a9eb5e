import numpy as np
from sklearn.metrics import roc_auc_score

from repset import GeneticOverSampler
from repset.balancing.genetic_oversampling import _auc

rng = np.random.default_rng(0)
y = np.arange(150) < 25
X = rng.normal(size=(150, 3)) + y[:, None]


def test_the_best_fitness_never_falls_and_rows_stay_within_their_class():
    sampler = GeneticOverSampler(n_generations=12, random_state=0)
    made = sampler.fit_resample(X, y)[0][150:]
    history = sampler.fitness_history_[True]
    assert len(history) == 13
    assert history == sorted(history)
    assert history[0] < history[-1] < 1
    assert len(made) == 100
    assert (made.clip(X[y].min(axis=0), X[y].max(axis=0)) == made).all()


def test_a_first_box_spans_a_row_and_its_neighbours():
    points = np.r_[0:3, 50:53, 100:400][:, None] + 0.5
    sampler = GeneticOverSampler(n_regions=1, k_neighbors=2, n_generations=0, random_state=0)
    made = sampler.fit_resample(points, np.arange(306) < 6)[0][306:, 0] % 50
    assert np.histogram(made, 2, (0.5, 2.5))[0].sum() == 294
    assert 1.4 < made.mean() < 1.6


def test_the_fitness_is_the_auc_with_ties():
    scores = X[:, 0].round()
    assert np.isclose(_auc(scores[y], np.sort(scores[~y])), roc_auc_score(y, scores))
