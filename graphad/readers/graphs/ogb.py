"""``ogbg-*`` folders, through the parts of the ``ogb`` package that only read."""

import contextlib
import importlib
import io
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from graphad.errors import InputError, listed
from graphad.readers.blocks import Block
from graphad.readers.records import Graph
from graphad.readers.source import Family, Findings, ReadOptions, Source
from graphad.readers.streams import naming_read_errors
from graphad.support.arrays import Array
from graphad.support.text import as_text, plain_name


def import_ogb(module: str) -> Any:
    """Importing ogb asks the network for its latest version, unless ``outdated`` is missing."""
    blocked = "outdated" not in sys.modules
    if blocked:
        sys.modules["outdated"] = None  # type: ignore[assignment]
    try:
        return importlib.import_module(module)
    finally:
        if blocked:
            del sys.modules["outdated"]


def is_ogb(folder: Path) -> bool:
    return (folder / "raw" / "num-node-list.csv.gz").is_file()


def _frame(path: Path, **options: Any) -> pd.DataFrame:
    try:
        with naming_read_errors(path):
            return pd.read_csv(
                path, dtype=str, keep_default_na=False, skip_blank_lines=False, **options
            ).fillna("")
    except (pd.errors.ParserError, pd.errors.EmptyDataError, UnicodeError) as error:
        raise InputError(f"{path}: {str(error).strip()}") from None


def feature_columns(name: str, values: Array | None) -> dict[str, Array]:
    if values is None:
        return {}
    table = values.reshape(len(values), int(np.prod(values.shape[1:])))
    if table.shape[1] == 1:
        return {name: table[:, 0]}
    return {f"{name}_{index}": column for index, column in enumerate(table.T)}


def from_ogb(graph: Mapping[str, Any]) -> Graph:
    """Convert one of OGB's graph dictionaries. Its whole-number features are categories."""
    nodes = feature_columns("feat", graph.get("node_feat"))
    edges = feature_columns("feat", graph.get("edge_feat"))
    categorical = frozenset(n for n, v in (*nodes.items(), *edges.items()) if v.dtype.kind in "iu")
    links = np.asarray(graph["edge_index"], np.int64).reshape(2, -1).T
    if len(links) and not 0 <= links.min() <= links.max() < graph["num_nodes"]:
        raise InputError(
            f"an OGB graph of {graph['num_nodes']} nodes has an edge to node {links.max()}"
        )
    return Graph(int(graph["num_nodes"]), links, nodes, edges, None, categorical, True, False)


def _raw_graphs(folder: Path) -> list[Graph]:
    reader = import_ogb("ogb.io.read_graph_raw").read_csv_graph_raw
    silence = io.StringIO()
    try:
        with (
            naming_read_errors(folder),
            contextlib.redirect_stdout(silence),
            contextlib.redirect_stderr(silence),
        ):
            return list(map(from_ogb, reader(str(folder / "raw"), add_inverse_edge=False)))
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(f"{folder}: its raw files do not agree: {error}") from None


def _labels(
    folder: Path, mapping: pd.DataFrame, options: ReadOptions
) -> tuple[list[str], Findings]:
    if not (path := folder / "raw" / "graph-label.csv.gz").is_file():
        return [], Findings()
    table = _frame(path, header=None)
    names = [name for name in mapping.columns if name not in ("smiles", "mol_id")]
    if len(names) != table.shape[1]:
        names = [f"task_{index}" for index in range(table.shape[1])]
    plain = [plain_name(name) for name in names]
    wanted = plain_name(options.label_column or str(options.remembered.get("label_column", "")))
    if options.label_column and wanted not in plain:
        raise InputError(
            f"{folder}: no label column is named {options.label_column!r}; found {listed(names)}"
        )
    if wanted not in plain and len(names) > 1:
        return [], Findings(label_choices=names)
    column = plain.index(wanted) if wanted in plain else 0
    numbers = pd.to_numeric(table[column], errors="coerce")
    return [as_text(number) for number in numbers.tolist()], Findings(names[column])


def read_ogb(folder: Path, options: ReadOptions, name: str) -> Source:
    """Read molecules from the SMILES in ``mapping/``, unless plain graphs are wanted."""
    n_graphs = len(_frame(folder / "raw" / "num-node-list.csv.gz", header=None))
    mapping = pd.DataFrame()
    if (path := folder / "mapping" / "mol.csv.gz").is_file():
        mapping = _frame(path)
        if len(mapping) != n_graphs:
            raise InputError(f"{path}: {len(mapping):,} molecules for {n_graphs:,} graphs")
    as_molecules = (
        "smiles" in mapping and options.family != "graphs" and options.format != "ogb-graphs"
    )
    facts = [
        "structures: the SMILES in mapping/" if as_molecules else "structures: the graphs in raw/"
    ]
    labels, findings = _labels(folder, mapping, options)
    labels = labels or [""] * n_graphs
    if findings.label_column:
        facts.append(f"label column: {findings.label_column!r}")
    if len(labels) != n_graphs:
        raise InputError(f"{folder}: {len(labels):,} labels for {n_graphs:,} graphs")
    keep = list(mapping.columns) if "*" in options.keep else list(options.keep)
    if absent := [c for c in [*keep, *filter(None, [options.id_column])] if c not in mapping]:
        raise InputError(
            f"{name}: there is no column {listed(absent)}; found {listed(mapping.columns)}"
        )
    ids = list(mapping.get(options.id_column or "mol_id", [""] * n_graphs))

    block = Block.of(
        [found or str(position) for position, found in enumerate(ids, 1)],
        mapping["smiles"].tolist() if as_molecules else _raw_graphs(folder),
        [label or None for label in labels],
        fields={column: mapping[column].tolist() for column in keep},
    )
    family: Family = "molecules" if as_molecules else "graphs"
    return Source(
        name, family, [block], facts, _splits(folder, n_graphs), n_graphs, findings=findings
    )


def _splits(folder: Path, n_graphs: int) -> dict[str, Array]:
    paths = sorted(folder.glob("split/*/*.csv.gz"))
    several = len({path.parent for path in paths}) > 1
    splits = {}
    for path in paths:
        indices = pd.to_numeric(_frame(path, header=None)[0], errors="coerce")
        if not indices.between(0, n_graphs - 1).all():
            raise InputError(
                f"{path}: each line should be a graph's number, from 0 to {n_graphs - 1}"
            )
        part = path.name.removesuffix(".csv.gz")
        splits[f"{path.parent.name}/{part}" if several else part] = indices.to_numpy(np.int64)
    return splits
