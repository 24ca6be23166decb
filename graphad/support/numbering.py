"""Number millions of hashes or texts in order of first mention."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from graphad.support.arrays import Array, bytes_of
from graphad.support.compiling import compiled

# So many are looked up at once. Fewer texts than this do not repay loading the loops.
_RUN = 2**18


class Numbering:
    """A hash table that gives each hash which it has not met the next number."""

    def __init__(self) -> None:
        # Rows of a hash and its number. A number of -1 marks a free place.
        self._table, self._count = np.full((2**12, 2), -1), 0

    def numbers_of(self, hashes: Array) -> tuple[Array, Array]:
        """Return the number of each hash, and the position of the first of each that is new."""
        if 3 * (self._count + len(hashes)) > 2 * len(self._table):
            held = self._table[self._table[:, 1] >= 0]
            self._table = np.full((2 ** (2 * (self._count + len(hashes))).bit_length(), 2), -1)
            _look_up(self._table, held[np.argsort(held[:, 1]), 0], 0)
        numbers, new = _look_up(self._table, hashes, self._count)
        self._count += len(new)
        return numbers, new


def numbered_texts(columns: Sequence[pa.Array]) -> tuple[Array, pa.Array]:
    """Return the indices and the dictionary of Arrow's ``dictionary_encode`` of joined columns.

    They hold strings and no nulls. This is three times as fast: hashing, looking up and comparing
    each have a loop of their own, in which the processor waits for many cache misses at once.
    """
    if sum(map(len, columns)) > _RUN:
        runs = [column[at : at + _RUN] for column in columns for at in range(0, len(column), _RUN)]
        numbering, parts, firsts = Numbering(), [], []
        for run in runs:
            numbers, new = numbering.numbers_of(_text_hashes(*bytes_of(run)))
            parts.append(numbers.astype(np.int32))
            firsts.append(run.take(new))
        distinct = pa.concat_arrays(firsts)
        # This fails only if two texts share a hash.
        with ThreadPoolExecutor(2) as threads:
            if all(threads.map(lambda part, run: distinct.take(part).equals(run), parts, runs)):
                return np.concatenate(parts), distinct
    encoded = pa.concat_arrays(columns).dictionary_encode()
    return encoded.indices.to_numpy(), encoded.dictionary


@compiled()
def _text_hashes(offsets: Array, content: Array) -> Array:
    """Hash each text by FNV-1a, and fold the high bits into the low ones that choose a place."""
    hashes = np.empty(len(offsets) - 1, np.uint64)
    for text in range(len(hashes)):
        total = np.uint64(0xCBF29CE484222325)
        for byte in content[offsets[text] : offsets[text + 1]]:
            total = (total ^ np.uint64(byte)) * np.uint64(0x100000001B3)
        hashes[text] = total ^ total >> np.uint64(32)
    return hashes.view(np.int64)


@compiled()
def _look_up(table: Array, hashes: Array, count: int) -> tuple[Array, Array]:
    """Find each hash by linear probing, and give any that is new the next number."""
    numbers, new, n_new = np.empty(len(hashes), np.int64), np.empty(len(hashes), np.int64), 0
    for at, wanted in enumerate(hashes):
        place = wanted & (len(table) - 1)
        while table[place, 1] >= 0 and table[place, 0] != wanted:
            place = (place + 1) & (len(table) - 1)
        if table[place, 1] < 0:
            table[place, 0], table[place, 1], new[n_new] = wanted, count + n_new, at
            n_new += 1
        numbers[at] = table[place, 1]
    return numbers, new[:n_new]


def renumbered(numbers: Array, count: int) -> tuple[Array, Array]:
    """Number again, by first mention, numbers under ``count``. Also return the old of each new."""
    firsts = np.full(count, len(numbers), np.int32)
    np.minimum.at(firsts, numbers, np.arange(len(numbers), dtype=np.int32))
    order = np.argsort(firsts)[: np.count_nonzero(firsts < len(numbers))]
    new = np.empty(count, np.int32)
    new[order] = np.arange(len(order))
    return new[numbers], order
