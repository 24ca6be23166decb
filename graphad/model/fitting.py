"""Run the stages, from training records to a calibrated model."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from graphad.arrays import Array
from graphad.devices import full_precision, resolve_device
from graphad.errors import GraphadWarning
from graphad.model import stages
from graphad.model.kind import Kind
from graphad.model.model import Model
from graphad.model.settings import Values
from graphad.model.training_set import TrainingSet, first_fault
from graphad.processes import spread_over_cores
from graphad.progress import progress_bar
from graphad.readers.blocks import Block

_SCORED_AT_ONCE = 4096


def fit_model(
    kind: Kind, name: str, block: Block, settings: Values, reading: Mapping[str, Any]
) -> Model:
    """``settings`` have been checked, and hold a whole number as their ``random_state``."""
    device, verbose = resolve_device(settings["device"]), settings["verbose"]
    with torch.random.fork_rng([device] if device.type == "cuda" else []), full_precision():
        torch.manual_seed(settings["random_state"])
        adapter = kind.adapter(settings).on(device)
        if len(samples := block.readable()[1]):
            adapter = adapter.learned(samples)
        survey = TrainingSet.of(name, block, adapter, verbose)
        training, split = stages.learn_adapter(
            survey, stages.split(kind, survey, settings), verbose
        )
        recipe = kind.recipe(settings, training.adapter)
        settings = recipe.completed(settings)
        model = Model(
            kind, settings, dict(reading), training.adapter, recipe.blueprint(settings), device
        )
        plan = recipe.plan(settings["method"])
        model = stages.train_network(model, training.packed, split.fitted, plan)
        model = stages.index_evidence(model, training, split.fitted)
        model = stages.calibrate(model, training.packed.take(split.held_out))
        model = stages.add_reference(model, training, split.fitted)
        model = with_left_out_scores(model, training)
    if skipped := len(block) - len(training):
        message = f"skipped {skipped:,} of {len(block):,} training records"
        warnings.warn(message + first_fault(training.remarks), GraphadWarning, stacklevel=3)
    counts = {"fitted": len(split.fitted), "held_out": len(split.held_out), "skipped": skipped}
    # Programs read the number of examples under this name.
    return replace(model, counts=counts | {"anchors": len(model.roster.examples)})


def with_left_out_scores(model: Model, training: TrainingSet) -> Model:
    """Score the training records that indexing did not, each as if it had been left out."""

    def score(positions: Array) -> Array:
        return model.scores(training.packed.take(positions), training.identities[positions])

    scores = model.roster.scores.copy()
    waiting = np.flatnonzero(np.isnan(scores[training.rows]))
    runs = np.split(waiting, np.arange(_SCORED_AT_ONCE, len(waiting), _SCORED_AT_ONCE))
    runs = runs if len(waiting) else []
    with progress_bar("scoring", "records", model.settings["verbose"], len(waiting)) as bar:
        for run, found in zip(runs, spread_over_cores(score, runs, len(waiting)), strict=True):
            scores[training.rows[run]] = found
            bar.update(len(run))
    return replace(model, roster=replace(model.roster, scores=scores))
