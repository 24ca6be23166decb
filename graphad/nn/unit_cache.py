"""Keep a frozen wide GIN's units for each surrounding, so that a library's repeats cost little."""

import threading
from itertools import repeat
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

    ``slots`` gives each surrounding's row of ``hidden``, and of the compressed units.
    """

    def __init__(self) -> None:
        self.slots: dict[int, int] = {}
        self.hidden, self.values = _Growing(np.zeros(0)), _Growing(np.zeros(0))
        self.starts = _Growing(np.zeros(1, np.uint64))
        self.columns = _Growing(np.zeros(0, np.uint32))

    @property
    def n_bytes(self) -> int:
        return sum(part.array.nbytes for part in (self.hidden, self.values, self.columns))

    def add(self, hashes: Array, units: Array) -> Array:
        """Store the units of new surroundings, and return their slots."""
        starts, columns, values = compressed(units)
        self.starts.append(self.starts.array[-1] + starts[1:])
        self.columns.append(columns)
        self.values.append(values)
        slots = len(self.slots) + np.arange(len(hashes))
        self.slots.update(zip(hashes.tolist(), slots.tolist(), strict=True))
        return slots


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
            nodes, index = batch.distinct_on_host(radius)
            hashes = batch.environments_to(radius)[radius][nodes]
            slots = np.fromiter(map(cache.slots.get, hashes.tolist(), repeat(-1)), np.int64)
            is_last = radius == len(caches) - 1
            if (is_new := slots < 0).any():
                hidden, units = layer(batch, inputs, nodes[is_new])
                slots[is_new] = cache.add(hashes[is_new], units.numpy())
                if not is_last:
                    cache.hidden.append(hidden.numpy())
            slots = slots[index]
            inputs = Rows(torch.from_numpy(cache.hidden.array), torch.from_numpy(slots))
            rows = cache.starts.array, cache.columns.array, cache.values.array
            _add_up(*rows, slots, batch.owners.numpy(), first_unit, weights.numpy(), sums, products)
            first_unit += gin.units[radius]
        if sum(cache.n_bytes for cache in caches) <= _MOST_BYTES:
            _caches[gin] = caches
    _read_out_in_place(sums.reshape(-1), ROOT_OFFSET)
    return torch.from_numpy(sums), torch.from_numpy(products)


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
