"""The input adapter for tables."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from graphad.errors import InputError, listed
from graphad.features.choice import (
    column_summaries,
    names_by_handling,
    warn_of_unread_numbers,
    why_not_a_feature,
)
from graphad.features.columns import Column
from graphad.kinds.shared.dense import PackedArrays
from graphad.model.adapter import Adapter, Remarks, Tensors
from graphad.readers.records import Row
from graphad.readers.tables.rows import Rows
from graphad.support.arrays import Array, mixed
from graphad.support.text import plain_name


@dataclass(frozen=True)
class TableAdapter(Adapter[PackedArrays]):
    """The adapter that encodes columns, matched by name, or by position where they have none."""

    packed_type = PackedArrays
    reference_contents = "scaled rows, from which their values can be recovered"
    wanted: Sequence[str]
    unwanted: Sequence[str]
    dirty: bool = False
    least_count: int = 1
    names: list[str] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)

    def learned(self, samples: Sequence[Row]) -> Self:
        rows = Rows.of(samples)
        names = list(rows.names or _numbered(rows.width))
        # An index is a feature only if it is asked for.
        asked = {*map(plain_name, self.wanted)}
        cells = dict(zip([*names, *rows.spare], rows.columns, strict=True))
        names += [name for name in rows.spare if plain_name(name) in asked]
        wanted, unwanted = (
            {[*cells][at] for at in _positions(_as_numbered(given, rows), [*cells])}
            for given in (self.wanted, self.unwanted)
        )
        adapter = replace(self, names=names, columns=[], left_out={})
        for name in names:
            values = cells[name]
            column = Column.learn(name, values, least_count=self.least_count)
            if (
                column.kind == "category"
                and name not in unwanted
                and (name in wanted or not wanted)
            ):
                warn_of_unread_numbers(name, values)
            if column.kind == "empty":
                adapter.left_out[name] = "it is empty"
            elif name in unwanted or (wanted and name not in wanted):
                adapter.left_out[name] = "as asked"
            elif not wanted and (
                reason := why_not_a_feature(column, values, name == names[0] != names[-1])
            ):
                adapter.left_out[name] = f"{reason}; name it in --features to use it"
            else:
                adapter.columns.append(column.weighed_by_rarity(values) if self.dirty else column)
        if not adapter.columns:
            raise InputError(f"no column can be a feature: {'; '.join(adapter.describe())}")
        return adapter

    def rescaled(self, samples: Sequence[Row]) -> Self:
        return replace(self, columns=list(map(Column.rescaled, self.columns, self.cells(samples))))

    @property
    def width(self) -> int:
        return sum(column.width for column in self.columns)

    def cells(self, samples: Sequence[Row]) -> list[Any]:
        """Return the raw values of each feature column."""
        rows = Rows.of(samples)
        return [rows.columns[at] for at in self.positions(rows)]

    def positions(self, rows: Rows) -> list[int]:
        """Find where each feature column stands in these rows."""
        used = [column.name for column in self.columns]
        if rows.names is None and rows.width not in (len(self.names), len(used)):
            raise InputError(
                f"X has {rows.width} features, but TableDetector is expecting {len(self.names)} "
                "features as input"
            )
        # A model that never knew the columns' names goes by their order.
        if (
            rows.names
            and rows.width == len(self.names)
            and self.names == _numbered(rows.width)
            and "x0" not in rows.names
        ):
            rows = replace(rows, names=None)
        present = rows.names or (self.names if rows.width == len(self.names) else used)
        return _positions(used, [*present, *rows.spare])

    def check(self, samples: Sequence[Row]) -> None:
        self.cells(samples)

    def weights(self, samples: Sequence[Any]) -> Array:
        return np.full(len(samples), len(self.names) + self.width)

    def pack(self, samples: Sequence[Row]) -> tuple[PackedArrays | None, Remarks]:
        remarks, blocks, hashes = Remarks(), [], np.zeros(len(samples), np.int64)
        for column, values in zip(self.columns, self.cells(samples), strict=True):
            features, column_remarks = column.features(values, "column")
            blocks.append(features)
            remarks.absorb(column_remarks)
            hashes = mixed(hashes, column.hashes(values))
        usable = np.delete(np.arange(len(samples)), list(remarks.errors))
        packed = PackedArrays(np.concatenate(blocks, 1), hashes).take(usable)
        return packed if len(usable) else None, remarks

    def schema(self) -> dict[str, Any]:
        columns = list(map(asdict, self.columns))
        return {"names": self.names, "columns": columns, "left_out": self.left_out}

    def restored(self, schema: dict[str, Any], arrays: Tensors) -> Self:
        columns = [Column(**column) for column in schema["columns"]]
        return replace(self, names=schema["names"], columns=columns, left_out=schema["left_out"])

    def summaries(self) -> list[str]:
        return column_summaries(self.columns)

    def describe(self) -> list[str]:
        handling = names_by_handling(self.columns, self.left_out)
        return [
            f"{'columns' if len(names) > 1 else 'column'} {listed(names, 30)}: {text}"
            for text, names in handling.items()
        ]


def _numbered(width: int) -> list[str]:
    return [f"x{at}" for at in range(width)]


def _as_numbered(given: Sequence[str], rows: Rows) -> list[str]:
    """Where columns have no names, take a DataFrame's labels, or else positions, for them."""
    if rows.names is not None:
        return list(given)
    labels = rows.labels or map(str, range(rows.width))
    numbered = dict(zip(labels, _numbered(rows.width), strict=True))
    return [numbered.get(name, name) for name in given]


def _positions(names: Sequence[str], present: Sequence[str]) -> list[int]:
    exact = {name: position for position, name in enumerate(present)}
    loose = {plain_name(name): position for name, position in exact.items()}
    positions = [exact.get(name, loose.get(plain_name(name))) for name in names]
    absent = [name for name, position in zip(names, positions, strict=True) if position is None]
    if absent:
        raise InputError(f"the column {listed(absent)} is missing; found {listed(present)}")
    return [position for position in positions if position is not None]
