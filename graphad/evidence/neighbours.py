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
_PART, _STRIP, _ROW_STEP = 512, 32, 64
# A bound on what float32 loses of a squared distance, as a share of the squared norms.
_ROUNDING = 1e-4
_search_tables, _parts = WeakIdKeyDictionary(), WeakIdKeyDictionary()


def _search_table(reference: Tensor) -> Tensor:
    """Build the matrix that ranks the reference set for a query in one product.

    A query, with a 1 appended, times a row gives the squared distance less the query's own norm.
    """
    table = torch.cat([-2 * reference, reference.square().sum(1, keepdim=True)], 1)
    # In few dimensions many records lie closer together than float32 can tell.
    if reference.shape[1] <= _FEW_DIMENSIONS:
        return table.double()
    # On AMD's processors with AVX-512, oneDNN multiplies three times as fast as torch's default.
    is_wide = reference.is_cpu and torch.backends.cpu.get_cpu_capability() == "AVX512"
    uses_onednn = is_wide and torch.backends.mkldnn.is_available()
    return table.float().to_mkldnn() if uses_onednn else table.float()


def _padded(queries: Tensor, table: Tensor) -> Tensor:
    return pad(queries.to(table.dtype), (0, 1), value=1.0)


def _keys(padded: Tensor, table: Tensor) -> Tensor:
    if not table.is_mkldnn:
        return linear(padded, table)
    # oneDNN builds and keeps a kernel for each shape, so it is given only a few.
    rounded = pad(padded, (0, 0, 0, -len(padded) % _ROW_STEP))
    return linear(rounded.to_mkldnn(), table).to_dense()[: len(padded)]


def nearest(queries: Tensor, reference: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Return the distances to each query's k nearest records, ascending, and their positions.

    A matrix product picks candidates. It loses too many digits to give the distances themselves,
    which are then taken by subtraction. ``reference`` must never be changed in place.
    """
    k = min(k, len(reference))
    n_candidates = min(k + _SPARE_CANDIDATES, len(reference))
    if reference not in _search_tables:
        _search_tables[reference] = _search_table(reference)
    table, cells = _search_tables[reference], _CPU_CELLS if queries.is_cpu else _GPU_CELLS
    distances, positions = [], []
    for rows in queries.split(max(cells // len(reference), 128)):
        keys = _keys(_padded(rows, table), table)
        if rows.is_cpu:
            best, candidates = _no_candidates(len(rows), n_candidates)
            _keep_smallest(keys.numpy(), np.arange(len(rows)), 0, best, candidates)
            chosen = torch.from_numpy(candidates)
            exact = _exact_distances(rows, reference, candidates)
        else:
            chosen = keys.topk(n_candidates, largest=False, sorted=False).indices
            exact = (reference[chosen] - rows[:, None]).norm(dim=2)
        closest = exact.topk(k, largest=False)
        distances.append(closest.values)
        positions.append(chosen.gather(1, closest.indices))
    return torch.cat(distances), torch.cat(positions)


def _no_candidates(n_queries: int, count: int) -> tuple[Array, Array]:
    """Return keys that any other beats, and positions that are at least valid."""
    return np.full((n_queries, count), np.inf), np.tile(np.arange(count), (n_queries, 1))


@compiled()
def _keep_smallest(keys: Array, queries: Array, first: int, best: Array, positions: Array) -> None:
    """Merge each row of keys into its query's ``best``. The columns are records from ``first`` on.

    Few keys get past the first comparison, which is made for a strip of them at once.
    """
    count = best.shape[1]
    for row, query in enumerate(queries):
        own, least, places = keys[row], best[query], positions[query]
        for start in range(0, len(own), _STRIP):
            strip, bar, n_lower = own[start : start + _STRIP], own.dtype.type(least[-1]), 0
            for column in range(len(strip)):
                n_lower += strip[column] < bar
            for column in range(len(strip) if n_lower else 0):
                if strip[column] < least[count - 1]:
                    place = count - 1
                    while place and least[place - 1] > strip[column]:
                        least[place], places[place] = least[place - 1], places[place - 1]
                        place -= 1
                    least[place], places[place] = strip[column], first + start + column


def _exact_distances(queries: Tensor, reference: Tensor, candidates: Array) -> Tensor:
    arrays = (tensor.double().contiguous().numpy() for tensor in (queries, reference))
    return torch.from_numpy(_distances(*arrays, candidates)).to(queries)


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

    The reference set is searched a part at a time, and a query that is near enough skips the rest.
    """
    if not queries.is_cpu or len(reference) <= _PART:
        return nearest(queries, reference, k)[0].mean(1)
    order, tables = _in_parts(reference)
    padded, norms = _padded(queries, tables[0]), queries.square().sum(1, keepdim=True).numpy()
    best, candidates = _no_candidates(len(queries), k + _SPARE_CANDIDATES)
    distances, far = np.empty(len(queries)), np.arange(len(queries))
    for part, table in enumerate(tables):
        keys = _keys(padded.index_select(0, torch.from_numpy(far)), table)
        _keep_smallest(keys.numpy(), far, part * _PART, best, candidates)
        squared = (best[far, :k] + norms[far]).clip(min=0)
        distances[far] = np.sqrt(squared + _ROUNDING * (squared + norms[far])).mean(1)
        if not len(far := far[~(distances[far] < float(enough))]):
            break
    exact = _exact_distances(queries[far], reference, order[candidates[far]])
    distances[far] = exact.topk(k, largest=False).values.mean(1).numpy()
    return torch.from_numpy(distances)


def _in_parts(reference: Tensor) -> tuple[Array, list[Tensor]]:
    """Order the reference set and make a search table of each part.

    The records nearest its mean come first, since they are most often a neighbour.
    """
    if reference not in _parts:
        order = (reference - reference.mean(0)).square().sum(1).argsort(stable=True)
        _parts[reference] = order.numpy(), [_search_table(reference[p]) for p in order.split(_PART)]
    return _parts[reference]


def many_nearest(queries: Tensor, reference: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Return the same as ``nearest``, where k is a large share of a small reference set."""
    distances = torch.cdist(queries, reference, compute_mode="donot_use_mm_for_euclid_dist")
    return distances.topk(min(k, len(reference)), largest=False)
