"""The one training loop, for every kind of data and every method."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from graphad.errors import TrainingError
from graphad.nn.network import Network
from graphad.nn.scoring import Head
from graphad.support.progress import progress_bar

_HISTORY_POINTS = 100
_ADAM = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False, "maximize": False}


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train. ``steps`` gives the length of each of the head's stages."""

    steps: dict[str, int]
    learning_rate: float
    weight_decay: float
    boundary_weight: float


def train(
    network: Network,
    head: Head,
    batches: Iterable[Any],
    reference: Iterable[Any],
    schedule: Schedule,
    verbose: bool = False,
    after_step: Callable[[str, int], None] | None = None,
    boundary_batches: Iterable[Any] | None = None,
) -> list[dict[str, Any]]:
    """Train on an endless stream of batches, and return the losses on the way.

    ``reference`` holds the normal records from which the centre and the radii are taken.
    The stages after pretraining take the ``boundary_batches``, if there are any.
    """
    history: list[dict[str, Any]] = []
    stream, done = iter(batches), 0
    with progress_bar("training", "steps", verbose, sum(schedule.steps.values())) as bar:
        for stage in head.stages:
            if not (steps := schedule.steps[stage]):
                continue
            if stage != "pretraining":
                stream = stream if boundary_batches is None else iter(boundary_batches)
                network.fit_norms(reference)
                network.fit_projection(reference)
                with torch.no_grad():
                    head.fit(map(network, reference))
            losses = []
            for loss in _steps(network, head, stream, stage, schedule):
                losses.append(loss)
                bar.update()
                if after_step:
                    after_step(stage, len(losses))
            history += _summarise(stage, losses, done, max(steps // _HISTORY_POINTS, 1))
            done += len(losses)
    return history


def _steps(
    network: Network, head: Head, stream: Iterator[Any], stage: str, schedule: Schedule
) -> Iterator[Tensor]:
    """Yield each step's losses as a tensor, since reading a number would stall a GPU."""
    parameters, steps = list(network.parameters()), schedule.steps[stage]
    optimiser = _AdamW(parameters, schedule.weight_decay)
    network.train()
    for step in range(steps):
        encoding = network(next(stream))
        auxiliary = network.encoder.auxiliary_loss(encoding, stage == "pretraining")
        boundary = None if stage == "pretraining" else head.loss(encoding.projected, stage)
        if auxiliary is None and boundary is None:
            return
        nothing = encoding.embeddings.new_zeros(())
        losses = torch.stack([nothing if loss is None else loss for loss in (auxiliary, boundary)])
        network.zero_grad()
        (losses[0] + schedule.boundary_weight * losses[1]).backward()
        optimiser.step(schedule.learning_rate * min(1, 2 * (1 - step / steps)))
        yield losses.detach()


class _AdamW:
    """AdamW by torch's function, since its optimiser class takes two seconds to import."""

    def __init__(self, parameters: Sequence[Tensor], weight_decay: float) -> None:
        self._weight_decay = weight_decay
        self._state = [
            (p, torch.zeros_like(p), torch.zeros_like(p), torch.zeros((), device=p.device))
            for p in parameters
        ]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        used = [(p, p.grad, *rest) for p, *rest in self._state if p.grad is not None]
        parameters, gradients, means, squares, steps = map(list, zip(*used, strict=True))
        options: dict[str, Any] = {"lr": rate, "weight_decay": self._weight_decay, **_ADAM}
        adamw(parameters, gradients, means, squares, [], steps, fused=True, **options)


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
