"""Run the stages, from training records to a calibrated model."""

import warnings
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from graphad.arrays import Array
from graphad.devices import full_precision, resolve_device
from graphad.errors import GraphadWarning
from graphad.model import stages
from graphad.model.adapter import Remarks
from graphad.model.kind import Kind
from graphad.model.learning import choose_examples, train_network
from graphad.model.model import Model
from graphad.model.pile import Pile
from graphad.model.recipe import Recipe
from graphad.model.repeats import pile_of
from graphad.model.settings import Values
from graphad.model.splitting import Split
from graphad.model.training_set import TrainingSet, first_fault
from graphad.model.updating import learn_verdicts, update_model
from graphad.model.verdicts import Judged, Verdicts
from graphad.processes import on_one_thread
from graphad.readers.blocks import Block

_MOST_HELD_OUT_SHOWN = 2_000
# Past this, scoring a clean set would add a fifth to the time, and nothing depends on it.
_MOST_CLEAN_RECORDS_SCORED = 20_000


def fit_model(
    kind: Kind,
    name: str,
    block: Block,
    settings: Values,
    reading: Mapping[str, Any],
    judged: Judged,
    is_anomaly: Array,
) -> tuple[Model, TrainingSet]:
    """Fit a model to all of the block but the records that ``is_anomaly`` marks.

    ``settings`` have been checked, and hold a whole number as their ``random_state``.
    """
    block = _without(block, is_anomaly)
    device, verbose = resolve_device(settings["device"]), settings["verbose"]
    with torch.random.fork_rng([device] if device.type == "cuda" else []), full_precision():
        # Seeding every GPU would change the state of those that were not forked.
        torch.default_generator.manual_seed(settings["random_state"])
        if device.type == "cuda":
            with torch.cuda.device(device):
                torch.cuda.manual_seed(settings["random_state"])
        adapter = kind.adapter(settings).on(device)
        if len(samples := block.readable()[1]):
            adapter = adapter.learned(samples)
        training = TrainingSet.of(name, block, adapter, verbose, settings["dirty"])
        if not settings["dirty"]:
            split = stages.split(kind, training, settings, judged)
            training, split = stages.learn_adapter(training, split, verbose)
        else:
            training, pile = pile_of(kind, training, settings, device)
        recipe = kind.recipe(settings, training.adapter)
        recipe.check_projection(settings)
        settings = recipe.completed(settings)
        model = Model(
            kind, settings, dict(reading), training.adapter, recipe.blueprint(settings), device
        )
        if judged:
            model = replace(model, verdicts=Verdicts.of(block, judged, training.adapter))
        with nullcontext() if recipe.encoder["type"] == "cnn" else on_one_thread():
            if settings["dirty"]:
                model = _fit_dirty(model, training, recipe, pile)
            else:
                model = _fit_clean(model, training, recipe, split)
                model = _with_whole_history(model, training, split, judged)
    if settings["keep_reference"]:
        model = replace(model, library=kind.library(model, training))
    else:
        model = replace(model, held_out=None, held_out_terms={}, typical=None, verdicts=None)
    if faults := {at: text for at, text in training.remarks.errors.items() if not is_anomaly[at]}:
        message = f"skipped {len(faults):,} of {len(block):,} training records"
        warnings.warn(message + first_fault(Remarks(faults)), GraphadWarning, stacklevel=4)
    skipped = len(block) - len(training)
    # Programs read the number of examples under this name.
    counts = {**model.counts, "skipped": skipped, "anchors": len(model.roster.examples)}
    return replace(model, counts=counts), training


def _without(block: Block, is_anomaly: Array) -> Block:
    """Make bad records of the anomalies, so that all others keep their rows."""
    if not is_anomaly.any():
        return block
    errors = block.about["error"].to_pylist()
    return block.changed(
        error=np.where(is_anomaly, "it is labelled as an anomaly", errors).tolist()
    )


def _fit_clean(model: Model, training: TrainingSet, recipe: Recipe, split: Split) -> Model:
    plan, packed = recipe.plan(model.settings["method"]), training.packed
    examples = choose_examples(packed, split.fitted)
    model = train_network(model, packed, split.fitted, plan)
    model = stages.index_evidence(model, training, split.fitted, examples)
    shown = np.concatenate([examples, split.held_out[:_MOST_HELD_OUT_SHOWN]])
    model = _taught(stages.add_reference(model, training, split.fitted, shown))
    if len(training) <= _MOST_CLEAN_RECORDS_SCORED:
        model = stages.score_training(model, training)[0]
    model = stages.enlist_examples(model, training, split)
    model = stages.calibrate(model, packed.take(split.held_out))
    return replace(model, counts={"fitted": len(split.fitted), "held_out": len(split.held_out)})


def _with_whole_history(model: Model, training: TrainingSet, split: Split, judged: Judged) -> Model:
    """Once calibrated. Otherwise what only a held-out record had would be called new."""
    adapter = model.adapter.remembering(training.records(np.sort(np.concatenate(split))).samples)
    if adapter is model.adapter:
        return model
    model = replace(model, adapter=adapter)
    return update_model(model, Verdicts.of(training.block, judged, adapter)) if judged else model


def _fit_dirty(model: Model, training: TrainingSet, recipe: Recipe, pile: Pile) -> Model:
    plan, packed = recipe.plan(model.settings["method"]), training.packed
    model = train_network(model, packed, pile.members, plan)
    examples = stages.typical_examples(model, packed, pile, recipe.suspect_share)
    if model.verdicts:
        stages.check_some_are_open(
            is_open := ~np.isin(training.identities[examples], model.verdicts.anomalies)
        )
        examples = examples[is_open]
    model = stages.index_evidence(model, training, pile.members, examples)
    wild = np.unique(training.identities[pile.is_wild])
    model = replace(model, roster=replace(model.roster, wild=wild))
    model = _taught(stages.add_reference(model, training, pile.members, examples))
    model, scores = stages.score_training(model, training)
    counts = {"fitted": len(training), "held_out": 0, "counted": len(pile.members)}
    model = replace(
        model, counts=counts, held_out=packed.take(choose_examples(packed, pile.members))
    )
    return stages.estimate_calibration(model, scores, training.identities, pile.is_common)


def _taught(model: Model) -> Model:
    return learn_verdicts(model, model.verdicts) if model.verdicts else model
