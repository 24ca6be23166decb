"""The input adapter for nodes: it measures a whole network once, and packs any part of it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import torch

from graphad.features.amounts import (
    Amount,
    amount_summaries,
    describe_amounts,
    learn_amounts,
    unused_columns,
)
from graphad.features.choice import column_summaries
from graphad.features.columns import Column
from graphad.graphs.sampled import PackedNodes
from graphad.kinds.network.base import NetworkAdapter, first_whole, laid_out, node_keys
from graphad.kinds.network.node.attributes import Attributes, cells_of
from graphad.kinds.network.node.links import Measured, NodeNetwork, Shape
from graphad.kinds.network.parts import Parts
from graphad.model.adapter import Chunk, Doubt, Remarks, Tensors
from graphad.model.settings import refuse_idle
from graphad.readers.graphs.edge_times import span_of
from graphad.readers.graphs.network_tables import SIDES
from graphad.readers.lengths import Length
from graphad.support.arrays import Array

_LIKE_SPANS, _PROBED = 1.1, 2_000


@dataclass(frozen=True, eq=False)
class NodeAdapter(NetworkAdapter[PackedNodes]):
    """``typical`` holds the median of each fact, over the training nodes that have it.

    ``span`` is the time that the training edges cover, if they have times.
    """

    packed_type = PackedNodes
    reference_contents = "the scaled counts, amounts and attributes of nodes"

    depth: int
    wants_direction: bool
    keep_repeats: bool
    node_features: Sequence[str] | None
    edge_features: Sequence[str] | None
    dirty: bool
    least_count: int = 1
    directed: bool = False
    bipartite: bool = False
    amounts: list[Amount] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)
    attributes: Attributes = field(default_factory=Attributes)
    typical: dict[str, float] = field(default_factory=dict)
    span: Length | None = None

    def learned(self, samples: Sequence[Any]) -> Self:
        nodes, rows = list(Parts.of(samples).runs()), []
        for network, chosen in nodes:
            is_chosen = np.bincount(chosen, minlength=len(network)) > 0
            rows.append((network, is_chosen[network.edges[:, 0]] | is_chosen[network.edges[:, 1]]))
        senders = np.concatenate([network.edges[chosen, 0] for network, chosen in rows])
        first = nodes[0][0]
        amounts = learn_amounts(self.edge_features, rows, self.least_count, senders)
        if self.wants_direction and not first.directed:
            refuse_idle({"directed": "on a network whose edges have no direction"})
        found = replace(
            self,
            # In a bipartite network a node's side says which way its edges run.
            directed=self.wants_direction and first.directed and first.is_target is None,
            bipartite=first.is_target is not None,
            amounts=amounts,
            unused=unused_columns(amounts, first),
            attributes=Attributes.learn(self.node_features, nodes, self.dirty, self.least_count),
            typical={},
            span=span_of(first),
        )
        found.typical.update(
            _medians([(found.measured(net).facts, chosen) for net, chosen in nodes])
        )
        return found

    def rescaled(self, samples: Sequence[Any]) -> Self:
        if not self.attributes.columns:
            return self
        return replace(self, attributes=self.attributes.rescaled(*next(Parts.of(samples).runs())))

    @cached_property
    def views(self) -> dict[str, Any]:
        """Where each group of measures stands among a node's features."""
        sides, width = 1 + self.directed, self.attributes.width
        groups = {
            "shape": 5 + 2 * self.directed + self.bipartite,
            "amounts": sides * len(self.amounts),
            "repeats": sides,
            "attributes": width,
        }
        return laid_out(groups, ("cohesion", "most_repeats", "total", "contrast", "affinity"))

    def measured(self, network: NodeNetwork) -> Measured:
        if self not in network.measured:
            network.measured.clear()
            network.measured[self] = self._measure(network)
        return network.measured[self]

    def _measure(self, network: NodeNetwork) -> Measured:
        self.check_network(network)
        shape, flows = network.shape, network.flows(self.directed, self.amounts)
        facts = {name: getattr(shape, name) for name in ("degrees", "cycles", "clustering")}
        facts["neighbour_degrees"] = np.expm1(shape.neighbour_degrees)
        for side, flow in enumerate(flows):
            facts |= {f"{name} {side}": values for name, values in flow.counts.items()}
            for at, amount in enumerate(self.amounts):
                facts |= {f"{n} {side} {at}": values for n, values in flow.amounts(amount).items()}
        rows, remarks = self.attributes.encoded(network)
        placed = self.attributes.placed(rows)
        facts |= _against_neighbours(
            shape, placed[:, : self.attributes.width - (len(self.attributes.basis) > 1)]
        )
        self._note_blanks(facts, remarks)
        columns = [
            *self._link_columns(network, shape, facts),
            *placed.T,
            *self._measures(shape, facts),
        ]
        features = np.empty((len(network), len(columns)), np.float32)
        for at, column in enumerate(columns):
            features[:, at] = column
        remarked = np.zeros(len(network), bool)
        remarked[[*remarks.errors, *remarks.notes, *remarks.wild]] = True
        packed = PackedNodes.of(
            shape.starts, shape.sources, features, self.depth, node_keys(network)
        )
        return Measured(packed, facts, remarks, remarked)

    def _link_columns(
        self, network: NodeNetwork, shape: Shape, facts: dict[str, Array]
    ) -> list[Array]:
        columns = [np.log1p(shape.degrees), np.log1p(shape.cycles), shape.neighbour_degrees]
        columns += [shape.clustering, shape.loops > 0]
        if self.directed:
            sent, received = facts["partners 0"], facts["partners 1"]
            mutual = sent + received - shape.degrees - 2 * (shape.loops > 0)
            columns += [np.log1p(received) - np.log1p(sent), (mutual + 1) / (shape.degrees + 2)]
        if network.is_target is not None:
            columns.append(network.is_target)
        sides = range(1 + self.directed)
        columns += [
            facts[f"deviation {side} {at}"] for side in sides for at in range(len(self.amounts))
        ]
        return columns + [
            self.keep_repeats * np.log(facts[f"repeats {s}"].clip(min=1)) for s in sides
        ]

    def _measures(self, shape: Shape, facts: dict[str, Array]) -> list[Array]:
        sides, nothing = range(1 + self.directed), np.zeros(len(shape.degrees))
        repeats = np.max([facts[f"repeats {side}"] for side in sides], 0).clip(min=1)
        totals = [
            amount.logged(facts[f"largest {side} {at}"])
            for side in sides
            for at, amount in enumerate(self.amounts)
            if amount.quantity != "date"
        ]
        return [
            np.log1p(shape.cohesion),
            self.keep_repeats * np.log(repeats),
            np.mean(totals or [nothing], 0) + np.max(totals or [nothing], 0),
            facts["contrast"],
            -facts["affinity"],
        ]

    def _note_blanks(self, facts: dict[str, Array], remarks: Remarks) -> None:
        for at, amount in enumerate(self.amounts):
            blanks = sum(facts.pop(f"blanks {side} {at}") for side in range(1 + self.directed))
            for node in np.flatnonzero(blanks).tolist():
                remarks.note(node, f"{amount.column!r} is blank on some of its edges")

    def check(self, samples: Sequence[Any]) -> None:
        self.check_network(network := first_whole(samples))
        cells_of(network, [column.name for column in self.attributes.columns])

    def _other_span(self, network: NodeNetwork) -> str | None:
        span = span_of(network) if self.span else None
        if not span or not self.span or span.in_steps != self.span.in_steps:
            return None
        if max(span.size, self.span.size) <= _LIKE_SPANS * min(span.size, self.span.size):
            return None
        return f"its edges cover {span.roughly()}, and those in training {self.span.roughly()}"

    def doubt(self, samples: Sequence[Any]) -> Doubt | None:
        network = first_whole(samples)
        if not (difference := self._other_span(network)):
            return None
        probe = Parts.all_of(network).take(np.arange(0, len(network), len(network) // _PROBED + 1))
        remedy = "train on a span as long as this one, or scan it"
        return Doubt(f"{difference}, so ordinary nodes would be flagged; {remedy}", probe)

    def treatment(self, samples: Sequence[Any]) -> list[str]:
        difference = self._other_span(first_whole(samples))
        return [f"{difference}; counts and totals are not scaled"] if difference else []

    def pack(self, samples: Sequence[Any]) -> tuple[PackedNodes | None, Remarks]:
        packs, remarks, start = [], Remarks(), 0
        for network, nodes in Parts.of(samples).runs():
            whole = self.measured(network)
            for at in np.flatnonzero(whole.remarked[nodes]).tolist():
                for sort, messages in vars(whole.remarks).items():
                    if nodes[at] in messages:
                        getattr(remarks, sort)[start + at] = messages[nodes[at]]
            packs.append(whole.packed.take(nodes))
            start += len(nodes)
        usable = np.delete(np.arange(start), list(remarks.errors))
        return PackedNodes.concatenate(packs).take(usable) if len(usable) else None, remarks

    def sizes(self, packed: PackedNodes) -> dict[str, Array]:
        return {
            "neighbours": np.expm1(packed.features[packed.chosen, 0].astype(float))
            .round()
            .astype(int)
        }

    def result_columns(self, chunk: Chunk[PackedNodes]) -> dict[str, pa.Array]:
        runs, sides = Parts.of(chunk.block.samples).runs(), sides_of(chunk.block.samples)
        degrees = np.concatenate([network.shape.degrees[nodes] for network, nodes in runs])
        columns = {"n_neighbours": chunk.size_column(degrees[chunk.usable])}
        return columns if sides is None else columns | {"side": pa.array(sides, pa.string())}

    def schema(self) -> dict[str, Any]:
        return {
            "directed": self.directed,
            "bipartite": self.bipartite,
            "amounts": list(map(asdict, self.amounts)),
            "unused": self.unused,
            "columns": list(map(asdict, self.attributes.columns)),
            "left_out": self.attributes.left_out,
            "typical": self.typical,
            "span": self.span,
        }

    def arrays(self) -> Tensors:
        return {"basis": torch.from_numpy(self.attributes.basis)}

    def restored(self, schema: dict[str, Any], arrays: Tensors) -> Self:
        columns = [Column(**column) for column in schema["columns"]]
        return replace(
            self,
            amounts=[Amount(**amount) for amount in schema["amounts"]],
            span=Length(*schema["span"]) if schema.get("span") else None,
            attributes=Attributes(columns, schema["left_out"], arrays["basis"].numpy()),
            **{name: schema[name] for name in ("directed", "bipartite", "unused", "typical")},
        )

    def summaries(self) -> list[str]:
        return [
            "the typical node's counts",
            *amount_summaries(self.amounts),
            *column_summaries(self.attributes.columns),
        ]

    def describe(self) -> list[str]:
        direction = (
            "directed" if self.directed else "undirected (--directed tells sent from received)"
        )
        repeats = "counted" if self.keep_repeats else "merged"
        return [
            f"edges: {'bipartite' if self.bipartite else direction}, repeats {repeats}",
            *describe_amounts(self.amounts, self.unused),
            *self.attributes.describe(),
        ]


def _against_neighbours(shape: Shape, placed: Array) -> dict[str, Array]:
    """How far a node's attributes lie from its neighbours' mean, and how well they agree."""
    contrast = np.linalg.norm(placed - shape.neighbour_means(placed), axis=1) * (shape.degrees > 0)
    directions = placed / (np.linalg.norm(placed, axis=1, keepdims=True) + 1e-6)
    agreement = (directions * shape.neighbour_means(directions)).sum(1)
    # As if one more neighbour agreed fairly well, so that a single one proves little.
    return {
        "contrast": contrast,
        "affinity": (agreement * shape.degrees + 0.3) / (shape.degrees + 1),
    }


def _medians(parts: Sequence[tuple[dict[str, Array], Array]]) -> dict[str, float]:
    found = {}
    for name in parts[0][0]:
        values = np.concatenate([facts[name][chosen] for facts, chosen in parts])
        is_over_edges = name.startswith(("largest", "repeats"))
        values = values[values > 0 if is_over_edges else ~np.isnan(values)]
        found[name] = float(np.median(values)) if len(values) else 0.0
    return found


def sides_of(samples: Sequence[Any]) -> Array | None:
    """The side of each node, if the network has two."""
    runs = Parts.of(samples).runs()
    found = [network.is_target[nodes] for network, nodes in runs if network.is_target is not None]
    return np.array(SIDES, object)[np.concatenate(found).astype(np.int8)] if found else None
