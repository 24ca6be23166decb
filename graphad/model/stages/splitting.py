"""Choose the training records to hold out, so that p-values hold for new ones."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

from graphad.errors import GraphadWarning, InputError, SettingError
from graphad.model.calibration import ENOUGH_FOR_ONE_PERCENT, MOST_HELD_OUT
from graphad.model.memory.verdicts import Judged
from graphad.model.rules import KindRules
from graphad.model.settings import Values
from graphad.model.training_set import TrainingSet
from graphad.support.arrays import Array, few_of, shuffled
from graphad.support.parallel import Workers

_FEWEST_COMMON_COPIES = 3
_COMMON_SHARE = 0.02
_FIRST_LOOKED_AT = 1_000


class Split(NamedTuple):
    """The shuffled positions of the records to fit, and of those to hold out."""

    fitted: Array
    held_out: Array


def held_out_size(n_records: int) -> int:
    """Return how many to hold out: a fifth of a small set, a tenth of a large one, up to 10,000."""
    wanted = max(n_records // 10, min(n_records // 5, ENOUGH_FOR_ONE_PERCENT), 1)
    return min(wanted, MOST_HELD_OUT)


def split_records(
    groups: Array, content_hashes: Array, pinned: Array, size: int, rng: np.random.Generator
) -> Split:
    """Hold out about ``size`` records, in whole groups, and none at the ``pinned`` positions.

    A copy left in training would flatter a held-out record, unless new records repeat it too. So
    only a record that is repeated often has its copies dealt out singly, and one always stays.
    """
    _, first, record, copies = np.unique(
        content_hashes, return_index=True, return_inverse=True, return_counts=True
    )
    is_often = (copies > 2 * np.median(copies)) | (copies > _COMMON_SHARE * len(content_hashes))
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


def held_out_split(
    kind: KindRules, training: TrainingSet, settings: Values, judged: Judged
) -> Split:
    """Split the records into those to fit and those to calibrate on.

    A record judged normal is never held out, and a known anomaly is on neither side.
    """
    size = settings["calibration_size"] or held_out_size(len(training))
    if size > len(training) - 3:
        raise SettingError(
            f"calibration_size {size:,} leaves too few of {len(training):,} records to train on"
        )
    wild = _slips(training)
    for row, text in wild.items():
        message = f"training record {row + 1}: {text}; it sets no scale and no threshold"
        warnings.warn(message, GraphadWarning, stacklevel=4)
    chosen = split_records(
        kind.groups(training, settings),
        training.content_hashes,
        training.positions(np.array([*wild, *judged], int)),
        size,
        np.random.default_rng(settings["random_state"]),
    )
    is_open = _is_open(training, judged)
    chosen = Split(*(part[is_open[part]] for part in chosen))
    if not len(chosen.held_out):
        raise InputError(f"{training.name}: too few records without a verdict to calibrate on")
    _check_variety(training, chosen.fitted)
    return chosen


def left_out_split(
    kind: KindRules, training: TrainingSet, settings: Values, judged: Judged
) -> Split:
    """Fit every record but the known anomalies, and calibrate on the first of them too.

    The order is that of a hash, so that neither the seed nor the input's order changes a score.
    """
    hashes = training.content_hashes
    copy_numbers = pd.Series(hashes).groupby(hashes).cumcount().to_numpy()
    is_fitted = _is_open(training, judged)
    if kind.fits_one_copy:
        is_fitted &= copy_numbers == 0
    order = np.argsort(shuffled(hashes + copy_numbers))
    fitted = order[is_fitted[order]]
    _check_variety(training, fitted)
    size = settings["calibration_size"]
    if size and size > len(fitted):
        raise SettingError(
            f"calibration_size {size:,} is more than the {len(fitted):,} distinct records"
        )
    return Split(fitted, held_out=fitted[: size or MOST_HELD_OUT])


def _is_open(training: TrainingSet, judged: Judged) -> Array:
    """Mark the records that are no copy of a known anomaly."""
    anomalies = training.positions(np.array([row for row in judged if judged[row]], int))
    is_open = ~np.isin(training.content_hashes, training.content_hashes[anomalies])
    check_some_are_open(is_open)
    return is_open


def _slips(training: TrainingSet) -> dict[int, str]:
    """Return the messages about wild values by row, or none if there are more than a few.

    A lone wild value would set the threshold, and must not. Many of them are a tail, and should.
    """
    return training.remarks.wild if len(training.remarks.wild) <= few_of(len(training)) else {}


def slip_positions(training: TrainingSet) -> Array:
    """Find the packed records whose wild values must set no threshold."""
    return training.positions(np.array([*_slips(training)], int))


def _check_variety(training: TrainingSet, fitted: Array) -> None:
    # The first few nearly always differ, and hashing all of a large library takes a second.
    first = training.packed.take(fitted[:_FIRST_LOOKED_AT]).feature_hashes()
    if len(np.unique(first)) < 2 and len(np.unique(training.feature_hashes[fitted])) < 2:
        raise InputError("too few distinct records to learn from: nearly all are the same")


def learn_adapter(
    survey: TrainingSet, chosen: Split, workers: Workers, verbose: bool
) -> tuple[TrainingSet, Split]:
    """Learn from the fitted records alone, and pack again if that changes anything.

    The survey's adapter saw every record, but only to tell which are bad, and which are copies.
    """
    adapter = survey.adapter.learned(survey.records(np.sort(chosen.fitted)).samples)
    if adapter.schema() == survey.adapter.schema():
        return survey, chosen
    training = TrainingSet.of(survey.name, survey.block, adapter, workers, verbose)
    chosen = Split(*(training.positions(survey.rows[part]) for part in chosen))
    if not len(chosen.held_out):
        raise InputError(f"{survey.name}: no held-out record has values like the others'")
    return training, chosen


def check_some_are_open(is_open: Array) -> None:
    if is_open.sum() < 2:
        raise InputError(
            "nearly every record has been judged an anomaly, so none is left as normal"
        )
