"""Data with anomalies inside: which records stand for it, and which are taken as normal."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from graphad.errors import InputError
from graphad.model.calibration import MOST_HELD_OUT, Calibration
from graphad.model.training_set import TrainingSet
from graphad.support.arrays import Array, shuffled

_COMMON_SHARE, _SCALING_SHARE = 0.07, 0.01
_FEW_COPIES = 5
# Enough copies of a common record to be all of its own nearest neighbours.
_ENOUGH_COPIES = 12
# At least this share of a pile is taken as normal.
_SURELY_NORMAL, MOST_ANOMALIES = 0.8, 0.2
# A Gaussian tail has its 99.7th percentile 1.5 times as far past the 95th as that is past the 80th.
_TAIL_REACH, _REACH_BOUNDS = 1.5, (1.3, 3)
_LIKELY_SHARE_OF_ANOMALIES = 0.07
_SMALLEST_BUMP = 12


class Pile(NamedTuple):
    """The records that stand for a dirty training set, and which are common or wild.

    The order of the input does not change the order of the ``members``.

    A record is one member however many copies it has, so that they cannot vouch for each other,
    unless it ``is_common``.
    """

    members: Array
    is_common: Array
    is_wild: Array

    @staticmethod
    def of(training: TrainingSet, is_wild: Array) -> "Pile":
        """Make the pile of a training set. A wild record is never common, whatever its copies."""
        distinct, record, copies = np.unique(
            training.copy_groups, return_inverse=True, return_counts=True
        )
        if len(np.unique(training.feature_hashes)) < 2:
            raise InputError(f"{training.name}: all the records are the same, so none stands out")
        copies = copies[record]
        is_common = _is_often_copied(copies) & ~is_wild
        spellings = np.zeros(len(training), np.int64)
        repeated = np.flatnonzero(copies > 1)
        if len(repeated):
            spellings[repeated] = training.packed.take(repeated).spellings()
        order = np.lexsort((spellings, record))
        copy_numbers = pd.Series(order).groupby(record[order]).cumcount().to_numpy()
        most = max(len(distinct) // 4, _ENOUGH_COPIES)
        wanted = np.where(is_common, copies.clip(max=most), 1)[order]
        # Copies are spread evenly, so that any first part of the members has its share of them.
        places = (copy_numbers + shuffled(training.feature_hashes[order]) / 2.0**64 + 0.5) / wanted
        kept = copy_numbers < wanted
        return Pile(order[kept][np.argsort(places[kept], kind="stable")], is_common, is_wild)


def _is_often_copied(copies: Array) -> Array:
    is_often = copies >= max(_COMMON_SHARE * len(copies), 3)
    # Where most records have many copies, to have many is to be usual.
    if (~is_often).mean() > 2 * _SCALING_SHARE and np.median(copies[~is_often]) > _FEW_COPIES:
        is_often |= copies > _FEW_COPIES
    return is_often


def could_hide(copies: Array) -> Array:
    """Mark the records with copies enough to pass as common or set a scale, but not to be usual.

    ``copies`` gives, for each record of a pile, how many it has.
    """
    is_many = _is_often_copied(copies) | (copies > max(_SCALING_SHARE * len(copies), _FEW_COPIES))
    return is_many & (copies <= MOST_ANOMALIES * len(copies))


def normal_limit(scores: Array, is_common: Array) -> float:
    """Return the score past which records lie further out than the tail below would reach.

    It starts low and rises for as long as the tail goes on, so it stops only before a gap.
    """
    distinct = np.unique(scores.round(6))
    count = max(min(int(np.ceil(_SURELY_NORMAL * len(distinct))), len(distinct) - 1), 1)
    floor = max(np.quantile(scores, _SURELY_NORMAL), scores[is_common].max(initial=-np.inf))
    least = _TAIL_REACH * (distinct[count - 1] - distinct[(len(distinct) - 1) // 2])
    while True:
        middle, low, high = np.quantile(distinct[:count], [0.5, 0.8, 0.95])
        # A tail that is already stretching will stretch further.
        reach = np.clip(_TAIL_REACH * (high - low) / (low - middle or 1), *_REACH_BOUNDS)
        # The quantiles of a small pile are rough, and a large group must stand behind a wide gap.
        margin = max(reach * (high - low), least) * (1 + 3 / np.sqrt(len(distinct)))
        excess = max((scores > high + margin + 1e-6).mean() - _LIKELY_SHARE_OF_ANOMALIES, 0)
        limit = max(high + margin * (1 + 20 * excess), floor) + 1e-6
        within = int(np.searchsorted(distinct, limit))
        if within <= count:
            return float(min(limit, max(_start_of_a_bump(distinct), floor + 1e-6)))
        count = within


def _start_of_a_bump(ascending: Array) -> float:
    """Find where the tail's scores grow clearly denser again, as no tail does; else infinity."""
    size = max(len(ascending) // 50, _SMALLEST_BUMP)
    first = int((1 - _LIKELY_SHARE_OF_ANOMALIES) * len(ascending))
    places = np.arange(first, len(ascending) - size + 1)
    starts = ascending[places]
    widths = ascending[places + size - 1] - starts
    below = places - np.searchsorted(ascending, starts - widths)
    low, high = (ascending[(share * places).astype(int)] for share in (0.8, 0.95))
    is_bump = (size - below > 3 * np.sqrt(size + below)) & (starts - widths > 2 * high - low)
    return float((starts - widths)[is_bump].min(initial=np.inf))


def estimated_calibration(scores: Array, limit: float, size: int | None) -> Calibration:
    """Estimate a calibration from the scores up to ``limit``, and a tail that ends there.

    The steps give the j-th highest of n normal scores j/n: its p-value among the others.
    """
    size = size or MOST_HELD_OUT - 1
    beyond = int((scores > limit).sum())
    # A slight excess is as likely a long tail, and takes the place of the usual false alarms.
    doubtful = int(np.clip(0.03 * len(scores) - beyond, 0, min(beyond, 0.01 * len(scores))))
    normal = np.r_[np.full(doubtful, limit), np.sort(scores[scores <= limit])[::-1]]
    places = np.arange(1, size + 1) * len(normal) / (size + 1)
    steps, unseen = normal[places.astype(int)], places[places < 1]
    steps[: len(unseen)] += (limit - normal[0]) * np.log(unseen) / np.log(unseen[:1])
    return Calibration(steps[::-1].copy(), is_estimate=True)
