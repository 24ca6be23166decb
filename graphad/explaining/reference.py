"""What a model remembers of its anchors, so that explanations and plots have a backdrop."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from graphad.nn.neighbours import nearest
from graphad.nn.node_evidence import Rarity
from graphad.records import Array


@dataclass
class Reference:
    """``ids``, ``structures`` and ``arrays["thumbnails"]`` are empty without ``keep_reference``.

    ``extremes`` holds the largest value in training of each fact about a graph.
    """

    arrays: dict[str, torch.Tensor]
    ids: list[str] = field(default_factory=list)
    structures: list[str] = field(default_factory=list)
    extremes: dict[str, Any] = field(default_factory=dict)

    @property
    def embeddings(self) -> Array:
        return self.arrays["embeddings"].numpy()

    def schema(self) -> dict[str, Any]:
        return {"ids": self.ids, "structures": self.structures, "extremes": self.extremes}

    def nearest(self, embedding: Array, k: int) -> list[tuple[int, float]]:
        """The positions of the closest named records, with their distances in the projection."""
        if not self.ids:
            return []
        anchors = self.arrays["embeddings"][: len(self.ids)].double()
        distances, positions = nearest(
            torch.from_numpy(np.atleast_2d(embedding)).double(), anchors, k
        )
        return list(zip(positions[0].tolist(), distances[0].tolist(), strict=True))

    def count_fragments(self, batches: Iterable[Any]) -> None:
        counter = Rarity(radius=1)
        counter.tally(batches)
        self.arrays |= {"fragment_hashes": counter.hashes, "fragment_counts": counter.counts}

    def fragment_counts(self, batch: Any) -> Array:
        """For each atom, how many training molecules have it with the same neighbours."""
        counter = Rarity(radius=1)
        counter.hashes, counter.counts = (
            self.arrays[f"fragment_{n}"] for n in ("hashes", "counts")
        )
        return counter.to(batch.device).occurrences(batch).cpu().numpy()

    def describe(self) -> str:
        if not self.ids:
            return "no training ids, structures or thumbnails (the anchors remain)"
        held = (
            "ids"
            + " and structures" * bool(self.structures)
            + " and thumbnails" * ("thumbnails" in self.arrays)
        )
        return f"the {held} of {len(self.ids):,} training records"
