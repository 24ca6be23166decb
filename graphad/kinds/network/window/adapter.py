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
from graphad.kinds.network.parts import Parts
from graphad.kinds.network.window.history import History, Surprise
from graphad.kinds.network.window.packed import PackedWindows, surprising_graphs
from graphad.kinds.network.window.stream import Stream
from graphad.model.adapter import Chunk, Remarks, Tensors
from graphad.readers.lengths import Length
from graphad.readers.times import DAY
from graphad.support.arrays import Array, shuffled
from graphad.support.text import spelling_of

# Each reading is the greatest, over the parties of one sort in a window, of one sort of surprise.
MEASURES = {
    "new_source": ("source", "novelty"),
    "busy_source": ("source", "surge"),
    "fan_out": ("fan_out", "improbability"),
    "new_target": ("target", "novelty"),
    "busy_target": ("target", "surge"),
    "fan_in": ("fan_in", "improbability"),
    "new_pair": ("pair", "novelty"),
    "busy_pair": ("pair", "surge"),
    "burst": ("pair", "deviation"),
}
_OTHER_MEASURES = ("strangers", "time_of_day", "amounts")
_PARTY_COLUMNS = 32


@dataclass(frozen=True, eq=False)
class WindowAdapter(NetworkAdapter[PackedWindows]):
    """``known`` holds the identities of the windows in the history, and ``end`` is when it ends."""

    packed_type = PackedWindows
    reference_contents = "the counts of windows"
    lone_record_hint = "try a shorter --window"

    wants_direction: bool
    keep_repeats: bool
    edge_features: Sequence[str] | None
    least_count: int = 1
    directed: bool = True
    bipartite: bool = False
    length: int = 0
    is_utc: bool = False
    end: int = 0
    n_windows: int = 0
    amounts: list[Amount] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)
    known: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    histories: dict[str, History] = field(default_factory=dict)

    def learned(self, samples: Sequence[Any]) -> Self:
        runs = list(Parts.of(samples).runs())
        first = runs[0][0]
        rows = [(stream.network, stream.rows_of(windows)) for stream, windows in runs]
        starts = np.concatenate([np.repeat(s.starts[w], np.diff(s.offsets)[w]) for s, w in runs])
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
            is_utc=first.calendar.has_zone,
            amounts=amounts,
            unused=unused_columns(amounts, first.network),
        )
        return found.remembering(samples)

    def remembering(self, samples: Sequence[Any]) -> Self:
        return replace(self, n_windows=0, known=self.known[:0], histories={}).remembering_too(
            samples
        )

    def without_records(self) -> Self:
        return replace(self, known=self.known[:0])

    def remembering_too(self, samples: Sequence[Any]) -> Self:
        runs = list(Parts.of(samples).runs())
        parties = [self.parties(*run) for run in runs]
        known = np.concatenate(
            [_content_hashes(each, *run) for each, run in zip(parties, runs, strict=True)]
        )
        histories, n_windows = {}, self.n_windows + len(known)
        for sort in parties[0]:
            rows = pd.concat(each[sort] for each in parties)
            histories[sort] = History.of(
                rows["key"].to_numpy(),
                rows["level"].to_numpy(),
                n_windows,
                self.histories.get(sort),
            )
        end = max(int(stream.starts[windows].max()) for stream, windows in runs) + self.length
        return replace(
            self,
            end=max(end, self.end) if self.n_windows else end,
            n_windows=n_windows,
            known=np.sort(np.concatenate([self.known, known])),
            histories=histories,
        )

    def parties(self, stream: Stream, windows: Array) -> dict[str, pd.DataFrame]:
        """By sort, a row for each party in each ``window``: its ``key``, ``size`` and ``level``."""
        pairs = stream.pairs(windows, self.directed, self.amounts)
        pairs["size"] = pairs["events"] if self.keep_repeats else 1.0
        ends, found = pairs[["window", "source", "target", "size"]], {"pair": pairs}
        if not self.directed:
            back = ends.query("source != target").rename(
                columns={"source": "target", "target": "source"}
            )
            ends = pd.concat([ends, back])
        for end, fan in (("source", "fan_out"), ("target", "fan_in")):
            nodes = (
                ends.groupby(["window", end])["size"].agg(size="sum", partners="size").reset_index()
            )
            found[end] = nodes.assign(key=stream.keys[nodes[end]])
            found[fan] = found[end].assign(size=nodes["partners"])
        # A window of a day or more is set against those on the same day of the week.
        cycle = DAY if self.length < DAY else 7 * DAY
        slots = stream.starts[windows] % cycle // 3600
        totals = pairs.groupby("window", as_index=False)["size"].sum()
        found["time_of_day"] = totals.assign(key=slots)
        found = {sort: rows.assign(level=np.log1p(rows["size"])) for sort, rows in found.items()}
        for at, amount in enumerate(self.amounts):
            found[f"amount {at}"] = pairs.assign(
                size=pairs[at], level=amount.logged(pairs[at].to_numpy())
            )
        return found

    def surprises(
        self, stream: Stream, windows: Array
    ) -> tuple[dict[str, pd.DataFrame], dict[str, Surprise], Array]:
        """The ``parties``, the surprise of each, and the identity of each window."""
        self._check_stream(stream)
        parties = self.parties(stream, windows)
        content_hashes = _content_hashes(parties, stream, windows)
        is_own, found = np.isin(content_hashes, self.known), {}
        for sort, rows in parties.items():
            found[sort] = self.histories[sort].surprise(
                rows["key"].to_numpy(),
                rows["level"].to_numpy(),
                is_own[rows["window"]],
                self.n_windows,
            )
        return parties, found, content_hashes

    @cached_property
    def views(self) -> dict[str, Any]:
        found = laid_out({"volume": 5, "parties": _PARTY_COLUMNS}, [*MEASURES, *_OTHER_MEASURES])
        return found | {"surprises": [found["parties"][1], found["amounts"] + 1]}

    def _pack(self, stream: Stream, windows: Array) -> PackedWindows:
        parties, surprises, content_hashes = self.surprises(stream, windows)
        pairs, owners = parties["pair"], parties["pair"]["window"].to_numpy()

        def greatest(sort: str, values: Array) -> Array:
            starts = np.searchsorted(parties[sort]["window"], np.arange(len(windows)))
            return np.maximum.reduceat(values, starts)

        n_pairs = np.bincount(owners)
        counts = [parties["time_of_day"]["size"], n_pairs]
        counts += [np.bincount(parties[end]["window"]) for end in ("source", "target")]
        volume = np.log1p([*counts, greatest("pair", pairs["size"].to_numpy())])
        measures = [
            greatest(sort, getattr(surprises[sort], name)) for sort, name in MEASURES.values()
        ]
        unexpected = surprises["pair"].rarity - self.histories["pair"].priors[2]
        amounts = [
            greatest("pair", np.abs(s.deviation))
            for n, s in surprises.items()
            if n.startswith("amount")
        ]
        hours = surprises["time_of_day"]
        measures += [
            np.bincount(owners, unexpected) / np.sqrt(n_pairs),
            np.abs(hours.deviation)
            + 2 * (hours.rarity - self.histories["time_of_day"].priors[2]).clip(min=0),
            np.max([np.zeros(len(windows)), *amounts], 0),
        ]
        table = np.column_stack(
            [*volume, _busy_parties(parties, surprises, len(windows)), *measures]
        )
        graphs = surprising_graphs(pairs, surprises["pair"], stream.keys, self.directed)
        return PackedWindows(graphs, table.astype(np.float32), content_hashes)

    def _check_stream(self, stream: Stream) -> None:
        self.check_network(stream.network)
        if stream.length.size != self.length:
            raise InputError(
                f"the model was trained on windows of {Length(self.length)}, and cannot "
                f"judge those of {stream.length}"
            )

    def check(self, samples: Sequence[Any]) -> None:
        self._check_stream(stream := first_whole(samples))
        if stream.calendar.has_zone != self.is_utc:
            message = (
                f"{stream.network.name}: its times have "
                f"{'a' if stream.calendar.has_zone else 'no'} zone, "
                "unlike those in training; hours of the day match only if both are in UTC"
            )
            warnings.warn(message, GraphadWarning, stacklevel=2)

    def weights(self, samples: Sequence[Any]) -> Array:
        return np.concatenate(
            [s.offsets[w + 1] - s.offsets[w] for s, w in Parts.of(samples).runs()]
        )

    def pack(self, samples: Sequence[Any]) -> tuple[PackedWindows, Remarks]:
        runs, remarks = list(Parts.of(samples).runs()), Remarks()
        for amount in self.amounts:
            blanks = [
                np.add.reduceat(np.isnan(amount.numbers(s.network)[s.rows_of(w)]), _firsts(s, w))
                for s, w in runs
            ]
            for at in np.flatnonzero(np.concatenate(blanks)).tolist():
                remarks.note(at, f"{amount.column!r} is blank on some of its edges")
        return PackedWindows.concatenate([self._pack(*run) for run in runs]), remarks

    def treatment(self, samples: Sequence[Any]) -> list[str]:
        stream, windows = next(Parts.of(samples).runs())
        if stream.starts[windows].min() >= self.end:
            return []
        (end,) = stream.calendar.spell(np.array([self.end]))
        return [
            f"the model's history runs until {end}, so it has seen "
            "what followed the windows before then"
        ]

    def sizes(self, packed: PackedWindows) -> dict[str, Array]:
        counts = np.expm1(packed.measures[:, :2].astype(float)).round().astype(int)
        return {"events": counts[:, 0], "pairs": counts[:, 1]}

    def result_columns(self, chunk: Chunk[PackedWindows]) -> dict[str, pa.Array]:
        runs = [
            stream.pairs(w, self.directed, []) for stream, w in Parts.of(chunk.block.samples).runs()
        ]
        nodes = [
            pairs.melt("window", ["source", "target"]).groupby("window")["value"].nunique()
            for pairs in runs
        ]
        events = pd.concat(
            [pairs.groupby("window")["events"].agg(["size", "sum"]) for pairs in runs]
        )
        return {
            "n_nodes": chunk.size_column(np.concatenate(nodes)),
            "n_edges": chunk.size_column(events["size"].to_numpy()),
            "n_events": pa.array(events["sum"].to_numpy()),
        }

    def schema(self) -> dict[str, Any]:
        plain = {
            name: getattr(self, name)
            for name in ("directed", "bipartite", "length", "is_utc", "end", "unused")
        }
        return plain | {"amounts": list(map(asdict, self.amounts)), "windows": self.n_windows}

    def arrays(self) -> Tensors:
        arrays = {
            f"{sort}.{n}": a
            for sort, history in self.histories.items()
            for n, a in vars(history).items()
        }
        return {name: torch.from_numpy(a) for name, a in (arrays | {"known": self.known}).items()}

    def restored(self, schema: dict[str, Any], arrays: Tensors) -> Self:
        sorts = [name.removesuffix(".keys") for name in arrays if name.endswith(".keys")]
        histories = {
            sort: History(
                *(arrays[f"{sort}.{name}"].numpy() for name in ("keys", "sums", "priors"))
            )
            for sort in sorts
        }
        plain = {
            name: value for name, value in schema.items() if name not in ("amounts", "windows")
        }
        amounts = [Amount(**amount) for amount in schema["amounts"]]
        return replace(
            self,
            **plain,
            n_windows=schema["windows"],
            amounts=amounts,
            known=arrays["known"].numpy(),
            histories=histories,
        )

    def summaries(self) -> list[str]:
        history = "how busy each pair and node was, under hashes that a guessed id can be tried on"
        return [history, "when the history ends", *amount_summaries(self.amounts)]

    def describe(self) -> list[str]:
        direction = "bipartite" if self.bipartite else "directed" if self.directed else "undirected"
        return [
            f"edges: {direction}, repeats {'counted' if self.keep_repeats else 'merged'}",
            *describe_amounts(self.amounts, self.unused),
            f"history: {self.n_windows:,} windows, with {len(self.histories['pair'].keys):,} "
            "pairs known by hashes of their ids",
        ]


def _firsts(stream: Stream, windows: Array) -> Array:
    sizes = stream.offsets[windows + 1] - stream.offsets[windows]
    return sizes.cumsum() - sizes


def _content_hashes(parties: dict[str, pd.DataFrame], stream: Stream, windows: Array) -> Array:
    content_hashes, pairs = shuffled(stream.starts[windows]), parties["pair"]
    starts = np.searchsorted(pairs["window"], np.arange(len(windows)))
    for sort in parties:
        if sort == "pair" or sort.startswith("amount"):
            levels = np.rint(parties[sort]["level"].to_numpy() * 1e6).astype(np.int64)
            content_hashes = content_hashes + np.add.reduceat(
                shuffled(pairs["key"].to_numpy() + levels), starts
            )
    return content_hashes


def _busy_parties(
    parties: dict[str, pd.DataFrame], surprises: dict[str, Surprise], size: int
) -> Array:
    """Who surges most in each window, hashed into a few columns, so that verdicts can tell."""
    found = np.zeros((size, _PARTY_COLUMNS))
    for sort in ("pair", "source", "target"):
        rows = parties[sort].assign(surge=surprises[sort].surge.round(6))
        top = rows.sort_values(["surge", "key"]).groupby("window").tail(1)
        bits = shuffled(top["key"].to_numpy())[:, None] >> np.arange(_PARTY_COLUMNS) & 1
        found[top["window"]] += (2 * bits - 1) * top["surge"].clip(lower=0).to_numpy()[:, None] / 10
    return found
