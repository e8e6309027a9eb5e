import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from imblearn.over_sampling import RandomOverSampler

import repset
from repset.selection.deduplicate import Deduplicate
from repset.space import Space
from repset.tables import read_table
from repset.tables.dataset import read_dataset

RNG = np.random.default_rng(0)
Y = (np.arange(90) < 20).astype(int)
NUMBERS = ((RNG.normal(size=(90, 40)) + Y[:, None] / 4) * RNG.lognormal(size=40)).astype("f4")
LISTS = pa.array(list(NUMBERS))
CONTAINERS = {
    "pandas arrays": pd.DataFrame({"e": list(NUMBERS)}),
    "pandas arrow": pd.DataFrame({"e": pd.array(LISTS, pd.ArrowDtype(LISTS.type))}),
    "series": pd.Series(list(NUMBERS)),
    "polars list": pl.DataFrame({"e": LISTS}),
    "polars array": pl.DataFrame({"e": NUMBERS}),
    "arrow": pa.table({"e": LISTS}),
    "arrow fixed": pa.table({"e": LISTS.cast(pa.list_(pa.float32(), 40))}),
}


def column(table):
    return table if isinstance(table, pd.Series) else table["e"]


def as_matrix(table):
    return np.array(list(column(table).to_numpy()), "f4")


@pytest.mark.parametrize("given", CONTAINERS.values(), ids=CONTAINERS)
@pytest.mark.parametrize("sampler", [repset.SMOTE(random_state=0), repset.ENN()], ids=str)
def test_an_embedding_gives_the_rows_of_its_unscaled_numbers_in_its_own_type(given, sampler):
    expected, _ = sampler.set_params(scale=None).fit_resample(NUMBERS, Y)
    found, _ = sampler.set_params(scale="range").fit_resample(given, Y)
    assert [each.describe() for each in sampler.columns_] == ["vector (40 numbers)"]
    assert np.array_equal(as_matrix(found), expected)
    assert type(found) is type(given)
    kind = "type" if isinstance(given, pa.Table) else "dtype"
    assert getattr(column(found), kind) == getattr(column(given), kind)


def test_synthetic_vectors_are_lists_or_arrays_like_the_real_ones_and_may_be_missing():
    frame = pd.DataFrame({"lists": NUMBERS.tolist(), "arrays": [None] * 8 + list(NUMBERS[8:])})
    new = repset.SMOTE(random_state=0).fit_resample(frame, Y)[0][90:]
    assert {type(cell) for cell in new["lists"]} == {list}
    assert {cell is None or cell.dtype for cell in new["arrays"]} == {True, np.dtype("f4")}


def test_beside_other_columns_a_vector_keeps_its_shape_and_counts_as_one():
    frame = pd.DataFrame({"e": list(1000.0 * NUMBERS), "age": RNG.normal(size=90)})
    coordinates = Space(read_table(frame), scale="standard").points.coordinates
    assert np.ptp(coordinates[:, :40] / NUMBERS) < 1e-6
    assert coordinates[:, :40].var(axis=0).sum() == pytest.approx(coordinates[:, 40].var())


def test_lists_of_several_lengths_are_no_vector_and_new_rows_must_fit():
    assert read_table(pd.DataFrame({"e": [[1], [1, 2], [1]]})).columns[0].kind == "category"
    model = repset.KNNClassifier().fit(CONTAINERS["arrow"], Y)
    assert (model.predict(CONTAINERS["polars array"]) == model.predict(CONTAINERS["arrow"])).all()
    with pytest.raises(repset.InputError, match="'e' must have 40 numbers"):
        model.predict(pd.DataFrame({"e": list(NUMBERS[:, :5])}))


def test_an_embedding_goes_from_parquet_to_parquet(tmp_path):
    pq.write_table(pa.table({"e": LISTS, "class": Y}), tmp_path / "in.parquet")
    dataset = read_dataset(tmp_path / "in.parquet", "class")
    dataset.write(repset.SMOTE(random_state=0).resample(dataset.data), tmp_path / "out.parquet")
    expected, _ = repset.SMOTE(random_state=0, scale=None).fit_resample(NUMBERS, Y)
    assert np.array_equal(as_matrix(pq.read_table(tmp_path / "out.parquet")), expected)


def test_deduplicate_merges_near_copies_that_agree_in_all_else():
    base = RNG.normal(5, 1, size=(60, 48))
    sources = np.r_[:60, 0, 0, 0, 1, 2, 3]
    vectors = base[sources] + RNG.normal(0, 0.02, (66, 48))
    vectors[60] = vectors[0]
    frame = pd.DataFrame({"e": list(vectors), "shop": ["a"] * 65 + ["b"]})
    y = np.r_[np.zeros(64, int), 1, 0]
    sampler = Deduplicate().fit(frame, y, sample_weight=np.full(66, 2))
    kept = sampler.sample_indices_
    assert np.bincount(sources[kept]).tolist() == [1, 1, 2, 2] + [1] * 56
    weights = np.bincount(sources[kept], sampler.sample_weight_)
    assert weights.tolist() == (2 * np.bincount(sources)).tolist()
    assert {0, 60} & set(kept)  # the commonest form
    order = RNG.permutation(66)
    again = Deduplicate().fit(frame.iloc[order], y[order]).sample_indices_
    assert np.array_equal(np.sort(vectors[order][again], axis=0), np.sort(vectors[kept], axis=0))
    assert len(Deduplicate().fit(vectors).sample_indices_) == 65
    assert len(Deduplicate(similarity=0.95).fit(vectors).sample_indices_) == 60


@pytest.mark.parametrize("spell", [lambda row: str(row.tolist()), str], ids=["list", "numpy"])
def test_vectors_written_as_text_are_read_and_written_so(spell, tmp_path):
    numbers = NUMBERS.astype(float).round(2)
    frame = pd.DataFrame({"e": [None, *map(spell, numbers[1:])], "band": ["[0, 1]", "[1, 2]"] * 45})
    frame.assign(y=Y).to_csv(tmp_path / "in.csv", index=False)
    dataset = read_dataset(tmp_path / "in.csv", "y")
    assert [column.kind for column in dataset.columns] == ["vector", "category"]
    np.testing.assert_array_equal(dataset.data.table.values[1:, :40], numbers[1:])
    result = repset.SMOTE(random_state=0).resample(dataset.data)
    for name in ("out.csv", "out.parquet"):
        dataset.write(result, tmp_path / name)
        written = read_dataset(tmp_path / name, "y").data.table.values
        np.testing.assert_array_equal(written, result.table.values)
    new, _ = repset.SMOTE(random_state=0).fit_resample(frame, Y)
    np.testing.assert_array_equal(read_table(new).values, result.table.values)


def test_compare_sees_a_shift_in_an_embedding():
    first, second = (pd.DataFrame({"e": list(part), "x": Y[::2]}) for part in np.split(NUMBERS, 2))
    second["e"] += 5
    assert repset.compare(first, second).differ
    with pytest.raises(repset.InputError, match="'e' must hold vectors of one length"):
        repset.compare(first, second.assign(e=1.5))


def test_another_librarys_sampler_takes_an_embedding():
    X = pd.DataFrame(
        {"e": list(np.random.default_rng(0).normal(size=(12, 8))), "x": np.arange(12) / 7}
    )
    more, y = repset.Chain([RandomOverSampler()]).fit_resample(X, [0] * 9 + [1] * 3)
    assert np.bincount(y).tolist() == [9, 9]
    assert {tuple(cell) for cell in more["e"]} == {tuple(cell) for cell in X["e"]}


def test_written_vectors_are_found_below_many_missing_cells():
    cells = [None] * 150 + [str(row) for row in NUMBERS.tolist()]
    assert read_table(pd.DataFrame({"e": cells})).columns[0].width == 40
