"""One graph from a plain list of edges, as NetworkX, SNAP and KONECT write them."""

import ast
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from graphad.errors import InputError, RecordError
from graphad.readers.graphs.comments import comment_lines
from graphad.readers.graphs.objects import attribute_columns, with_sides_apart
from graphad.readers.records import Graph, Record
from graphad.readers.source import ReadOptions
from graphad.readers.streams import LONG_LINE, LONG_LINE_FAULT, InputFile
from graphad.readers.tables.cells import Line
from graphad.readers.tables.dialect import find_delimiter
from graphad.readers.tables.header import (
    names_both_ends,
    recurs_as_an_edge,
)
from graphad.readers.tables.table import HEAD_ROWS
from graphad.readers.tables.titles import find_header

EDGE_LIST_SUFFIXES = (".edgelist", ".edges", ".el", ".ncol")
_MARKS = re.compile(
    r"(?m)^# Nodes: \d+ Edges: \d+|^# ?FromNodeId\s|\A% (a?sym|bip) "
    r"|\A(?:#.*\n)*(?:\S+ \S+|\(.*\) \(.*\)|[^,\t\n]+([,\t])[^,\t\n]+)[ ,\t]\{(?:'\w+':.*)?\}\r?$"
)
_TUPLES = re.compile(r"(\([^()]*\))[\s,;]+(\([^()]*\))[\s,;]*(.*)")
_CONSTANTS = {"nan": np.nan, "inf": np.inf, "True_": True, "False_": False, "NA": None, "NaT": None}
_COMMENT_MARKS = "#%"
_SPACED_NAMES = "the names of nodes seem to hold spaces; separate the fields with tabs or commas"


def _first_lines(file: InputFile, options: ReadOptions) -> tuple[list[Line], str]:
    """Return the first edges, without their dictionaries of attributes, and what parts them."""
    written = file.head_text.splitlines()[:HEAD_ROWS]
    comments = comment_lines([text.strip() for text in written], _COMMENT_MARKS)
    texts = [
        re.sub(
            r'\([^()]*\)|"', lambda match: re.sub(r'[\s,;"]', "", match[0]), text.partition("{")[0]
        )
        for at, text in enumerate(written)
        if text.strip(" \t,;") and at not in comments
    ]
    delimiter = options.delimiter or find_delimiter([text.strip(" \t,;") for text in texts], "")
    split_at = None if delimiter == " " or delimiter not in "".join(texts) else delimiter
    return [
        Line(0, [cell.strip() for cell in text.split(split_at)]) for text in texts
    ], split_at or " "


def has_header(file: InputFile, options: ReadOptions) -> bool:
    """Say whether a file that should hold edges is a table."""
    lines, delimiter = _first_lines(file, options)
    if not lines or find_header(lines, options, delimiter, are_edges=True)[1] is not None:
        return bool(lines)
    first, *below = lines
    is_told = options.format or options.header_row
    is_in_doubt = below and first.cells and all(re.fullmatch(r"\D+", cell) for cell in first.cells)
    if (
        file.suffix in (".csv", ".tsv")
        and not is_told
        and is_in_doubt
        and not recurs_as_an_edge(first.cells, below)
    ):
        raise InputError(
            f"{file.name}: {', '.join(first.cells[:2])} may be a header or an edge; name the "
            "columns with --source and --target, or say --header-row none"
        )
    return False


def is_bare_edge_list(file: InputFile, options: ReadOptions) -> bool:
    """Whether a file of no telling name is one, by its marks or as graphs are expected."""
    if options.family not in (None, "graphs"):
        return False
    is_marked = _MARKS.search(file.head_text[:4000])
    if not is_marked and not options.family:
        return False
    lines, delimiter = _first_lines(file, options)
    if is_marked:
        return not any(names_both_ends(line.cells, options.column_names) for line in lines[:1])
    if len(lines) < 2 or find_header(lines, options, delimiter, are_edges=True)[1] is not None:
        return False
    is_pairs = all(len(line.cells) == 2 for line in lines)
    if is_pairs and all(cell.isdigit() for cell in lines[0].cells):
        # The reader of tables takes these too, and faster.
        return False
    return (is_pairs or file.suffix not in (".csv", ".tsv")) and recurs_as_an_edge(
        lines[0].cells, lines[1:]
    )


def _value(node: ast.expr) -> Any:
    """A literal, or what NumPy and pandas print in place of one, such as ``np.float64(1.0)``."""
    if isinstance(node, ast.Call):
        return _value(node.args[0]) if len(node.args) == 1 else ast.unparse(node)
    if isinstance(node, ast.Name | ast.Attribute):
        return _CONSTANTS[ast.unparse(node).rpartition(".")[2]]
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return -_value(node.operand)
    if isinstance(node, ast.List | ast.Tuple):
        return list(map(_value, node.elts))
    return ast.literal_eval(node)


def _attributes(text: str, delimiter: str | None) -> dict[str, Any]:
    if "{" not in text:
        values = [cell.strip() for cell in text.split(delimiter)] if text else []
        return {f"column {i}" if i > 3 else "weight": value for i, value in enumerate(values, 3)}
    if text[0] != "{" and not delimiter:
        raise RecordError(_SPACED_NAMES)
    try:
        found: Any = ast.parse(text, mode="eval").body if text != "{}" else ast.Dict([], [])
        return dict(zip(map(ast.literal_eval, found.keys), map(_value, found.values), strict=True))
    except (
        ValueError,
        SyntaxError,
        TypeError,
        AttributeError,
        KeyError,
        RecursionError,
        MemoryError,
    ):
        raise RecordError(f"cannot read {text[:40]!r} as attributes") from None


def _edge(text: str, delimiter: str | None) -> tuple[list[str], str]:
    match = _TUPLES.fullmatch(text) if text[0] == "(" else None
    cells = [
        cell.strip().strip('"') for cell in (match.groups() if match else text.split(delimiter, 2))
    ]
    if len(cells) < 2 or not all(cells[:2]):
        raise RecordError(f"an edge needs two nodes, not {text[:40]!r}")
    return cells[:2], "".join(cells[2:])


def _check_fields(attributes: list[dict[str, Any]], nodes: dict[str, int]) -> None:
    """Where only spaces part the fields, further words may be the rest of a name, or more nodes."""
    words = [[v for v in found.values() if not re.search(r"\d", v)] for found in attributes]
    counts = {*map(len, attributes)}
    if any(len(found) > 1 or (found and found[0] in nodes) for found in words) or (
        len(counts) > 1 and any(words)
    ):
        raise RecordError(
            f"lines have up to {max(counts) + 2} fields with text in them: {_SPACED_NAMES}"
        )
    if len(counts) > 1 and max(counts) > 1:
        raise RecordError(
            "lines differ in their number of fields; for an adjacency list, say --format adjlist"
        )


def _edge_lines(file: InputFile) -> Iterator[tuple[int, str]]:
    lines = [line if line is LONG_LINE else line.strip(" \t\n,;") for line in file.lines()]
    lines = [
        line.partition(" # ")[0] if "#" in line and "{" not in line else line for line in lines
    ]
    comments = comment_lines(lines, _COMMENT_MARKS)
    return ((at + 1, text) for at, text in enumerate(lines) if text and at not in comments)


def read_edge_list(
    files: Iterable[InputFile], name: str, options: ReadOptions, names_files: bool = False
) -> Record:
    """Read one graph from a file, or from several that share their nodes."""
    nodes: dict[str, int] = {}
    ends: list[int] = []
    attributes, delimiter, has_dicts, place, head = [], None, False, "", b""
    lines = ((file, *line) for file in files for line in _edge_lines(file))
    try:
        for file, number, text in lines:
            place = f"line {number} of {file.path.name}: " if names_files else f"line {number}: "
            if text is LONG_LINE:
                raise RecordError(LONG_LINE_FAULT)
            if not ends:
                delimiter, head = _first_lines(file, options)[1].strip(" ") or None, file.head
            pair, rest = _edge(text, delimiter)
            attributes.append(_attributes(rest, delimiter))
            has_dicts |= "{" in rest
            ends += [nodes.setdefault(node, len(nodes)) for node in pair]
        place = ""
        if not delimiter and not has_dicts and any(attributes):
            _check_fields(attributes, nodes)
    except RecordError as error:
        return Record(name, error=f"{place}{error}")
    edges = np.array(ends, np.int32).reshape(-1, 2)
    columns = attribute_columns(attributes) if any(attributes) else {}
    graph = Graph(
        len(nodes), edges, {}, columns, list(nodes), directed=not head.startswith(b"% sym")
    )
    return Record(name, with_sides_apart(graph) if head.startswith(b"% bip") else graph)
