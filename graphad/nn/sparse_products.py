"""Rows that are mostly zeros, as a wide GIN's embeddings are, and their products.

On a CPU, where no gradient is wanted, compiled loops skip the zeros. That makes float64 cheaper
than a dense product in float32. Rows with few zeros are left to torch.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from graphad.support.arrays import Array, offsets_of
from graphad.support.compiling import compiled

_ROWS_LOOKED_AT, _MOST_FILLED = 16, 0.35
_BLOCK = 2_048


@dataclass(frozen=True)
class SparseRows:
    """A float64 matrix on the CPU, as compressed rows whose columns ascend.

    ``starts`` and ``columns`` are unsigned, which spares the loops a test for negative indices.
    """

    starts: Array
    columns: Array
    values: Array
    width: int

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, is_chosen: Tensor) -> "SparseRows":
        """Take the rows that a mask marks."""
        is_kept = is_chosen.numpy().repeat(self.counts)
        starts = offsets_of(self.counts[is_chosen.numpy()]).astype(np.uint64)
        return SparseRows(starts, self.columns[is_kept], self.values[is_kept], self.width)

    @property
    def counts(self) -> Array:
        return np.diff(self.starts).astype(np.int64)

    @property
    def arrays(self) -> tuple[Array, Array, Array]:
        return self.starts, self.columns, self.values

    def blocks(self) -> Iterator[tuple[Array, Array, Array]]:
        """Yield the ``arrays`` of a few rows at a time, which stay in the processor's cache."""
        for first in range(0, len(self) or 1, _BLOCK):
            starts = self.starts[first : first + _BLOCK + 1]
            held = slice(starts[0], starts[-1])
            yield starts - starts[0], self.columns[held], self.values[held]


Matrix = Tensor | SparseRows


def dense(rows: Matrix) -> Tensor:
    if isinstance(rows, Tensor):
        return rows
    matrix = np.zeros((len(rows), rows.width))
    matrix[np.arange(len(rows)).repeat(rows.counts), rows.columns] = rows.values
    return torch.from_numpy(matrix)


def stacked(parts: Sequence[Matrix]) -> Matrix:
    """Join matrices along their rows."""
    sparse = [part for part in parts if isinstance(part, SparseRows)]
    if len(sparse) < len(parts):
        return torch.cat(list(map(dense, parts)))
    counts, columns, values = zip(*((p.counts, p.columns, p.values) for p in sparse), strict=True)
    starts = offsets_of(np.concatenate(counts)).astype(np.uint64)
    return SparseRows(starts, np.concatenate(columns), np.concatenate(values), sparse[0].width)


def for_products(rows: Matrix) -> Matrix:
    """Return the rows in float64, and compressed if that will be faster."""
    if isinstance(rows, SparseRows):
        return rows
    rows, first = rows.double(), rows[:_ROWS_LOOKED_AT]
    if rows.device.type != "cpu" or rows.requires_grad:
        return rows
    if first.count_nonzero() > _MOST_FILLED * first.numel():
        return rows
    starts, columns, values = _compressed(rows.numpy())
    return SparseRows(starts, columns, values, rows.shape[1])


def column_sums(rows: Matrix) -> Tensor:
    if isinstance(rows, Tensor):
        return rows.sum(0)
    return torch.from_numpy(np.bincount(rows.columns, rows.values, rows.width).astype(np.float64))


def product(rows: Matrix, matrix: Tensor) -> Tensor:
    """Return ``rows @ matrix``."""
    if isinstance(rows, Tensor):
        return rows @ matrix
    return torch.from_numpy(_product(*rows.arrays, matrix.detach().contiguous().numpy()))


def outer_products(rows: Matrix) -> Tensor:
    """Return the lower half of ``rows.T @ rows``, row by row."""
    if isinstance(rows, Tensor):
        return (rows.T @ rows).masked_select(_lower_half(rows.shape[1], rows.device))
    triangle = np.zeros(rows.width * (rows.width + 1) // 2)
    for block in rows.blocks():
        _add_outer_products(*block, rows.width, triangle)
    return torch.from_numpy(triangle)


def symmetric(triangle: Tensor, width: int) -> Tensor:
    """Return the symmetric matrix whose lower half this is."""
    is_lower = _lower_half(width, triangle.device)
    half = triangle.new_zeros(width, width).masked_scatter_(is_lower, triangle)
    return half.where(is_lower, half.T)


def _lower_half(width: int, device: torch.device) -> Tensor:
    return torch.ones(width, width, dtype=torch.bool, device=device).tril_()


def quadratic_forms(rows: Matrix, matrix: Tensor, linear: Tensor) -> Tensor:
    """Return ``row @ matrix @ row + row @ linear`` for each row. The matrix is symmetric."""
    if isinstance(rows, Tensor):
        return (rows @ matrix * rows).sum(1) + rows @ linear
    # The transpose is the same matrix, and may be the one that lies in memory row by row.
    entries = (matrix if matrix.is_contiguous() else matrix.T.contiguous()).numpy()
    forms = [_quadratic_forms(*block, entries, linear.numpy()) for block in rows.blocks()]
    return torch.from_numpy(np.concatenate(forms))


@compiled()
def _compressed(rows: Array) -> tuple[Array, Array, Array]:
    """Return where each row's nonzero values start, their columns, and the values."""
    starts, room = np.zeros(len(rows) + 1, np.uint64), np.count_nonzero(rows) + 1
    columns, values, end = np.empty(room, np.uint32), np.empty(room), np.uint64(0)
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            # Written whatever it is, and kept if it is not zero, since a branch would be slower.
            columns[end], values[end] = column, rows[row, column]
            end += np.uint64(rows[row, column] != 0)
        starts[row + 1] = end
    return starts, columns[:end], values[:end]


@compiled(fastmath={"contract"})
def _product(starts: Array, columns: Array, values: Array, matrix: Array) -> Array:
    result = np.zeros((len(starts) - 1, matrix.shape[1]))
    for row in range(len(result)):
        total, at, stop = result[row], np.int64(starts[row]), np.int64(starts[row + 1])
        # Four at a time, as storing the total costs more than adding to it.
        while at + 4 <= stop:
            a, b = matrix[columns[at]], matrix[columns[at + 1]]
            c, d = matrix[columns[at + 2]], matrix[columns[at + 3]]
            w, x, y, z = values[at], values[at + 1], values[at + 2], values[at + 3]
            for n in range(len(total)):
                total[n] += w * a[n] + x * b[n] + y * c[n] + z * d[n]
            at += 4
        for rest in range(at, stop):
            added, value = matrix[columns[rest]], values[rest]
            for n in range(len(total)):
                total[n] += value * added[n]
    return result


@compiled()
def _by_column(starts: Array, columns: Array, width: int) -> tuple[Array, Array]:
    """List the values by column, each with its row, so that a matrix is read a row at a time."""
    ends = np.zeros(width + 1, np.int64)
    for column in columns:
        ends[column + 1] += 1
    ends = ends.cumsum()
    places, rows = np.empty(len(columns), np.uint32), np.empty(len(columns), np.uint32)
    for row in range(len(starts) - 1):
        for at in range(starts[row], starts[row + 1]):
            places[ends[columns[at]]], rows[ends[columns[at]]] = at, row
            ends[columns[at]] += 1
    return places, rows


@compiled()
def _add_outer_products(
    starts: Array, columns: Array, values: Array, width: int, triangle: Array
) -> None:
    places, rows = _by_column(starts, columns, width)
    for number, at in enumerate(places):
        column = np.int64(columns[at])
        totals, value = triangle[column * (column + 1) // 2 :], values[at]
        for other in range(starts[rows[number]], np.uint64(at) + np.uint64(1)):
            totals[columns[other]] += value * values[other]


@compiled(fastmath={"reassoc", "contract"})
def _quadratic_forms(
    starts: Array, columns: Array, values: Array, matrix: Array, linear: Array
) -> Array:
    result, (places, rows) = np.zeros(len(starts) - 1), _by_column(starts, columns, len(matrix))
    for number, at in enumerate(places):
        entries, total = matrix[columns[at]], 0.0
        for other in range(starts[rows[number]], at):
            total += entries[columns[other]] * values[other]
        own = entries[columns[at]] * values[at] + linear[columns[at]]
        result[rows[number]] += values[at] * (2 * total + own)
    return result
