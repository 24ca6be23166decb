"""Add normal records to a model that does not hold all of its own: its sums and samples grow."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from graphad.arrays import Array, merged
from graphad.devices import full_precision
from graphad.model import stages, trimming
from graphad.model.calibration import FEWEST_FOR_ONE_PERCENT, MOST_HELD_OUT
from graphad.model.learning import MAX_EXAMPLES, choose_examples
from graphad.model.library import MOST_POINTS
from graphad.model.model import SCORING_BATCH, Model
from graphad.model.referring import TYPICAL_RECORDS, with_more_reference
from graphad.model.roster import Roster
from graphad.model.splitting import Split, split_records
from graphad.model.summing import with_more_sums
from graphad.model.training_set import TrainingSet
from graphad.model.updating import learn_verdicts, recalibrate_on_kept
from graphad.nn.batching import Batches, Packed


def extend_model(earlier: Model, more: TrainingSet) -> Model:
    """Add records that its adapter has packed. Its encoder and its columns' scales stay."""
    blueprint = {name: part for name, part in earlier.blueprint.items() if name != "likeness"}
    model = replace(earlier, blueprint=blueprint, likeness=None)
    split = _split(model, more)
    model = _with_more_examples(model, more, split)
    library = earlier.check_library().joined(
        model.kind.library(model, more), len(earlier.roster.scores), MOST_POINTS
    )
    model = replace(model, library=library, roster=_roster(model, more, split))
    return _recalibrated(model, more, split)


def _with_more_examples(model: Model, more: TrainingSet, split: Split) -> Model:
    summed, examples = split.fitted, choose_examples(more.packed, split.fitted)
    if model.settings["dirty"]:
        summed = examples = examples[_is_typical(model, more.packed.take(examples))]
    if not len(examples):
        return model
    n_old = len(model.roster.examples)
    order = _fair_order(n_old, model.counts["fitted"], len(examples), len(split.fitted))
    order = order[:MAX_EXAMPLES]
    model = with_more_sums(model, more, summed)
    roster = replace(
        model.roster,
        examples=merged(model.roster.examples, more.identities[examples], order, n_old),
        counted=np.union1d(model.roster.counted, more.identities[split.fitted]),
    )
    typical = _merged(model.typical, more.packed.take(examples), order[:TYPICAL_RECORDS], n_old)
    model = replace(model, typical=typical, roster=roster)
    model = _with_more_evidence(model, more, split.fitted, examples, order, n_old)
    return with_more_reference(model, more, examples, order, n_old)


def _is_typical(model: Model, new: Packed) -> Array:
    """Trim new records together with the model's sample of its own pile."""
    both = type(new).concatenate([model.held_out, new])
    share = model.kind.recipe(model.settings, model.adapter).suspect_share
    # Only a common record is an example more than once.
    examples = pd.Series(model.roster.examples)
    is_common = np.isin(both.identities(), examples[examples.duplicated()])
    n_old, n_fitted = len(model.held_out), model.counts["fitted"]
    order, stays = _fair_order(n_old, n_fitted, len(new), len(new)), np.zeros(len(both), bool)
    stays[order] = trimming.is_typical(model, both, order, is_common[order], share)
    return stays[n_old:]


def _holds_out(model: Model) -> bool:
    return not model.settings["dirty"] and not model.calibrates_left_out


def _split(model: Model, more: TrainingSet) -> Split:
    """Hold out as large a share as training did, so that old and new records count alike."""
    total = model.counts["fitted"] + model.counts["held_out"]
    rng = np.random.default_rng([model.settings["random_state"], total])
    # Rounded by chance, so that records which come one at a time are held out too.
    size = int(model.counts["held_out"] / total * len(more) + rng.random() * _holds_out(model))
    pinned = stages.slip_positions(more)
    if not size or len(pinned) == len(more):
        return Split(rng.permutation(len(more)), np.zeros(0, np.int64))
    return split_records(more.copy_groups, more.identities, pinned, size, rng)


def _fair_order(n_old: int, old_total: int, n_new: int, new_total: int) -> Array:
    """Order two random samples, old and then new, so that any first part is a sample of both."""
    places = [(np.arange(n) + 0.5) / total for n, total in ((n_old, old_total), (n_new, new_total))]
    return np.argsort(np.concatenate(places), kind="stable")


def _merged(old: Any, new: Any, order: Array, n_old: int) -> Any:
    positions = merged(np.arange(len(old)), len(old) + np.arange(len(new)), order, n_old)
    return type(old).concatenate([old, new]).take(positions)


def _roster(model: Model, more: TrainingSet, split: Split) -> Roster:
    old, new = model.roster, Roster.of(more, split.fitted, split.fitted[:0], [])
    calibrating = old.calibrating[:0]
    if len(old.calibrating) and len(model.held_out) + len(split.held_out) < FEWEST_FOR_ONE_PERCENT:
        slips = more.identities[stages.slip_positions(more)]
        calibrating = np.union1d(old.calibrating, np.setdiff1d(new.counted, slips))
    return replace(
        old,
        identities=np.union1d(old.identities, new.identities),
        scores=np.full(len(old.scores) + len(new.scores), np.nan),
        by_row=np.concatenate([old.by_row, new.by_row]),
        calibrating=calibrating,
    )


@torch.no_grad()
def _with_more_evidence(
    model: Model, more: TrainingSet, fitted: Array, examples: Array, order: Array, n_old: int
) -> Model:
    head, identities = copy.deepcopy(model.head), model.typical.identities()
    with full_precision():
        head.tally(Batches(more.packed, fitted, SCORING_BATCH, model.device))
        head.add_examples(model.encodings(more.packed, examples), order, n_old)
        head.rescale(model.left_out_encodings(model.typical, identities))
    return replace(model, head=head)


def _recalibrated(model: Model, more: TrainingSet, split: Split) -> Model:
    counts, new = dict(model.counts), split.held_out if _holds_out(model) else split.fitted
    sizes = counts["held_out" if _holds_out(model) else "fitted"], max(len(new), 1)
    order = _fair_order(len(model.held_out), sizes[0], len(new), sizes[1])[:MOST_HELD_OUT]
    if len(new):
        kept = _merged(model.held_out, more.packed.take(new), order, len(model.held_out))
        model = replace(model, held_out=kept)
    counts["held_out"] += len(split.held_out)
    counts["skipped"] += len(more.block) - len(more)
    counts |= {
        name: counts[name] + len(split.fitted) for name in ("fitted", "counted") if name in counts
    }
    counts["anchors"] = len(model.roster.examples)
    if model.calibrates_left_out:
        counts["calibrating"] = len(model.held_out)
    model = replace(model, counts=counts, held_out_terms={})
    return recalibrate_on_kept(learn_verdicts(model, model.verdicts) if model.verdicts else model)
