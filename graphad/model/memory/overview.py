"""What a model remembers of its reference set, as a backdrop for explanations and plots."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch

from graphad.model.memory.library import Library
from graphad.support.arrays import Array


@dataclass(frozen=True)
class Overview:
    """The training records that explanations and plots compare a record with.

    Without ``keep_reference`` it has no ``ids``, embeddings or thumbnails.
    ``extremes`` holds the least and greatest value in training of each fact about a record.
    """

    arrays: dict[str, torch.Tensor]
    ids: list[str] = field(default_factory=list)
    extremes: dict[str, list[int]] = field(default_factory=dict)

    @property
    def embeddings(self) -> Array:
        return self.arrays["embeddings"].numpy()

    @property
    def points(self) -> Array:
        """The points among which neighbours are found, as ``embeddings`` may be too wide."""
        return self.arrays.get("points", self.arrays["embeddings"]).numpy()

    @property
    def center(self) -> Array:
        """The mean of the embeddings, which a model without them holds too."""
        held = self.arrays.get("center")
        return self.embeddings.mean(0, dtype=np.float64) if held is None else held.numpy()

    @property
    def radius(self) -> float:
        """The distance from the ``center`` within which all but a hundredth of them lie."""
        if "radius" in self.arrays:
            return float(self.arrays["radius"])
        return float(np.quantile(np.linalg.norm(self.embeddings - self.center, axis=1), 0.99))

    def with_arrays(self, **arrays: Any) -> "Overview":
        added = {name: torch.as_tensor(array) for name, array in arrays.items()}
        return replace(self, arrays=self.arrays | added)

    def schema(self) -> dict[str, Any]:
        return {"ids": self.ids, "extremes": self.extremes}

    def describe(self, library: Library | None) -> str:
        """Say which ids, structures and thumbnails a model with this library holds."""
        if not self.ids:
            return "no training ids, structures or thumbnails"
        has_thumbnails = "thumbnails" in self.arrays
        if library is None:
            held = "ids and thumbnails" if has_thumbnails else "ids"
            return f"the {held} of {len(self.ids):,} training records"
        held = "positions" if library.structures is None else "structures"
        text = f"the ids and {held} of {len(library):,} training records"
        return f"{text}, thumbnails of {len(self.ids):,}" if has_thumbnails else text
