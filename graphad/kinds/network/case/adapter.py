"""The input adapter for cases: it keeps the habits and norms by which later edges are judged."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import pairwise
from typing import Any, Self, cast

import numpy as np
import pyarrow as pa
import torch

from graphad.errors import InputError
from graphad.features.amounts import Amount, describe_amounts
from graphad.kinds.network.base import NetworkAdapter, first_whole, laid_out
from graphad.kinds.network.case.growing import Cases
from graphad.kinds.network.case.habits import Habits
from graphad.kinds.network.case.ledger import Ledger
from graphad.kinds.network.case.shapes import MEASURES, Shapes
from graphad.kinds.network.packed import MeasuredGraphs, plain_graphs
from graphad.kinds.network.parts import Parts
from graphad.model.adapter import Chunk, Remarks, Tensors
from graphad.readers.lengths import Length
from graphad.support.arrays import Array, members_of, offsets_of

_RESULT_TYPES = {
    **dict.fromkeys(("members", "start", "end"), pa.string()),
    **dict.fromkeys(("n_nodes", "n_edges"), pa.int32()),
    "pattern": pa.string(),
}


def shapes_of(cases: Cases, positions: Array) -> Shapes:
    return Shapes(cases.table(positions), cases.ledger)


def _outside_other_cases(samples: Sequence[Any]) -> Array:
    """Mark the edges of these cases' network, but for those of its cases that are not among them.

    Those are known anomalies, which must not become habits.
    """
    cases = first_whole(samples)
    chosen = np.concatenate([at for whole, at in Parts.of(samples).runs() if whole is cases])
    is_outside = np.ones(len(cases.ledger), bool)
    others = np.setdiff1d(np.arange(len(cases)), chosen)
    is_outside[cases.edges[members_of(cases.offsets, others)]] = False
    return is_outside


def _values(cases: Cases, shares: Array) -> dict[str, Array]:
    return {name: column * shares for name, column in cases.values.items()}


@dataclass(frozen=True, eq=False)
class CaseAdapter(NetworkAdapter[MeasuredGraphs]):
    """``span`` is None for a network with no times."""

    packed_type, may_be_alike = MeasuredGraphs, True
    reference_contents = "the shapes and scaled amounts of cases"

    directed: bool = True
    bipartite: bool = False
    span: Length | None = None
    amount: Amount | None = None
    norms: Mapping[str, Array] = field(default_factory=dict)
    habits: Habits | None = None

    def learned(self, samples: Sequence[Any]) -> Self:
        cases = first_whole(samples)
        ledger = cases.ledger
        return replace(
            self,
            directed=ledger.directed,
            bipartite=ledger.network.is_target is not None,
            span=ledger.span,
            amount=ledger.amount,
            norms=cases.norms,
            habits=Habits.of(ledger, _values(cases, _outside_other_cases(samples))),
        )

    def remembering(self, samples: Sequence[Any]) -> Self:
        cases, is_normal = first_whole(samples), _outside_other_cases(samples)
        if is_normal.all():
            return self
        return replace(self, habits=Habits.of(cases.ledger, _values(cases, is_normal)))

    def remembering_too(self, samples: Sequence[Any]) -> Self:
        """Add what is new in these cases' whole network to the habits, less its other cases."""
        cases, habits = first_whole(samples), cast(Habits, self.habits)
        shares = habits.new_shares(cases.ledger) * _outside_other_cases(samples)
        if cases.ledger.digest == habits.digest or not shares.any():
            return self
        return replace(self, habits=Habits.of(cases.ledger, _values(cases, shares), habits))

    def mark_remembered(self, samples: Sequence[Any]) -> Array:
        cases = first_whole(samples)
        shares = cast(Habits, self.habits).new_shares(cases.ledger)[cases.edges]
        is_old = np.maximum.reduceat(shares, cases.offsets[:-1]) == 0
        return np.concatenate([is_old[positions] for _, positions in Parts.of(samples).runs()])

    def cases_in(self, ledger: Ledger) -> Cases:
        """Find the cases of any network. That of training is not judged against itself."""
        is_own = self.habits is None or ledger.digest == self.habits.digest
        return Cases.of(ledger, None if is_own else self.habits, self.norms)

    @property
    def views(self) -> dict[str, Any]:
        """Where each measure, or group of them, stands among a case's."""
        return laid_out({"shape": 4 + len(MEASURES)}, MEASURES)

    def check(self, samples: Sequence[Any]) -> None:
        ledger = first_whole(samples).ledger
        self.check_network(ledger.network)
        if ledger.span != self.span:
            raise InputError(
                f"the model was trained on cases {_within(self.span)}, and cannot judge those "
                f"{_within(ledger.span)}"
            )

    def weights(self, samples: Sequence[Any]) -> Array:
        return np.concatenate(
            [np.diff(cases.offsets)[positions] for cases, positions in Parts.of(samples).runs()]
        )

    def pack(self, samples: Sequence[Any]) -> tuple[MeasuredGraphs, Remarks]:
        packs = []
        for cases, positions in Parts.of(samples).runs():
            shapes = shapes_of(cases, positions)
            edges, measures = shapes.edges, shapes.measures()
            counts = [shapes.n_nodes, shapes.per_case(edges, edges["events"])]
            counts += [
                shapes.per_case(edges, edges[name]) / shapes.per_case(edges)
                for name in ("for_amount", "for_burst")
            ]
            table = np.column_stack([np.log1p(np.column_stack([*counts, measures])), measures])
            graphs = plain_graphs(
                shapes.members["case"].to_numpy(),
                shapes.pairs[["tail", "head"]].to_numpy(),
                shapes.member_columns(),
            )
            packs.append(MeasuredGraphs(graphs, table.astype(np.float32), cases.hashes[positions]))
        return MeasuredGraphs.concatenate(packs), Remarks()

    def sizes(self, packed: MeasuredGraphs) -> dict[str, Array]:
        counts = np.expm1(packed.measures[:, :2].astype(float)).round().astype(int)
        return {"members": counts[:, 0], "events": counts[:, 1]}

    def result_columns(self, chunk: Chunk[MeasuredGraphs]) -> dict[str, pa.Array]:
        columns: dict[str, list[Any]] = {name: [] for name in _RESULT_TYPES}
        for cases, positions in Parts.of(chunk.block.samples).runs() if len(chunk.block) else ():
            shapes, timeline = shapes_of(cases, positions), cases.ledger.timeline
            names, starts = (
                cases.network.names(shapes.members["node"]),
                offsets_of(shapes.n_nodes).tolist(),
            )
            columns["members"] += [
                json.dumps(names[start:stop], ensure_ascii=False)
                for start, stop in pairwise(starts)
            ]
            for name, extreme in (("start", "min"), ("end", "max")):
                seconds = shapes.edges.groupby("case")["seconds"].agg(extreme).to_numpy()
                columns[name] += (
                    timeline.calendar.spell(seconds) if timeline else [None] * len(seconds)
                )
            columns["n_nodes"] += shapes.n_nodes.tolist()
            columns["n_edges"] += shapes.per_case(shapes.edges).tolist()
            columns["pattern"] += shapes.patterns().tolist()
        return {name: pa.array(cells, _RESULT_TYPES[name]) for name, cells in columns.items()}

    def schema(self) -> dict[str, Any]:
        return {
            "directed": self.directed,
            "bipartite": self.bipartite,
            "span": self.span,
            "amount": self.amount and asdict(self.amount),
        }

    def arrays(self) -> Tensors:
        groups = {"norms": self.norms, "habits": self.habits.arrays() if self.habits else {}}
        return {
            f"{group}/{name}": torch.tensor(array)
            for group, arrays in groups.items()
            for name, array in arrays.items()
        }

    def restored(self, schema: dict[str, Any], arrays: Tensors) -> Self:
        norms, habits = (
            {
                name.removeprefix(group): array.numpy()
                for name, array in arrays.items()
                if name.startswith(group)
            }
            for group in ("norms/", "habits/")
        )
        return replace(
            self,
            directed=schema["directed"],
            bipartite=schema["bipartite"],
            span=schema["span"] and Length(*schema["span"]),
            amount=schema["amount"] and Amount(**schema["amount"]),
            norms=norms,
            habits=Habits.from_arrays(habits),
        )

    def summaries(self) -> list[str]:
        habits = (
            "how busy each pair and account was, and its usual amount, under hashes that a guessed "
            "id can be tried on"
        )
        return [habits, "which times the history covers", "what is usual for each sort of account"]

    def describe(self) -> list[str]:
        direction = "bipartite" if self.bipartite else "directed" if self.directed else "undirected"
        habits = cast(Habits, self.habits)
        return [
            f"edges: {direction}, joined into cases {_within(self.span)}",
            *describe_amounts([self.amount] if self.amount else [], []),
            f"history: {len(habits.nodes):,} accounts and {len(habits.pairs):,} pairs, known by "
            f"hashes of their ids",
        ]


def _within(span: Length | None) -> str:
    return f"within a span of {span}" if span else "without times"
