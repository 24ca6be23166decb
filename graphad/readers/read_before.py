"""Reading options for records that are in memory already. Each takes effect or is refused."""

from dataclasses import replace
from typing import Any

from graphad.errors import InputError, SettingError, listed
from graphad.readers.blocks import Block
from graphad.readers.lengths import Length
from graphad.readers.opening import check_graph_options, check_parts, only_split
from graphad.readers.source import ReadOptions, Source
from graphad.readers.tables.names import USUAL_NAMES
from graphad.support.text import plain_name, spelling_of

# These say how a file's text becomes records.
_PARSING = (
    *("format", "smiles_column", "id_column", "label_column", "group", "source", "target"),
    *("sheet", "encoding", "delimiter", "header_row", "decimal", "nodes"),
)
# These say how graphs are cut into nodes, windows or cases.
_CUTTING = ("window", "span", "time", "time_format", "time_zone", "weight", "bipartite", "labels")


def with_options(source: Source, options: ReadOptions, is_cut: bool) -> Source:
    """Apply ``options`` to records read before. ``is_cut`` if they are nodes or windows."""
    check_parts(options)
    check_graph_options(source, options)
    will_be_cut = bool(options.part) and not is_cut
    too_late = [*_PARSING, *_CUTTING] if is_cut else [*_PARSING]
    if will_be_cut:
        # A network's nodes may still get a table, and its own columns may give the labels.
        too_late = [name for name in _PARSING if name not in ("nodes", "label_column")]
        if options.nodes is not None:
            too_late.remove("id_column")
    for name in too_late:
        value = getattr(options, name)
        is_given = value is not getattr(ReadOptions, name)
        if is_given and not _was_used(source, name, value):
            raise SettingError(
                f"{source.name} has been read already, so {name} cannot apply; give it to "
                "graphad.read with the original input"
            )
    if not is_cut:
        source = replace(source, read_options=source.read_options | options.to_remember())
    if options.keep and "*" not in options.keep and not will_be_cut:
        source = replace(source, blocks=[_keeping(source.name, b, options) for b in source.blocks])
    return only_split(source, options.split) if options.split else source


def _was_used(source: Source, option: str, value: Any) -> bool:
    if (earlier := source.read_options.get(option)) is None:
        # The ends of edges are found under their usual names without being asked for.
        return option in ("source", "target") and plain_name(str(value)) in USUAL_NAMES[option]
    if option in ("window", "span"):
        return Length.of(value) == Length.of(earlier)
    return plain_name(str(value)) == plain_name(str(earlier))


def _keeping(name: str, block: Block, options: ReadOptions) -> Block:
    fields = {}
    for wanted in options.keep:
        if (kept := spelling_of(wanted, block.fields)) is None:
            raise InputError(
                f"{name} has been read already, without keep={wanted!r}; the columns that it "
                f"kept are {listed(block.fields)}"
            )
        fields[wanted] = block.fields[kept]
    return replace(block, fields=fields)
