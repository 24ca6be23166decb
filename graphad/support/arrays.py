"""Small operations on NumPy arrays that several layers share."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

Array = NDArray[Any]


def offsets_of(counts: Sequence[int] | Array) -> Array:
    """Return where each of several runs starts, and where the last one ends."""
    offsets = np.zeros(len(counts) + 1, dtype=np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def members_of(offsets: Array, runs: Array) -> Array | slice:
    """Return the positions within the chosen runs, as a slice (no copy) if the runs adjoin."""
    if len(runs) and (np.diff(runs) == 1).all():
        return slice(int(offsets[runs[0]]), int(offsets[runs[-1] + 1]))
    sizes = offsets[runs + 1] - offsets[runs]
    return np.repeat(offsets[runs] - offsets_of(sizes)[:-1], sizes) + np.arange(sizes.sum())


def bounded_runs(costs: Array, indices: Array, max_count: int, max_cost: int) -> Iterator[Array]:
    """Cut ``indices`` into runs bounded in count and in cost. A huge item goes alone."""
    ends = np.cumsum(costs[indices])
    start = 0
    while start < len(indices):
        spent = ends[start - 1] if start else 0
        affordable = int(np.searchsorted(ends, spent + max_cost, side="right"))
        stop = max(start + 1, min(start + max_count, affordable))
        yield indices[start:stop]
        start = stop


def bytes_of(texts: pa.Array) -> tuple[Array, Array]:
    """Return the offsets and the read-only bytes of a column of strings with no nulls."""
    offsets = np.frombuffer(texts.buffers()[1], np.int32, len(texts) + 1, 4 * texts.offset)
    content = np.frombuffer(texts.buffers()[2], np.uint8)
    return offsets - offsets[0], content[offsets[0] : offsets[-1]]


def texts_of(offsets: Array, content: Array) -> pa.Array:
    """Do the reverse of ``bytes_of``."""
    buffers = pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(content)
    return pa.StringArray.from_buffers(len(offsets) - 1, *buffers)


def positions_in(known: Array, wanted: Array) -> Array:
    """Return where each wanted value first stands among the known ones, or -1."""
    if not len(known):
        return np.full(len(wanted), -1)
    order = np.argsort(known, kind="stable")
    candidates = order[np.searchsorted(known[order], wanted).clip(max=len(known) - 1)]
    return np.where(known[candidates] == wanted, candidates, -1)


def row_hashes(values: Array) -> Array:
    """Hash each row of numbers, ignoring differences that only rounding could make."""
    steps = np.rint(values.reshape(len(values), -1).astype(np.float64) * 1e4).astype(np.int64)
    weights = np.random.default_rng(0).integers(2**62, size=steps.shape[1]) | 1
    return steps @ weights


def shuffled(numbers: Array) -> Array:
    """Hash each whole number, which puts them in an order that is random but never changes."""
    return pd.util.hash_array(numbers).view(np.int64)


def distinct_hashes(hashes: Array) -> tuple[Array, Array]:
    """Return the distinct hashes, ascending, and each one's place there, as ``np.unique`` does.

    Sorting positions along with the hashes' high bits is several times as fast as an argsort.
    """
    low_bits = (1 << len(hashes).bit_length()) - 1
    order = hashes & ~low_bits | np.arange(len(hashes))
    order.sort()
    order &= low_bits
    ascending = hashes[order]
    if (ascending[1:] < ascending[:-1]).any():
        # A stable sort has little to do where only a few are out of place.
        rest = np.argsort(ascending, kind="stable")
        order, ascending = order[rest], ascending[rest]
    is_first, places = np.ones(len(hashes), bool), np.empty(len(hashes), np.int32)
    is_first[1:] = ascending[1:] != ascending[:-1]
    places[order] = is_first.cumsum(dtype=np.int32) - 1
    return ascending[is_first], places


def mixed(hashes: Array, more: Array) -> Array:
    """Hash each pair of whole numbers, in which the order matters."""
    return shuffled(shuffled(hashes) + more)


def number_hashes(numbers: Array) -> Array:
    """Hash whole numbers exactly, and others to 12 digits, past which parsers of text disagree."""
    fractions, exponents = np.frexp(np.nan_to_num(numbers))
    with np.errstate(over="ignore"):
        rounded = np.ldexp(np.rint(fractions * 2.0**40), exponents - 40)
    # Adding zero turns -0.0 into 0.0.
    bits = (np.where(numbers == np.rint(numbers), numbers, rounded) + 0.0).view(np.int64)
    return shuffled(np.where(np.isnan(numbers), -1, bits))


def usual_reach(values: Array) -> float:
    """Return how far nine in ten values stray from the median, if they stray at all.

    The few furthest never count, and nor do those at the median, so a column that is mostly zero
    is measured by its other values. Where only a few differ, there is no reach, and 0 is returned.
    """
    distances = np.abs(values - np.median(values))
    distances = np.sort(distances[distances > 0])
    rank = min(int(0.9 * len(distances)), len(distances) - 1 - few_of(len(values)))
    return float(distances[rank]) if rank >= 0 else 0.0


def few_of(count: int) -> int:
    """Return how many of ``count`` records can be put down to slips: 1%, from one to five."""
    return min(max(count // 100, 1), 5)


def merged(old: Array, new: Array, order: Array, n_old: int) -> Array:
    """Pick by ``order`` from ``n_old`` old rows and then the new ones.

    Either array may hold only the first of its rows, and the result stops where one is lacking.
    """
    is_new = order >= n_old
    positions = np.where(is_new, order - n_old, order)
    is_held = np.logical_and.accumulate(positions < np.where(is_new, len(new), len(old)))
    return np.concatenate([old, new])[np.where(is_new, positions + len(old), positions)[is_held]]
