"""The one training loop, for every kind of data and every method."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from graphad.errors import TrainingError
from graphad.nn.network import Network
from graphad.progress import progress_bar

_HISTORY_POINTS = 100


@dataclass(frozen=True)
class Schedule:
    """``steps`` gives the length of each of the head's stages."""

    steps: dict[str, int]
    learning_rate: float
    weight_decay: float
    boundary_weight: float


def train(
    network: Network,
    batches: Iterable[Any],
    reference: Iterable[Any],
    schedule: Schedule,
    verbose: bool = False,
) -> list[dict[str, Any]]:
    """Train on an endless stream of batches, and return the losses on the way.

    ``reference`` holds the normal records from which the centre and the radii are taken.
    """
    history: list[dict[str, Any]] = []
    stream, done = iter(batches), 0
    with progress_bar("training", "steps", verbose, sum(schedule.steps.values())) as bar:
        for stage in network.head.stages:
            if not (steps := schedule.steps[stage]):
                continue
            if stage != "pretraining":
                network.fit_norms(reference)
                network.fit_boundary(reference)
            losses = []
            for loss in _steps(network, stream, stage, schedule):
                losses.append(loss)
                bar.update()
            history += _summarise(stage, losses, done, max(steps // _HISTORY_POINTS, 1))
            done += len(losses)
    return history


def _steps(
    network: Network, stream: Iterator[Any], stage: str, schedule: Schedule
) -> Iterator[Tensor]:
    """Yield each step's losses as a tensor, since reading a number would stall a GPU."""
    parameters, steps = list(network.parameters()), schedule.steps[stage]
    optimiser = torch.optim.AdamW(parameters, weight_decay=schedule.weight_decay, fused=True)
    network.train()
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = schedule.learning_rate * min(1, 2 * (1 - step / steps))
        encoding = network(next(stream))
        auxiliary = network.encoder.auxiliary_loss(encoding, stage == "pretraining")
        boundary = None if stage == "pretraining" else network.head.loss(encoding.projected, stage)
        if auxiliary is None and boundary is None:
            return
        nothing = encoding.embeddings.new_zeros(())
        losses = torch.stack([nothing if loss is None else loss for loss in (auxiliary, boundary)])
        optimiser.zero_grad()
        (losses[0] + schedule.boundary_weight * losses[1]).backward()
        optimiser.step()
        yield losses.detach()


def _summarise(stage: str, losses: list[Tensor], done: int, span: int) -> list[dict[str, Any]]:
    if not losses:
        return []
    table = torch.stack(losses).cpu()
    if not table.isfinite().all():
        raise TrainingError("training diverged to NaN or infinity; lower the learning rate")
    points = []
    for rows in table.split(span):
        done += len(rows)
        auxiliary, boundary = rows.mean(0).tolist()
        points.append({"stage": stage, "step": done, "auxiliary": auxiliary, "boundary": boundary})
    return points


def check_scores(scores: Tensor, embeddings: Tensor) -> None:
    """Refuse a network that gives every normal record the same embedding, or NaN."""
    if not scores.isfinite().all():
        raise TrainingError("training ended with scores that are NaN; lower the learning rate")
    spread = embeddings.std(0, correction=0).max()
    if spread <= 1e-7 * embeddings.abs().max() or spread < 1e-12:
        raise TrainingError(
            "the model collapsed: it gives every training record the same score. The records may "
            "be too much alike; if not, lower the learning rate or the weight decay"
        )
