"""What the training loop and the heads need from an encoder."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from graphad.nn.sparse_products import Matrix, dense


@dataclass
class Encoding:
    """One batch on its way through the network.

    ``rows`` are the embeddings as the encoder gave them, which may be sparse. Indexing it by name
    gives whatever else the encoder offers: one row a record, or a node.
    ``layers`` are for the encoder's own use.
    """

    batch: Any
    rows: Matrix
    views: dict[str, Tensor] = field(default_factory=dict)
    encoder: "Encoder | None" = None
    projection: Any = None
    compact: Any = None
    layers: list[Any] = field(default_factory=list)

    def __getitem__(self, name: str) -> Tensor:
        if name == "projected":
            return self.projected
        if name == "compact" and name not in self.views and self.compact is not None:
            self.views[name] = self.compact(self.embeddings)
        if name not in self.views and self.encoder is not None:
            self.views[name] = self.encoder.view(self, name)
        return self.views[name]

    @cached_property
    def embeddings(self) -> Tensor:
        return dense(self.rows)

    @property
    def points(self) -> Tensor:
        """The records in the space where neighbours are found."""
        return self.projected if self.compact is None else self["compact"]

    @property
    def projected(self) -> Tensor:
        if "projected" not in self.views:
            self.views["projected"] = self.projection(self.rows)
        return self.views["projected"]


class Encoder(nn.Module):
    """A module that maps a batch to embeddings, and owns the loss that keeps them informative.

    ``blocks`` gives the parts of an embedding, if their scales differ: each one's width, and its
    ridge as a multiple of the usual one.
    """

    embedding_dim: int
    blocks: list[tuple[int, float]] | None = None

    def adapt(self, batches: Iterable[Any]) -> None:
        """Take scales and starting points from normal records, before any training."""

    def forward(self, batch: Any) -> Encoding:
        raise NotImplementedError

    def auxiliary_loss(self, encoding: Encoding, pretraining: bool) -> Tensor | None:
        """Return the encoder's own loss on the embeddings, or None if it has none at this stage."""
        raise NotImplementedError

    def freeze(self) -> None:
        """Make ready for scoring, once the whole network has been put in float64."""

    def batch_scale(self, device: torch.device) -> int:
        """Say how many times the usual batch it can score in the usual memory."""
        return 1

    def view(self, encoding: Encoding, name: str) -> Tensor:
        """Work out a view that the forward pass leaves out, as few heads read it."""
        raise KeyError(name)


def measure(encoding: Encoding, columns: list[int] | int) -> Tensor:
    """Return what the adapter measured of each record: one column, or a range of them."""
    chosen = columns if isinstance(columns, int) else slice(*columns)
    return encoding.batch.measures[:, chosen].to(encoding.embeddings.dtype)


class Fitted(nn.Module):
    """A module whose buffers take their shape from the training data, or from a saved model."""

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        for name, buffer in self._buffers.items():
            if buffer is not None and (saved := state.get(prefix + name)) is not None:
                self._buffers[name] = buffer.new_empty(saved.shape)
        super()._load_from_state_dict(state, prefix, *rest)
