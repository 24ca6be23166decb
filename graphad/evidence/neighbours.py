"""Find the nearest records of a reference set by Euclidean distance."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear, pad
from torch.utils.weak import WeakIdKeyDictionary

from graphad.support.arrays import Array
from graphad.support.compiling import compiled

_SPARE_CANDIDATES = 4
_CPU_CELLS, _GPU_CELLS = 2**19, 2**27
_FEW_DIMENSIONS = 16
_PART = 2_048
_search_tables, _parts = WeakIdKeyDictionary(), WeakIdKeyDictionary()


def _search_table(reference: Tensor) -> Tensor:
    """Build the matrix that ranks the reference set for a query in one product.

    A query, with a 1 appended, times a row gives the squared distance less the query's own norm.
    """
    table = torch.cat([-2 * reference, reference.square().sum(1, keepdim=True)], 1)
    # In few dimensions many records lie closer together than float32 can tell.
    if reference.shape[1] <= _FEW_DIMENSIONS:
        return table.double()
    # On AMD's processors oneDNN multiplies three times as fast as torch's default.
    uses_onednn = reference.is_cpu and torch.backends.mkldnn.is_available()
    return table.float().to_mkldnn() if uses_onednn else table.float()


def _keys(queries: Tensor, table: Tensor) -> Tensor:
    rows = pad(queries.to(table.dtype), (0, 1), value=1.0)
    return linear(rows.to_mkldnn() if table.is_mkldnn else rows, table).to_dense()


def nearest(queries: Tensor, reference: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Return the distances to each query's k nearest records, ascending, and their positions.

    A matrix product picks candidates. It loses too many digits to give the distances themselves,
    which are then taken by subtraction. ``reference`` must never be changed in place.
    """
    k = min(k, len(reference))
    n_candidates = min(k + _SPARE_CANDIDATES, len(reference))
    if reference not in _search_tables:
        _search_tables[reference] = _search_table(reference)
    cells = _CPU_CELLS if queries.is_cpu else _GPU_CELLS
    distances, positions = [], []
    for rows in queries.split(max(cells // len(reference), 128)):
        keys = _keys(rows, _search_tables[reference])
        if rows.is_cpu:
            candidates = torch.from_numpy(_smallest(keys.numpy(), n_candidates))
            arrays = rows.double().contiguous(), reference.double().contiguous(), candidates
            exact = torch.from_numpy(_distances(*(array.numpy() for array in arrays))).to(rows)
        else:
            candidates = keys.topk(n_candidates, largest=False, sorted=False).indices
            exact = (reference[candidates] - rows[:, None]).norm(dim=2)
        best = exact.topk(k, largest=False)
        distances.append(best.values)
        positions.append(candidates.gather(1, best.indices))
    return torch.cat(distances), torch.cat(positions)


@compiled()
def _smallest(keys: Array, count: int) -> Array:
    """Return the columns of each row's smallest keys. Few keys get past the first comparison."""
    columns, best = np.empty((len(keys), count), np.int64), np.empty(count, keys.dtype)
    for row in range(len(keys)):
        own, bar = keys[row], np.inf
        for place in range(count):
            best[place], columns[row, place] = np.inf, place
        for column in range(len(own)):
            if own[column] < bar:
                place = count - 1
                while place and best[place - 1] > own[column]:
                    best[place], columns[row, place] = best[place - 1], columns[row, place - 1]
                    place -= 1
                best[place], columns[row, place] = own[column], column
                bar = best[count - 1]
    return columns


@compiled(fastmath={"reassoc", "contract"})
def _distances(queries: Array, reference: Array, candidates: Array) -> Array:
    distances = np.empty(candidates.shape)
    for row in range(len(queries)):
        for place in range(candidates.shape[1]):
            query, other, total = queries[row], reference[candidates[row, place]], 0.0
            for column in range(len(query)):
                total += (query[column] - other[column]) ** 2
            distances[row, place] = np.sqrt(total)
    return distances


def mean_distances_beyond(queries: Tensor, reference: Tensor, k: int, enough: Tensor) -> Tensor:
    """Return the k-NN distance, or a larger one that is still under ``enough``.

    A query that is near enough to the first part of the reference set skips the other parts.
    """
    if reference not in _parts:
        _parts[reference] = [part.clone() for part in reference.split(_PART)]
    first, *others = _parts[reference]
    distances = nearest(queries, first, k)[0]
    for part in others:
        if len(rows := (distances.mean(1) > enough).nonzero()[:, 0]):
            both = torch.cat([distances[rows], nearest(queries[rows], part, k)[0]], 1)
            distances[rows] = both.topk(k, largest=False).values
    return distances.mean(1)


def many_nearest(queries: Tensor, reference: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Return the same as ``nearest``, where k is a large share of a small reference set."""
    distances = torch.cdist(queries, reference, compute_mode="donot_use_mm_for_euclid_dist")
    return distances.topk(min(k, len(reference)), largest=False)
