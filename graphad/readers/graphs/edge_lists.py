"""One graph from a plain list of edges, as NetworkX and SNAP write them."""

import ast
import re
from typing import Any

import numpy as np

from graphad.readers.graphs.objects import attribute_columns
from graphad.readers.streams import LONG_LINE, LONG_LINE_FAULT, InputFile
from graphad.readers.tables.header import USUAL_NAMES
from graphad.records import Graph, Record, plain_name

EDGE_LIST_SUFFIXES = (".edgelist", ".edges", ".el", ".ncol")


def names_endpoints(text: str, names: list[str]) -> bool:
    """Whether the file has a header, and is therefore a table."""
    known = {*USUAL_NAMES["source"], *USUAL_NAMES["target"], *map(plain_name, names)}
    lines = [line for line in text.splitlines()[:30] if not line.startswith("#")]
    return any(len(known & set(map(plain_name, re.split(r"[\s,;|]", line)))) > 1 for line in lines)


def _attributes(text: str) -> dict[str, Any]:
    if not text.startswith("{"):
        values = re.split(r"[\s,;]+", text) if text else []
        return {f"column {i}" if i > 3 else "weight": value for i, value in enumerate(values, 3)}
    return dict(ast.literal_eval(text))


def read_edge_list(file: InputFile, name: str) -> Record:
    nodes: dict[str, int] = {}
    ends: list[int] = []
    attributes, delimiter = [], None
    for number, line in enumerate(file.lines(), 1):
        if line is LONG_LINE:
            return Record(name, error=f"line {number}: {LONG_LINE_FAULT}")
        if not (text := line.strip(" \t\n,;")) or text[0] in "#%":
            continue
        if not ends:
            delimiter = next((mark for mark in "\t;," if mark in text.partition("{")[0]), None)
        cells = [cell.strip().strip('"') for cell in text.split(delimiter, 2)]
        if len(cells) < 2 or not all(cells[:2]):
            return Record(name, error=f"line {number}: an edge needs two nodes, not {text[:40]!r}")
        try:
            attributes.append(_attributes(cells[2]) if len(cells) > 2 else None)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return Record(name, error=f"line {number}: cannot read {cells[2][:40]!r} as attributes")
        ends += [nodes.setdefault(node, len(nodes)) for node in cells[:2]]
    edges = np.array(ends, np.int32).reshape(-1, 2)
    columns = attribute_columns([found or {} for found in attributes]) if any(attributes) else {}
    return Record(name, Graph(len(nodes), edges, {}, columns, list(nodes)))
