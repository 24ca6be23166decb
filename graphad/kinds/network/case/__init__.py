"""Cases: connected groups of surprising edges, close in time."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from graphad.errors import GraphadWarning, InputError, NoCasesError, SettingError, listed
from graphad.features.amounts import Amount, is_amount, learn_amounts
from graphad.kinds.network.base import NetworkKind, label_table, labels_of_parts, node_keys
from graphad.kinds.network.calendar import Timeline
from graphad.kinds.network.case import recipe
from graphad.kinds.network.case.adapter import CaseAdapter
from graphad.kinds.network.case.ledger import Ledger
from graphad.kinds.network.case.wording import WORDING
from graphad.kinds.network.parts import Part, Parts
from graphad.model.settings import Idle, Values
from graphad.model.training_set import MIN_PILE
from graphad.readers.blocks import Block
from graphad.readers.graphs.edge_times import has_times, span_of
from graphad.readers.graphs.labels import label_name, labels_from
from graphad.readers.graphs.network import Network
from graphad.readers.lengths import Length
from graphad.readers.source import ReadOptions, Source
from graphad.readers.times import DAY
from graphad.support.text import as_names, counted, free_name

_USUAL_SPAN = Length(3 * DAY)
# By default a span is the longest of these that fits ten times into the time that the edges cover.
_SHORTER_SPANS = ("1d", "12h", "6h", "3h", "1h", "15min", "5min", "1min", "10s", "1s")
_SPANS_COVERED = 10
_MOST_SAMPLED = 500_000


class CaseKind(NetworkKind):
    name, plural = "case", "cases"
    settings, wording = recipe.CaseSettings, WORDING
    read_settings = (*NetworkKind.read_settings, "span", "time")
    idle_rules = (
        *NetworkKind.idle_rules,
        Idle(("keep_repeats",), lambda _: True, "on cases, in which every edge counts"),
    )
    suspect_share, keeps_history = 0.1, True
    recipe = staticmethod(recipe.recipe)

    def cut_up(self, network: Network, options: ReadOptions, source: Source) -> Block:
        if options.nodes is not None or options.keep:
            raise SettingError(
                "--nodes and --keep are about nodes and rows, and a record is a case"
            )
        if not len(network.edges):
            raise InputError(f"{source.name}: the network has no edges")
        label = label_name(source.name, network.edge_columns, options)
        trained = options.trained if isinstance(options.trained, CaseAdapter) else None
        ledger = _ledger(network, label, trained, options, source)
        if ledger.amount and (n_blank := np.isnan(ledger.amounts).sum()):
            message = (
                f"{source.name}: {ledger.amount.column!r} is blank on {n_blank:,} of its "
                f"{counted(len(ledger), 'edges')}, which are judged without an amount"
            )
            warnings.warn(message, GraphadWarning, stacklevel=2)
        cases = (trained or CaseAdapter()).cases_in(ledger)
        source.read_options |= {"per": self.name} | (
            {"span": str(ledger.span)} if ledger.span else {}
        )
        if len(cases) < (1 if trained else MIN_PILE):
            why = (
                "so there is no case"
                if trained or not len(cases)
                else f"so there is no case to rank: it takes {MIN_PILE} groups "
                "to tell one from chance"
            )
            message = (
                f"{source.name}: {'too little' if len(cases) else 'nothing'} in its "
                f"{counted(len(ledger), 'edges')} is surprising, {why}"
            )
            raise NoCasesError(message, [Part(cases, 0)])
        ids, labels = pa.array(cases.ids), None
        if label is not None:
            labels = labels_of_parts(
                network.edge_columns[label], ledger.rows[cases.edges], cases.offsets
            )
            source.note_label_column(label)
        if options.labels is not None:
            labels = labels_from(label_table(options, source), ids)
        source.facts.append(
            f"records: {counted(len(cases), 'cases')}, with {len(cases.edges):,} of the "
            f"{len(ledger):,} edges"
        )
        return Block.of(ids, Parts.all_of(cases), labels)

    def edge_rows(self, block: Block) -> pa.Table:
        tables = []
        for cases, positions in Parts.of(block.samples).runs():
            table, network = cases.table(positions), cases.network
            rows = table["row"].to_numpy()
            ends = [network.ids.take(nodes) for nodes in network.edges[rows].T]
            columns = dict(zip(network.headings or ("source", "target"), ends, strict=True))
            columns |= {
                name: pa.array(cells.take(rows), from_pandas=True)
                for name, cells in network.edge_columns.items()
            }
            if network.weights is not None:
                columns[str(network.weight_name)] = pa.array(network.weights[rows])
            ids = pa.array(cases.ids).take(positions[table["case"]])
            tables.append(
                pa.table(
                    {"case": ids}
                    | {
                        free_name(name, [*columns, "case"]) if name == "case" else name: cells
                        for name, cells in columns.items()
                    }
                )
            )
        return pa.concat_tables(tables, promote_options="permissive")

    def adapter(self, settings: Values) -> CaseAdapter:
        return CaseAdapter()

    def calibrates_left_out(self, settings: Values) -> bool:
        # Each case is judged against the other times already, and cases are few.
        return True

    def likeness(self, settings: Values) -> dict[str, float]:
        return {"shape": 1, "compact": 0.3}


def _span(network: Network, options: ReadOptions) -> Length | None:
    """Return the span that was asked for, or one that suits the network, or None without times."""
    if asked := options.chosen("span"):
        return Length.of(asked, "span")
    if options.trained or not has_times(network, options):
        return None
    covered = span_of(network, options.time)
    if covered and covered.in_steps:
        return Length(max(covered.size // _SPANS_COVERED, 1), in_steps=True)
    spans = [_USUAL_SPAN, *map(Length.of, _SHORTER_SPANS)]
    if covered and not covered.size % DAY:
        # Dates with no time of day.
        spans = spans[:2]
    return next(
        (span for span in spans if not covered or _SPANS_COVERED * span.size <= covered.size),
        spans[-1],
    )


def _amount(network: Network, wanted: Sequence[str] | None) -> Amount | None:
    if wanted is not None and len(wanted) > 1:
        raise SettingError(f"a case has one amount, so edge_features cannot name {listed(wanted)}")
    if wanted is None:
        names = [name for name, cells in network.edge_columns.items() if is_amount(name, cells)]
        wanted = sorted(names, key=lambda name: not re.search("(?i)amount|amt|value", name))[:1]
    # Scales are learned from a sample that no order of the rows changes.
    step = len(network.edges) // _MOST_SAMPLED + 1
    rows = (
        np.flatnonzero(node_keys(network)[network.edges[:, 0]] % step == 0)
        if step > 1
        else slice(None)
    )
    amounts = learn_amounts(wanted, [(network, rows)])
    if amounts and not amounts[0].adds_up:
        raise SettingError(
            f"the amount of a case must be a column of numbers, and {wanted[0]!r} is not"
        )
    return next(iter(amounts), None)


def _ledger(
    network: Network,
    label: str | None,
    trained: CaseAdapter | None,
    options: ReadOptions,
    source: Source,
) -> Ledger:
    span = _span(network, options)
    timeline = Timeline.of(network, options, span, source) if span else None
    if trained:
        trained.check_network(network)
        return Ledger.of(network, timeline, span, trained.amount, trained.directed)
    wanted = options.settings.get("edge_features")
    directed = network.directed and options.settings.get("directed", True)
    plain = network.without_edge_columns(*(timeline.columns if timeline else ()), label)
    amount = _amount(plain, None if wanted is None else as_names(wanted))
    network.parsed_columns.update(plain.parsed_columns)
    return Ledger.of(network, timeline, span, amount, directed)
