"""The stage that tells the common records of a pile from wild ones that are often repeated."""

import numpy as np
import torch

from graphad.model.adapter import Remarks
from graphad.model.dirty.pile import MOST_ANOMALIES, Pile, could_hide, normal_limit
from graphad.model.dirty.trimming import trimmed_reference
from graphad.model.embedder import Embedder
from graphad.model.recipe import DEFAULT_METHOD
from graphad.model.rules import KindRules
from graphad.model.settings import Values
from graphad.model.stages.encoder import train_encoder
from graphad.model.stages.head import fit_head
from graphad.model.stages.left_out import score_training
from graphad.model.training_set import TrainingSet
from graphad.support.arrays import Array, shuffled
from graphad.support.parallel import Workers
from graphad.support.threads import on_one_thread

_FEWEST_DISTINCT = 3


def pile_of(
    kind: KindRules,
    training: TrainingSet,
    settings: Values,
    ready: Embedder | None,
    workers: Workers,
) -> tuple[TrainingSet, Pile]:
    """Make the pile, in which the copies of a wild record count once, and set no scale.

    ``ready`` is the encoder that the model will have, if that needs no training.
    """
    groups = training.copy_groups
    _, first, copies = np.unique(groups, return_index=True, return_counts=True)
    is_wild = could_hide(copies[groups])[first]
    if len(np.unique(training.feature_hashes)) < _FEWEST_DISTINCT:
        is_wild[:] = False
    if is_wild.any():
        distinct = _distinct_records(training, first)
        with torch.random.fork_rng([]), on_one_thread():
            scores = _quick_scores(kind, distinct, settings, ready, workers)
        centre, limit = np.median(scores), normal_limit(scores, is_common=np.zeros_like(is_wild))
        is_far = scores > centre + kind.wild_reach * (limit - centre)
        # A few distinct records make no tail to lie beyond, but a value can still be wild.
        is_wild &= is_far | np.isin(distinct.rows, [*distinct.remarks.wild])
        highest = np.argsort(-scores, kind="stable")
        wild_copies = np.where(is_wild, copies, 0)
        is_wild[highest] &= wild_copies[highest].cumsum() <= MOST_ANOMALIES * len(training)
    if is_wild.any():
        counted = np.union1d(first, np.flatnonzero(~is_wild[groups]))
        adapter = training.adapter.rescaled(training.records(counted).samples)
        if adapter is not training.adapter:
            training = TrainingSet.of(training.name, training.block, adapter, workers)
    return training, Pile.of(training, is_wild[groups])


def _distinct_records(training: TrainingSet, first: Array) -> TrainingSet:
    """Take the records at these positions, on scales that are learned from them alone."""
    records = training.records(first)
    adapter = training.adapter.rescaled(records.samples)
    packed, remarks = training.packed.take(first), Remarks()
    if adapter is not training.adapter:
        chunk = adapter.pack_block(records)
        packed, remarks = chunk.require_packed(), chunk.remarks
    rows, content_hashes = np.arange(len(first)), training.content_hashes[first]
    return TrainingSet(training.name, records, adapter, packed, rows, content_hashes, remarks)


def _quick_scores(
    kind: KindRules,
    distinct: TrainingSet,
    settings: Values,
    embedder: Embedder | None,
    workers: Workers,
) -> Array:
    """Score the records left out, by default on an untrained network that no seed changes."""
    members = np.argsort(shuffled(distinct.feature_hashes), kind="stable")
    if embedder is None:
        settings = {**settings, "method": DEFAULT_METHOD, "epochs": 0, "verbose": False}
        settings |= {"preset": None, "keep_reference": True}
        recipe = kind.recipe(settings, distinct.adapter)
        torch.default_generator.manual_seed(0)
        embedder, _ = train_encoder(recipe, settings, distinct, members)
    # Untrimmed, the sphere would stretch to take in a few unusual records that are alike.
    unmarked = np.zeros(len(distinct), bool)
    pile = Pile(members, unmarked, unmarked)
    reference = trimmed_reference(embedder, distinct.packed, pile, kind.suspect_share)
    scorer, _ = fit_head(embedder, distinct, members, reference, workers)
    return score_training(scorer, distinct, workers)[1][0]
