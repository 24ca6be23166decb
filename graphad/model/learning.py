"""The stage that trains the network."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import cast

import numpy as np
import torch

from graphad.arrays import Array
from graphad.model.model import SCORING_BATCH, Model, new_head
from graphad.model.recipe import Plan
from graphad.model.settings import Values
from graphad.nn.batching import Batches, Packed, ShuffledBatches
from graphad.nn.folds import Folds
from graphad.nn.molecule_encoder import MoleculeEncoder
from graphad.nn.network import Network
from graphad.nn.training import Schedule, train

# Examples are the records that others are measured against. They are bounded, so that the cost of
# scoring stops growing with the training set.
MAX_EXAMPLES = 10_000
_MAX_EXAMPLE_COST = 1_500_000
_STAGE_RECORDS, _MAX_STAGE_COST = 2_000, 200_000
_MAX_EPOCHS, _MOST_SNAPSHOTS = 500, 50
COLLAPSED = (
    "the model collapsed: it gives every training record the same score. The records may be too "
    "much alike; if not, lower the learning rate or the weight decay"
)
_watcher: ContextVar[Callable[[Model], None] | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(look: Callable[[Model], None] | None) -> Iterator[None]:
    """Show ``look`` a copy of a paper's model after each epoch, or after 50 spread evenly."""
    token = _watcher.set(look)
    try:
        yield
    finally:
        _watcher.reset(token)


def choose_examples(
    packed: Packed, fitted: Array, most: int | None = None, most_cost: int = _MAX_EXAMPLE_COST
) -> Array:
    affordable = np.searchsorted(np.cumsum(packed.costs[fitted]), most_cost)
    return fitted[: min(max(int(affordable), 100), most or MAX_EXAMPLES)]


def train_network(model: Model, packed: Packed, fitted: Array, plan: Plan) -> Model:
    """Give the model a frozen encoder, after any training."""
    settings, device = model.settings, model.device
    network = Network(model.blueprint, settings.get("encoder")).to(device)
    if plan.weights is not None:
        cast(MoleculeEncoder, network.encoder).start_from(plan.weights)
    head = new_head(model.blueprint).to(device)
    stage_records = choose_examples(packed, fitted, _STAGE_RECORDS, _MAX_STAGE_COST)
    first = Batches(packed, stage_records, SCORING_BATCH, device)
    network.fit_norms(first)
    network.encoder.adapt(first)
    for module in () if settings["keep_reference"] else network.modules():
        if isinstance(module, Folds):
            module.blur()
    batches, others = ShuffledBatches(packed, fitted, settings["batch_size"], device), None
    if len(head.stages) > 1 and not network.follows:
        # The radii are for records outside the sums, so those are what the boundary is trained on.
        stage_records = stage_records[: (len(fitted) + 1) // 2]
        others = replace(batches, indices=fitted[len(stage_records) :])
    steps = _steps(head.stages, settings, plan, per_epoch := batches.steps_per_epoch)
    schedule = Schedule(
        steps, settings["learning_rate"], settings["weight_decay"], settings["boundary_weight"]
    )
    some = Batches(packed, stage_records, SCORING_BATCH, device)

    def show_snapshot(stage: str, step: int) -> None:
        epochs = -(-steps[stage] // per_epoch // _MOST_SNAPSHOTS)
        is_due = stage != "pretraining" and not step % min(epochs * per_epoch, steps[stage])
        if is_due and (look := _watcher.get()):
            with torch.random.fork_rng([]):
                look(_snapshot(model, network, some))

    verbose = settings["verbose"]
    if history := train(network, head, batches, some, schedule, verbose, show_snapshot, others):
        network.fit_norms(first)
    network.freeze()
    return replace(model, network=network, history=history)


@torch.no_grad()
def _snapshot(model: Model, training: Network, records: Batches) -> Model:
    network, head = copy.deepcopy(training), new_head(model.blueprint).to(model.device).double()
    network.fit_norms(records)
    network.freeze()
    network.fit_projection(records)
    head.fit(map(network, records))
    return replace(model, network=network, head=head)


def _steps(stages: tuple[str, ...], settings: Values, plan: Plan, per_epoch: int) -> dict[str, int]:
    steps = {}
    for stage in stages:
        is_first, is_last = stage == stages[0], stage == stages[-1]
        epochs = settings[
            "epochs" if is_last else "pretrain_epochs" if is_first else "warmup_epochs"
        ]
        bounded = min(plan.steps[0 if is_first else 2 if is_last else 1], _MAX_EPOCHS * per_epoch)
        if settings["epochs"] is not None:
            bounded = min(bounded, settings["epochs"] * per_epoch)
        steps[stage] = bounded if epochs is None else epochs * per_epoch
    return steps
