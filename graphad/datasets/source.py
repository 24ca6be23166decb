"""What a reader is told, and what it gives back."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from graphad.limits import MAX_EDGES, MAX_NODES
from graphad.records import Array, Graph, Kind, Record

# The options that a model keeps from training.
REMEMBERED = (
    "smiles_column",
    "id_column",
    "label_column",
    "group",
    "source",
    "target",
    "ego_radius",
    "sheet",
)


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The keyword arguments of ``graphad.read``, which documents them.

    ``kind`` is what a model expects. ``remembered`` is what its training was told, which applies
    wherever the new input allows it.
    """

    format: str | None = None
    smiles_column: str | None = None
    id_column: str | None = None
    label_column: str | None = None
    group: str | None = None
    source: str | None = None
    target: str | None = None
    nodes: str | None = None
    ego_radius: int | None = None
    sheet: str | None = None
    decimal: str | None = None
    split: str | None = None
    keep: Sequence[str] = ()
    kind: Kind | None = None
    remembered: Mapping[str, str | int] = field(default_factory=dict)

    def to_remember(self) -> dict[str, str | int]:
        return {name: getattr(self, name) for name in REMEMBERED if getattr(self, name)}

    @property
    def column_names(self) -> list[str]:
        told = {**self.remembered, **self.to_remember()}
        return [str(told[name]) for name in REMEMBERED[:6] if name in told]


@dataclass
class Source:
    """A stream of records, which can be read once.

    Attributes
    ----------
    facts
        What was understood about the input, as sentences.
    total, fraction
        The number of records if it is known, or else a way to ask how much has been read.
    """

    name: str
    kind: Kind
    records: Iterable[Record]
    facts: list[str] = field(default_factory=list)
    splits: dict[str, Array] = field(default_factory=dict)
    total: int | None = None
    fraction: Callable[[], float | None] = lambda: None


def graph_record(name: str, graph: Graph, label: str | None = None) -> Record:
    if not graph.n_nodes:
        return Record(name, None, label, "the graph has no nodes")
    sizes = (graph.n_nodes, "nodes", MAX_NODES), (len(graph.edges), "edges", MAX_EDGES)
    for size, what, limit in sizes:
        if size > limit:
            return Record(
                name, graph, label, f"the graph has {size:,} {what}; the limit is {limit:,}"
            )
    return Record(name, graph, label)
