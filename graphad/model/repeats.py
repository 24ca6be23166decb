"""The stage that tells the common records of a pile from wild ones that are often repeated."""

import numpy as np
import torch

from graphad.arrays import Array, shuffled
from graphad.model import stages
from graphad.model.adapter import Remarks
from graphad.model.kind import Kind
from graphad.model.learning import train_network
from graphad.model.model import Model
from graphad.model.pile import MOST_ANOMALIES, Pile, could_hide, normal_limit
from graphad.model.recipe import DEFAULT_METHOD
from graphad.model.settings import Values
from graphad.model.training_set import TrainingSet
from graphad.processes import on_one_thread

_FEWEST_DISTINCT = 3


def pile_of(
    kind: Kind, training: TrainingSet, settings: Values, device: torch.device, ready: Model | None
) -> tuple[TrainingSet, Pile]:
    """Make the pile, in which the copies of a wild record count once, and set no scale.

    ``ready`` is a model that has its encoder already, if there is one.
    """
    groups = training.copy_groups
    _, first, copies = np.unique(groups, return_index=True, return_counts=True)
    is_wild = could_hide(copies[groups])[first]
    if len(np.unique(training.feature_hashes)) < _FEWEST_DISTINCT:
        is_wild[:] = False
    if is_wild.any():
        distinct = _distinct_records(training, first)
        with torch.random.fork_rng([]), on_one_thread():
            model = _indexed(ready or _untrained_model(kind, distinct, settings, device), distinct)
            scores = stages.score_training(model, distinct)[1][0]
        centre, limit = np.median(scores), normal_limit(scores, is_common=np.zeros_like(is_wild))
        is_far = scores > centre + kind.wild_reach * (limit - centre)
        # A few distinct records make no tail to lie beyond, but a value can still be wild.
        is_wild &= is_far | np.isin(distinct.rows, [*distinct.remarks.wild])
        highest = np.argsort(-scores, kind="stable")
        is_wild[highest] &= (copies * is_wild)[highest].cumsum() <= MOST_ANOMALIES * len(training)
    if is_wild.any():
        counted = np.union1d(first, np.flatnonzero(~is_wild[groups]))
        adapter = training.adapter.rescaled(training.records(counted).samples)
        if adapter is not training.adapter:
            training = TrainingSet.of(training.name, training.block, adapter, verbose=False)
    return training, Pile.of(training, is_wild[groups])


def _distinct_records(training: TrainingSet, first: Array) -> TrainingSet:
    """Take the records at these positions, on scales that are learned from them alone."""
    records = training.records(first)
    adapter = training.adapter.rescaled(records.samples)
    packed, remarks = training.packed.take(first), Remarks()
    if adapter is not training.adapter:
        chunk = adapter.pack_block(records)
        packed, remarks = chunk.packed, chunk.remarks
    rows, identities = np.arange(len(first)), training.identities[first]
    return TrainingSet(training.name, records, adapter, packed, rows, identities, remarks)


def _untrained_model(
    kind: Kind, distinct: TrainingSet, settings: Values, device: torch.device
) -> Model:
    """Make a model with an untrained network that no seed changes."""
    untrained = {**settings, "method": DEFAULT_METHOD, "epochs": 0, "verbose": False}
    untrained |= {"preset": None, "keep_reference": True}
    recipe, packed = kind.recipe(untrained, distinct.adapter), distinct.packed
    untrained = recipe.completed(untrained)
    model = Model(kind, untrained, {}, distinct.adapter, recipe.blueprint(untrained), device)
    torch.default_generator.manual_seed(0)
    return train_network(model, packed, _members(distinct), recipe.plan)


def _members(distinct: TrainingSet) -> Array:
    return np.argsort(shuffled(distinct.feature_hashes), kind="stable")


def _indexed(model: Model, distinct: TrainingSet) -> Model:
    packed, members = distinct.packed, _members(distinct)
    # Untrimmed, the sphere would stretch to take in a few unusual records that are alike.
    unmarked = np.zeros(len(distinct), bool)
    examples = stages.typical_examples(model, packed, Pile(members, unmarked, unmarked))
    return stages.index_evidence(model, distinct, members, examples)[0]
