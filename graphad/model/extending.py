"""Add normal records to a model that does not hold all of its own: its sums and samples grow."""

import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from graphad.model.calibration import FEWEST_FOR_ONE_PERCENT, MOST_HELD_OUT
from graphad.model.dirty.trimming import is_typical
from graphad.model.memory.index import HashIndex
from graphad.model.memory.library import MOST_POINTS
from graphad.model.model import Model
from graphad.model.stages.overview import extended_overview
from graphad.model.stages.reference import MAX_REFERENCE, REFERENCE_SAMPLE, choose_reference
from graphad.model.stages.splitting import Split, slip_positions, split_records
from graphad.model.stages.sums import extend_projection
from graphad.model.stages.verdicts import learn_verdicts
from graphad.model.training_set import TrainingSet
from graphad.model.updating import recalibrate_on_kept
from graphad.nn.batching import SCORING_BATCH, Batches, Packed, concatenated
from graphad.support.arrays import Array, merged
from graphad.support.devices import full_precision
from graphad.support.parallel import Workers


def extend_model(earlier: Model, more: TrainingSet, is_usual: Array, workers: Workers) -> Model:
    """Add records that the model's adapter has packed. The encoder and column scales stay.

    Those that are not usual are only noted as had.
    """
    blueprint = {name: part for name, part in earlier.blueprint.items() if name != "likeness"}
    model = replace(earlier, blueprint=blueprint, likeness=None)
    split = Split(*(part[is_usual[part]] for part in _split(model, more)))
    model = _with_larger_reference(model, more, split, workers)
    library = earlier.require_library().joined(
        model.kind.library(model, more), len(earlier.memory.index.scores), MOST_POINTS
    )
    model = model.with_memory(library=library, index=_index(model, more, split))
    return _recalibrated(model, more, split)


def _with_larger_reference(
    model: Model, more: TrainingSet, split: Split, workers: Workers
) -> Model:
    summed, reference = split.fitted, choose_reference(more.packed, split.fitted)
    if model.settings["dirty"]:
        summed = reference = reference[_is_typical(model, more.packed.take(reference))]
    if not len(reference):
        return model
    index, hashes = model.memory.index, more.content_hashes
    n_old = len(index.reference)
    order = _fair_order(n_old, model.counts["fitted"], len(reference), len(split.fitted))
    order = order[:MAX_REFERENCE]
    model = replace(model, network=extend_projection(model, more.packed, summed, workers))
    model = model.with_index(
        summed=np.union1d(index.summed, hashes[summed]),
        reference=merged(index.reference, hashes[reference], order, n_old),
        counted=np.union1d(index.counted, hashes[split.fitted]),
    )
    old, new = model.memory.require_reference_sample(), more.packed.take(reference)
    model = model.with_memory(reference_sample=_merged(old, new, order[:REFERENCE_SAMPLE], n_old))
    model = _with_more_evidence(model, more, split.fitted, reference, order, n_old)
    overview = extended_overview(model.kind, model, more, reference, order, n_old)
    return model.with_memory(overview=overview)


def _is_typical(model: Model, new: Packed) -> Array:
    """Mark the new records that survive trimming together with a sample of the model's pile."""
    both = concatenated([model.memory.require_held_out(), new])
    share = model.kind.suspect_share
    # Only a common record is in the reference set more than once.
    reference = pd.Series(model.memory.index.reference)
    is_common = np.isin(both.content_hashes(), reference[reference.duplicated()])
    n_old, n_fitted = len(model.memory.require_held_out()), model.counts["fitted"]
    order = _fair_order(n_old, n_fitted, len(new), len(new))
    stays = np.zeros(len(both), bool)
    stays[order] = is_typical(model, both, order, is_common[order], share)
    return stays[n_old:]


def _holds_out(model: Model) -> bool:
    return not model.settings["dirty"] and not model.calibrates_left_out


def _split(model: Model, more: TrainingSet) -> Split:
    """Hold out as large a share as training did, so that old and new records count alike."""
    total = model.counts["fitted"] + model.counts["held_out"]
    rng = np.random.default_rng([model.settings["random_state"], total])
    # Rounded by chance, so that records which come one at a time are held out too.
    expected, chance = model.counts["held_out"] / total * len(more), rng.random()
    size = int(expected + chance) if _holds_out(model) else int(expected)
    pinned = slip_positions(more)
    if not size or len(pinned) == len(more):
        return Split(rng.permutation(len(more)), np.zeros(0, np.int64))
    return split_records(more.copy_groups, more.content_hashes, pinned, size, rng)


def _fair_order(n_old: int, old_total: int, n_new: int, new_total: int) -> Array:
    """Interleave two random samples, old and new, so that any first part is a sample of both."""
    places = [(np.arange(n) + 0.5) / total for n, total in ((n_old, old_total), (n_new, new_total))]
    return np.argsort(np.concatenate(places), kind="stable")


def _merged(old: Packed, new: Packed, order: Array, n_old: int) -> Packed:
    positions = merged(np.arange(len(old)), len(old) + np.arange(len(new)), order, n_old)
    return concatenated([old, new]).take(positions)


def _index(model: Model, more: TrainingSet, split: Split) -> HashIndex:
    old, new = model.memory.index, HashIndex.of(more, split.fitted, split.fitted[:0], np.zeros(0))
    calibrating = old.calibrating[:0]
    if (
        len(old.calibrating)
        and len(model.memory.require_held_out()) + len(split.held_out) < FEWEST_FOR_ONE_PERCENT
    ):
        slips = more.content_hashes[slip_positions(more)]
        calibrating = np.union1d(old.calibrating, np.setdiff1d(new.counted, slips))
    return replace(
        old,
        content_hashes=np.union1d(old.content_hashes, new.content_hashes),
        scores=np.full(len(old.scores) + len(new.scores), np.nan),
        by_row=np.concatenate([old.by_row, new.by_row]),
        calibrating=calibrating,
    )


@torch.no_grad()
def _with_more_evidence(
    model: Model, more: TrainingSet, fitted: Array, reference: Array, order: Array, n_old: int
) -> Model:
    head, sample = copy.deepcopy(model.head), model.memory.require_reference_sample()
    with full_precision():
        head.tally(Batches(more.packed, fitted, SCORING_BATCH, model.device))
        head.extend_reference(model.encodings(more.packed, reference), order, n_old)
        head.rescale(batch[1:] for batch in model.batches(sample, sample.content_hashes()))
    return replace(model, head=head)


def _recalibrated(model: Model, more: TrainingSet, split: Split) -> Model:
    counts, old = dict(model.counts), model.memory.require_held_out()
    if _holds_out(model):
        new, old_total = split.held_out, counts["held_out"]
    else:
        new, old_total = split.fitted, counts["fitted"]
    if len(new):
        order = _fair_order(len(old), old_total, len(new), len(new))[:MOST_HELD_OUT]
        model = model.with_memory(held_out=_merged(old, more.packed.take(new), order, len(old)))
    counts["held_out"] += len(split.held_out)
    counts["skipped"] += len(more.block) - len(more)
    for name in ("fitted", "counted"):
        if name in counts:
            counts[name] += len(split.fitted)
    if model.calibrates_left_out:
        counts["calibrating"] = len(model.memory.require_held_out())
    model = replace(model, counts=counts).with_memory(held_out_terms={})
    if model.memory.verdicts:
        model = learn_verdicts(model.kind, model, model.memory.verdicts)
    return recalibrate_on_kept(model)
