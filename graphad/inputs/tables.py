"""The input adapter for tables."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Any

import numpy as np
import torch

from graphad.errors import InputError, listed
from graphad.inputs.adapter import Adapter, Remarks
from graphad.inputs.columns import Column
from graphad.inputs.dense import PackedArrays
from graphad.records import Array, Row, is_id_name, plain_name

_MOSTLY_DISTINCT = 0.9
_FEW_ROWS = 20


class TableAdapter(Adapter):
    """Encodes columns, which it matches by name, or by position where rows have no names."""

    def __init__(
        self, features: Sequence[str] | None = None, ignore: Sequence[str] | None = None
    ) -> None:
        self._wanted, self._unwanted = features, ignore or []
        self.names: list[str] = []
        self.columns: list[Column] = []
        self.left_out: dict[str, str] = {}

    def learn(self, samples: Sequence[Row]) -> None:
        first = samples[0]
        self.names = list(first.columns or (f"x{i}" for i in range(len(first.values))))
        wanted, unwanted = (
            {self.names[position] for position in _positions(names, self.names)}
            for names in (self._wanted or [], self._unwanted)
        )
        for name, values in zip(self.names, self._cells(samples, self.names), strict=True):
            column = Column.learn(name, values)
            if column.kind == "empty":
                self.left_out[name] = "it is empty"
            elif name in unwanted or (wanted and name not in wanted):
                self.left_out[name] = "as asked"
            elif not wanted and (reason := _why_not_a_feature(column, values)):
                self.left_out[name] = f"{reason}; name it in --features to use it"
            else:
                self.columns.append(column)
        if not self.columns:
            raise InputError(f"no column can be a feature: {'; '.join(self.describe())}")
        self.width = sum(column.width for column in self.columns)

    def _cells(self, rows: Sequence[Row], names: list[str]) -> list[Array]:
        blocks = []
        for (columns, width), run in groupby(rows, lambda row: (row.columns, len(row.values))):
            if columns is None and width not in (len(self.names), len(names)):
                raise InputError(
                    f"X has {width} features, but TableDetector is expecting {len(self.names)} "
                    "features as input"
                )
            present = columns or (self.names if width == len(self.names) else names)
            values = [row.values for row in run]
            block = np.array(values, None if isinstance(values[0], np.ndarray) else object)
            blocks.append(block[:, _positions(names, present)])
        return list(np.concatenate(blocks).T)

    def cells(self, rows: Sequence[Row]) -> list[Array]:
        """The raw values of each feature column."""
        return self._cells(rows, [column.name for column in self.columns])

    def check(self, samples: Sequence[Row]) -> None:
        self.cells(samples[:1])

    def weigh(self, sample: Row) -> int:
        return len(sample.values) + self.width

    def pack(self, samples: Sequence[Row]) -> tuple[PackedArrays | None, Remarks]:
        remarks, blocks, owners = Remarks({}, {}), [], np.arange(len(samples))
        for column, values in zip(self.columns, self.cells(samples), strict=True):
            cells = column.encode(values)
            remarks.absorb(column.remarks(cells, values, owners, "column"))
            if column.kind == "category":
                # The last slot stands for any new category, as stark a thing as a changed constant.
                cells.features[cells.unseen, -1] = 3
            blocks.append(cells.features)
        usable = np.delete(np.concatenate(blocks, 1), list(remarks.errors), 0)
        return PackedArrays(usable) if len(usable) else None, remarks

    def schema(self) -> dict[str, Any]:
        columns = list(map(asdict, self.columns))
        return {"names": self.names, "columns": columns, "left_out": self.left_out}

    def restore(self, schema: dict[str, Any], arrays: dict[str, torch.Tensor]) -> None:
        self.names, self.left_out = schema["names"], schema["left_out"]
        self.columns = [Column(**column) for column in schema["columns"]]
        self.width = sum(column.width for column in self.columns)

    def describe(self) -> list[str]:
        handling: dict[str, list[str]] = {}
        for column in self.columns:
            handling.setdefault(column.describe(), []).append(column.name)
        for name, reason in self.left_out.items():
            handling.setdefault(f"left out ({reason})", []).append(name)
        return [
            f"column{'s' * (len(names) > 1)} {listed(names, 30)}: {text}"
            for text, names in handling.items()
        ]


def _positions(names: Sequence[str], present: Sequence[str]) -> list[int]:
    exact = {name: position for position, name in enumerate(present)}
    loose = {plain_name(name): position for name, position in exact.items()}
    found = [exact.get(name, loose.get(plain_name(name))) for name in names]
    if absent := [name for name, position in zip(names, found, strict=True) if position is None]:
        raise InputError(f"the column {listed(absent)} is missing; found {listed(present)}")
    return [position for position in found if position is not None]


def _why_not_a_feature(column: Column, values: Array) -> str | None:
    if column.kind == "date":
        return "it holds dates, and new rows would all be unusual for being later"
    if column.kind == "category":
        is_free_text = column.n_distinct >= max(_MOSTLY_DISTINCT * len(values), _FEW_ROWS)
        return "nearly every row has its own text, as with an id" if is_free_text else None
    if is_id_name(column.name):
        numbers = column.encode(values).features[:, 0] * column.scale + column.centre
        whole = np.abs(numbers - numbers.round()).max() < 0.01 + 1e-6 * np.abs(numbers).max()
        if whole and len(set(values.tolist())) >= _MOSTLY_DISTINCT * len(values):
            return "it looks like an id"
    return None
