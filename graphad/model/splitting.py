"""Choose the training records to hold out, so that p-values hold for new ones."""

from typing import NamedTuple

import numpy as np

from graphad.arrays import Array
from graphad.model.calibration import ENOUGH_FOR_ONE_PERCENT, MOST_HELD_OUT

_FEWEST_COMMON_COPIES = 3
_COMMON_SHARE = 0.02


class Split(NamedTuple):
    """Positions, shuffled."""

    fitted: Array
    held_out: Array


def held_out_size(n_records: int) -> int:
    """A fifth of a small training set, a tenth of a large one, and 10,000 at most."""
    wanted = max(n_records // 10, min(n_records // 5, ENOUGH_FOR_ONE_PERCENT), 1)
    return min(wanted, MOST_HELD_OUT)


def split_records(
    groups: Array, identities: Array, pinned: Array, size: int, rng: np.random.Generator
) -> Split:
    """Hold out about ``size`` records, in whole groups, and none at the ``pinned`` positions.

    A copy left in training would flatter a held-out record, unless new records repeat it too. So
    only a record that is repeated often has its copies dealt out singly, and one always stays.
    """
    _, first, record, copies = np.unique(identities, True, True, True)
    is_often = (copies > 2 * np.median(copies)) | (copies > _COMMON_SHARE * len(identities))
    is_common = is_often & (copies >= _FEWEST_COMMON_COPIES)
    pinned = np.concatenate([pinned, first[is_common]])
    units = np.unique(groups, return_inverse=True)[1]
    alone = np.union1d(np.flatnonzero(is_common[record]), pinned)
    units[alone] = len(units) + alone
    _, units, counts = np.unique(units, return_inverse=True, return_counts=True)
    counts[units[pinned]] = len(units)
    held, remaining = np.zeros(len(counts), bool), size
    for unit in rng.permutation(len(counts)):
        if counts[unit] <= remaining:
            held[unit] = True
            remaining -= counts[unit]
        if not remaining:
            break
    if not held.any():
        held[counts.argmin()] = True
    order = rng.permutation(len(units))
    return Split(order[~held[units[order]]], order[held[units[order]]])
