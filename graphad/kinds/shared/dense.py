"""Records of one fixed shape, as one array."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch

from graphad.model.recipe import Plan, Recipe, Terms, shaped, usual_steps
from graphad.model.settings import Values
from graphad.support.arrays import Array, row_hashes

_VALUES_PER_ROW = 32
PAPER_EPOCHS = (10, 50, 200)
AUTOENCODER_STEPS = 100


def row_recipe(settings: Values, width: int, terms: Terms) -> Recipe:
    """Give the recipe for rows of numbers, be they a table's or a pretrained model's features."""
    if settings["preset"]:
        plan = Plan((64, 2, 32), batch_size=128, epochs=PAPER_EPOCHS)
        return Recipe(shaped("mlp", is_narrow=True, input_dim=width), terms, plan)
    plan = Plan((512, 1, None), usual_steps(settings, AUTOENCODER_STEPS), batch_size=128)
    return Recipe(shaped("row", input_dim=width), terms, plan)


@dataclass
class PackedArrays:
    """Records of one shape, as one array of ``values``.

    ``hashes`` holds their content hashes, where the values are not enough to work them out.
    """

    values: Array
    hashes: Array | None = None

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def costs(self) -> Array:
        # Capped, so that wide records still train in batches large enough for their covariance.
        return np.full(len(self), min(1 + self.values[0].size // _VALUES_PER_ROW, 120))

    @classmethod
    def concatenate(cls, packs: Sequence[Self]) -> Self:
        values = np.concatenate([pack.values for pack in packs])
        return cls(values, np.concatenate([pack.content_hashes() for pack in packs]))

    def take(self, indices: Array) -> Self:
        hashes = None if self.hashes is None else self.hashes[indices]
        return type(self)(self.values[indices], hashes)

    def arrays(self) -> dict[str, Array]:
        return {"values": np.ascontiguousarray(self.values), "hashes": self.content_hashes()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> Self:
        return cls(**arrays)

    def content_hashes(self) -> Array:
        return self.feature_hashes() if self.hashes is None else self.hashes

    def feature_hashes(self) -> Array:
        return row_hashes(self.values)

    def identified_by_features(self) -> Self:
        return replace(self, hashes=self.feature_hashes())

    def spellings(self) -> Array:
        return np.array([zlib.crc32(record.tobytes()) for record in self.values], np.int64)

    def batch(self, device: torch.device) -> torch.Tensor:
        return torch.from_numpy(self.values).to(device, non_blocking=True)
