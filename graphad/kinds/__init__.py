"""A folder for each kind of record, and beside them the parts that several kinds share."""

from graphad.kinds.base import Kind
from graphad.kinds.graph import GraphKind
from graphad.kinds.image import ImageKind
from graphad.kinds.molecule import MoleculeKind
from graphad.kinds.network.case import CaseKind
from graphad.kinds.network.node import NodeKind
from graphad.kinds.network.window import WindowKind
from graphad.kinds.table import TableKind

KINDS: dict[str, Kind] = {
    kind.name: kind()
    for kind in (MoleculeKind, GraphKind, NodeKind, WindowKind, CaseKind, TableKind, ImageKind)
}
