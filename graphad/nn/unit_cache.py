"""Keep a frozen wide GIN's units for each surrounding, so that a library's repeats cost little."""

import threading
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from graphad.graphs.batch import GraphBatch
from graphad.nn.gin import GIN, ROOT_OFFSET, Rows
from graphad.nn.sparse_products import compressed
from graphad.support.arrays import Array
from graphad.support.compiling import compiled

_MOST_BYTES = 128 * 2**20


class _Growing:
    """An array that is appended to, with room to spare."""

    def __init__(self, first: Array) -> None:
        self._buffer, self._length = first, len(first)

    @property
    def array(self) -> Array:
        return self._buffer[: self._length]

    def append(self, rows: Array) -> None:
        start, self._length = self._length, self._length + len(rows)
        if self._length > len(self._buffer):
            larger = np.empty((2 * self._length, *rows.shape[1:]), self._buffer.dtype)
            larger[:start] = self._buffer[:start].reshape(start, *rows.shape[1:])
            self._buffer = larger
        self._buffer[start : self._length] = rows


class _LayerCache:
    """One layer's outputs for each surrounding that it has seen.

    ``table`` is a hash table of each surrounding and its slot: its row of ``hidden``, and of the
    compressed units. A slot of -1 marks a free place.
    """

    def __init__(self) -> None:
        self.table, self.n_slots = np.full((2**12, 2), -1), 0
        self.hidden, self.values = _Growing(np.zeros(0)), _Growing(np.zeros(0))
        self.starts = _Growing(np.zeros(1, np.uint64))
        self.columns = _Growing(np.zeros(0, np.uint32))

    @property
    def n_bytes(self) -> int:
        return sum(part.array.nbytes for part in (self.hidden, self.values, self.columns))

    def slots_of(self, hashes: Array) -> tuple[Array, Array]:
        """Return each node's slot, and one node of each new surrounding, whose units come next."""
        if 3 * (self.n_slots + len(hashes)) > 2 * len(self.table):
            held = self.table[self.table[:, 1] >= 0]
            self.table = np.full((2 ** (3 * (self.n_slots + len(hashes))).bit_length(), 2), -1)
            _look_up(self.table, held[np.argsort(held[:, 1]), 0], 0)
        slots, new = _look_up(self.table, hashes, self.n_slots)
        self.n_slots += len(new)
        return slots, new

    def add(self, units: Array) -> None:
        starts, columns, values = compressed(units)
        self.starts.append(self.starts.array[-1] + starts[1:])
        self.columns.append(columns)
        self.values.append(values)


# The units depend on the weights, which key the memory, and on the surroundings, which key a slot.
_caches: WeakKeyDictionary[GIN, list[_LayerCache]] = WeakKeyDictionary()
_lock = threading.Lock()


@torch.no_grad()
def cached_embeddings(gin: GIN, batch: GraphBatch, weights: Tensor) -> tuple[Tensor, Tensor]:
    """Return each graph's embedding, and each node's units times ``weights``.

    The GIN is in float64 on the CPU, and its weights never change again.
    """
    sums, products = np.zeros((len(batch), sum(gin.units))), np.zeros(len(batch.owners))
    with _lock:
        # A memory is put back only once it is whole, so that an interrupt cannot corrupt it.
        caches = _caches.pop(gin, None) or [_LayerCache() for _ in gin.units]
        inputs, first_unit = gin.features(batch), 0
        for radius, (layer, cache) in enumerate(zip(gin.layers, caches, strict=True)):
            slots, new = cache.slots_of(batch.environments_to(radius)[radius])
            if len(new):
                hidden, units = layer(batch, inputs, new)
                cache.add(units.numpy())
                if radius < len(caches) - 1:
                    cache.hidden.append(hidden.numpy())
            inputs = Rows(torch.from_numpy(cache.hidden.array), torch.from_numpy(slots))
            rows = cache.starts.array, cache.columns.array, cache.values.array
            _add_up(*rows, slots, batch.owners.numpy(), first_unit, weights.numpy(), sums, products)
            first_unit += gin.units[radius]
        if sum(cache.n_bytes for cache in caches) <= _MOST_BYTES:
            _caches[gin] = caches
    _read_out_in_place(sums.reshape(-1), ROOT_OFFSET)
    return torch.from_numpy(sums), torch.from_numpy(products)


@compiled()
def _look_up(table: Array, hashes: Array, n_slots: int) -> tuple[Array, Array]:
    """Find each hash by linear probing, and give any that is new the next slot."""
    slots, new, n_new = np.empty(len(hashes), np.int64), np.empty(len(hashes), np.int64), 0
    for node, wanted in enumerate(hashes):
        place = wanted & (len(table) - 1)
        while table[place, 1] >= 0 and table[place, 0] != wanted:
            place = (place + 1) & (len(table) - 1)
        if table[place, 1] < 0:
            table[place, 0], table[place, 1], new[n_new] = wanted, n_slots + n_new, node
            n_new += 1
        slots[node] = table[place, 1]
    return slots, new[:n_new]


@compiled()
def _read_out_in_place(sums: Array, offset: float) -> None:
    """Apply ``read_out`` to the sums in one pass.

    Torch's three passes over so wide an array would take an eighth of all the scoring time.
    """
    for at in range(len(sums)):
        sums[at] = np.sqrt(sums[at] + offset) - np.sqrt(offset)


@compiled()
def _add_up(
    starts: Array,
    columns: Array,
    values: Array,
    slots: Array,
    owners: Array,
    first_unit: int,
    weights: Array,
    sums: Array,
    products: Array,
) -> None:
    for node in range(len(slots)):
        row, product = sums[owners[node]], 0.0
        for at in range(starts[slots[node]], starts[slots[node] + 1]):
            unit = np.uint64(first_unit + columns[at])
            row[unit] += values[at]
            product += values[at] * weights[unit]
        products[node] += product
