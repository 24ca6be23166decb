"""The nodes of one network."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from graphad.errors import InputError, listed
from graphad.kinds.network.base import NetworkKind, label_table, side_table
from graphad.kinds.network.node import recipe
from graphad.kinds.network.node.adapter import NodeAdapter, sides_of
from graphad.kinds.network.node.links import NodeNetwork
from graphad.kinds.network.node.wording import WORDING
from graphad.kinds.network.parts import Parts
from graphad.model.privacy import least_count
from graphad.model.settings import Values
from graphad.readers.blocks import Block
from graphad.readers.graphs.labels import as_texts, label_name, labels_from
from graphad.readers.graphs.network import Network
from graphad.readers.graphs.network_tables import side_words, with_node_table
from graphad.readers.source import ReadOptions, Source
from graphad.readers.verdicts import Sides
from graphad.support.arrays import Array as Array
from graphad.support.text import spelling_of


class NodeKind(NetworkKind):
    name, plural = "node", "nodes"
    settings, wording = recipe.NodeSettings, WORDING
    suspect_share = 0.02
    recipe = staticmethod(recipe.recipe)

    def unread_settings(self, settings: Values, read_options: Values) -> dict[str, str]:
        reasons = super().unread_settings(settings, read_options)
        if settings["directed"] and read_options.get("bipartite"):
            reasons["directed"] = "with bipartite, as a node's side says which way its edges run"
        return reasons

    def cut_up(self, network: Network, options: ReadOptions, source: Source) -> Block:
        source.read_options["per"] = self.name
        if options.nodes is not None:
            table = side_table(options.nodes, options, id_column=options.id_column)
            network = with_node_table(network, table, source.facts)
        columns, labels = dict(network.node_columns), None
        fields = {
            name: _kept(network, name)
            for name in (columns if "*" in options.keep else options.keep)
        }
        if (
            edge_label := options.label_column
        ) in network.edge_columns.keys() - columns.keys() and options.labels is None:
            raise InputError(
                f"{source.name}: {edge_label!r} labels the edges, and a record is a node; give the "
                "nodes' labels with --labels or in --nodes"
            )
        if name := label_name(source.name, columns, options):
            labels = as_texts(columns.pop(name))
            source.note_label_column(name)
        if options.labels is not None:
            table = label_table(options, source)
            labels = labels_from(table, network.ids)
        source.facts.append(f"records: the nodes of one network of {len(network.edges):,} edges")
        network, lines = NodeNetwork.of(replace(network, node_columns=columns)), network.node_lines
        lines = None if lines is None else pa.array(lines, mask=lines == 0)
        return Block.of(network.ids, Parts.all_of(network), labels, None, fields, lines)

    def sides(self, samples: Sequence[Any]) -> Sides | None:
        if (sides := sides_of(samples)) is None:
            return None
        network, _ = next(iter(Parts.of(samples).runs()))
        return Sides(sides, side_words(network))

    def adapter(self, settings: Values) -> NodeAdapter:
        return NodeAdapter(
            depth=recipe.depth(settings),
            wants_direction=settings["directed"],
            keep_repeats=settings["keep_repeats"],
            node_features=settings["node_features"],
            edge_features=settings["edge_features"],
            dirty=settings["dirty"],
            least_count=least_count(settings),
        )

    def likeness(self, settings: Values) -> dict[str, float]:
        return {"shape": 0.8, "amounts": 0.8, "repeats": 0.3, "attributes": 0.8, "compact": 0.3}


def _kept(network: Network, name: str) -> pa.Array:
    if (found := spelling_of(name, network.node_columns)) is None:
        raise InputError(
            f"{network.name}: there is no node column {name!r} to keep; found "
            f"{listed(network.node_columns, 30)}"
        )
    return as_texts(network.node_columns[found]).fill_null("")
