"""Keep a frozen wide GIN's units for each surrounding, so that a library's repeats cost little."""

import threading
from typing import cast
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from graphad.graphs.batch import GraphBatch
from graphad.nn.gin import GIN, LAYER_NORM_EPSILON, ROOT_OFFSET, WideLayer
from graphad.nn.sparse_products import SparseRows
from graphad.support.arrays import Array
from graphad.support.compiling import compiled
from graphad.support.numbering import Numbering

_MOST_BYTES = 128 * 2**20
# The units of so many nodes stay in the processor's cache.
_NODES_AT_ONCE = 256


class _Growing:
    """An array that is appended to, with room to spare."""

    def __init__(self, first: Array) -> None:
        self._buffer, self._length = first, len(first)

    def __len__(self) -> int:
        return self._length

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

    ``slots`` numbers the surroundings, which gives each its row of ``hidden`` and of the ``units``.
    """

    def __init__(self, layer: WideLayer, first_unit: int) -> None:
        self.slots, self.first_unit = Numbering(), first_unit
        self.hidden, self.values = _Growing(np.zeros(0)), _Growing(np.zeros(0))
        self.starts = _Growing(np.zeros(1, np.uint64))
        self.columns = _Growing(np.zeros(0, np.uint32))
        # A frozen batch norm is a scale and a shift, which become part of the widening.
        norm = layer.unit_norm
        means, variances = cast(tuple[Tensor, Tensor], (norm.running_mean, norm.running_var))
        scales = (variances + norm.eps).rsqrt()
        self.weight, self.shifts = layer.widen.weight.T * scales, -scales * means
        self.cut = layer.cut

    @property
    def units(self) -> tuple[Array, Array, Array]:
        return self.starts.array, self.columns.array, self.values.array

    @property
    def n_bytes(self) -> int:
        return sum(part.array.nbytes for part in (self.hidden, self.values, self.columns))

    def add(self, hidden: Tensor) -> None:
        """Keep the units that fire for these hidden rows."""
        widened = (hidden @ self.weight).numpy()
        ends, columns, values = _fired(widened, self.shifts.numpy(), float(self.cut))
        self.starts.append(len(self.values) + ends)
        self.columns.append(self.first_unit + columns)
        self.values.append(values)


# The units depend on the weights, which key the memory, and on the surroundings, which key a slot.
_caches: WeakKeyDictionary[GIN, list[_LayerCache]] = WeakKeyDictionary()
_lock = threading.Lock()


@torch.no_grad()
def cached_embeddings(gin: GIN, batch: GraphBatch, weights: Tensor) -> tuple[SparseRows, Tensor]:
    """Return each graph's embedding, and each node's units times ``weights``.

    The GIN is in float64 on the CPU, reads no edge features, and its weights never change again.
    """
    with _lock:
        # A memory is put back only once it is whole, so that an interrupt cannot corrupt it.
        caches = _caches.pop(gin, None) or [
            _LayerCache(layer, sum(gin.units[:radius])) for radius, layer in enumerate(gin.layers)
        ]
        slots = _slots(gin, caches, batch)
        units, offsets = tuple(cache.units for cache in caches), batch.node_offsets.numpy()
        starts, columns, values, products = _read_out(units, slots, offsets, weights.numpy())
        if sum(cache.n_bytes for cache in caches) <= _MOST_BYTES:
            _caches[gin] = caches
    return SparseRows(starts, columns, values, gin.output_dim), torch.from_numpy(products)


def _slots(gin: GIN, caches: list[_LayerCache], batch: GraphBatch) -> Array:
    """Return each node's slot in each layer, and work out the surroundings that are new."""
    slots = np.empty((len(caches), len(batch.owners)), np.int64)
    hashes, adjacency = batch.environments_to(len(caches) - 1), batch.adjacency
    arcs = adjacency.starts.numpy(), adjacency.sources.numpy()
    inputs, rows = batch.node_table.double().numpy(), batch.node_rows.numpy()
    for radius, (layer, cache) in enumerate(zip(gin.layers, caches, strict=True)):
        slots[radius], new = cache.slots.numbers_of(hashes[radius])
        for first in range(0, len(new), _NODES_AT_ONCE):
            nodes = new[first : first + _NODES_AT_ONCE]
            received, degrees = map(torch.from_numpy, _received(*arcs, inputs, rows, nodes))
            hidden = layer.hidden(torch.from_numpy(inputs[rows[nodes]]), (received, degrees))
            cache.add(hidden)
            if radius < len(caches) - 1:
                cache.hidden.append(hidden.numpy())
        inputs, rows = cache.hidden.array, slots[radius]
    return slots


@compiled()
def _received(
    starts: Array, sources: Array, inputs: Array, rows: Array, nodes: Array
) -> tuple[Array, Array]:
    """Sum and count the inputs of these nodes' neighbours. ``rows`` gives each node's input."""
    sums, degrees = np.zeros((len(nodes), inputs.shape[1])), np.empty(len(nodes), np.int64)
    for at, node in enumerate(nodes):
        degrees[at] = starts[node + 1] - starts[node]
        for arc in range(starts[node], starts[node + 1]):
            total, added = sums[at], inputs[rows[sources[arc]]]
            for column in range(len(total)):
                total[column] += added[column]
    return sums, degrees


@compiled(fastmath={"reassoc", "contract"})
def _fired(widened: Array, shifts: Array, cut: float) -> tuple[Array, Array, Array]:
    """End ``WideLayer.forward``: normalise each row, and list by how much units pass the cut."""
    ends, width, end = np.empty(len(widened), np.uint64), len(shifts), 0
    columns, values = np.empty(widened.size, np.uint32), np.empty(widened.size)
    for at in range(len(widened)):
        row, mean, variance = widened[at], 0.0, 0.0
        for unit in range(width):
            row[unit] += shifts[unit]
            mean += row[unit]
        mean /= width
        for unit in range(width):
            variance += (row[unit] - mean) ** 2
        spread = np.sqrt(variance / width + LAYER_NORM_EPSILON)
        least = mean + cut * spread
        for unit in range(width):
            if row[unit] > least:
                columns[end], values[end] = unit, (row[unit] - least) / spread
                end += 1
        ends[at] = end
    return ends, columns[:end], values[:end]


@compiled()
def _read_out(
    layers: tuple[tuple[Array, Array, Array], ...], slots: Array, offsets: Array, weights: Array
) -> tuple[Array, Array, Array, Array]:
    """Sum each graph's units and apply ``read_out``. Also multiply each node's by ``weights``."""
    n_graphs, width, one = len(offsets) - 1, len(weights), np.uint64(1)
    starts, products = np.zeros(n_graphs + 1, np.uint64), np.zeros(slots.shape[1])
    room = np.uint64(0)
    for radius in range(len(layers)):
        firsts = layers[radius][0]
        for slot in slots[radius]:
            room += firsts[slot + 1] - firsts[slot]
    columns, values = np.empty(room + one, np.uint32), np.empty(room)
    sums, end = np.zeros(width), np.uint64(0)
    for graph in range(n_graphs):
        for radius in range(len(layers)):
            firsts, units, outputs = layers[radius]
            for node in range(offsets[graph], offsets[graph + 1]):
                slot, product = slots[radius, node], 0.0
                for at in range(firsts[slot], firsts[slot + 1]):
                    sums[units[at]] += outputs[at]
                    product += outputs[at] * weights[units[at]]
                products[node] += product
        for unit in range(width):
            # Written whatever it is, and kept if it is not zero, since a branch would be slower.
            columns[end] = unit
            end += np.uint64(sums[unit] != 0)
        for at in range(starts[graph], end):
            values[at] = np.sqrt(sums[columns[at]] + ROOT_OFFSET) - np.sqrt(ROOT_OFFSET)
            sums[columns[at]] = 0
        starts[graph + 1] = end
    return starts, columns[:end].copy(), values[:end].copy(), products
