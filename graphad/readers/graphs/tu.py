"""The TU format: a folder of text files that share a prefix."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from graphad.errors import InputError, listed
from graphad.readers.blocks import Block, counted_ids
from graphad.readers.graphs.collection import Graphs, attribute_names
from graphad.readers.source import Source
from graphad.readers.streams import InputFile, naming_read_errors
from graphad.support.arrays import Array, offsets_of

_INDICATOR = "_graph_indicator.txt"
_MOST_EMPTY_GRAPHS = 10_000


def is_tu(files: list[Path]) -> bool:
    return any(path.name.lower().endswith((_INDICATOR, "_graph_labels.txt")) for path in files)


def _numbers(path: Path, dtype: Any, width: int | None = None) -> Array:
    """Read rows of numbers, with commas or white space between them."""
    file = InputFile(path)
    if not file.head_text.strip():
        return np.zeros((0, 1), dtype)
    separator = next((mark for mark in ";," if mark in file.head_text), r"\s+")
    try:
        with naming_read_errors(path):
            chunks = pd.read_csv(
                file.text,
                sep=separator,
                decimal="," if separator == ";" else ".",
                header=None,
                dtype=np.float64,
                skipinitialspace=True,
                chunksize=2**20,
            )
            return np.concatenate([_exactly(chunk, dtype) for chunk in chunks])
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{path}: {_first_fault(path, dtype, width) or error}") from None


def _exactly(chunk: pd.DataFrame, dtype: Any) -> Array:
    if dtype is np.float64:
        return chunk.to_numpy()
    # A spreadsheet leaves separators at the ends of lines, and on empty ones.
    values = chunk.dropna(how="all").dropna(axis=1, how="all").to_numpy()
    if not (np.abs(values) < 2**31).all() or (values % 1).any():
        raise ValueError("a value is not a whole number")
    return values.astype(dtype)


def _first_fault(path: Path, dtype: Any, width: int | None) -> str | None:
    wanted = "numbers" if dtype is np.float64 else "whole numbers"
    pattern = r"[+-]?[\d.]+(e[+-]?\d+)?|nan|[+-]?inf" if dtype is np.float64 else r"[+-]?\d{1,9}"
    for number, line in enumerate(InputFile(path).lines(), 1):
        if cells := re.findall(r"[^\s,;]+", line):
            width = width or len(cells)
            if len(cells) != width or not all(re.fullmatch(pattern, c, re.I | re.A) for c in cells):
                return f"line {number}: expected {width} {wanted}, not {line.strip()[:40]!r}"
    return None


class _Folder:
    def __init__(self, name: str, files: list[Path]) -> None:
        indicators = [path for path in files if path.name.lower().endswith(_INDICATOR)]
        if not indicators:
            raise InputError(f"{name}: a TU data set needs a file named *{_INDICATOR}")
        if len(indicators) > 1:
            found = listed(path.name.removesuffix(_INDICATOR) for path in indicators)
            raise InputError(f"{name}: there are several TU data sets here ({found}); name one")
        self.prefix = str(indicators[0])[: -len(_INDICATOR)]
        self._files = {str(path).lower(): path for path in files}

    def path(self, part: str) -> Path | None:
        return self._files.get(f"{self.prefix}_{part}.txt".lower())

    def required(self, part: str) -> Path:
        if not (path := self.path(part)):
            raise InputError(f"{self.prefix}_{part}.txt: this file of the TU data set is missing")
        return path

    def columns(self, side: str, size: int, order: Array | slice) -> dict[str, Array]:
        columns = {}
        for part, dtype in (("label", np.int32), ("attribute", np.float64)):
            if path := self.path(f"{side}_{part}s"):
                values = _numbers(path, dtype)
                if len(values) != size:
                    raise InputError(f"{path}: {len(values):,} {side} {part}s for {size:,} {side}s")
                for index, column in enumerate(values[order].T, 1):
                    is_only_label = part == "label" and values.shape[1] == 1
                    columns[part if is_only_label else f"{part}_{index}"] = column
        return columns


def _order(owners: Array) -> Array | slice:
    """Files are nearly always sorted already, and then need no copy."""
    return slice(None) if (owners[1:] >= owners[:-1]).all() else np.argsort(owners, kind="stable")


def _edges(path: Path, owners: Array) -> tuple[Array, Array]:
    """Return the edges, with nodes counted from 0, and the graph of each."""
    edges = _numbers(path, np.int32, 2)
    edges = edges if len(edges) else edges.reshape(0, 2)
    if edges.shape[1] != 2:
        raise InputError(f"{path}: each line should hold two node numbers, not {edges.shape[1]}")
    edges -= 1
    if (outside := ((edges < 0) | (edges >= len(owners))).any(1)).any():
        raise InputError(
            f"{path}: line {outside.argmax() + 1}: nodes are numbered from 1 to {len(owners):,}, "
            f"not {listed(edges[outside.argmax()] + 1)}"
        )
    edge_owners = owners[edges[:, 0]]
    if (crossing := edge_owners != owners[edges[:, 1]]).any():
        first, second = owners[edges[crossing.argmax()]] + 1
        raise InputError(f"{path}: line {crossing.argmax() + 1} joins graphs {first} and {second}")
    return edges, edge_owners


def read_tu(name: str, files: list[Path]) -> Source:
    folder = _Folder(name, files)
    indicator = folder.required("graph_indicator")
    owners = _numbers(indicator, np.int32, 1)[:, :1].ravel() - 1
    if not len(owners):
        raise InputError(f"{indicator}: there are no records")
    n_graphs = int(owners.max()) + 1
    if owners.min() < 0 or n_graphs > len(owners) + _MOST_EMPTY_GRAPHS:
        line = owners.argmin() if owners.min() < 0 else owners.argmax()
        raise InputError(
            f"{indicator}: line {line + 1}: graphs are numbered 1, 2, 3 and so on, "
            f"not {owners[line] + 1}"
        )
    labels: list[str | None] = [None] * n_graphs
    if path := folder.path("graph_labels"):
        labels = [line.strip() for line in InputFile(path).lines() if line.strip()]
        if len(labels) < n_graphs:
            raise InputError(f"{path}: {len(labels):,} graph labels for {n_graphs:,} graphs")
    edges, edge_owners = _edges(folder.required("A"), owners)
    node_order, edge_order = _order(owners), _order(edge_owners)
    node_columns = folder.columns("node", len(owners), node_order)
    edge_columns = folder.columns("edge", len(edges), edge_order)
    node_offsets = offsets_of(np.bincount(owners, minlength=len(labels)))
    edge_offsets = np.searchsorted(
        edge_owners[edge_order], np.arange(len(labels) + 1, dtype=np.int32)
    )
    within_graph = np.empty(len(owners), np.int32)
    within_graph[node_order] = np.arange(len(owners)) - node_offsets[owners[node_order]]
    graphs = Graphs(
        node_offsets,
        edge_offsets,
        within_graph[edges[edge_order]],
        node_columns,
        edge_columns,
        pa.array(np.arange(1, len(owners) + 1)[node_order]),
        frozenset(name for name in (*node_columns, *edge_columns) if name.startswith("label")),
    )
    graphs.features = attribute_names(graphs)
    facts = [f"node attributes: {listed(node_columns)}", f"edge attributes: {listed(edge_columns)}"]
    if path := folder.path("graph_attributes"):
        facts.append(f"the graph attributes in {path.name} are not used")
    block = Block.of(counted_ids(0, len(labels)), graphs, labels)
    return Source(name, "graphs", [block], facts, total=len(labels))
