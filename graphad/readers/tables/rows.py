"""The rows of a table, as columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from graphad.errors import InputError
from graphad.readers.blocks import Columnar
from graphad.readers.records import Row
from graphad.readers.tables.cells import texts
from graphad.support.arrays import Array
from graphad.support.text import as_text, spelling_of


@dataclass(eq=False)
class Rows(Columnar):
    """Each column is a NumPy array of numbers, or an Arrow array of text.

    Attributes
    ----------
    names
        None where the columns have positions only.
    spare
        Columns that are no features, such as an index or a label, unless a model asks.
    labels
        What a DataFrame calls its columns, where that is not text.
    """

    names: tuple[str, ...] | None
    columns: list[Any]
    n_rows: int
    spare: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()

    @staticmethod
    def of(samples: Sequence[Row]) -> "Rows":
        if isinstance(samples, Rows):
            return samples
        if len({(row.columns, len(row.values)) for row in samples}) > 1:
            raise InputError("the rows do not all have the same columns")
        values = [row.values for row in samples]
        matrix = np.array(values, None if isinstance(values[0], np.ndarray) else object)
        return Rows.of_matrix(matrix, samples[0].columns)

    @staticmethod
    def of_matrix(matrix: Array, names: tuple[str, ...] | None = None) -> "Rows":
        is_numbers = matrix.dtype.kind in "fiu"
        matrix = matrix.astype(matrix.dtype.newbyteorder("="), copy=False)
        columns = [c if is_numbers else pa.array(map(as_text, c), pa.string()) for c in matrix.T]
        return Rows(names, columns, len(matrix))

    def __len__(self) -> int:
        return self.n_rows

    def __getitem__(self, index: Any) -> Any:
        values: Any = [c[index] for c in self.columns[: self.width]]
        if all(isinstance(value, np.number) for value in values):
            values = np.array(values)
        else:
            values = [v.as_py() if isinstance(v, pa.Scalar) else as_text(v) for v in values]
        return Row(self.names, values)

    def __iter__(self) -> Iterator[Row]:
        return map(self.__getitem__, range(self.n_rows))

    @property
    def width(self) -> int:
        return len(self.columns) - len(self.spare)

    def take(self, indices: Array) -> "Rows":
        return replace(self, columns=[c.take(indices) for c in self.columns], n_rows=len(indices))

    @classmethod
    def join(cls, parts: Sequence["Rows"]) -> "Rows":
        """Named columns are matched by name, and those that the first part lacks are left out."""
        first, columns = parts[0], []
        for position, name in enumerate([*(first.names or [None] * first.width), *first.spare]):
            if name in first.spare and not all(name in part.spare for part in parts):
                continue
            pieces = [part._column(name, position, first.width) for part in parts]
            if all(isinstance(piece, np.ndarray) for piece in pieces):
                columns.append(np.concatenate(pieces))
            else:
                columns.append(pa.concat_arrays([texts(pa.array(piece)) for piece in pieces]))
        spare = tuple(name for name in first.spare if all(name in part.spare for part in parts))
        return replace(first, spare=spare, columns=columns, n_rows=sum(map(len, parts)))

    def _column(self, name: str | None, position: int, width: int) -> Any:
        present = [*(self.names or ()), *self.spare]
        if name and self.names and (found := spelling_of(name, present)):
            return self.columns[present.index(found)]
        if self.width != width or (name and self.names):
            raise InputError(f"the tables differ: one lacks the column {name or position + 1!r}")
        return self.columns[position]
