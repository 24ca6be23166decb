"""Compiled kernels over packed graphs. No result depends on how the nodes are numbered.

``starts`` and ``sources`` are compressed rows: node v's neighbours are
``sources[starts[v]:starts[v + 1]]``, and every arc has its reverse.
"""

import numpy as np

from graphad.support.arrays import Array
from graphad.support.compiling import compiled

LARGEST_RING = 8
# Rings through hubs say little and would make the search quadratic.
_MAX_RING_DEGREE = 8


@compiled(inline="always")
def scramble(value: np.uint64) -> np.uint64:
    """Apply the SplitMix64 finaliser. Saved models hold its results, so it must never change."""
    value = value + np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@compiled()
def environment_hashes(
    starts: Array, sources: Array, node_codes: Array, arc_codes: Array, radius: int
) -> Array:
    """Return Weisfeiler-Lehman colours: row r hashes each node's surroundings out to r edges."""
    n_nodes = len(node_codes)
    hashes = np.empty((radius + 1, n_nodes), np.uint64)
    for node in range(n_nodes):
        hashes[0, node] = scramble(np.uint64(node_codes[node]))
    for level in range(radius):
        inner = hashes[level]
        for node in range(n_nodes):
            total = inner[node] * np.uint64(31)
            for arc in range(starts[node], starts[node + 1]):
                code = np.uint64(arc_codes[arc]) if len(arc_codes) else np.uint64(0)
                total += scramble(inner[sources[arc]] + code)
            hashes[level + 1, node] = scramble(total)
    return hashes.view(np.int64)


@compiled()
def outermost_hashes(starts: Array, sources: Array, node_codes: Array, radius: int) -> Array:
    """Return the last row of ``environment_hashes`` for arcs without codes, with less work."""
    hashes, sent = np.empty(len(node_codes), np.uint64), np.empty(len(node_codes), np.uint64)
    targets = np.repeat(np.arange(len(node_codes)), np.diff(starts)).astype(np.uint32)
    origins = sources.astype(np.uint32)
    for node in range(len(hashes)):
        hashes[node] = node_codes[node]
    for _ in range(radius):
        for node in range(len(hashes)):
            own = scramble(hashes[node])
            sent[node], hashes[node] = scramble(own), own * np.uint64(31)
        for arc in range(len(targets)):
            hashes[targets[arc]] += sent[origins[arc]]
    for node in range(len(hashes)):
        hashes[node] = scramble(hashes[node])
    return hashes.view(np.int64)


@compiled()
def triangle_counts(starts: Array, sources: Array) -> Array:
    """Count the triangles at each node, following each edge toward its busier end only."""
    n_nodes = len(starts) - 1
    degrees = starts[1:] - starts[:-1]
    onward = np.empty(len(sources) // 2, np.uint32)
    ends = np.zeros(n_nodes + 1, np.int64)
    for node in range(n_nodes):
        end = ends[node]
        for other in sources[starts[node] : starts[node + 1]]:
            if degrees[other] > degrees[node] or (degrees[other] == degrees[node] and other > node):
                onward[end] = other
                end += 1
        ends[node + 1] = end
    counts = np.zeros(n_nodes, np.int64)
    marked = np.zeros(n_nodes, np.int64)
    for node in range(n_nodes):
        ahead = onward[ends[node] : ends[node + 1]]
        marked[ahead] = 1
        for second in ahead:
            closed = 0
            for third in onward[ends[second] : ends[second + 1]]:
                closed += marked[third]
                counts[third] += marked[third]
            counts[node] += closed
            counts[second] += closed
        marked[ahead] = 0
    return counts


@compiled()
def square_counts(starts: Array, sources: Array, busiest: int) -> tuple[Array, Array]:
    """Count the 4-cycles at each node, and its paths of two edges.

    Neighbours with more than ``busiest`` edges are passed over: that two nodes share a hub says
    little, and finding all that do is quadratic.
    """
    n_nodes = len(starts) - 1
    squares, paths = np.zeros(n_nodes, np.int64), np.zeros(n_nodes, np.int64)
    visitor, shared = np.full(n_nodes, -1, np.int32), np.zeros(n_nodes, np.int32)
    for node in range(n_nodes):
        for middle in sources[starts[node] : starts[node + 1]]:
            if starts[middle + 1] - starts[middle] > busiest:
                continue
            for other in sources[starts[middle] : starts[middle + 1]]:
                if other != node:
                    if visitor[other] != node:
                        visitor[other], shared[other] = node, 0
                    squares[node] += shared[other]
                    shared[other] += 1
                    paths[node] += 1
    return squares, paths


@compiled()
def sample_neighbours(starts: Array, sources: Array, hashes: Array, most: int) -> Array:
    """Draw a row for each node of up to ``most`` neighbours, then -1.

    The draw goes by ``hashes`` of the nodes' content, so no numbering or order changes it.
    """
    chosen = np.full((len(starts) - 1, most), -1, np.int32)
    draws = np.empty(most, np.uint64)
    for node in range(len(chosen)):
        filled = 0
        for other in sources[starts[node] : starts[node + 1]]:
            draw = scramble(np.uint64(hashes[node]) * np.uint64(31) + np.uint64(hashes[other]))
            if filled == most and draw >= draws[most - 1]:
                continue
            slot, filled = min(filled, most - 1), min(filled + 1, most)
            while slot and draws[slot - 1] > draw:
                draws[slot], chosen[node, slot] = draws[slot - 1], chosen[node, slot - 1]
                slot -= 1
            draws[slot], chosen[node, slot] = draw, other
    return chosen


@compiled()
def smallest_rings(starts: Array, sources: Array, candidates: Array) -> Array:
    """Return the size of the shortest cycle through each candidate node, or 0 if it is over 8."""
    n_nodes = len(starts) - 1
    usable = candidates & (starts[1:] - starts[:-1] <= _MAX_RING_DEGREE)
    sizes = np.zeros(n_nodes, np.int64)
    visitor = np.full(n_nodes, -1, np.int64)
    depth, branch, queue = np.zeros((3, n_nodes), np.int64)
    for root in range(n_nodes):
        if not usable[root]:
            continue
        best, head, tail = LARGEST_RING + 1, 0, 1
        queue[0], visitor[root], depth[root] = root, root, 0
        while head < tail and 2 * depth[queue[head]] + 1 < best:
            node = queue[head]
            head += 1
            for arc in range(starts[node], starts[node + 1]):
                other = sources[arc]
                if other == root or not usable[other]:
                    continue
                if visitor[other] != root:
                    visitor[other], depth[other] = root, depth[node] + 1
                    branch[other] = other if node == root else branch[node]
                    queue[tail] = other
                    tail += 1
                elif branch[other] != branch[node]:
                    best = min(best, depth[node] + depth[other] + 1)
        sizes[root] = best if best <= LARGEST_RING else 0
    return sizes


@compiled()
def neighbour_sums(starts: Array, sources: Array, values: Array) -> Array:
    """Sum one value over each node's neighbours."""
    sums = np.zeros(len(values), np.float64)
    for node in range(len(values)):
        for arc in range(starts[node], starts[node + 1]):
            sums[node] += values[sources[arc]]
    return sums


@compiled()
def gather_runs(values: Array, offsets: Array, runs: Array, shifts: Array) -> Array:
    """Join the chosen runs of ``values``, adding to each run its shift."""
    joined = np.empty((offsets[runs + 1] - offsets[runs]).sum(), values.dtype)
    end = 0
    for position, run in enumerate(runs):
        for index in range(offsets[run], offsets[run + 1]):
            joined[end] = values[index] + shifts[position]
            end += 1
    return joined
