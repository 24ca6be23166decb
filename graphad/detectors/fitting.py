"""From normal records to a trained, frozen and calibrated network."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from graphad.datasets.dataset import Dataset
from graphad.detectors.recipes import Recipe
from graphad.errors import GraphadWarning, InputError, listed
from graphad.inputs.adapter import Adapter, Packed
from graphad.inputs.batching import Batches, ShuffledBatches
from graphad.nn.network import Network
from graphad.progress import progress_bar
from graphad.records import Array, Record
from graphad.training import Schedule, check_scores, train

MIN_RECORDS = 5
# The anchors, so that a model's size and cost stop growing with its training set.
MAX_ANCHORS = 10_000
_MAX_ANCHOR_COST = 1_500_000
_STAGE_RECORDS = 2_000
_MAX_EPOCHS = 500
SCORING_BATCH = 512


@dataclass
class TrainingSet:
    """The usable records, packed. Duplicates share an identity."""

    records: list[Record]
    packed: Any
    identities: Array
    skipped: int


def pack_training_set(data: Dataset, adapter: Adapter, verbose: bool) -> TrainingSet:
    if len(labels := data.label_counts()) > 1:
        warnings.warn(
            f"{data.name} has {len(labels)} labels ({listed(labels, 6)}), and all are taken as "
            "normal; choose one with --normal-label, or with Dataset.with_label",
            GraphadWarning,
            stacklevel=3,
        )
    if samples := [record.sample for record in data.records if not record.error]:
        adapter.learn(samples)
    records: list[Record] = []
    packs, identities, faults, start = [], [], [], 0
    with progress_bar("reading", "records", verbose, len(data)) as bar:
        for chunk in adapter.chunks(data.records):
            packed, usable, remarks = adapter.pack_records(chunk)
            if packed is not None:
                packs.append(packed)
                identities.append(packed.identities())
                records += [chunk[position] for position in usable.tolist()]
            faults += [
                f"record {start + p + 1}: {remarks.errors[p]}" for p in sorted(remarks.errors)
            ]
            start += len(chunk)
            bar.update(len(chunk))
    first_fault = f"; the first bad one is {faults[0]}" if faults else ""
    if len(records) < MIN_RECORDS:
        raise InputError(
            f"{data.name}: too few records to train on: {len(records)} usable "
            f"(n_samples={len(records)}), and it takes at least {MIN_RECORDS}{first_fault}"
        )
    if faults:
        message = f"skipped {len(faults):,} of {len(data):,} training records{first_fault}"
        warnings.warn(message, GraphadWarning, stacklevel=3)
    whole = type(packs[0]).concatenate(packs)
    adapter.observe(whole)
    return TrainingSet(records, whole, np.concatenate(identities), len(faults))


def choose_anchors(packed: Packed, shuffled: Array) -> Array:
    affordable = np.searchsorted(np.cumsum(packed.costs[shuffled]), _MAX_ANCHOR_COST)
    return shuffled[: min(max(int(affordable), 100), MAX_ANCHORS)]


def _schedule(
    network: Network, settings: dict[str, Any], recipe: Recipe, per_epoch: int
) -> Schedule:
    steps = {}
    for stage in network.head.stages:
        is_last = stage == network.head.stages[-1]
        role = stage if stage == "pretraining" else "main" if is_last else "warmup"
        epochs = settings[
            "epochs" if is_last else "pretrain_epochs" if role == stage else "warmup_epochs"
        ]
        if epochs is None and settings["epochs"] == 0:
            epochs = 0
        bounded = min(recipe.steps[role], _MAX_EPOCHS * per_epoch)
        if settings["epochs"] and not is_last:
            bounded = min(bounded, settings["epochs"] * per_epoch)
        steps[stage] = bounded if epochs is None else epochs * per_epoch
    return Schedule(
        steps, settings["learning_rate"], settings["weight_decay"], settings["boundary_weight"]
    )


def fit_network(
    network: Network,
    packed: Packed,
    shuffled: Array,
    settings: dict[str, Any],
    recipe: Recipe,
    device: torch.device,
) -> list[dict[str, Any]]:
    """Train on the records at ``shuffled``, then fit and freeze all that scoring needs."""
    anchors = choose_anchors(packed, shuffled)
    batches = ShuffledBatches(packed, shuffled, settings["batch_size"], device)
    schedule = _schedule(network, settings, recipe, batches.steps_per_epoch)
    some = Batches(packed, anchors[:_STAGE_RECORDS], SCORING_BATCH, device)
    history = train(network, batches, some, schedule, settings["verbose"])
    network.fit_norms(some)
    network.freeze()
    network.head.tally(Batches(packed, shuffled, 4 * SCORING_BATCH, device))
    check_scores(*network.fit_boundary(Batches(packed, anchors, SCORING_BATCH, device)))
    return history
