"""Run the stages, from training records to a calibrated model."""

import warnings
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from graphad.arrays import Array
from graphad.devices import full_precision, resolve_device, seeded
from graphad.errors import GraphadWarning
from graphad.model import stages
from graphad.model.adapter import Remarks
from graphad.model.kind import Kind
from graphad.model.learning import choose_examples, train_network
from graphad.model.model import Model
from graphad.model.pile import Pile
from graphad.model.recipe import Blueprint
from graphad.model.referring import add_reference
from graphad.model.repeats import pile_of
from graphad.model.roster import Roster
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
    earlier: Model | None = None,
) -> tuple[Model, TrainingSet]:
    """Fit a model to all of the block but the records that ``is_anomaly`` marks.

    ``settings`` have been checked, and hold a whole number as their ``random_state``. An
    ``earlier`` model of some of the block hands on its verdicts, and what need not be redone.
    """
    block = _without(block, is_anomaly)
    device, verbose = resolve_device(settings["device"]), settings["verbose"]
    with seeded(settings["random_state"], device), full_precision():
        adapter = kind.adapter(settings).on(device)
        if len(samples := block.readable()[1]):
            adapter = adapter.learned(samples)
        training = TrainingSet.of(name, block, adapter, verbose, settings["dirty"])
        verdicts = earlier.verdicts if earlier else None
        if verdicts:
            judged = verdicts.on(training)
        # A pretrained encoder that took no step is kept, so that its file is not needed again.
        kept = None
        if earlier and earlier.settings.get("pretrained") and not earlier.history:
            kept = _with_encoder_of(earlier.on(device), settings, training)
        if settings["dirty"]:
            training, pile = pile_of(kind, training, settings, device, kept)
            fitted = pile.members
        elif kind.calibrates_left_out(settings):
            fitted = (split := stages.left_out_split(kind, training, settings, judged)).fitted
        else:
            split = stages.split(kind, training, settings, judged)
            training, split = stages.learn_adapter(training, split, verbose)
            fitted = split.fitted
        if judged and not verdicts:
            verdicts = Verdicts.of(block, judged, training.adapter)
        model = kept or _with_new_network(kind, settings, reading, training, fitted)
        with _threads_for(model.blueprint):
            model = replace(model, verdicts=verdicts)
            if settings["dirty"]:
                model = _fit_dirty(model, training, pile)
            elif kind.calibrates_left_out(settings):
                model = _fit_left_out(model, training, split)
            else:
                model = _fit_clean(model, training, split)
                model = _with_whole_history(model, training, split, judged)
    if settings["keep_reference"]:
        model = replace(model, library=kind.library(model, training))
    else:
        model = replace(model, held_out=None, held_out_terms={}, typical=None, verdicts=None)
        model = replace(model, calibration=model.calibration.summarised())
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


def _threads_for(blueprint: Blueprint) -> AbstractContextManager[None]:
    return nullcontext() if blueprint["encoder"]["type"] == "cnn" else on_one_thread()


def _with_new_network(
    kind: Kind, settings: Values, reading: Mapping[str, Any], training: TrainingSet, fitted: Array
) -> Model:
    recipe = kind.recipe(settings, training.adapter)
    settings, device = recipe.completed(settings), resolve_device(settings["device"])
    blueprint = recipe.blueprint(settings)
    model = Model(kind, settings, dict(reading), training.adapter, blueprint, device)
    with _threads_for(blueprint):
        return train_network(model, training.packed, fitted, recipe.plan)


def _with_encoder_of(earlier: Model, settings: Values, training: TrainingSet) -> Model:
    """Start from a model's pretrained encoder, and from its sums unless they were trimmed."""
    blueprint = {name: part for name, part in earlier.blueprint.items() if name != "likeness"}
    roster = Roster.empty()
    if not settings["dirty"]:
        roster = replace(roster, summed=earlier.roster.summed)
    return Model(
        earlier.kind,
        settings,
        earlier.reading,
        training.adapter,
        blueprint,
        earlier.device,
        network=earlier.network,
        roster=roster,
    )


def _indexed(
    model: Model, training: TrainingSet, fitted: Array, held_out: Array
) -> tuple[Model, dict[str, Array]]:
    """Fit all but the calibration to clean records. Also return the examples' terms."""
    examples = choose_examples(training.packed, fitted)
    model, terms = stages.index_evidence(model, training, fitted, examples)
    shown = np.concatenate([examples, held_out[:_MOST_HELD_OUT_SHOWN]])
    model = _taught(add_reference(model, training, fitted, shown))
    if len(training) <= _MOST_CLEAN_RECORDS_SCORED:
        model = stages.score_training(model, training)[0]
    return model, terms


def _fit_left_out(model: Model, training: TrainingSet, split: Split) -> Model:
    model = replace(model, blueprint=model.blueprint | {"calibrates_left_out": True})
    model, terms = _indexed(model, training, split.fitted, held_out=split.held_out[:0])
    size, known = len(split.held_out), None
    if size <= len(model.roster.examples):
        known = {name: values[:size] for name, values in terms.items()}
    model = stages.calibrate(model, training.packed.take(split.held_out), known)
    n_fitted = int(np.isin(training.identities, model.roster.counted).sum())
    counts = {"fitted": n_fitted, "held_out": 0, "counted": len(split.fitted), "calibrating": size}
    return replace(model, counts=counts)


def _fit_clean(model: Model, training: TrainingSet, split: Split) -> Model:
    fitted, counts = split.fitted, {"fitted": len(split.fitted), "held_out": len(split.held_out)}
    if model.kind.fits_one_copy:
        # A record is only left out of the sums if its copies are not in them.
        fitted = fitted[np.sort(np.unique(training.identities[fitted], return_index=True)[1])]
        counts["counted"] = len(fitted)
    model, _ = _indexed(model, training, fitted, split.held_out)
    model = stages.enlist_examples(model, training, split)
    return replace(stages.calibrate(model, training.packed.take(split.held_out)), counts=counts)


def _with_whole_history(model: Model, training: TrainingSet, split: Split, judged: Judged) -> Model:
    """Once calibrated. Otherwise what only a held-out record had would be called new."""
    adapter = model.adapter.remembering(training.records(np.sort(np.concatenate(split))).samples)
    if adapter is model.adapter:
        return model
    model = replace(model, adapter=adapter)
    return update_model(model, Verdicts.of(training.block, judged, adapter)) if judged else model


def _fit_dirty(model: Model, training: TrainingSet, pile: Pile) -> Model:
    packed = training.packed
    examples = stages.typical_examples(model, packed, pile)
    if model.verdicts:
        stages.check_some_are_open(
            is_open := ~np.isin(training.identities[examples], model.verdicts.anomalies)
        )
        examples = examples[is_open]
    model, _ = stages.index_evidence(model, training, pile.members, examples)
    wild = np.unique(training.identities[pile.is_wild])
    model = replace(model, roster=replace(model.roster, wild=wild))
    model = _taught(add_reference(model, training, pile.members, examples))
    model, scores = stages.score_training(model, training)
    counts = {"fitted": len(training), "held_out": 0, "counted": len(pile.members)}
    model = replace(
        model, counts=counts, held_out=packed.take(choose_examples(packed, pile.members))
    )
    return stages.estimate_calibration(model, scores, training.identities, pile.is_common)


def _taught(model: Model) -> Model:
    return learn_verdicts(model, model.verdicts) if model.verdicts else model
