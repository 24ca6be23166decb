"""Records from Python objects: lists, arrays, pandas objects, and DGL and OGB data sets."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, count, islice, repeat
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
from rdkit import Chem

from graphad.datasets.formats import IMAGE_SUFFIXES, read_table
from graphad.datasets.graph_objects import is_graph_object, record_of_graph
from graphad.datasets.ogb_folders import is_ogb, read_ogb
from graphad.datasets.source import ReadOptions, Source
from graphad.datasets.typed_tables import frame_table
from graphad.dgl_runtime import dgl
from graphad.errors import InputError
from graphad.inputs.columns import as_text
from graphad.records import Kind, Record, Row

_NAME = "the input"


def read_object(data: Any, options: ReadOptions) -> Source:
    root = getattr(data, "root", None)
    if isinstance(root, str) and is_ogb(Path(root)):
        return read_ogb(Path(root), options, root)
    if isinstance(data, pd.DataFrame) and options.kind != "table":
        return read_table(frame_table(data, options), options)
    is_matrix = getattr(data, "ndim", 0) == 2 and np.asarray(data).dtype.kind in "buif"
    if options.kind == "table" or (is_matrix and not options.kind):
        return _rows(data, options)
    if isinstance(data, dgl.DGLGraph):
        data = dgl.unbatch(data)
    elif is_graph_object(data) or isinstance(data, Chem.Mol | Image.Image):
        data = [data]
    elif options.kind == "molecule" and isinstance(data, np.ndarray) and data.shape[1:] == (1,):
        data = data[:, 0]
    elif (
        options.kind == "image"
        and getattr(data, "ndim", 3) < 3
        and data.dtype != object
        and data.dtype.kind in "buif"
    ):
        raise InputError(f"expected images in an array of 3 or 4 axes, not of shape {data.shape}")
    return _items(data, options)


def _ids(data: Any) -> Iterable[str]:
    if isinstance(data, Mapping):
        return map(as_text, data)
    if isinstance(data, pd.Series | pd.DataFrame) and not data.index.equals(
        pd.RangeIndex(len(data))
    ):
        return map(as_text, data.index)
    return map(str, count(1))


def _rows(data: Any, options: ReadOptions) -> Source:
    from sklearn.utils import check_array  # Slow to import, and needed for nothing else here.

    if isinstance(data, list) and data and isinstance(data[0], Mapping):
        data = pd.DataFrame(data)
    if isinstance(data, pd.DataFrame):
        return _frame_rows(data, options)
    is_list = isinstance(data, list) and any(
        isinstance(v, str) for row in data[:1] for v in np.ravel(np.array(row, object))
    )
    values = check_array(data, dtype=object if is_list else None, ensure_all_finite=False)
    records = (Record(name, Row(None, row)) for name, row in zip(_ids(data), values, strict=False))
    return Source(_NAME, "table", records, total=len(values))


def _frame_rows(frame: pd.DataFrame, options: ReadOptions) -> Source:
    """The label and id columns are those that a file of this table would have."""
    table = frame_table(frame.head(1).reset_index(drop=True), options)
    roles = table.find("id_column"), table.find("label_column")
    ids, labels = (
        usual if at is None else map(as_text, frame.iloc[:, at].tolist())
        for at, usual in zip(roles, (_ids(frame), repeat("")), strict=True)
    )
    frame = frame.iloc[:, [at for at in range(frame.shape[1]) if at not in roles]]
    columns = tuple(frame.columns) if all(isinstance(n, str) for n in frame.columns) else None
    numeric = all(isinstance(d, np.dtype) and d.kind in "iuf" for d in frame.dtypes)
    rows = zip(ids, frame.to_numpy(None if numeric else object), labels, strict=False)
    records = (Record(name, Row(columns, row), label or None) for name, row, label in rows)
    return Source(_NAME, "table", records, total=len(frame))


def _kind_of(item: Any) -> Kind | None:
    if is_graph_object(item):
        return "graph"
    if isinstance(item, str | os.PathLike) and os.fspath(item).lower().endswith(IMAGE_SUFFIXES):
        return "image"
    if isinstance(item, str | Chem.Mol):
        return "molecule"
    return "image" if isinstance(item, Image.Image) or getattr(item, "ndim", 0) > 1 else None


def _unlabelled(item: Any) -> tuple[Any, str | None]:
    """DGL's and OGB's data sets give each graph with its label."""
    if isinstance(item, tuple) and len(item) == 2 and _kind_of(item[0]) in ("graph", "image"):
        label = np.asarray(item[1])
        return item[0], as_text(label.item()) or None if label.size == 1 else None
    return item, None


def _items(data: Any, options: ReadOptions) -> Source:
    total = len(data) if hasattr(data, "__len__") else None
    if not isinstance(data, Iterable) and (total is None or not hasattr(data, "__getitem__")):
        raise InputError(f"expected a collection of records or a path, not {data!r:.60}")
    found = data.values() if isinstance(data, Mapping) else data
    items = map(
        _unlabelled,
        found if isinstance(data, Iterable) else map(data.__getitem__, range(total or 0)),
    )
    head = list(islice(items, 100))
    if not head:
        raise InputError(f"{_NAME}: there are no records")
    kinds = [kind for item, _ in head if (kind := _kind_of(item))]
    is_path_list = (
        options.kind == "image" and "molecule" in kinds and os.path.exists(str(head[0][0]))
    )
    kind = options.kind if options.kind in kinds or is_path_list or not kinds else kinds[0]
    if kind is None:
        return _rows(data, options)

    def records() -> Iterator[Record]:
        for name, (item, label) in zip(_ids(data), chain(head, items), strict=False):
            if kind == "graph":
                record = record_of_graph(name, item, options.label_column)
                record.label = label or record.label
                yield record
            elif item is None or item is pd.NA or (isinstance(item, float) and np.isnan(item)):
                yield Record(name, error=f"the {kind} is missing")
            else:
                yield Record(name, str(item) if isinstance(item, np.str_) else item, label)

    return Source(_NAME, kind, records(), total=total)
