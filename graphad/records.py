"""What every reader yields and every input adapter takes."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Kind = Literal["molecule", "graph", "table", "image"]
Array = NDArray[Any]
PLURALS = {"molecule": "molecules", "graph": "graphs", "table": "table rows", "image": "images"}
# The kept field that carries a molfile, coordinates and all, through to SDF output.
MOLFILE_FIELD = "\0molfile"
_ID_NAME = re.compile(
    r".*[a-z]I[dD]|(?i:(.*[ _.-])?(id|uuid|guid|identifier)|idnumber|cid|index|row|unnamed: \d+)"
)


@dataclass(slots=True)
class Record:
    """One thing to score, or the reason that it could not be read.

    ``fields`` holds the input columns that the user asked to keep.
    """

    id: str
    sample: Any = None
    label: str | None = None
    error: str | None = None
    fields: Mapping[str, str] | None = None


class MolBlock(str):
    """The text of a molfile, told apart from a SMILES string by its type."""

    __slots__ = ()


@dataclass(slots=True)
class Row:
    """One row of a table. ``columns`` is None where the values have positions but no names."""

    columns: tuple[str, ...] | None
    values: Sequence[Any] | Array


@dataclass(slots=True)
class Graph:
    """A graph as its file gives it: edges keep their direction and their repeats.

    Attributes
    ----------
    edges : array of shape (n_edges, 2)
        Source and target, as positions from 0.
    node_columns, edge_columns
        Attributes by name, one value a node or edge.
    categorical
        Columns whose numbers are names rather than amounts.
    columns_are_features
        Whether the format declares its columns to be features, so that they need not be named.
    directed
        False where the format itself says that edges have no direction.
    """

    n_nodes: int
    edges: Array
    node_columns: Mapping[str, Array] = field(default_factory=dict)
    edge_columns: Mapping[str, Array] = field(default_factory=dict)
    node_ids: Sequence[str] | Array | None = None
    categorical: frozenset[str] = frozenset()
    columns_are_features: bool = False
    directed: bool = True


def plain_name(name: str) -> str:
    """A column's name without the letter case, spaces and punctuation that people vary."""
    return re.sub(r"[\s_.:*'\"()\[\]-]+", "", name.casefold())


def spelling_of(name: str, present: Collection[str]) -> str | None:
    """The column that a name means, preferring its exact spelling."""
    alike = (other for other in present if plain_name(other) == plain_name(name))
    return name if name in present else next(alike, None)


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name))


def offsets_of(counts: Sequence[int] | Array) -> Array:
    """Return where each of several runs starts, and where the last one ends."""
    offsets = np.zeros(len(counts) + 1, dtype=np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets
