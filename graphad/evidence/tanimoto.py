"""Find the nearest records by Tanimoto similarity, between bit sets packed as rows of int64."""

from typing import Any

import numpy as np
import torch
from numba.extending import intrinsic
from torch import Tensor

from graphad.support.arrays import Array
from graphad.support.compiling import compiled

# So many records, a byte for each of their bits, stay in the processor's cache.
_BLOCK, _STRIP = 512, 64
# A byte can count this many shared bits, four at a time.
_MOST_IN_A_BYTE = 252
_MANY_QUERIES, _FEW_BITS_A_WORD = 128, 6
_GPU_CELLS = 2**26


def most_similar_on(queries: Tensor, reference: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Run ``most_similar`` on the device of the reference set."""
    if reference.is_cuda:
        return most_similar_by_product(queries.to(reference.device), reference, k)
    similarities, positions = most_similar(queries.numpy(), reference.numpy(), k)
    return torch.from_numpy(similarities), torch.from_numpy(positions)


def most_similar_by_product(queries: Tensor, reference: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Find the same as ``most_similar`` by matrix products, for a GPU.

    Products of zeros and ones are exact at any precision that it may use.
    """
    shifts = torch.arange(64, device=reference.device)
    rows, columns = ((t[:, :, None] >> shifts & 1).flatten(1).float() for t in (queries, reference))
    top_k = []
    for some in rows.split(max(_GPU_CELLS // len(columns), 1)):
        shared = (some @ columns.T).double()
        union = (some.sum(1, keepdim=True) + columns.sum(1) - shared).clamp(min=1)
        top_k.append((shared / union).topk(min(k, len(columns))))
    return torch.cat([best.values for best in top_k]), torch.cat([best.indices for best in top_k])


@intrinsic
def _count_bits(context: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, args: builder.ctpop(args[0])


@compiled()
def most_similar(queries: Array, reference: Array, k: int) -> tuple[Array, Array]:
    """Return the k highest similarities, descending, and their positions, earliest first.

    Many queries with few bits repay a table of which reference records hold each bit.
    """
    k, n_words, sizes = min(k, len(reference)), reference.shape[1], _sizes(queries)
    similarities = np.full((len(queries), k), -1.0)
    positions = np.zeros((len(queries), k), np.int64)
    by_table = len(queries) >= _MANY_QUERIES and sizes.sum() <= _FEW_BITS_A_WORD * queries.size
    bits, offsets = _listed_bits(queries[: len(queries) if by_table else 0], np.int64(4))
    holders = np.zeros((64 * n_words + 1 if by_table else 1, _BLOCK), np.uint8)
    counts, tallies = np.zeros(_BLOCK, np.uint8), np.zeros(_BLOCK, np.int64)
    shared, their_sizes = np.zeros(_BLOCK, np.float32), np.zeros(_BLOCK, np.float32)
    columns = np.zeros((n_words, _BLOCK), np.int64)
    for start in range(0, len(reference), _BLOCK):
        block = reference[start : start + _BLOCK]
        for record, size in enumerate(_sizes(block)):
            their_sizes[record] = size
            for place in range(0 if by_table else n_words):
                columns[place, record] = block[record, place]
        n_listed = len(block) if by_table else 0
        their_bits, their_offsets = _listed_bits(block[:n_listed], np.int64(1))
        _mark(holders, their_bits, their_offsets, 1)
        for query in range(len(queries)):
            if by_table:
                _shared_by_table(holders, bits[offsets[query] : offsets[query + 1]], counts, shared)
            else:
                _shared_by_words(columns, queries[query], tallies, shared)
            size, worst = sizes[query], similarities[query, k - 1]
            for first in range(0, len(block), _STRIP):
                if not _may_beat(shared, their_sizes, first, size, worst):
                    continue
                for at in range(first, min(first + _STRIP, len(block))):
                    both = np.float64(shared[at])
                    union = max(size + their_sizes[at] - both, 1)
                    if both > worst * union and both / union > worst:
                        _insert(similarities[query], positions[query], both / union, start + at)
                        worst = similarities[query, k - 1]
        _mark(holders, their_bits, their_offsets, 0)
    return similarities, positions


@compiled()
def _sizes(rows: Array) -> Array:
    sizes = np.zeros(len(rows), np.int64)
    for row in range(len(rows)):
        for place in range(rows.shape[1]):
            sizes[row] += _count_bits(rows[row, place])
    return sizes


@compiled()
def _listed_bits(rows: Array, multiple: int) -> tuple[Array, Array]:
    """List each row's bits as a run, padded to a multiple with a bit that no row has."""
    offsets = np.zeros(len(rows) + 1, np.int64)
    for row, size in enumerate(_sizes(rows)):
        offsets[row + 1] = offsets[row] + (size + multiple - 1) // multiple * multiple
    bits = np.full(offsets[-1], 64 * rows.shape[1], np.uint32)
    for row in range(len(rows)):
        end = offsets[row]
        for place, word in enumerate(rows[row]):
            while word:
                bits[end] = 64 * place + _count_bits(~word & word - 1)
                end, word = end + 1, word & word - 1
    return bits, offsets


@compiled()
def _mark(holders: Array, bits: Array, offsets: Array, value: int) -> None:
    for record in range(len(offsets) - 1):
        for bit in bits[offsets[record] : offsets[record + 1]]:
            holders[bit, record] = value


@compiled(inline="always")
def _shared_by_words(columns: Array, words: Array, tallies: Array, shared: Array) -> None:
    for place, word in enumerate(words):
        for record in range(_BLOCK if word else 0):
            tallies[record] += _count_bits(word & columns[place, record])
    for record in range(_BLOCK):
        shared[record], tallies[record] = np.int32(tallies[record]), 0


@compiled(inline="always")
def _shared_by_table(holders: Array, bits: Array, counts: Array, shared: Array) -> None:
    for record in range(_BLOCK):
        shared[record] = 0
    for first in range(0, len(bits), _MOST_IN_A_BYTE):
        for at in range(first, min(first + _MOST_IN_A_BYTE, len(bits)), 4):
            a, b, c, d = bits[at], bits[at + 1], bits[at + 2], bits[at + 3]
            for n in range(_BLOCK):
                counts[n] += holders[a, n] + holders[b, n] + holders[c, n] + holders[d, n]
        for record in range(_BLOCK):
            shared[record] += np.float32(counts[record])
            counts[record] = 0


@compiled(inline="always")
def _may_beat(shared: Array, sizes: Array, first: int, size: int, worst: float) -> bool:
    """Say whether any record of a strip may beat ``worst``, with a margin for float32."""
    gain, loss, least = np.float32(1 + worst), np.float32(worst), np.float32(worst * size - 0.01)
    beats = False
    for record in range(np.uint64(first), np.uint64(first + _STRIP)):
        beats |= gain * shared[record] - loss * sizes[record] > least
    return beats


@compiled(inline="always")
def _insert(descending: Array, positions: Array, similarity: float, position: int) -> None:
    slot = len(descending) - 1
    while slot and descending[slot - 1] < similarity:
        descending[slot], positions[slot] = descending[slot - 1], positions[slot - 1]
        slot -= 1
    descending[slot], positions[slot] = similarity, position
