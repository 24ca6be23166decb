"""The steps of pretraining, which can stop and go on from a checkpoint."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss, softplus

from graphad.errors import TrainingError
from graphad.jobs.pretrain.corpus import Corpus
from graphad.nn.batching import Batches
from graphad.nn.gin import Critic
from graphad.nn.molecule_encoder import MoleculeEncoder

_WARM_UP_STEPS = 50
# A molecule's chance of an edit is spread over its atoms, so each starts as unlikely.
_ATOM_PRIOR = -3
_FINISHING_MOLECULES = 30_000
_PROPERTY_RIDGE = 1e-3
# One standard deviation of a property, against a direction of unit length.
_PROPERTY_SCALE = 0.3


@dataclass(frozen=True)
class Course:
    """The length and strength of pretraining. The weights are relative to InfoGraph's loss."""

    steps: int
    batch_size: int
    seed: int
    learning_rate: float = 3e-3
    edit_weight: float = 0.3
    property_weight: float = 0.3


class Trainer:
    """The loop of pretraining, with its encoder and its optimiser.

    A step's batch depends on the seed and its number alone, so a resumed run is the same run.
    """

    def __init__(self, encoder: MoleculeEncoder, corpus: Corpus, course: Course) -> None:
        self.encoder, self.corpus, self.course, self.step = encoder, corpus, course, 0
        self.critic = cast(Critic, encoder.critic)
        self.properties = cast(nn.Linear, encoder.properties)
        self.device = encoder.directions.device
        self.optimiser = torch.optim.Adam(encoder.parameters(), fused=True)

    def __iter__(self) -> Iterator[Tensor]:
        """Take the remaining steps, and yield each one's loss."""
        course = self.course
        self.encoder.train()
        while self.step < course.steps:
            rise, fall = (self.step + 1) / _WARM_UP_STEPS, 2 * (1 - self.step / course.steps)
            self.optimiser.param_groups[0]["lr"] = course.learning_rate * min(rise, 1, fall)
            self.optimiser.zero_grad()
            loss = self._loss()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.encoder.parameters(), 1)
            self.optimiser.step()
            self.step += 1
            yield loss.detach()

    def _loss(self) -> Tensor:
        course, corpus, encoder = self.course, self.corpus, self.encoder
        rng = np.random.default_rng([course.seed, self.step])
        chosen, n_edited = corpus.draw(course.batch_size, rng)
        batch = corpus.packed.take(chosen).batch(self.device)
        encoding = encoder(batch)
        infograph = self.critic(batch, encoding.layers, encoding.embeddings)

        # No atom has a label: a molecule is edited if any of its atoms is.
        odds = (encoder.view(encoding, "edit_logits") + _ATOM_PRIOR).clamp(-30, 30).exp()
        logits = batch.pool(odds, "sum").log()
        edits = softplus(-logits[:n_edited]).mean() + softplus(logits[n_edited:]).mean()

        taught = np.flatnonzero(chosen < len(corpus.properties))
        centred = encoding.embeddings - encoding.embeddings.mean(0)
        wanted = torch.from_numpy(corpus.properties[chosen[taught]]).to(self.device)
        properties = mse_loss(self.properties(centred[taught]), wanted - wanted.mean(0))
        return infograph + course.edit_weight * edits + course.property_weight * properties

    def state(self) -> dict[str, Tensor]:
        moments = {
            f"optimiser/{number}/{name}": value
            for number, values in self.optimiser.state_dict()["state"].items()
            for name, value in values.items()
        }
        return {"step": torch.tensor(self.step), **self.encoder.state_dict(), **moments}

    def restore(self, state: dict[str, Tensor]) -> None:
        saved = self.optimiser.state_dict()
        for key in [key for key in state if key.startswith("optimiser/")]:
            _, number, name = key.split("/")
            saved["state"].setdefault(int(number), {})[name] = state.pop(key)
        self.step = int(state.pop("step"))
        self.optimiser.load_state_dict(saved)
        self.encoder.load_state_dict(state)

    @torch.no_grad()
    def finish(self) -> None:
        """Fit the compact view to the trained units: its directions, and its properties exactly."""
        encoder, values = self.encoder.eval(), self.corpus.properties[:_FINISHING_MOLECULES]
        batches = Batches(self.corpus.packed, np.arange(len(values)), 512, self.device)
        embeddings = torch.cat([encoder(batch).embeddings for batch in batches]).double()
        if not embeddings.isfinite().all():
            raise TrainingError("pretraining diverged to NaN or infinity")
        encoder.fit_directions(embeddings)
        mean = embeddings.mean(0)
        centred, wanted = embeddings - mean, torch.from_numpy(values).to(embeddings)
        scatter = centred.T @ centred
        scatter.diagonal().add_(_PROPERTY_RIDGE * scatter.diagonal().mean())
        weight = _PROPERTY_SCALE * torch.linalg.solve(scatter, centred.T @ wanted)
        self.properties.weight.copy_(weight.T)
        self.properties.bias.copy_(-mean @ weight)
