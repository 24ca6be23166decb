"""A network with a fitted head: from packed records to scores."""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from typing_extensions import TypeVar

from graphad.evidence.likeness import Likeness, Views
from graphad.evidence.multisphere import Multisphere
from graphad.evidence.peers import PEERS_PART, Peers
from graphad.graphs.sampled import are_among
from graphad.model.embedder import Embedder, likeness_view
from graphad.model.memory import Memory
from graphad.model.recipe import DEFAULT_METHOD, Blueprint
from graphad.nn.batching import Batches, Packed
from graphad.nn.encoder import Encoding
from graphad.nn.given import GivenEncoder, device_for
from graphad.nn.scoring import Boundary, Head, LeftOut
from graphad.support.arrays import Array
from graphad.support.devices import full_precision


def new_head(blueprint: Blueprint) -> Head:
    """Build the unfitted head that a blueprint names."""
    options = blueprint["head"]
    if options["type"] == DEFAULT_METHOD:
        return Multisphere(options["terms"]).eval()
    return Boundary(options["type"] == "do2hsc", options["nu"]).eval()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Scorer(Embedder):
    """An embedder with a fitted head and a memory: a model less its adapter and calibration.

    ``peers`` and ``likeness``, which is what was learned from verdicts, add terms to the head's.
    """

    head: Head
    memory: Memory
    peers: Peers | None = None
    likeness: Likeness | None = None

    @property
    def calibrates_left_out(self) -> bool:
        """Whether the calibration is of fitted records, each scored as if it were left out."""
        return self.blueprint.get("calibrates_left_out", False)

    @property
    def batch_scale(self) -> int:
        # Verdicts compare records by views that are wide and dense, whatever the encoder.
        return super().batch_scale if self.likeness is None else 1

    def with_memory(self, **changes: Any) -> Self:
        return replace(self, memory=replace(self.memory, **changes))

    def with_index(self, **changes: Array) -> Self:
        return self.with_memory(index=replace(self.memory.index, **changes))

    def on(self, device: torch.device) -> Self:
        """Return a copy on this device, or itself if it is there."""
        if device == self.device:
            return self
        modules = {name: getattr(self, name) for name in ("network", "head", "peers", "likeness")}
        moved = {
            name: module and copy.deepcopy(module).to(device) for name, module in modules.items()
        }
        return replace(self, **moved, device=device)

    def ready(self, device: str, batch_size: int | None) -> Self:
        """Return a copy that scores on the named device, in batches of this size."""
        place = device_for(device, isinstance(self.network.encoder, GivenEncoder))
        return replace(self.on(place), batch_size=batch_size)

    def scores(self, packed: Packed, content_hashes: Array | None = None) -> Array:
        """Return the sum of the ``parts``."""
        return np.sum(list(self.parts(packed, content_hashes).values()), 0)

    def parts(
        self,
        packed: Packed,
        content_hashes: Array | None = None,
        known: Mapping[str, Array] | None = None,
    ) -> dict[str, Array]:
        """Return the terms whose sum is the score, by name.

        Parameters
        ----------
        content_hashes
            The records' content hashes. If given, a training record is scored as if left out.
        known
            Terms that have been worked out already.
        """
        is_copy, batches = self.mark_known_anomalies(packed, content_hashes), []
        with torch.no_grad(), full_precision():
            for rows, encoding, left_out in self.batches(packed, content_hashes):
                given = {
                    name: torch.from_numpy(values[rows]).to(self.device)
                    for name, values in (known or {}).items()
                }
                copies = None if is_copy is None else is_copy[rows]
                batches.append(self.batch_parts(encoding, left_out, given, copies))
        return {n: torch.cat([batch[n] for batch in batches]).cpu().numpy() for n in batches[0]}

    def batches(
        self, packed: Packed, content_hashes: Array | None
    ) -> Iterator[tuple[slice, Encoding, LeftOut | None]]:
        """Yield each batch's rows, its encoding, and (given content hashes) what to leave out."""
        start = 0
        for encoding in self.encodings(packed):
            rows = slice(start, start + len(encoding.rows))
            left_out = None
            if content_hashes is not None:
                left_out = self.memory.index.left_out(content_hashes[rows], self.device)
            yield rows, encoding, left_out
            start = rows.stop

    def batch_parts(
        self,
        encoding: Encoding,
        left_out: LeftOut | None,
        known: dict[str, Tensor],
        is_copy: Tensor | None,
    ) -> dict[str, Tensor]:
        """Return the terms of one batch. ``is_copy`` marks the copies of known anomalies."""
        parts = self.head.parts(encoding, left_out, skipped=known) | known
        names = [*self.blueprint["head"].get("terms", parts)]
        if self.peers is not None:
            total = torch.stack([parts[name] for name in names]).sum(0)
            parts[PEERS_PART] = self.peers(encoding.batch.measures, total)
            names.append(PEERS_PART)
        if self.likeness is None:
            return parts
        terms = torch.stack([parts[name] for name in names], 1)
        points = likeness_view(encoding, self.blueprint["likeness"])
        return parts | self.likeness(Views(points, encoding.projected.double(), terms), is_copy)

    def mark_known_anomalies(self, packed: Packed, hashes: Array | None = None) -> Tensor | None:
        """Mark the copies of known anomalies, or return None if the model knows of none."""
        anomalies, verdicts = self.memory.index.anomalies, self.memory.verdicts
        if not len(anomalies) and not (verdicts and verdicts.n_anomalies):
            return None
        hashes = packed.content_hashes() if hashes is None else hashes
        is_known = np.isin(hashes, anomalies)
        if verdicts:
            is_known |= are_among(packed, verdicts.packed.take(np.arange(verdicts.n_anomalies)))
        return torch.from_numpy(is_known).to(self.device)

    def parts_without_network(self, packed: Packed) -> dict[str, Array]:
        """Return the terms that need no network, so that workers can spare a GPU them."""
        batches = Batches(packed, np.arange(len(packed)), self.batch_size, self.device)
        parts = list(map(self.head.parts_without_network, batches))
        return {name: torch.cat([part[name] for part in parts]).numpy() for name in parts[0]}


# A stage that takes a scorer returns one of the same class, so a model stays a model.
AnyScorer = TypeVar("AnyScorer", bound=Scorer)
