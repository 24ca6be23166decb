"""Find the nearest records of a reference set by Euclidean distance."""

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

_SPARE_CANDIDATES = 4
_BLOCK = 32
_CPU_CELLS, _GPU_CELLS = 2**20, 2**27
_FEW_DIMENSIONS = 16
_PART = 2_048
_search_tables, _parts = WeakIdKeyDictionary(), WeakIdKeyDictionary()


def _search_table(reference: Tensor) -> Tensor:
    """Build the matrix that ranks the reference set for a query in one product.

    A query, with a 1 appended, times this gives squared distances less the query's own norm.
    """
    # In few dimensions many records lie closer together than float32 can tell.
    dtype = torch.float64 if reference.shape[1] <= _FEW_DIMENSIONS else torch.float32
    table = torch.cat([-2 * reference, reference.square().sum(1, keepdim=True)], 1).to(dtype)
    padding = table.new_zeros(-len(reference) % _BLOCK, table.shape[1])
    padding[:, -1] = torch.finfo(dtype).max / 2
    return torch.cat([table, padding]).T.contiguous()


def nearest(queries: Tensor, reference: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Return the distances to each query's k nearest records, ascending, and their positions.

    A matrix product picks candidates. It loses too many digits to give the distances themselves,
    which are then taken by subtraction. ``reference`` must never be changed in place.
    """
    k = min(k, len(reference))
    n_candidates = min(k + _SPARE_CANDIDATES, len(reference))
    if reference not in _search_tables:
        _search_tables[reference] = _search_table(reference)
    table = _search_tables[reference]
    dtype, n_blocks = table.dtype, table.shape[1] // _BLOCK
    lanes = torch.arange(_BLOCK, device=reference.device) * n_blocks
    cells = _GPU_CELLS if queries.is_cuda else _CPU_CELLS
    distances, positions = [], []
    for rows in queries.split(max(cells // len(reference), 16)):
        keys = torch.nn.functional.pad(rows.to(dtype), (0, 1), value=1.0) @ table
        # The best candidates lie in the best blocks, and a minimum is far cheaper than a top-k.
        block_minima = keys.view(len(rows), _BLOCK, n_blocks).amin(1)
        blocks = block_minima.topk(min(n_candidates, n_blocks), largest=False, sorted=False).indices
        shortlist = (blocks[:, :, None] + lanes).flatten(1)
        best = keys.gather(1, shortlist).topk(n_candidates, largest=False, sorted=False).indices
        candidates = shortlist.gather(1, best).clamp(max=len(reference) - 1)
        exact = (reference[candidates] - rows[:, None]).norm(dim=2).topk(k, largest=False)
        distances.append(exact.values)
        positions.append(candidates.gather(1, exact.indices))
    return torch.cat(distances), torch.cat(positions)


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
