"""The input adapter for windows: it keeps the history, and measures each window against it."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from graphad.errors import GraphadWarning, InputError
from graphad.features.amounts import (
    Amount,
    amount_summaries,
    describe_amounts,
    learn_amounts,
    unused_columns,
)
from graphad.kinds.network.base import NetworkAdapter, first_whole, laid_out
from graphad.kinds.network.calendar import HOUR
from graphad.kinds.network.packed import MeasuredGraphs
from graphad.kinds.network.parts import Parts
from graphad.kinds.network.window.graphs import surprising_graphs
from graphad.kinds.network.window.history import Surprise
from graphad.kinds.network.window.measures import (
    MEASURES,
    greatest_surprises,
    oddest_amount,
    strangeness,
    unexpected,
)
from graphad.kinds.network.window.parties import (
    PARTY_COLUMNS,
    busy_parties,
    content_hashes_of,
    log_counts,
    parties_of,
    sums_by_window,
)
from graphad.kinds.network.window.past import Past, Windows
from graphad.kinds.network.window.rhythms import FOREVER
from graphad.kinds.network.window.stream import Stream
from graphad.model.adapter import Chunk, Remarks, Tensors
from graphad.readers.lengths import Length
from graphad.support.arrays import Array
from graphad.support.text import spelling_of

_COUNT_MEASURES = ("volume", "surge", "lull")
# A pair is in its window's graph if it is this much more surprising than the usual pair.
_NOTABLE_WEIGHT = 1.5
# The greatest surprise in a window rises by chance with about this power of its size.
_GROWTH_POWER = 0.25


@dataclass(frozen=True, eq=False)
class WindowAdapter(NetworkAdapter[MeasuredGraphs]):
    """``end`` is when the history ends."""

    packed_type, may_be_alike = MeasuredGraphs, True
    reference_contents = "the counts of windows"
    lone_record_hint = "try a shorter --window"

    wants_direction: bool
    keep_repeats: bool
    edge_features: Sequence[str] | None
    dirty: bool
    least_count: int = 1
    directed: bool = True
    bipartite: bool = False
    length: int = 0
    in_steps: bool = False
    has_zone: bool = False
    end: int = 0
    amounts: list[Amount] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)
    past: Past = field(default_factory=Past)

    def learned(self, samples: Sequence[Any]) -> Self:
        runs = list(Parts.of(samples).runs())
        first = runs[0][0]
        rows = [(stream.network, stream.rows_of(windows)) for stream, windows in runs]
        starts = np.concatenate([np.repeat(s.starts[w], s.sizes[w]) for s, w in runs])
        wanted = self.edge_features
        if wanted is not None:
            # The times that windows are cut by are used already.
            wanted = [name for name in wanted if not spelling_of(name, first.timeline.columns)]
        amounts = learn_amounts(wanted, rows, self.least_count, starts)
        found = replace(
            self,
            directed=self.wants_direction and first.network.directed,
            bipartite=first.network.is_target is not None,
            length=first.length.size,
            in_steps=first.length.in_steps,
            has_zone=first.calendar.has_zone,
            amounts=amounts,
            unused=unused_columns(amounts, first.network),
        )
        return found.remembering(samples)

    @property
    def _no_past(self) -> Past:
        return Past(self.length * (HOUR if self.in_steps else 1), self.dirty)

    def remembering(self, samples: Sequence[Any]) -> Self:
        found = replace(self, past=self._no_past, end=-FOREVER).remembering_too(samples)
        if self.least_count == 1 or found.past.rhythms is None:
            return found
        return replace(found, past=replace(found.past, outlook=found.past.rhythms.outlook()))

    def remembering_too(self, samples: Sequence[Any]) -> Self:
        runs = [self.windows(*run) for run in Parts.of(samples).runs()]
        end = max(int(run.stream.starts[run.positions].max()) for run in runs) + self.length
        return replace(self, end=max(end, self.end), past=self.past.joined(runs))

    def without_records(self) -> Self:
        return replace(self, past=replace(self.past, known=self.past.known[:0], rhythms=None))

    def windows(self, stream: Stream, positions: Array) -> Windows:
        self._check_stream(stream)
        parties = parties_of(stream, positions, self.directed, self.keep_repeats, self.amounts)
        return Windows(
            stream,
            positions,
            parties,
            content_hashes_of(parties, stream.starts[positions]),
            self.directed,
        )

    def unexpected(self, windows: Windows) -> dict[str, Surprise]:
        return unexpected(self.past, windows)

    @cached_property
    def views(self) -> dict[str, Any]:
        """Where each measure, or group of them, stands among a window's."""
        of_parties = [*MEASURES, "amounts"]
        groups = {"counts": 5, "parties": PARTY_COLUMNS, "surprises": 2 + len(of_parties)}
        found = laid_out(groups, [*_COUNT_MEASURES, *of_parties])
        # The sphere sees the measures before growth is allowed for, as values that it knows.
        return found | {"surprises": [found["surprises"][0], found[of_parties[0]]]}

    def _pack(self, stream: Stream, positions: Array) -> tuple[MeasuredGraphs, Array]:
        """Also mark the windows that the file cuts short."""
        windows, size = self.windows(stream, positions), len(positions)
        judgement, surprises = self.past.judge(windows), self.unexpected(windows)
        parties, history = windows.parties, self.past.histories["pair"]
        total, tracked = judgement.deviations[:, 0], judgement.deviations[:, 1:]
        greatest = greatest_surprises(
            {**MEASURES, **oddest_amount(parties)}, parties, surprises, size
        )
        columns = [
            log_counts(parties, size),
            busy_parties(parties, surprises, size),
            strangeness(parties["pair"], surprises["pair"], history, size),
            *greatest,
            total,
            np.abs(total),
            tracked.max(1, initial=0),
            -tracked.min(1, initial=0),
            *(greatest * self.past.size_factors(windows) ** -_GROWTH_POWER),
        ]
        level, _, rarity = history.priors
        floors = np.full(size, level + rarity / 4 + _NOTABLE_WEIGHT)
        graphs = surprising_graphs(
            parties["pair"], surprises["pair"], stream.keys, self.directed, floors
        )
        table = np.column_stack(columns).astype(np.float32)
        return MeasuredGraphs(graphs, table, windows.hashes), judgement.is_incomplete

    def _check_stream(self, stream: Stream) -> None:
        self.check_network(stream.network)
        if stream.length != (length := Length(self.length, self.in_steps)):
            raise InputError(
                f"the model was trained on windows of {length}, and cannot "
                f"judge those of {stream.length}"
            )

    def check(self, samples: Sequence[Any]) -> None:
        self._check_stream(stream := first_whole(samples))
        if stream.calendar.has_zone != self.has_zone:
            message = (
                f"{stream.network.name}: its times have "
                f"{'a' if stream.calendar.has_zone else 'no'} zone, "
                "unlike those in training; name the zone of those without one with --time-zone"
            )
            warnings.warn(message, GraphadWarning, stacklevel=2)

    def weights(self, samples: Sequence[Any]) -> Array:
        return np.concatenate(
            [stream.sizes[positions] for stream, positions in Parts.of(samples).runs()]
        )

    def pack(self, samples: Sequence[Any]) -> tuple[MeasuredGraphs, Remarks]:
        packs, remarks, start = [], Remarks(), 0
        for stream, positions in Parts.of(samples).runs():
            packed, is_incomplete = self._pack(stream, positions)
            owners, rows = (
                start + np.repeat(np.arange(len(positions)), stream.sizes[positions]),
                stream.rows_of(positions),
            )
            for amount in self.amounts:
                for at in np.unique(
                    owners[np.isnan(amount.numbers(stream.network)[rows])]
                ).tolist():
                    remarks.note(at, f"{amount.column!r} is blank on some of its edges")
            for at in np.flatnonzero(is_incomplete).tolist():
                remarks.note(start + at, "it is incomplete: the file covers only part of it")
            packs.append(packed)
            start += len(positions)
        return MeasuredGraphs.concatenate(packs), remarks

    def treatment(self, samples: Sequence[Any]) -> list[str]:
        stream, windows = next(Parts.of(samples).runs())
        if stream.starts[windows].min() >= self.end:
            return []
        (end,) = stream.calendar.spell(np.array([self.end]))
        return [
            f"the model's history runs until {end}, so it has seen "
            "what followed the windows before then"
        ]

    def sizes(self, packed: MeasuredGraphs) -> dict[str, Array]:
        counts = np.expm1(packed.measures[:, :2].astype(float)).round().astype(int)
        return {"events": counts[:, 0], "pairs": counts[:, 1]}

    def result_columns(self, chunk: Chunk[MeasuredGraphs]) -> dict[str, pa.Array]:
        runs = []
        for stream, positions in Parts.of(chunk.block.samples).runs():
            pairs, size = self.windows(stream, positions).parties["pair"], len(positions)
            ends = (
                pairs["window"].to_numpy()[:, None] * len(stream.keys)
                + pairs[["source", "target"]].to_numpy()
            )
            nodes = np.bincount(pd.unique(ends.ravel()) // len(stream.keys), minlength=size)
            runs.append(
                [
                    nodes,
                    sums_by_window(pairs, None, size),
                    sums_by_window(pairs, pairs["events"], size),
                ]
            )
        nodes, edges, events = np.hstack(runs)
        return {
            "n_nodes": chunk.size_column(nodes[chunk.usable]),
            "n_edges": chunk.size_column(edges[chunk.usable]),
            "n_events": pa.array(events, pa.float64()),
        }

    def schema(self) -> dict[str, Any]:
        names = ("directed", "bipartite", "length", "in_steps", "has_zone", "end", "unused")
        return {name: getattr(self, name) for name in names} | {
            "amounts": list(map(asdict, self.amounts))
        }

    def arrays(self) -> Tensors:
        return {name: torch.tensor(array) for name, array in self.past.arrays().items()}

    def with_schema(self, schema: dict[str, Any]) -> Self:
        amounts = [Amount(**amount) for amount in schema["amounts"]]
        return replace(replace(self, **schema), amounts=amounts)

    def restored(self, schema: dict[str, Any], arrays: Tensors) -> Self:
        found = self.with_schema(schema)
        return replace(
            found,
            past=found._no_past.restored({name: array.numpy() for name, array in arrays.items()}),
        )

    def summaries(self) -> list[str]:
        history = (
            "when and how busy each pair and node was, under hashes that a guessed id can be tried "
            "on"
        )
        return [
            history,
            "what the calendar expects of the regular ones",
            "when the history ends",
            *amount_summaries(self.amounts),
        ]

    def describe(self) -> list[str]:
        direction = "bipartite" if self.bipartite else "directed" if self.directed else "undirected"
        return [
            f"edges: {direction}, repeats {'counted' if self.keep_repeats else 'merged'}",
            *describe_amounts(self.amounts, self.unused),
            f"history: {self.past.n_windows:,.0f} windows, with "
            f"{len(self.past.histories['pair'].keys):,} "
            "pairs known by hashes of their ids",
        ]
