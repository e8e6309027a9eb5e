from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve

import repset
from repset.evaluation.verdict import Outcome
from repset.metrics.predictions import Predictions
from repset.metrics.significance import Ranking, Significance
from repset.report.plots.maps import MAX_POINTS, change_map
from repset.report.plots.scores import critical_difference, curves
from repset.tables import read_data


def test_users_text_stays_text(command, shop, read_page):
    tag, formula, hidden, name = "</svg><script>x", r"$\frac{$ & $x$", "_{{ 7*7 }}", "<i>年齢\x1b"
    table = shop[["spent", "plan", "left"]].rename(columns={"spent": name})
    table = table.replace({"yes": tag, "no": hidden, "basic": formula})
    table.to_csv("a&b.csv", index=False)
    line = "balance a&b.csv --target left --method random-over --out out.csv --report r.html"
    with matplotlib.rc_context({"text.usetex": True}):
        assert command(*line.split())[0] == 0
    page = read_page("r.html")
    assert not {"script", "i"} & {element for element, _ in page.elements}
    assert {tag, hidden} <= set(page.text_of("td"))
    assert {tag, hidden} <= set(page.pictures["Map of the rows"])
    words = page.pictures["Columns that changed most"]
    assert formula in words
    assert any(word.startswith(r"<i>年齢\x1b (") for word in words)
    assert page.text_of("title") == ["repset balance: a&b.csv"]


def draw_map(sampler, X, y):
    figure, before = Figure(), read_data(X, y)
    caption = change_map(figure, before, sampler.resample(before), sampler.sample_indices_)
    drawn = {
        axes.get_title(): {tuple(xy) for dots in axes.collections[1:] for xy in dots.get_offsets()}
        for axes in figure.axes
    }
    return drawn, caption


def test_the_map_shows_the_very_rows_that_were_removed_and_kept():
    X, y = np.random.default_rng(0).random((50, 2)), np.arange(50) < 10
    sampler = repset.make("random-under", random_state=0)
    drawn, _ = draw_map(sampler, X, y)
    rows, kept = set(map(tuple, X)), set(map(tuple, X[sampler.sample_indices_]))
    assert drawn == {
        "Before: 50 rows": rows,
        "Removed: 30 rows": rows - kept,
        "After: 20 rows": kept,
    }


def test_the_map_of_a_large_table_is_a_sample_that_keeps_the_rare_rows():
    X, y = np.random.default_rng(0).random((100_000, 2)), np.arange(100_000) < 7
    drawn, caption = draw_map(repset.make("random-under", random_state=0), X, y)
    assert set(map(tuple, X[:7])) < drawn["Before: 100,000 rows"]
    assert len(drawn["Before: 100,000 rows"]) <= MAX_POINTS
    assert "drawn at random" in caption


AWKWARD = {
    "one column": {"x": np.arange(12) ** 1.5},
    "identical rows": {"x": [1.5] * 12, "z": ["a"] * 12},
    "gaps": {"x": [1.5, 2.5] + [None] * 10, "empty": [None] * 12, "z": ["a", "b", None] * 4},
    "extremes": {
        "until": ["9999-12-31", "0001-01-01", "2020-05-17"] * 4,
        "x": np.arange(12) * 1e200,
        "z": 1e15 + np.arange(12) % 3,
    },
    "wide": {f"c{at}": np.random.default_rng(at).random(12) for at in range(120)},
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_tables_are_drawn(command, read_page, name):
    pd.DataFrame(AWKWARD[name] | {"y": list("aaabcdefghij")}).to_csv("t.csv", index=False)
    line = "balance t.csv --target y --method random-over --out out.csv --report r.html"
    assert command(*line.split())[0] == 0
    words = read_page("r.html").pictures["Map of the rows"]
    assert {"Made: 18 rows", "4 other classes"} <= set(words)


def test_curves_agree_with_scikit_learn_and_mark_the_decision():
    rng = np.random.default_rng(0)
    chance = rng.random(1_000)
    truth, chosen = rng.random(1_000) < chance**2, chance > 0.7
    said = Predictions(truth * 1, chosen * 1, np.c_[1 - chance, chance], 2, 1)
    figure = Figure()
    curves(figure, [Outcome("smote", predictions=said)], 1, "yes")
    roc, precision, calibration = (axes.lines for axes in figure.axes)
    recall = chosen[truth].mean()
    assert roc[1].get_xydata()[0] == pytest.approx([chosen[~truth].mean(), recall])
    assert precision[1].get_xydata()[0] == pytest.approx([recall, truth[chosen].mean()])
    true, predicted = calibration_curve(truth, chance, n_bins=10)
    assert calibration[0].get_xydata() == pytest.approx(np.c_[predicted, true])


def test_a_bar_joins_only_the_methods_that_do_not_differ():
    pairs = {("a", "b"): 0.5, ("a", "c"): 0.01, ("b", "c"): 0.01}
    ranking = Ranking({"a": 1.4, "b": 1.6, "c": 3}, 12, 0.05, Significance(18, 0.001), 1, {}, pairs)
    figure = Figure()
    critical_difference(figure, ranking)
    bars = [line for line in figure.axes[0].lines if line.get_marker() == "o"]
    assert [list(bar.get_xdata()) for bar in bars] == [[1.4, 1.6]]


def test_a_map_can_be_saved_alone(shop):
    sampler = repset.make("random-under")
    repset.write_map(sampler, shop.drop(columns="left"), shop["left"], "map.png")
    assert Path("map.png").read_bytes().startswith(b"\x89PNG")
    assert not hasattr(sampler, "sample_indices_")
