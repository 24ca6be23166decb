"""The training records, held-out ones included, among which a new record's nearest is found."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from graphad.evidence.neighbours import nearest
from graphad.model.adapter import Chunk
from graphad.model.training_set import TrainingSet
from graphad.support.arrays import Array, bytes_of, offsets_of, texts_of

# The bound where a record is kept as a point. Molecules are kept as text, and all of them.
MOST_POINTS = 100_000
_TEXTS = ("ids", "structures")


@dataclass(frozen=True, eq=False)
class Library:
    """The training records, in the order of their content hashes and not that of the input.

    ``rows`` gives each record's position in that input. A kind adds ``structures`` or ``points``.
    """

    rows: Array
    content_hashes: Array
    ids: pa.Array
    structures: pa.Array | None = None
    points: Array | None = None
    # Whether it has only the reference set, and so cannot say which record is nearest of all.
    is_partial: bool = False

    @staticmethod
    def of(training: TrainingSet[Any], most: int | None = None) -> tuple["Library", Array]:
        """Return a library of up to ``most`` records, and their positions in the training set."""
        ids = training.block.about["id"].take(training.rows).combine_chunks()
        chosen = _in_order(training.content_hashes, ids)[:most]
        library = Library(training.rows[chosen], training.content_hashes[chosen], ids.take(chosen))
        return library, chosen

    def joined(self, more: "Library", n_rows: int, most: int | None = None) -> "Library":
        """Add records that come after the ``n_rows`` of this one's input."""
        content_hashes = np.concatenate([self.content_hashes, more.content_hashes])
        ids = pa.concat_arrays([self.ids, more.ids.cast(self.ids.type)])
        kept = _in_order(content_hashes, ids)[:most]
        rows = np.concatenate([self.rows, n_rows + more.rows])
        library = Library(rows[kept], content_hashes[kept], ids.take(kept))
        if self.structures is None:
            return replace(library, points=np.concatenate([self.points, more.points])[kept])
        structures = pa.concat_arrays([self.structures, more.structures])
        return replace(library, structures=structures.take(kept))

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def _search_points(self) -> torch.Tensor:
        return torch.tensor(self.points, dtype=torch.float64)

    def nearest_points(self, points: Array, own: Array, unit: float) -> tuple[Array, Array]:
        """Return the position of each point's nearest record, and 1 / (1 + distance / unit).

        ``own`` gives the position of each point itself, which is passed over.
        """
        near, at = nearest(torch.from_numpy(points).double(), self._search_points, 2)
        positions, distances = first_other(at.numpy(), near.numpy(), own)
        return positions, 1 / (1 + (distances / unit).round(6))

    def columns(self, chunk: Chunk, positions: Array, similarities: Array) -> dict[str, pa.Array]:
        """Make the ``nearest_*`` result columns, given each usable record's nearest."""
        places = np.full(len(chunk.block), -1)
        places[chunk.usable] = np.arange(len(chunk.usable))
        places = pa.array(places, mask=places < 0)
        columns = {"id": self.ids.take(positions)}
        columns["similarity"] = pa.array(similarities, pa.float64())
        if self.structures is not None:
            columns["smiles"] = self.structures.take(positions)
        return {f"nearest_{name}": cells.take(places) for name, cells in columns.items()}

    def arrays(self) -> dict[str, Array]:
        arrays = {"rows": self.rows, "content_hashes": self.content_hashes}
        if self.points is not None:
            arrays["points"] = self.points
        if self.is_partial:
            arrays["is_partial"] = np.array(True)
        for name in _TEXTS:
            if (texts := getattr(self, name)) is not None:
                arrays |= text_arrays(name, texts)
        return arrays

    @staticmethod
    def from_arrays(arrays: dict[str, Any]) -> "Library":
        for name in filter(arrays.__contains__, _TEXTS):
            texts = texts_of(offsets_of(arrays.pop(f"{name}_lengths")), arrays[name])
            texts.validate(full=True)
            arrays[name] = texts
        return Library(**arrays)


def _in_order(content_hashes: Array, ids: pa.Array) -> Array:
    keys = pa.table({"content_hash": content_hashes, "id": ids})
    order = pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names])
    return order.to_numpy().astype(np.int64)


def first_other(positions: Array, values: Array, own: Array) -> tuple[Array, Array]:
    """Return the position and value of the first of each record's two best that is not itself."""
    is_itself = positions[:, 0] == own
    chosen = np.arange(len(own)), is_itself.astype(int).clip(max=positions.shape[1] - 1)
    return positions[chosen], values[chosen]


def text_arrays(name: str, texts: pa.Array) -> dict[str, Array]:
    """Store texts as their bytes and their lengths."""
    offsets, content = bytes_of(texts.cast(pa.string()))
    return {name: content, f"{name}_lengths": np.diff(offsets)}
