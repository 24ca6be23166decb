"""One record at a time, as users and explanations see it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from graphad.support.arrays import Array

INCHI_START, MOL2_START = "InChI=", "@<TRIPOS>MOLECULE"


@dataclass(frozen=True, slots=True)
class Record:
    """One thing to score, or the reason that it could not be read.

    ``fields`` holds the input columns that the user asked to keep.
    """

    id: str
    sample: Any = None
    label: str | None = None
    error: str | None = None
    fields: Mapping[str, str] | None = None
    line: str | None = None


class MolBlock(str):
    """The text of a molfile, told apart from a SMILES string by its type."""

    __slots__ = ()


class Mol2Block(str):
    """The text of one molecule of a mol2 file."""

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
    node_labels
        The class of each node, where the format keeps that apart from its features.
    """

    n_nodes: int
    edges: Array
    node_columns: Mapping[str, Array] = field(default_factory=dict)
    edge_columns: Mapping[str, Array] = field(default_factory=dict)
    node_ids: Sequence[str] | Array | None = None
    categorical: frozenset[str] = frozenset()
    columns_are_features: bool = False
    directed: bool = True
    node_labels: Array | None = None
