"""The time windows of a stream of edges."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from graphad.errors import SettingError
from graphad.kinds.network.base import NetworkKind, first_whole, label_table, labels_of_parts
from graphad.kinds.network.calendar import Timeline
from graphad.kinds.network.parts import Parts
from graphad.kinds.network.window import recipe
from graphad.kinds.network.window.adapter import WindowAdapter
from graphad.kinds.network.window.stream import Stream
from graphad.kinds.network.window.wording import WORDING
from graphad.model.privacy import least_count
from graphad.model.settings import Values
from graphad.readers.blocks import Block
from graphad.readers.graphs.labels import label_name, labels_from
from graphad.readers.graphs.network import Network
from graphad.readers.lengths import Length
from graphad.readers.source import ReadOptions, Source


class WindowKind(NetworkKind):
    name, plural, is_timed = "window", "time windows", True
    keeps_history = True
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
        length = Length.of(options.chosen("window"))
        timeline = Timeline.of(network, options, length, source)
        label = label_name(source.name, network.edge_columns, options)
        stream = Stream.of(network.without_edge_columns(*timeline.columns, label), timeline, length)
        ids, labels = pa.array(stream.calendar.spell(stream.starts)), None
        if label is not None:
            labels = labels_of_parts(network.edge_columns[label], stream.rows, stream.offsets)
            source.note_label_column(label)
        if options.labels is not None:
            labels = labels_from(label_table(options, source), ids, stream.respell)
        source.read_options["window"] = str(length)
        source.read_options.pop("per", None)
        source.facts.append(
            f"records: the windows of {length}, of which {(stream.sizes == 0).sum():,} have no edge"
        )
        return Block.of(ids, Parts.all_of(stream), labels)

    def respelled_ids(self, samples: Sequence[Any], ids: pa.Array) -> pa.Array:
        return first_whole(samples).respell(ids)

    def adapter(self, settings: Values) -> WindowAdapter:
        return WindowAdapter(
            settings["directed"],
            settings["keep_repeats"],
            settings["edge_features"],
            settings["dirty"],
            least_count(settings),
        )

    def calibrates_left_out(self, settings: Values) -> bool:
        # A held-out window would be missing from the history that new ones are judged against.
        return True

    def likeness(self, settings: Values) -> dict[str, float]:
        return {"surprises": 1, "counts": 0.5, "parties": 1, "compact": 0.3}
