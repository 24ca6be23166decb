"""Score and explain by a window model from before the calendar, which has no empty windows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch

from graphad.errors import GraphadError
from graphad.kinds.network.base import laid_out
from graphad.kinds.network.calendar import HOUR, WEEK
from graphad.kinds.network.packed import MeasuredGraphs
from graphad.kinds.network.parts import Parts
from graphad.kinds.network.window import WindowKind
from graphad.kinds.network.window.adapter import WindowAdapter
from graphad.kinds.network.window.graphs import surprising_graphs
from graphad.kinds.network.window.history import History, Surprise
from graphad.kinds.network.window.measures import greatest_surprises, oddest_amount, strangeness
from graphad.kinds.network.window.parties import (
    PARTY_COLUMNS,
    busy_parties,
    log_counts,
)
from graphad.kinds.network.window.past import Past, Windows
from graphad.kinds.network.window.statements import Window, mark_nodes
from graphad.kinds.network.window.stream import Stream
from graphad.kinds.shared.explanation import Explanation, Subject
from graphad.kinds.shared.statements import add_facts, add_neighbours
from graphad.model.adapter import Tensors
from graphad.model.model import Model
from graphad.model.settings import Values
from graphad.readers.blocks import Block
from graphad.readers.source import ReadOptions, Source
from graphad.readers.times import DAY
from graphad.support.arrays import Array

_MEASURES = {
    "new_source": (("source",), "novelty"),
    "busy_source": (("source",), "surge"),
    "fan_out": (("fan_out",), "improbability"),
    "new_target": (("target",), "novelty"),
    "busy_target": (("target",), "surge"),
    "fan_in": (("fan_in",), "improbability"),
    "new_pair": (("pair",), "novelty"),
    "busy_pair": (("pair",), "surge"),
    "burst": (("pair",), "deviation"),
}
_MEANINGS = {
    **dict.fromkeys(
        ("new_source", "new_target", "new_pair"), "a party that is seldom seen is busy"
    ),
    **dict.fromkeys(
        ("busy_source", "busy_target", "busy_pair", "burst"), "a party is far busier than usual"
    ),
    **dict.fromkeys(("fan_out", "fan_in"), "a node has unusually many partners"),
    "strangers": "many of its pairs are seldom seen together",
    "time_of_day": "it is unusually busy or quiet for its time",
    "volume": "its numbers of events, pairs and nodes are unlike those of most {known} windows",
}
_SAVED = ("directed", "bipartite", "length", "end", "unused")


class OldWindowAdapter(WindowAdapter):
    """An adapter whose history has sums alone, with each hour of the day as one more party."""

    def remembering_too(self, samples: Sequence[Any]) -> Self:
        raise GraphadError(
            "the model was saved by an earlier release, which kept no calendar; train it again"
        )

    def windows(self, stream: Stream, positions: Array) -> Windows:
        windows = super().windows(stream, positions)
        totals = windows.parties["pair"].groupby("window", as_index=False)["size"].sum()
        slots = stream.starts[positions] % (DAY if self.length < DAY else WEEK) // HOUR
        windows.parties["time_of_day"] = totals.assign(key=slots, level=np.log1p(totals["size"]))
        return windows

    def unexpected(self, windows: Windows) -> dict[str, Surprise]:
        return self.past.surprises(windows)

    @cached_property
    def views(self) -> dict[str, Any]:
        return laid_out(
            {"volume": 5, "parties": PARTY_COLUMNS},
            [*_MEASURES, "strangers", "time_of_day", "amounts"],
        )

    def _pack(self, stream: Stream, positions: Array) -> tuple[MeasuredGraphs, Array]:
        windows, size, histories = (
            self.windows(stream, positions),
            len(positions),
            self.past.histories,
        )
        parties, surprises = windows.parties, self.unexpected(windows)
        pairs, hours = parties["pair"], surprises["time_of_day"]
        columns = [
            log_counts(parties, size),
            busy_parties(parties, surprises, size),
            *greatest_surprises(_MEASURES, parties, surprises, size),
            strangeness(pairs, surprises["pair"], histories["pair"], size),
            hours.distance + 2 * (hours.rarity - histories["time_of_day"].priors[2]).clip(min=0),
            *greatest_surprises(oddest_amount(parties), parties, surprises, size),
        ]
        graphs = surprising_graphs(
            pairs, surprises["pair"], stream.keys, self.directed, np.full(size, -np.inf)
        )
        table = np.column_stack(columns).astype(np.float32)
        return MeasuredGraphs(graphs, table, windows.hashes), np.zeros(size, bool)

    def schema(self) -> dict[str, Any]:
        schema = super().schema()
        return {name: schema[name] for name in (*_SAVED, "amounts")} | {
            "is_utc": self.has_zone,
            "windows": self.past.n_windows,
        }

    def arrays(self) -> Tensors:
        arrays = {"known": self.past.known}
        for sort, history in self.past.histories.items():
            arrays |= {f"{sort}.{name}": array for name, array in vars(history).items()}
        return {name: torch.tensor(array) for name, array in arrays.items()}

    def restored(self, schema: dict[str, Any], arrays: Tensors) -> Self:
        histories = {}
        for sort in [name.removesuffix(".keys") for name in arrays if name.endswith(".keys")]:
            keys, sums, priors = (
                arrays[f"{sort}.{name}"].numpy() for name in ("keys", "sums", "priors")
            )
            histories[sort] = History(keys, sums, priors, np.zeros((len(keys), 2), np.int64))
        found = self.with_schema({name: schema[name] for name in (*_SAVED, "amounts")})
        past = Past(n_windows=schema["windows"], known=arrays["known"].numpy(), histories=histories)
        return replace(found, has_zone=schema["is_utc"], past=past)


def _explain(
    model: Model[WindowAdapter], subject: Subject[MeasuredGraphs], explanation: Explanation
) -> None:
    window = Window(model.adapter, *subject.sample)
    mark_nodes(window, explanation)
    add_facts(explanation, list(window.history_facts(_MEASURES, explanation.parts)))
    add_neighbours(explanation, model.memory.overview, subject)


class OldWindowKind(WindowKind):
    wording = replace(
        WindowKind.wording, explain=_explain, meanings={**WindowKind.wording.meanings, **_MEANINGS}
    )

    def records(self, source: Source, options: ReadOptions) -> Source:
        source = super().records(source, options)
        block = Block.join(list(source.blocks))
        sizes = [stream.sizes[positions] for stream, positions in Parts.of(block.samples).runs()]
        block = block.take(np.flatnonzero(np.concatenate(sizes)))
        return replace(source, blocks=[block], total=len(block))

    def adapter(self, settings: Values) -> WindowAdapter:
        return OldWindowAdapter(
            settings["directed"],
            settings["keep_repeats"],
            settings["edge_features"],
            settings["dirty"],
        )

    def likeness(self, settings: Values) -> dict[str, float]:
        return {"surprises": 1, "volume": 0.5, "parties": 1, "compact": 0.3}
