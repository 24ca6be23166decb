"""Hash the canonical form of each graph, by colour refinement and individualisation.

The hash is of the whole graph under one numbering, so graphs that differ never share it, but by a
chance of 2**-64. Saved models hold its results, so it must never change.

A partition is an array of four rows: ``ORDER`` lists the nodes cell by cell,
``PLACE`` is its inverse, ``CELL`` gives the place where each node's cell starts, and ``SIZE`` the
size of the cell that starts at each place.
"""

import numpy as np

from graphad.graphs.topology import environment_hashes, scramble
from graphad.support.arrays import Array
from graphad.support.compiling import compiled

ORDER, PLACE, CELL, SIZE = range(4)
# The rows of the scratch space. All but ``QUEUE`` and ``TOUCHED`` are zero between uses.
QUEUE, IS_QUEUED, TOUCHED, WEIGHT = range(4)
_WEIGHT_BITS = 36
# Nodes and arcs that one graph may spend on comparing the nodes of its cells.
_BUDGET = 5_000_000
_LARGEST = 2**63 - 1
# Compressed rows, the labels of their arcs, and the labels of the nodes.
Graph = tuple[Array, Array, Array, Array]


def canonical_hashes(
    node_offsets: Array, starts: Array, sources: Array, node_labels: Array, arc_labels: Array
) -> Array:
    """Return a hash for each graph of a pack. Nodes and arcs have whole numbers as labels."""
    colours = environment_hashes(starts, sources, node_labels, arc_labels, 3)[-1]
    return _hashes(node_offsets, starts, sources, node_labels, arc_labels, colours)


@compiled(inline="always")
def _mixed(first: int, second: int) -> np.int64:
    return np.int64(scramble(scramble(np.uint64(first)) + np.uint64(second)))


@compiled()
def _hashes(
    node_offsets: Array,
    starts: Array,
    sources: Array,
    node_labels: Array,
    arc_labels: Array,
    colours: Array,
) -> Array:
    hashes = np.zeros(len(node_offsets) - 1, np.int64)
    for graph in range(len(hashes)):
        first, stop = node_offsets[graph], node_offsets[graph + 1]
        own_starts = starts[first : stop + 1] - starts[first]
        own_sources = sources[starts[first] : starts[stop]] - first
        labels = arc_labels[starts[first] : starts[stop]].copy()
        one_graph = own_starts, own_sources, labels, node_labels[first:stop].copy()
        hashes[graph] = _least_form(one_graph, colours[first:stop].copy())
    return hashes


@compiled()
def _refined_colours(graph: Graph, colours: Array) -> tuple[Array, Array]:
    """Return the stable partition that starts from these colours, and its scratch space."""
    n_nodes = len(colours)
    partition, scratch = np.zeros((4, n_nodes), np.int64), np.zeros((4, n_nodes), np.int64)
    order, start, n_cells = np.argsort(colours), 0, 0
    for place in range(n_nodes):
        node = order[place]
        if not place or colours[node] != colours[order[place - 1]]:
            start = place
            scratch[QUEUE, n_cells], scratch[IS_QUEUED, start] = start, 1
            n_cells += 1
        partition[ORDER, place], partition[PLACE, node], partition[CELL, node] = node, place, start
        partition[SIZE, start] += 1
    if n_cells < n_nodes:
        _refine(graph, partition, scratch, np.int64(n_cells))
    return partition, scratch


@compiled()
def _least_form(graph: Graph, colours: Array) -> np.int64:
    """Return the least hash of the graph over the numberings that the search reaches.

    From the first open cell it singles out each node whose refinement has the least trace. Two
    that lead to the same form are symmetric, so only one is followed. Past the budget any one node
    is, which can only make renumbered copies of a huge regular graph seem different.
    """
    partition, scratch = _refined_colours(graph, colours)
    waiting, least_form, spent = [partition], np.int64(_LARGEST), 0
    while waiting:
        partition = waiting.pop()
        cell = _open_cell(graph, partition, scratch, np.int64(0))
        if cell < len(colours):
            spent += partition[SIZE, cell] * (len(colours) + len(graph[1]))
        if cell == len(colours) or spent > _BUDGET:
            least_form = min(least_form, _any_form(graph, partition, scratch))
            continue
        least_trace, forms, n_waiting = np.int64(_LARGEST), np.zeros(0, np.int64), len(waiting)
        for place in range(cell, cell + partition[SIZE, cell]):
            finer = partition.copy()
            trace = _single_out(graph, finer, scratch, partition[ORDER, place])
            if trace < least_trace:
                least_trace, forms = trace, forms[:0]
                while len(waiting) > n_waiting:
                    waiting.pop()
            if trace == least_trace:
                form = _any_form(graph, finer.copy(), scratch)
                if not (forms == form).any():
                    forms = np.append(forms, form)
                    waiting.append(finer)
    return least_form


@compiled()
def _any_form(graph: Graph, partition: Array, scratch: Array) -> np.int64:
    """Single out the first node of each open cell, and hash the graph as that numbers it."""
    starts, sources, labels, node_labels = graph
    cell = _open_cell(graph, partition, scratch, np.int64(0))
    while cell < len(node_labels):
        _single_out(graph, partition, scratch, partition[ORDER, cell])
        cell = _open_cell(graph, partition, scratch, cell)
    form = np.int64(0)
    for node in range(len(node_labels)):
        place = partition[PLACE, node]
        form += _mixed(~place, node_labels[node])
        for arc in range(starts[node], starts[node + 1]):
            form += _mixed(place << 32 | partition[PLACE, sources[arc]], labels[arc])
    return form


@compiled()
def _open_cell(graph: Graph, partition: Array, scratch: Array, cell: int) -> int:
    """Return the first cell from this one on whose order matters, or else the number of nodes."""
    while cell < partition.shape[1] and (
        partition[SIZE, cell] == 1
        or _has_only_twins(graph, partition, scratch, partition[ORDER, cell])
    ):
        cell += partition[SIZE, cell]
    return cell


@compiled()
def _has_only_twins(graph: Graph, partition: Array, scratch: Array, node: int) -> bool:
    """Say whether the node is joined alike to all or none of each cell.

    Its own cell then needs no order.
    """
    starts, sources, labels, _ = graph
    for arc in range(starts[node], starts[node + 1]):
        cell = partition[CELL, sources[arc]]
        if not scratch[WEIGHT, cell]:
            scratch[TOUCHED, cell] = labels[arc]
        scratch[WEIGHT, cell] += scratch[TOUCHED, cell] == labels[arc]
    are_twins = True
    for arc in range(starts[node], starts[node + 1]):
        cell = partition[CELL, sources[arc]]
        others = partition[SIZE, cell] - (cell == partition[CELL, node])
        are_twins &= scratch[WEIGHT, cell] == others
    for arc in range(starts[node], starts[node + 1]):
        scratch[WEIGHT, partition[CELL, sources[arc]]] = 0
    return are_twins


@compiled(inline="always")
def _move(partition: Array, node: int, place: int) -> None:
    other, old_place = partition[ORDER, place], partition[PLACE, node]
    partition[ORDER, old_place], partition[PLACE, other] = other, old_place
    partition[ORDER, place], partition[PLACE, node] = node, place


@compiled()
def _single_out(graph: Graph, partition: Array, scratch: Array, node: int) -> np.int64:
    """Give the node a cell of its own, refine, and return the trace."""
    cell = partition[CELL, node]
    partition[SIZE, cell] -= 1
    place = cell + partition[SIZE, cell]
    _move(partition, node, place)
    partition[CELL, node], partition[SIZE, place] = place, 1
    scratch[QUEUE, 0], scratch[IS_QUEUED, place] = place, 1
    return _refine(graph, partition, scratch, np.int64(1))


@compiled()
def _refine(graph: Graph, partition: Array, scratch: Array, n_queued: int) -> np.int64:
    """Split cells until their nodes are joined alike to every cell. Return a hash of the steps."""
    starts, sources, labels, _ = graph
    trace = np.int64(0)
    while n_queued:
        n_queued -= 1
        splitter, n_touched = scratch[QUEUE, n_queued], 0
        scratch[IS_QUEUED, splitter] = 0
        trace = _mixed(trace, splitter)
        for place in range(splitter, splitter + partition[SIZE, splitter]):
            node = partition[ORDER, place]
            for arc in range(starts[node], starts[node + 1]):
                other = sources[arc]
                weight = _mixed(partition[CELL, other], labels[arc])
                trace += weight
                if partition[SIZE, partition[CELL, other]] > 1:
                    if not scratch[WEIGHT, other]:
                        scratch[TOUCHED, n_touched] = other
                        n_touched += 1
                    scratch[WEIGHT, other] += 1 + (weight & (2**_WEIGHT_BITS - 1))
        for at in range(n_touched):
            trace += _mixed(splitter, scratch[WEIGHT, scratch[TOUCHED, at]])
        if n_touched:
            n_queued = _split(partition, scratch, n_touched, n_queued)
    return trace


@compiled()
def _split(partition: Array, scratch: Array, n_touched: int, n_queued: int) -> int:
    """Split the cells of the touched nodes by weight, and return the new length of the queue."""
    keys = np.empty(n_touched, np.int64)
    for at in range(n_touched):
        node = scratch[TOUCHED, at]
        weight = scratch[WEIGHT, node] & (2**_WEIGHT_BITS - 1)
        keys[at], scratch[WEIGHT, node] = partition[CELL, node] << _WEIGHT_BITS | weight, 0
    order, first = np.argsort(keys), 0
    while first < n_touched:
        cell, stop = keys[order[first]] >> _WEIGHT_BITS, first
        while stop < n_touched and keys[order[stop]] >> _WEIGHT_BITS == cell:
            stop += 1
        end = cell + partition[SIZE, cell]
        partition[SIZE, cell] -= stop - first
        part = largest = cell
        for at in range(first, stop):
            node, place = scratch[TOUCHED, order[at]], end - (stop - at)
            if at == first or keys[order[at]] != keys[order[at - 1]]:
                part, partition[SIZE, place] = place, 0
            _move(partition, node, place)
            partition[CELL, node] = part
            partition[SIZE, part] += 1
            if partition[SIZE, part] > partition[SIZE, largest]:
                largest = part
        # The other parts tell all that the largest could, unless the whole has yet to be used.
        skipped, part = cell if scratch[IS_QUEUED, cell] else largest, cell
        while part < end:
            if part != skipped:
                scratch[QUEUE, n_queued], scratch[IS_QUEUED, part] = part, 1
                n_queued += 1
            part += partition[SIZE, part]
        first = stop
    return n_queued
