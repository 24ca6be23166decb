"""The quick ways to number hashes and texts, against NumPy's, pandas' and Arrow's."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from graphad.support import numbering
from graphad.support.arrays import distinct_hashes


def test_a_hash_keeps_its_number_as_the_table_grows():
    rng, table = np.random.default_rng(0), numbering.Numbering()
    hashes = rng.choice(rng.integers(-(2**63), 2**63, 20_000), 50_000)
    numbers = [table.numbers_of(part)[0] for part in np.split(hashes, 25)]
    assert np.concatenate(numbers).tolist() == pd.factorize(hashes)[0].tolist()


@pytest.mark.parametrize("hashes_collide", [False, True])
def test_texts_are_numbered_by_first_mention(hashes_collide, monkeypatch):
    monkeypatch.setattr(numbering, "_RUN", 64)
    if hashes_collide:
        monkeypatch.setattr(numbering, "_text_hashes", lambda at, _: np.diff(at).astype(np.int64))
    names = ["", "é", "口座", *map(str, range(200))]
    texts = [""] * 70 + np.random.default_rng(0).choice(names, 600).tolist()
    sliced = pa.array(["left out", *texts[:300]])[1:]
    numbers, distinct = numbering.numbered_texts([sliced, pa.array(texts[300:])])
    assert distinct.to_pylist() == list(dict.fromkeys(texts))
    assert distinct.take(numbers).to_pylist() == texts


def test_renumbering_drops_the_numbers_that_are_never_mentioned():
    numbers, old = numbering.renumbered(np.array([5, 2, 5, 0, 2]), 7)
    assert (numbers.tolist(), old.tolist()) == ([0, 1, 0, 2, 1], [5, 2, 0])


@pytest.mark.parametrize("largest", [2**63, 2**12, 3])
@pytest.mark.parametrize("count", [0, 1, 1024])
def test_distinct_hashes_are_numpys_even_where_only_low_bits_differ(largest, count):
    rng = np.random.default_rng(0)
    hashes = rng.choice(rng.integers(-largest, largest, 500), count)
    expected = np.unique(hashes, return_inverse=True)
    assert [part.tolist() for part in distinct_hashes(hashes)] == [p.tolist() for p in expected]
