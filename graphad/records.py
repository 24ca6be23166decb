"""One record at a time, as users and explanations see it, and how its text is compared."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from graphad.arrays import Array

# The kept field that carries a molfile, coordinates and all, through to SDF output.
MOLFILE_FIELD = "\0molfile"
INCHI_START, MOL2_START = "InChI=", "@<TRIPOS>MOLECULE"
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
    is_ego
        Whether it was cut from a larger graph, around its first node.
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
    is_ego: bool = False
    node_labels: Array | None = None


def plain_name(name: str) -> str:
    """A column's name without the letter case, spaces and punctuation that people vary."""
    return re.sub(r"[\s_.:*#'\"()\[\]-]+", "", name.casefold())


def spelling_of(name: str, present: Collection[str]) -> str | None:
    """The column that a name means, preferring its exact spelling."""
    alike = (other for other in present if plain_name(other) == plain_name(name))
    return name if name in present else next(alike, None)


def as_names(names: Any) -> list[str]:
    """List the names in any collection: a pandas index, an array, a set. One name is a list."""
    if isinstance(names, str):
        return [names]
    if isinstance(names, set | frozenset):
        return sorted(map(str, names))
    return [str(name) for name in names]


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name))


def as_text(value: Any) -> str:
    """Spell a cell the same whether it came from text, a spreadsheet or an array."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if value is None or (np.ndim(value) == 0 and pd.isna(value)):
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value) if abs(float(value)) < 1e16 else value)
    return str(value)
