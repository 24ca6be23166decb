"""Records from Python objects: lists, arrays, pandas objects, and DGL and OGB data sets."""

import io
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.typing import DataFrameGroupBy
from PIL import Image
from rdkit import Chem

from graphad.errors import InputError
from graphad.readers.blocks import Block, blocks_of, counted_ids
from graphad.readers.formats import read_table
from graphad.readers.graphs.json_graphs import graph_of, is_graph_data
from graphad.readers.graphs.objects import (
    from_sparse,
    is_dgl,
    is_graph_object,
    is_sparse,
    record_of_graph,
)
from graphad.readers.graphs.ogb import is_ogb, read_ogb
from graphad.readers.records import Record
from graphad.readers.signatures import BY_SUFFIX, IMAGE_SUFFIXES
from graphad.readers.source import Family, ReadOptions, Source
from graphad.readers.tables.rows import Rows
from graphad.readers.tables.typed import frame_table
from graphad.support.text import as_text

_NAME = "the input"
_FILE_SUFFIXES = {*BY_SUFFIX, ".csv", ".tsv", ".txt", ".smi", ".parquet", ".xlsx"} - {
    *IMAGE_SUFFIXES
}


def read_object(data: Any, options: ReadOptions) -> Source:
    root = getattr(data, "root", None)
    if isinstance(root, str) and is_ogb(Path(root)):
        return read_ogb(Path(root), options, root)
    if isinstance(data, io.IOBase) and options.family != "molecules":
        raise InputError("expected a path, not an open file; pass its name, or read it with pandas")
    data = _in_a_usual_form(data, options)
    if isinstance(data, pd.DataFrame):
        source = read_table(frame_table(data, options), options)
        return (
            source
            if source.family == "graphs"
            else replace(source, index=data.index, total=len(data))
        )
    expected = options.family
    if is_sparse(data):
        if expected != "graphs":
            raise InputError(
                "the input is a sparse matrix: for rows pass its toarray(), and for a network give "
                "it to NodeDetector, or say per='node'"
            )
        data = from_sparse(data, bool(options.chosen("bipartite")))
    is_numbers = hasattr(data, "ndim") and data.ndim < 3 and np.asarray(data).dtype.kind in "buif"
    if expected == "table rows" or (is_numbers and data.ndim == 2 and not expected):
        return _rows(data, options)
    if is_dgl(data):
        # Whoever holds a DGL graph has imported DGL, which no reader may do.
        data = sys.modules["dgl"].unbatch(data)
    elif is_graph_object(data) or isinstance(data, Chem.Mol | Image.Image):
        data = [data]
    elif expected == "molecules" and isinstance(data, np.ndarray) and data.shape[1:] == (1,):
        data = data[:, 0]
    elif expected == "images" and is_numbers:
        raise InputError(f"expected images in an array of 3 or 4 axes, not of shape {data.shape}")
    return _items(data, options)


def _in_a_usual_form(data: Any, options: ReadOptions) -> Any:
    """Other libraries' tables as DataFrames, a batch of PyG's as a list, and pairs as edges."""
    if isinstance(data, np.ma.MaskedArray) and data.dtype.kind in "fiu":
        return np.ma.filled(data.astype(float), np.nan)
    if (
        type(data) is dict
        and is_graph_data(data)
        and {"links", "edges", "adjacency", "elements"} & {*data}
    ):
        return graph_of(data)
    if (
        type(data) is dict
        and data
        and all(isinstance(v, list) and v and np.isscalar(v[0]) for v in data.values())
    ):
        if len({*map(len, data.values())}) > 1:
            raise InputError("the columns of this dictionary differ in length")
        return pd.DataFrame(data)
    if isinstance(data, DataFrameGroupBy):
        return list(data)
    if hasattr(data, "to_data_list"):
        return data.to_data_list()
    if hasattr(data, "to_pandas") and not isinstance(data, pd.DataFrame):
        return data.to_pandas()
    if isinstance(data, np.ndarray) and data.dtype.names:
        return pd.DataFrame(data)
    is_listed = (
        isinstance(data, list | np.ndarray)
        and len(data) > 0
        and isinstance(data[0], tuple | list | np.ndarray)
    )
    if (
        options.part
        and is_listed
        and all(len(pair) == 2 and np.isscalar(pair[0]) for pair in data[:100])
    ):
        return pd.DataFrame(data, columns=["source", "target"])
    return data


def _ids(data: Any) -> Iterable[str]:
    if isinstance(data, Mapping):
        return map(as_text, data)
    if isinstance(data, pd.Series) and not data.index.equals(pd.RangeIndex(len(data))):
        return map(as_text, data.index)
    return map(str, count(1))


def _rows(data: Any, options: ReadOptions) -> Source:
    from sklearn.utils import check_array  # Slow to import, and needed for nothing else here.

    if isinstance(data, list) and data and isinstance(data[0], Mapping):
        return read_object(pd.DataFrame(data), replace(options, family="table rows"))
    is_list = isinstance(data, list) and any(
        isinstance(v, str) for row in data[:1] for v in np.ravel(np.array(row, object))
    )
    try:
        values = check_array(data, dtype=object if is_list else None, ensure_all_finite=False)
    except (ValueError, TypeError) as error:
        cause = (
            "its rows differ in length"
            if "inhomogeneous" in str(error)
            else " ".join(str(error).split())
        )
        cause = re.sub(r"array=.*\. Reshape", "Reshape", cause)[:300]
        raise InputError(
            f"{_NAME}, of type {type(data).__name__}, is not a table, nor a collection of "
            f"molecules, graphs or images: {cause}"
        ) from None
    if values.dtype.kind not in "fiu":
        return read_object(pd.DataFrame(values), replace(options, family="table rows"))
    block = Block.of(counted_ids(0, len(values)), Rows.of_matrix(values))
    return Source(_NAME, "table rows", [block], total=len(values))


def _family_of(item: Any) -> Family | None:
    if is_graph_object(item):
        return "graphs"
    if isinstance(item, str | os.PathLike) and os.fspath(item).lower().endswith(IMAGE_SUFFIXES):
        return "images"
    if isinstance(item, str | bytes | Chem.Mol):
        return "molecules"
    return "images" if isinstance(item, Image.Image) or getattr(item, "ndim", 0) > 1 else None


def _unlabelled(item: Any) -> tuple[Any, str | None]:
    """DGL's and OGB's data sets give each graph with its label."""
    if isinstance(item, tuple) and len(item) == 2 and _family_of(item[0]) in ("graphs", "images"):
        label = np.asarray(item[1])
        return item[0], as_text(label.item()) or None if label.size == 1 else None
    return item, None


def _items(data: Any, options: ReadOptions) -> Source:
    total = len(data) if hasattr(data, "__len__") else None
    is_one_text = isinstance(data, bytes | bytearray)
    if is_one_text or (
        not isinstance(data, Iterable) and (total is None or not hasattr(data, "__getitem__"))
    ):
        raise InputError(f"expected a collection of records or a path, not {data!r:.60}")
    values = data.values() if isinstance(data, Mapping) else data
    items = map(
        _unlabelled,
        values if isinstance(data, Iterable) else map(data.__getitem__, range(total or 0)),
    )
    head = list(islice(items, 100))
    if not head:
        raise InputError(f"{_NAME}: there are no records")
    first = head[0][0]
    if (
        isinstance(first[-1] if isinstance(first, tuple) and first else first, pd.DataFrame)
        and options.family != "images"
    ):
        raise InputError(
            f"{_NAME} holds several DataFrames; join them with pandas.concat, and if each is a "
            "graph, name the column that says which as the group"
        )
    if (
        isinstance(first, str | os.PathLike)
        and os.path.splitext(first)[1].lower() in _FILE_SUFFIXES
    ):
        raise InputError(f"{_NAME} is a list of files; name their folder, or read each in turn")
    families = [found for item, _ in head if (found := _family_of(item))]
    is_path_list = (
        options.family == "images" and "molecules" in families and os.path.exists(str(head[0][0]))
    )
    family = (
        options.family
        if options.family in families or is_path_list or not families
        else families[0]
    )
    if family is None:
        return _rows(data, options)

    def records() -> Iterator[Record]:
        for name, (item, label) in zip(_ids(data), chain(head, items), strict=False):
            if family == "graphs":
                record = record_of_graph(name, item, options.label_column)
                yield replace(record, label=label or record.label)
            elif item is None or item is pd.NA or (isinstance(item, float) and np.isnan(item)):
                yield Record(name, error=f"the {family[:-1]} is missing")
            else:
                yield Record(
                    name, str(as_text(item)) if isinstance(item, np.str_ | bytes) else item, label
                )

    index = data.index if isinstance(data, pd.Series) else None
    return Source(_NAME, family, blocks_of(records()), total=total, index=index)
