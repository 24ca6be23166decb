"""What the kinds whose input is one network have in common."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa

from graphad.errors import InputError
from graphad.features.amounts import Amount, numbers_in
from graphad.kinds.base import Kind
from graphad.kinds.network.calendar import Timeline
from graphad.kinds.network.parts import Parts
from graphad.kinds.shared.gin import IDLE_PRETRAINING, IDLE_TRAINING, GINSettings
from graphad.kinds.shared.wording import Sheet
from graphad.model.adapter import Adapter, P
from graphad.model.settings import Idle, Values
from graphad.readers.blocks import Block
from graphad.readers.formats import open_side_table
from graphad.readers.graphs.labels import as_texts
from graphad.readers.graphs.network import Network, network_of, with_two_sides
from graphad.readers.lengths import Length
from graphad.readers.source import ReadOptions, Source
from graphad.readers.tables.cells import ColumnCells
from graphad.readers.tables.table import Table
from graphad.support.arrays import Array, offsets_of, shuffled
from graphad.support.text import plain_name

MOST_EXPORTED_EDGES = 2_000
_IDLE_PRESET = Idle(
    ("preset",), lambda _: True, "on nodes and windows, which the paper does not treat"
)


@dataclass(kw_only=True, eq=False, repr=False)
class NetworkSettings(GINSettings):
    edge_features: Sequence[str] | None = None
    keep_repeats: bool = True
    bipartite: bool = False
    weight: str | None = None
    source: str | None = None
    target: str | None = None


class NetworkKind(Kind):
    family, is_part = "graphs", True
    # As for tables, whose columns nodes may have.
    wild_reach = 3
    idle_rules: ClassVar[tuple[Idle, ...]] = (IDLE_PRETRAINING, IDLE_TRAINING, _IDLE_PRESET)
    read_settings: ClassVar[tuple[str, ...]] = ("bipartite", "weight", "source", "target")

    def cut_up(self, network: Network, options: ReadOptions, source: Source) -> Block:
        """The records of a network. What is worth saying or remembering is added to ``source``."""
        raise NotImplementedError

    def unread_settings(self, settings: Values, read_options: Values) -> dict[str, str]:
        def meaning(name: str, value: Any) -> Any:
            return (
                Length.of(value) if name in ("window", "span") and value else plain_name(str(value))
            )

        return {
            name: "on records that were read without it"
            for name in self.read_settings
            if settings[name]
            and meaning(name, settings[name]) != meaning(name, read_options.get(name))
        }

    def records(self, source: Source, options: ReadOptions) -> Source:
        blocks = list(source.blocks)
        findings = replace(source.findings, lacks_group=False)
        source = replace(
            source,
            blocks=blocks,
            facts=[*source.facts],
            read_options=dict(source.read_options),
            findings=findings,
        )
        if source.kind == self.name:
            return source
        network = replace(
            network_of(source.name, blocks), time_format=options.chosen("time_format")
        )
        if options.chosen("bipartite"):
            network = with_two_sides(network)
        if name := options.chosen("weight"):
            network = _weighted(network, name)
        block = self.cut_up(network, options, source)
        if not len(block):
            raise InputError(f"{source.name}: there are no records")
        return replace(source, blocks=[block], total=len(block), splits={}, index=None)


class NetworkAdapter(Adapter[P]):
    needs_whole_input = True
    bipartite: bool
    directed: bool

    def weights(self, samples: Sequence[Any]) -> Array:
        return np.ones(len(samples), np.int64)

    def check_network(self, network: Network) -> None:
        if self.directed and not network.directed:
            raise InputError("the model was trained on directed edges, and these have no direction")
        if (network.is_target is not None) != self.bipartite:
            raise InputError(
                f"the model was trained {'with' if self.bipartite else 'without'} --bipartite, "
                "and this network must be read in the same way"
            )


def _weighted(network: Network, name: str) -> Network:
    name = network.edge_column(name, " to take the weights from")[0]
    weights = numbers_in(network, name)
    network.refuse_rows(~(weights >= 0), name, "a count of events, from 0")
    network = replace(network.without_edge_columns(name), weights=weights, weight_name=name)
    if weights.all():
        return network
    rows = np.flatnonzero(weights)
    return replace(
        network,
        edges=network.edges[rows],
        edge_columns={title: cells.take(rows) for title, cells in network.edge_columns.items()},
        weights=weights[rows],
        lines=None if network.lines is None else network.lines[rows],
    )


def side_table(data: Any, options: ReadOptions, **named: Any) -> Table:
    return open_side_table(data, options.for_side_table(**named))


def label_table(options: ReadOptions, source: Source) -> Table:
    """Open the table of labels, and add the name of their column to the facts."""
    table = side_table(options.labels, options, label_column=options.label_column)
    if (position := table.find("label_column")) is not None:
        source.note_label_column(table.header[position])
    return table


def event_noun(network: Network) -> str:
    name = network.weight_name or "edges"
    is_plural = name.isalpha() and name.endswith("s") and name.lower() not in ("counts", "weights")
    return name.lower() if is_plural else "events"


def edge_sheet(
    network: Network,
    rows: Array,
    record: str,
    amounts: Sequence[Amount],
    timeline: Timeline | None = None,
) -> Sheet | None:
    """The input's own rows, each under the id of the record that they belong to."""
    if len(rows) > MOST_EXPORTED_EDGES:
        return None
    columns = dict(network.edge_columns)
    if network.weights is not None:
        columns[str(network.weight_name)] = network.weights
    cells = [
        *map(network.names, network.edges[rows].T),
        *(c.take(rows).tolist() for c in columns.values()),
    ]
    if timeline is not None:
        cells.append(timeline.calendar.spell(timeline.seconds[rows]))
    used = {network.edge_column(amount.column)[0] for amount in amounts}
    return Sheet(
        ["id", "source", "target", *columns, *["time"] * (timeline is not None)],
        [[record, *row] for row in zip(*cells, strict=True)],
        set(network.edge_columns) - used,
        rows.tolist(),
    )


def first_whole(samples: Sequence[Any]) -> Any:
    return next(Parts.of(samples).runs())[0]


def laid_out(groups: dict[str, int], measures: Sequence[str]) -> dict[str, Any]:
    """The start and stop of each group of columns, then the position of each single one."""
    starts = offsets_of(list(groups.values())).tolist()
    spans = {name: starts[at : at + 2] for at, name in enumerate(groups)}
    return spans | {name: starts[-1] + at for at, name in enumerate(measures)}


def node_keys(network: Network) -> Array:
    """Hash each node's id, by which a model knows it in any file. Never change this."""
    keys = pd.util.hash_array(network.ids.to_numpy(zero_copy_only=False), categorize=False)
    return keys.view(np.int64) + (0 if network.is_target is None else network.is_target)


def pair_keys(keys: Array, sources: Any, targets: Any) -> Array:
    """Hash each pair of nodes, by which a model knows it in any file. Never change this."""
    return shuffled(keys)[sources] + keys[targets]


def oriented(keys: Array, sources: Array, targets: Array) -> tuple[Array, Array]:
    """Put the end with the lower key first, so that an undirected edge has one spelling."""
    is_back = keys[sources] > keys[targets]
    return np.where(is_back, targets, sources), np.where(is_back, sources, targets)


def labels_of_parts(cells: ColumnCells, rows: Array, offsets: Array) -> pa.Array:
    """Label each run of rows by its greatest number or truth, or else by its rarest label."""
    size = len(offsets) - 1
    owners = np.repeat(np.arange(size), np.diff(offsets))
    table = pd.DataFrame({"owner": owners, "label": as_texts(cells).take(rows).to_pandas()})
    table = table.dropna().drop_duplicates()
    order = pd.to_numeric(
        table["label"].str.lower().replace({"false": "0", "true": "1"}), errors="coerce"
    )
    if order.isna().any():
        order = -table.groupby("label")["owner"].transform("size")
    best = (
        table.assign(order=order).sort_values(["order", "label"]).groupby("owner")["label"].last()
    )
    return pa.array(best.reindex(range(size)), pa.string(), from_pandas=True)
