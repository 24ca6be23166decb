"""The time windows of a stream of edges."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from graphad.errors import SettingError
from graphad.kinds.network.base import NetworkKind, label_table
from graphad.kinds.network.parts import Parts
from graphad.kinds.network.window import recipe
from graphad.kinds.network.window.adapter import WindowAdapter
from graphad.kinds.network.window.stream import Stream, time_column
from graphad.kinds.network.window.wording import WORDING
from graphad.model.privacy import least_count
from graphad.model.settings import Values
from graphad.readers.blocks import Block
from graphad.readers.graphs.labels import as_texts, label_name, labels_from
from graphad.readers.graphs.network import Network, as_values
from graphad.readers.graphs.times import read_times, spell_length, spell_times, window_seconds
from graphad.readers.source import ReadOptions, Source
from graphad.support.arrays import Array


class WindowKind(NetworkKind):
    name, plural, is_timed = "window", "time windows", True
    settings, wording = recipe.WindowSettings, WORDING
    read_settings = (*NetworkKind.read_settings, "window", "time")
    suspect_share = 0.1
    recipe = staticmethod(recipe.recipe)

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
            source.note_label_column(label)
        if options.labels is not None:
            table = label_table(options, source)
            labels = labels_from(table, stream.starts.astype(np.float64), _seconds)
        source.read_options |= {"window": spell_length(length), "time": time}
        source.read_options.pop("per", None)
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
        return {"surprises": 1, "volume": 0.5, "parties": 1, "compact": 0.3}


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
