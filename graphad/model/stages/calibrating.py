"""The stage that turns the scores of normal records into p-values."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from graphad.evidence.likeness import ANOMALY_PART, NORMAL_PART
from graphad.model.calibration import FEWEST_FOR_ONE_PERCENT, pooled
from graphad.model.scorer import AnyScorer, Scorer
from graphad.model.stages.left_out import left_out_scores
from graphad.model.stages.splitting import Split, slip_positions
from graphad.model.training_set import TrainingSet
from graphad.nn.batching import Packed
from graphad.support.arrays import Array


def without_own_verdicts(scorer: AnyScorer) -> AnyScorer:
    """Ignore each record's own verdict, so that one judged normal can stand for new records."""
    return replace(scorer, likeness=scorer.likeness and scorer.likeness.without_own_verdicts())


def enlist_reference(scorer: Scorer, training: TrainingSet, split: Split) -> Scorer:
    """Add the reference set's left-out scores to the calibration, if few records are held out."""
    if len(split.held_out) >= FEWEST_FOR_ONE_PERCENT or scorer.settings["calibration_size"]:
        return scorer
    wild = training.content_hashes[slip_positions(training)]
    return scorer.with_index(calibrating=np.setdiff1d(scorer.memory.index.reference, wild))


def calibrate(
    scorer: AnyScorer, held_out: Packed, known: Mapping[str, Array] | None = None
) -> tuple[AnyScorer, Array]:
    """Return a scorer that remembers the held-out records, and the ascending normal scores.

    ``known`` are terms of those records that have not changed.
    """
    hashes = held_out.content_hashes() if scorer.calibrates_left_out else None
    parts = without_own_verdicts(scorer).parts(held_out, hashes, known)
    terms = {name: part for name, part in parts.items() if name not in (ANOMALY_PART, NORMAL_PART)}
    scores = np.sum(list(parts.values()), 0)
    enlisted = _enlisted_scores(scorer)
    if len(enlisted):
        scores = pooled(scores, enlisted, scorer.head.training_margin)
    return scorer.with_memory(held_out=held_out, held_out_terms=terms), np.sort(
        scores
    ) + scorer.blueprint.get("margin", 0)


def _enlisted_scores(scorer: Scorer) -> Array:
    """Score the enlisted records left out, less those since judged to be anomalies."""
    index = scorer.memory.index
    enlisted = np.setdiff1d(index.calibrating, index.anomalies)
    if not len(enlisted):
        return np.zeros(0)
    sample = scorer.memory.require_reference_sample()
    hashes = sample.content_hashes()
    chosen = np.flatnonzero(np.isin(hashes, enlisted))
    return left_out_scores(without_own_verdicts(scorer), sample, hashes, chosen)[0]
