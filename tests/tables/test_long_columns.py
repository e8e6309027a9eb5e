import warnings

import numpy as np
import pyarrow as pa
import pytest

from repset.tables import cells, long_columns, read_table, stored_values
from repset.tables.hashing import hash_rows

RNG = np.random.default_rng(0)
N = 600
DECIMALS = [
    f"{x:.{d}f}" for x, d in zip(RNG.normal(0, 1e5, N), RNG.integers(9, size=N), strict=True)
]
COLUMNS = {
    "decimals": [*DECIMALS[4:], "", "-0.0", ".5", "007"],
    **{f"one {odd}": [*DECIMALS[1:], odd] for odd in ("1.2.3", "-", "5.", "1e3", "0." + "3" * 17)},
    "codes": RNG.choice(["", "a", "\0a", "a ", "é", "1234567", "?"], N),
    "longer": RNG.choice(["abcdefgh", "bbcdefgh", "c"], N),
    "grouped": RNG.choice(["1,200.5", "3", "NA"], N),
    "strays": [*RNG.choice([*list("123456789"), "10", "11"], N - 1), "oops"],
    "dates": RNG.choice(["2024-03-05", "2023-01-31", ""], N),
    "flags": RNG.choice(["yes", "No", None], N),
}


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
def test_the_shortcuts_for_long_columns_change_nothing(monkeypatch, kind):
    given = pa.table({name: pa.array(list(of), kind) for name, of in COLUMNS.items()}).slice(3)
    plain = read_table(given)
    monkeypatch.setattr(long_columns, "MIN_ROWS", 1)
    monkeypatch.setattr(cells, "SAMPLE", 100)
    monkeypatch.setattr(stored_values, "BLOCK_ROWS", 64)
    quick = read_table(given)
    assert quick.columns == plain.columns
    assert (quick.hashes() == hash_rows(plain.source.matrix)).all()
    np.testing.assert_array_equal(quick.source.matrix, plain.source.matrix)


def test_the_shortcut_for_a_few_words_changes_nothing(monkeypatch):
    rng = np.random.default_rng(0)
    words = ["a", "B ", " a", "", "?", "NA", "yes", "No", "t", "A11", "5", "May 5", "none", None]
    given = pa.table({f"c{at}": rng.choice(rng.choice(words, 3), 20) for at in range(100)})
    with warnings.catch_warnings(action="ignore"):
        quick = read_table(given)
        monkeypatch.setattr(cells, "FEW_CELLS", -1)
        plain = read_table(given)
    assert quick.columns == plain.columns
    np.testing.assert_array_equal(quick.source.matrix, plain.source.matrix)
