"""A fitted model: from records as they are read to scores and p-values."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Generic, Self

import numpy as np
import torch
from typing_extensions import TypeVar

from graphad.errors import GraphadError, InputError
from graphad.model.adapter import Adapter, Doubt
from graphad.model.calibration import Calibration
from graphad.model.memory.library import Library
from graphad.model.rules import KindRules
from graphad.model.scorer import Scorer
from graphad.model.settings import Values
from graphad.nn.batching import Packed
from graphad.nn.scoring import Boundary
from graphad.readers.blocks import Block
from graphad.readers.source import Source
from graphad.support.arrays import Array

A = TypeVar("A", bound=Adapter[Any], default=Adapter[Packed], covariant=True)
_MANY_FLAGS, _MANY_FLAGS_SHARE, _LOW_MEDIAN_P_VALUE = 10, 0.03, 0.04


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model(Scorer, Generic[A]):
    """An adapter, a network, a head, a calibration and a memory of the training records.

    It is a value: fitting and loading build it whole, and an update returns another.

    Attributes
    ----------
    read_options
        The options that its training data was read by.
    counts
        How many training records were fitted, held out and skipped.
    history
        The losses during training.
    normal_label
        The one label of the training records, if they were chosen by it.
    """

    kind: KindRules
    read_options: Values
    adapter: A
    calibration: Calibration
    counts: Mapping[str, int]
    history: list[dict[str, Any]]
    normal_label: str | None = None

    def on(self, device: torch.device) -> Self:
        if device == self.device:
            return self
        return replace(super().on(device), adapter=self.adapter.on(device))

    def boundary(self) -> tuple[Array, Array]:
        """Return a centre in the space of ``embed``, and the radii about it.

        The default method's sphere lies in a wider space, so the reference set's mean stands in.
        """
        if isinstance(self.head, Boundary):
            return self.head.sphere.center.cpu().numpy(), self.head.sphere.radii.cpu().numpy()
        return self.memory.overview.center, np.array([self.memory.overview.radius])

    def blocks(self, source: Source) -> Iterator[Block]:
        """Cut an input for packing, and refuse one that this model cannot take."""
        is_checked, is_empty = False, True
        for block in self.adapter.cut(source.blocks):
            is_empty = False
            if not is_checked:
                _, samples = block.readable()
                if len(samples):
                    is_checked = True
                    try:
                        self.adapter.check(samples)
                        self._settle(self.adapter.doubt(samples))
                    except InputError as error:
                        cause = str(error).removeprefix(f"{source.name}: ")
                        raise InputError(f"{source.name}: {cause}") from None
            yield block
        if is_empty:
            raise InputError(f"{source.name}: there are no records")

    def _settle(self, doubt: Doubt | None) -> None:
        """Refuse an input that is in doubt, if its records would be flagged or raised wholesale."""
        if doubt is None or not (packed := self.adapter.pack(doubt.samples)[0]):
            return
        p_values = self.calibration.p_values(self.scores(packed))
        n_flagged = (p_values <= 0.01).sum()
        if (
            n_flagged > max(_MANY_FLAGS, _MANY_FLAGS_SHARE * len(p_values))
            or np.median(p_values) < _LOW_MEDIAN_P_VALUE
        ):
            raise InputError(doubt.reason)

    def require_library(self) -> Library:
        """Return all the training records, or say why the model lacks them."""
        library = self.memory.library
        if library is not None and not library.is_partial:
            return library
        cause = "trained with --no-reference"
        if self.settings["keep_reference"]:
            cause = "saved by an earlier release"
        raise GraphadError(
            f"--nearest needs the training records, and the model was {cause}; train it again"
        )
