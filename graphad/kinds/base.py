"""The class that each kind of record fills in."""

from collections.abc import Sequence
from typing import Any, ClassVar, cast

import pyarrow as pa

from graphad.kinds.shared.wording import Wording
from graphad.model.adapter import Chunk
from graphad.model.model import Model
from graphad.model.rules import KindRules
from graphad.model.settings import Values
from graphad.readers.blocks import Block
from graphad.readers.source import ReadOptions, Source
from graphad.readers.verdicts import Sides
from graphad.support.arrays import Array
from graphad.support.parallel import Workers


class Kind(KindRules):
    """A kind of record: its rules of fitting, how it is read, and how its nearest are found.

    Attributes
    ----------
    wording
        How its records are explained and drawn.
    read_settings
        The settings of its detector that say how to read.
    """

    wording: ClassVar[Wording[Any]]
    read_settings: ClassVar[tuple[str, ...]] = ()

    def records(self, source: Source, options: ReadOptions) -> Source:
        """Make this kind's records from what a reader found."""
        return source

    def unread_settings(self, settings: Values, read_options: Values) -> dict[str, str]:
        """Give the reason for each of the ``read_settings`` that the data was not read by."""
        return {}

    def sides(self, samples: Sequence[Any]) -> Sides | None:
        """Give the side of each record, where one id may name a record on each side."""
        return None

    def respelled_ids(self, samples: Sequence[Any], ids: pa.Array) -> pa.Array:
        """Spell ids that a user wrote as those of these records are, if they have a form."""
        return ids

    def are_alike(self, model: Model[Any], samples: Sequence[Any]) -> Array | None:
        """Mark the pairs of records that its users would call alike, if they have a measure."""
        return None

    def edge_rows(self, block: Block) -> pa.Table:
        """Give the input's own rows of these records, each with the id of its record."""
        raise NotImplementedError

    def kept_records(self, model: Model[Any]) -> Block | None:
        """Give back the training records as they were read, if the library holds them whole."""
        return None

    def grown(
        self, model: Model[Any], block: Block, name: str, workers: Workers
    ) -> Model[Any] | None:
        """Give what training on the kept records and these would, if there is a quicker way."""
        return None

    def prepare_search(self, model: Model[Any], workers: Workers) -> None:
        """Work out what ``nearest`` needs of the library, so that forked workers share it."""
        model.require_library()

    def nearest(self, model: Model[Any], chunk: Chunk, own: Array) -> tuple[Array, Array]:
        """Find each usable record's nearest in the library but ``own``, and their similarity."""
        points = self.points(model, chunk.require_packed())
        return model.require_library().nearest_points(
            points, own, self.unit_distance(model, points)
        )

    def unit_distance(self, model: Model[Any], points: Array) -> float:
        """Give the distance between these points at which their similarity is a half."""
        # The compact space has a variance of about 1 in all, and any other in each direction.
        return 1 if model.network.compact is not None else points.shape[1] ** 0.5


def kind_of(model: Model[Any]) -> Kind:
    """Return a model's kind with all of its methods. The model itself knows only its rules."""
    return cast(Kind, model.kind)
