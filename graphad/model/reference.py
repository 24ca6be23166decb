"""What a model remembers of its examples, so that explanations and plots have a backdrop."""

from dataclasses import dataclass, field, replace
from typing import Any

import torch

from graphad.arrays import Array
from graphad.model.library import Library


@dataclass(frozen=True)
class Reference:
    """``ids``, ``structures`` and ``arrays["thumbnails"]`` are empty without ``keep_reference``.

    ``extremes`` holds the least and greatest value in training of each fact about a record.
    """

    arrays: dict[str, torch.Tensor]
    ids: list[str] = field(default_factory=list)
    structures: list[str] = field(default_factory=list)
    extremes: dict[str, Any] = field(default_factory=dict)

    @property
    def embeddings(self) -> Array:
        return self.arrays["embeddings"].numpy()

    def with_arrays(self, **arrays: Any) -> "Reference":
        added = {name: torch.as_tensor(array) for name, array in arrays.items()}
        return replace(self, arrays=self.arrays | added)

    def schema(self) -> dict[str, Any]:
        return {"ids": self.ids, "structures": self.structures, "extremes": self.extremes}

    def describe(self, library: Library | None) -> str:
        if not self.ids:
            return "no training ids, structures or thumbnails"
        if library is not None:
            thumbnails = f", thumbnails of {len(self.ids):,}" * ("thumbnails" in self.arrays)
            held = "positions" if library.structures is None else "structures"
            return f"the ids and {held} of {len(library):,} training records{thumbnails}"
        held = (
            "ids"
            + " and structures" * bool(self.structures)
            + " and thumbnails" * ("thumbnails" in self.arrays)
        )
        return f"the {held} of {len(self.ids):,} training records"
