"""The stage that trains the encoder."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, cast

import torch

from graphad.model.adapter import Adapter
from graphad.model.embedder import Embedder
from graphad.model.recipe import Plan, Recipe
from graphad.model.scorer import new_head
from graphad.model.settings import Values
from graphad.model.stages.reference import choose_reference
from graphad.model.training_set import TrainingSet
from graphad.nn.batching import SCORING_BATCH, Batches, ShuffledBatches
from graphad.nn.folds import Folds
from graphad.nn.given import device_for
from graphad.nn.molecule_encoder import MoleculeEncoder
from graphad.nn.network import Network
from graphad.nn.training import Schedule, train
from graphad.support.arrays import Array

_STAGE_RECORDS, _MAX_STAGE_COST = 2_000, 200_000
_MAX_EPOCHS = 500
History = list[dict[str, Any]]


class Step(NamedTuple):
    """One step of training, as an observer sees it.

    Attributes
    ----------
    embedder
        Its network is still being trained, and must not be changed.
    number, n_steps, per_epoch
        The step's number from 1 within its stage, and the steps of that stage and of an epoch.
    records
        The normal records that the centre and the radii are taken from.
    """

    embedder: Embedder
    adapter: Adapter
    stage: str
    number: int
    n_steps: int
    per_epoch: int
    records: Batches


Observer = Callable[[Step], None]


def train_encoder(
    recipe: Recipe,
    settings: Values,
    training: TrainingSet,
    fitted: Array,
    observer: Observer | None = None,
) -> tuple[Embedder, History]:
    """Build the recipe's network, train it if its plan says so, and freeze it."""
    settings, plan, packed = recipe.completed(settings), recipe.plan, training.packed
    blueprint, device = recipe.blueprint(settings), training_device(settings)
    network = Network.of(blueprint, settings.get("encoder")).to(device)
    embedder = Embedder(settings=settings, blueprint=blueprint, network=network, device=device)
    if plan.weights is not None:
        cast(MoleculeEncoder, network.encoder).start_from(plan.weights)
    head = new_head(blueprint).to(device)
    stage_records = choose_reference(packed, fitted, _STAGE_RECORDS, _MAX_STAGE_COST)
    first = Batches(packed, stage_records, SCORING_BATCH, device)
    network.fit_norms(first)
    network.encoder.adapt(first)
    if not settings["keep_reference"]:
        for module in network.modules():
            if isinstance(module, Folds):
                module.blur()
    batches, others = ShuffledBatches(packed, fitted, settings["batch_size"], device), None
    if len(head.stages) > 1 and not network.follows:
        # The radii are for records outside the sums, so those are what the boundary is trained on.
        stage_records = stage_records[: (len(fitted) + 1) // 2]
        others = replace(batches, indices=fitted[len(stage_records) :])
    per_epoch = batches.steps_per_epoch
    steps = _steps(head.stages, settings, plan, per_epoch)
    schedule = Schedule(
        steps, settings["learning_rate"], settings["weight_decay"], settings["boundary_weight"]
    )
    some = Batches(packed, stage_records, SCORING_BATCH, device)

    def after_step(stage: str, number: int) -> None:
        if observer:
            observer(Step(embedder, training.adapter, stage, number, steps[stage], per_epoch, some))

    history = train(network, head, batches, some, schedule, embedder.verbose, after_step, others)
    if history:
        network.fit_norms(first)
    network.freeze()
    return embedder, history


def _steps(stages: tuple[str, ...], settings: Values, plan: Plan, per_epoch: int) -> dict[str, int]:
    """Give each stage its epochs if they are set, and else the plan's bound on its steps."""
    steps = {}
    for stage in stages:
        if stage == stages[0]:
            epochs, bound = settings["pretrain_epochs"], plan.steps[0]
        elif stage == stages[-1]:
            epochs, bound = settings["epochs"], plan.steps[2]
        else:
            epochs, bound = settings["warmup_epochs"], plan.steps[1]
        if len(stages) == 1:
            epochs = settings["epochs"]
        most_epochs = _MAX_EPOCHS
        if settings["epochs"] is not None:
            most_epochs = min(most_epochs, settings["epochs"])
        steps[stage] = min(bound, most_epochs * per_epoch) if epochs is None else epochs * per_epoch
    return steps


def training_device(settings: Values) -> torch.device:
    return device_for(settings["device"], settings.get("encoder") is not None)
