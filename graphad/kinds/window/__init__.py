"""The time windows of a stream of edges."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from graphad.arrays import Array
from graphad.errors import SettingError
from graphad.kinds.networks import NetworkKind, label_table
from graphad.kinds.parts import Parts
from graphad.kinds.window import drawing, recipe, statements
from graphad.kinds.window.adapter import WindowAdapter
from graphad.kinds.window.stream import Stream, time_column
from graphad.model.privacy import least_count
from graphad.model.settings import Values
from graphad.readers.blocks import Block
from graphad.readers.graphs.labels import as_texts, label_name, labels_from
from graphad.readers.graphs.network import Network, as_values
from graphad.readers.graphs.times import read_times, spell_length, spell_times, window_seconds
from graphad.readers.source import ReadOptions, Source


class WindowKind(NetworkKind):
    name, plural, size_noun, is_timed = "window", "time windows", "nodes", True
    settings, meanings, is_not = recipe.WindowSettings, recipe.MEANINGS, "an attack or a fault"
    reading_settings = (*NetworkKind.reading_settings, "window", "time")
    baselines = recipe.BASELINES
    usual_baselines = ("count", "knn", "iforest")
    burst_hint = "the timeline of 'graphad explain' shows whether that is a burst, or lasts"
    recipe = staticmethod(recipe.recipe)
    explain = staticmethod(statements.explain)
    illustrate = staticmethod(drawing.illustrate)

    def cut_up(self, network: Network, options: ReadOptions, source: Source) -> Block:
        if not options.chosen("window"):
            raise SettingError("say how long a window is, such as window='1h'")
        if options.nodes is not None or options.keep:
            raise SettingError(
                "--nodes and --keep are about nodes and rows, and a record is a window"
            )
        length, time = window_seconds(options.chosen("window")), time_column(network, options)
        label = label_name(source.name, network.edge_columns, options)
        stream = Stream.of(network, time, length, label)
        labels = None if label is None else _window_labels(stream, network.edge_columns[label])
        if label is not None:
            source.facts.append(f"label column: {label!r}")
        if options.labels is not None:
            table = label_table(options, source)
            labels = labels_from(table, stream.starts.astype(np.float64), _seconds)
        source.reading |= {"window": spell_length(length), "time": time}
        source.reading.pop("per", None)
        zone = ", in UTC" * stream.is_utc
        source.facts.append(
            f"records: the windows of {spell_length(length)} by {time!r} that have an edge{zone}"
        )
        return Block.of(spell_times(stream.starts, stream.is_utc), Parts.all_of(stream), labels)

    def adapter(self, settings: Values) -> WindowAdapter:
        return WindowAdapter(
            settings["directed"],
            settings["keep_repeats"],
            settings["edge_features"],
            least_count(settings),
        )

    def likeness(self, settings: Values) -> dict[str, float]:
        return {"surprises": 1, "volume": 0.5, "parties": 1, "projected": 0.3}

    def plain(self, samples: Sequence[Any], adapter: Any) -> Array:
        """The logarithms of a window's events, pairs, sources, targets and busiest pair."""
        return (
            adapter.pack(samples)[0].measures[:, slice(*adapter.views["volume"])].astype(np.float64)
        )


def _seconds(cells: pa.Array) -> Array:
    return read_times(as_values(cells)).seconds


def _window_labels(stream: Stream, cells: Any) -> pa.Array:
    """The greatest of its rows' numbers or truths, or else the label that fewest windows have."""
    rows = pd.DataFrame(
        {"window": stream.owners(), "label": as_texts(cells).take(stream.rows).to_pandas()}
    )
    rows = rows.dropna().drop_duplicates()
    order = pd.to_numeric(
        rows["label"].str.lower().replace({"false": "0", "true": "1"}), errors="coerce"
    )
    if order.isna().any():
        order = -rows.groupby("label")["window"].transform("size")
    best = (
        rows.assign(order=order).sort_values(["order", "label"]).groupby("window")["label"].last()
    )
    return pa.array(best.reindex(range(len(stream))), pa.string(), from_pandas=True)
