"""A frozen network on a device: from packed records to embeddings."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from graphad.model.recipe import Blueprint
from graphad.model.settings import Values
from graphad.nn.batching import Batches, Packed
from graphad.nn.encoder import Encoding
from graphad.nn.network import Network
from graphad.nn.projection import OrthogonalProjection
from graphad.support.arrays import Array
from graphad.support.devices import CPU, full_precision


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Embedder:
    """A frozen network with its settings, which is all that fitting a head needs.

    Attributes
    ----------
    settings
        The settings of training, with the defaults filled in.
    blueprint
        The network and the head as JSON, so that later defaults cannot change them.
    device, batch_size
        How it computes. No score depends on them, and they are not saved.
    """

    settings: Values
    blueprint: Blueprint
    network: Network
    device: torch.device = CPU
    batch_size: int | None = None

    @property
    def has_sums(self) -> bool:
        """Whether the projection is made of sums, which records can join or be left out of."""
        return isinstance(self.network.projection, OrthogonalProjection)

    @property
    def batch_scale(self) -> int:
        return self.network.encoder.batch_scale(self.device)

    @property
    def verbose(self) -> bool:
        return self.settings.get("verbose", False)

    def encodings(self, packed: Packed, indices: Array | None = None) -> Iterator[Encoding]:
        """Run the network on the records, or on those at ``indices``, a batch at a time."""
        chosen = np.arange(len(packed)) if indices is None else indices
        batches = Batches(packed, chosen, self.batch_size, self.device, self.batch_scale)
        return map(self.network, batches)

    def embed(self, packed: Packed, projected: bool) -> Array:
        """Return the embeddings that users see, after the projection or before it."""
        view = self.blueprint.get("embedding", "projected")
        return self._gather(packed, lambda e: (e[view] if projected else e.embeddings).double())

    def points(self, packed: Packed) -> Array:
        """Place records in the space where their neighbours are found."""
        return self._gather(packed, lambda encoding: encoding.points)

    def _gather(self, packed: Packed, read: Callable[[Encoding], Tensor]) -> Array:
        with torch.no_grad(), full_precision():
            return torch.cat(list(map(read, self.encodings(packed)))).cpu().numpy()

    def views(self, packed: Packed, names: Iterable[str]) -> list[Tensor]:
        """Return each named view of the records, as verdicts compare them."""
        with torch.no_grad(), full_precision():
            batches = [[likeness_view(e, [name]) for name in names] for e in self.encodings(packed)]
        return [torch.cat(view) for view in zip(*batches, strict=True)]


def likeness_view(encoding: Encoding, names: list[str]) -> Tensor:
    """Join the named views of a batch, and compress their long tails with asinh."""
    return torch.cat([encoding[name].double().asinh() for name in names], 1)
