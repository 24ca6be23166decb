"""Numbers that are respelled a shape at a time are those that one cell at a time gives."""

import random

import pyarrow as pa
import pytest

from graphad.readers.tables import numbers
from graphad.readers.tables.numbers import AmountReader, NumberStyle

BEFORE = [""] * 5 + ["$", "-", "(", "€ ", "-$", ".", "Rs.", "\u2212", "x"]
BETWEEN = [*",,.. '\u00a0e-", "e-", ",-"]
AFTER = [""] * 5 + [")", " m2", "m3", " m5", "%", " %", " €", " DR", "-", ",-", ".", " kg", "円"]


def written(rng):
    first, *others = (
        "".join(rng.choices("0001234579", k=rng.choice([1, 2, 3, 3, 4])))
        for _ in range(rng.randint(1, 4))
    )
    rest = "".join(rng.choice(BETWEEN) + digits for digits in others)
    return rng.choice(BEFORE) + first + rest + rng.choice(AFTER)


@pytest.mark.parametrize("mark", [".", ","])
def test_a_column_is_respelled_as_its_cells_are(mark):
    rng, style = random.Random(0), NumberStyle([], mark, ",")
    cells = ["1,234e-9029", *(written(rng) for _ in range(3_000))]
    found = AmountReader("", ["1 kg"], style).respell(pa.array(cells), "a file", [])
    assert found.to_pylist() == list(map(style.respell, cells))


def test_a_long_column_has_few_cells_taken_apart(monkeypatch):
    seen, take_apart = [], numbers._taken_apart
    monkeypatch.setattr(numbers, "_taken_apart", lambda cell: seen.append(cell) or take_apart(cell))
    amounts = [cents / 100 for cents in range(1, 10**7, 499)]
    cells = pa.array([f"${amount:,.2f}" for amount in amounts])
    assert AmountReader("", [], NumberStyle([], ".", ",")).numbers(cells).tolist() == amounts
    assert len(seen) < len(amounts) / 20
