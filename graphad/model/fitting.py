"""Run the stages, from training records to a calibrated model."""

import warnings
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from graphad.errors import GraphadWarning
from graphad.model.adapter import Remarks
from graphad.model.calibration import Calibration
from graphad.model.dirty.calibrating import estimate_calibration
from graphad.model.dirty.pile import Pile
from graphad.model.dirty.repeats import pile_of
from graphad.model.dirty.trimming import trimmed_reference
from graphad.model.embedder import Embedder
from graphad.model.memory.verdicts import Judged, Verdicts
from graphad.model.model import Model
from graphad.model.rules import KindRules
from graphad.model.scorer import Scorer
from graphad.model.settings import Values
from graphad.model.stages.calibrating import calibrate, enlist_reference
from graphad.model.stages.encoder import History, Observer, train_encoder, training_device
from graphad.model.stages.head import fit_head
from graphad.model.stages.left_out import score_training
from graphad.model.stages.overview import new_overview
from graphad.model.stages.peers import fit_peers
from graphad.model.stages.reference import choose_reference
from graphad.model.stages.splitting import (
    Split,
    check_some_are_open,
    held_out_split,
    learn_adapter,
    left_out_split,
)
from graphad.model.stages.verdicts import learn_verdicts
from graphad.model.training_set import MIN_PILE, MIN_RECORDS, TrainingSet
from graphad.readers.blocks import Block
from graphad.support.arrays import Array
from graphad.support.devices import full_precision, seeded
from graphad.support.parallel import Workers
from graphad.support.threads import on_one_thread

_MOST_HELD_OUT_CITED = 2_000
# Past this, scoring a clean set would add a fifth to the time, and nothing depends on it.
MOST_CLEAN_RECORDS_SCORED = 20_000


class Examples(NamedTuple):
    """The records to fit a model to, and what is known about them.

    Attributes
    ----------
    read_options
        The options that they were read by.
    judged
        The verdicts on some of them.
    is_anomaly
        Marks those to leave out, as their labels say that they are anomalies.
    """

    name: str
    block: Block
    read_options: Values
    judged: Judged
    is_anomaly: Array


class _Calibrated(NamedTuple):
    scorer: Scorer
    calibration: Calibration
    counts: dict[str, int]


def fit_model(
    kind: KindRules,
    examples: Examples,
    settings: Values,
    workers: Workers,
    earlier: Model | None = None,
    observer: Observer | None = None,
) -> tuple[Model, TrainingSet]:
    """Fit a model, and return it with the records as they were packed for it.

    ``settings`` have been checked, and hold a whole number as their ``random_state``. An
    ``earlier`` model of some of the records hands on its verdicts, and what need not be redone.
    """
    device, verbose = training_device(settings), settings["verbose"]
    with seeded(settings["random_state"], device), full_precision():
        training = _pack(kind, examples, settings, workers)
        verdicts = earlier.memory.verdicts if earlier else None
        judged = verdicts.on(training) if verdicts else examples.judged
        embedder, summed = _pretrained_part(earlier, settings)
        pile = None
        if settings["dirty"]:
            training, pile = pile_of(kind, training, settings, embedder, workers)
            split = Split(pile.members, held_out=pile.members[:0])
        elif kind.calibrates_left_out(settings):
            split = left_out_split(kind, training, settings, judged)
            if any(judged.values()):
                training = _without_anomalies_in_history(training, split, workers)
        else:
            split = held_out_split(kind, training, settings, judged)
            training, split = learn_adapter(training, split, workers, verbose)
        if judged and not verdicts:
            verdicts = Verdicts.of(training.block, judged, training.adapter)
        history = History()
        is_convolutional = kind.family == "images" and not training.adapter.runs_a_network
        with nullcontext() if is_convolutional else on_one_thread():
            if embedder is None:
                recipe = kind.recipe(settings, training.adapter)
                embedder, history = train_encoder(
                    recipe, settings, training, split.fitted, observer
                )
            stages = _Stages(kind, embedder, summed, training, verdicts, workers)
            if pile is not None:
                scorer, calibration, counts = stages.fit_dirty(pile)
            elif kind.calibrates_left_out(settings):
                scorer, calibration, counts = stages.fit_left_out(split)
            else:
                scorer, calibration, counts = stages.fit_held_out(split)
    if settings["keep_reference"]:
        scorer = scorer.with_memory(library=kind.library(scorer, training))
    model = Model(
        **vars(scorer),
        kind=kind,
        read_options=dict(examples.read_options),
        adapter=training.adapter.observed(training.packed),
        calibration=calibration,
        counts=counts | {"skipped": len(training.block) - len(training)},
        history=history,
    )
    if not settings["keep_reference"]:
        memory, calibration = model.memory.without_records(), model.calibration.summarised()
        model = replace(model, memory=memory, calibration=calibration)
    _warn_of_bad_records(training, examples.is_anomaly)
    return model, training


def _pack(kind: KindRules, examples: Examples, settings: Values, workers: Workers) -> TrainingSet:
    """Learn an adapter from all of the records, and pack them by it."""
    block = examples.block
    if examples.is_anomaly.any():
        # They become bad records, so that all the others keep their rows.
        errors = block.about["error"].to_pylist()
        errors = np.where(examples.is_anomaly, "it is labelled as an anomaly", errors).tolist()
        block = block.changed(error=errors)
    adapter = kind.adapter(settings).on(training_device(settings))
    _, samples = block.readable()
    if len(samples):
        adapter = adapter.learned(samples)
    fewest = MIN_PILE if settings["dirty"] else MIN_RECORDS
    return TrainingSet.of(examples.name, block, adapter, workers, settings["verbose"], fewest)


def _pretrained_part(
    earlier: Model | None, settings: Values
) -> tuple[Embedder | None, Array | None]:
    """Take over a pretrained encoder that took no step, so that its file is not needed again.

    Also return the content hashes of the records in its sums, unless those were trimmed.
    """
    if earlier is None or not earlier.settings.get("pretrained") or earlier.history:
        return None, None
    device = training_device(settings)
    blueprint = {name: part for name, part in earlier.blueprint.items() if name != "likeness"}
    network = earlier.on(device).network
    embedder = Embedder(settings=settings, blueprint=blueprint, network=network, device=device)
    return embedder, None if settings["dirty"] else earlier.memory.index.summed


@dataclass(frozen=True)
class _Stages:
    """The stages after the encoder's, in each of the three ways to calibrate."""

    kind: KindRules
    embedder: Embedder
    summed: Array | None
    training: TrainingSet
    verdicts: Verdicts | None
    workers: Workers

    def fit_held_out(self, split: Split) -> _Calibrated:
        """Calibrate on records that nothing was fitted to."""
        fitted, hashes = split.fitted, self.training.content_hashes
        counts = {"fitted": len(fitted), "held_out": len(split.held_out)}
        if self.kind.fits_one_copy:
            # A record is only left out of the sums if its copies are not in them.
            _, first_copies = np.unique(hashes[fitted], return_index=True)
            fitted = fitted[np.sort(first_copies)]
            counts["counted"] = len(fitted)
        scorer, _ = self._clean_scorer(fitted, split.held_out[:_MOST_HELD_OUT_CITED])
        scorer = enlist_reference(scorer, self.training, split)
        scorer, scores = calibrate(scorer, self.training.packed.take(split.held_out))
        return _Calibrated(scorer, Calibration(scores, extrapolates=True), counts)

    def fit_left_out(self, split: Split) -> _Calibrated:
        """Fit every record, and calibrate on the left-out scores of the first of them."""
        scorer, terms = self._clean_scorer(split.fitted, also_cited=split.held_out[:0])
        scorer = replace(scorer, blueprint=scorer.blueprint | {"calibrates_left_out": True})
        index, size, known = scorer.memory.index, len(split.held_out), None
        if size <= len(index.reference):
            known = {name: values[:size] for name, values in terms.items()}
        scorer, scores = calibrate(scorer, self.training.packed.take(split.held_out), known)
        counts = {
            "fitted": int(np.isin(self.training.content_hashes, index.counted).sum()),
            "held_out": 0,
            "counted": len(split.fitted),
            "calibrating": size,
        }
        return _Calibrated(scorer, Calibration(scores, extrapolates=True), counts)

    def fit_dirty(self, pile: Pile) -> _Calibrated:
        """Fit to a pile less its most unusual records, and estimate the calibration."""
        packed, hashes = self.training.packed, self.training.content_hashes
        reference = trimmed_reference(self.embedder, packed, pile, self.kind.suspect_share)
        if self.verdicts:
            is_open = ~np.isin(hashes[reference], self.verdicts.anomalies)
            check_some_are_open(is_open)
            reference = reference[is_open]
        scorer, _ = self._scorer(pile.members, reference, cited=reference)
        scorer = scorer.with_index(wild=np.unique(hashes[pile.is_wild]))
        scorer, scores = score_training(scorer, self.training, self.workers)
        scorer = scorer.with_memory(held_out=packed.take(choose_reference(packed, pile.members)))
        calibration, n_normal = estimate_calibration(scorer, scores, hashes, pile.is_common)
        counts = {"fitted": len(hashes), "held_out": 0, "counted": len(pile.members)}
        return _Calibrated(scorer, calibration, counts | {"normal": n_normal})

    def _clean_scorer(self, fitted: Array, also_cited: Array) -> tuple[Scorer, dict[str, Array]]:
        reference = choose_reference(self.training.packed, fitted)
        scorer, terms = self._scorer(fitted, reference, np.concatenate([reference, also_cited]))
        if len(self.training) <= MOST_CLEAN_RECORDS_SCORED:
            scorer, _ = score_training(scorer, self.training, self.workers)
        return scorer, terms

    def _scorer(
        self, fitted: Array, reference: Array, cited: Array
    ) -> tuple[Scorer, dict[str, Array]]:
        """Fit the head, the overview and any verdicts. Also return the reference set's terms."""
        scorer, terms = fit_head(
            self.embedder, self.training, fitted, reference, self.workers, self.summed
        )
        scorer = fit_peers(scorer, self.training, fitted)
        overview = new_overview(self.kind, scorer, self.training, fitted, cited)
        scorer = scorer.with_memory(overview=overview)
        if self.verdicts:
            scorer = learn_verdicts(self.kind, scorer, self.verdicts)
        return scorer, terms


def _without_anomalies_in_history(
    training: TrainingSet, split: Split, workers: Workers
) -> TrainingSet:
    """Pack again by a history of the fitted records alone, if the adapter keeps one."""
    adapter = training.adapter.remembering(training.records(np.sort(split.fitted)).samples)
    if adapter is training.adapter:
        return training
    return TrainingSet.of(training.name, training.block, adapter, workers)


def _warn_of_bad_records(training: TrainingSet, is_anomaly: Array) -> None:
    errors = {at: text for at, text in training.remarks.errors.items() if not is_anomaly[at]}
    if errors:
        message = f"skipped {len(errors):,} of {len(training.block):,} training records"
        warnings.warn(message + Remarks(errors).first_error(), GraphadWarning, stacklevel=5)
