"""Products of rows that are mostly zeros, as a wide GIN's embeddings are.

On a CPU, where no gradient is wanted, compiled loops skip the zeros. That makes float64 cheaper
than a dense product in float32. Rows with few zeros are left to torch.
"""

import numpy as np
import torch
from torch import Tensor

from graphad.support.arrays import Array
from graphad.support.compiling import compiled

_ROWS_LOOKED_AT, _MOST_FILLED = 16, 0.35


def _is_for_torch(rows: Tensor) -> bool:
    if rows.device.type != "cpu" or rows.requires_grad or rows.dtype != torch.float64:
        return True
    first = rows[:_ROWS_LOOKED_AT]
    return bool(first.count_nonzero() > _MOST_FILLED * first.numel())


def product(rows: Tensor, matrix: Tensor) -> Tensor:
    """Return ``rows @ matrix``."""
    if _is_for_torch(rows):
        return rows @ matrix
    return torch.from_numpy(_product(*compressed(rows.numpy()), matrix.contiguous().numpy()))


def outer_products(rows: Tensor) -> Tensor:
    """Return ``rows.T @ rows``."""
    if _is_for_torch(rows):
        return rows.T @ rows
    return torch.from_numpy(_outer_products(*compressed(rows.numpy()), rows.shape[1]))


def quadratic_forms(rows: Tensor, symmetric: Tensor) -> Tensor:
    """Return ``row @ symmetric @ row`` for each row."""
    if _is_for_torch(rows):
        return (rows @ symmetric * rows).sum(1)
    matrix = symmetric.contiguous().numpy()
    return torch.from_numpy(_quadratic_forms(*compressed(rows.numpy()), matrix))


@compiled()
def compressed(rows: Array) -> tuple[Array, Array, Array]:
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


@compiled()
def _product(starts: Array, columns: Array, values: Array, matrix: Array) -> Array:
    result = np.zeros((len(starts) - 1, matrix.shape[1]))
    for row in range(len(result)):
        for at in range(starts[row], starts[row + 1]):
            total, added, value = result[row], matrix[columns[at]], values[at]
            for column in range(len(total)):
                total[column] += value * added[column]
    return result


@compiled()
def _by_column(starts: Array, columns: Array, width: int) -> tuple[Array, Array]:
    """List the values by column, each with its row, so that a matrix is read a row at a time."""
    ends = np.zeros(width + 1, np.int64)
    for column in columns:
        ends[column + 1] += 1
    ends = ends.cumsum()
    places, rows = np.empty(len(columns), np.uint64), np.empty(len(columns), np.uint64)
    for row in range(len(starts) - 1):
        for at in range(starts[row], starts[row + 1]):
            places[ends[columns[at]]], rows[ends[columns[at]]] = at, row
            ends[columns[at]] += 1
    return places, rows


@compiled()
def _outer_products(starts: Array, columns: Array, values: Array, width: int) -> Array:
    result, (places, rows) = np.zeros((width, width)), _by_column(starts, columns, width)
    for number, at in enumerate(places):
        totals, value = result[columns[at]], values[at]
        for other in range(starts[rows[number]], at + np.uint64(1)):
            totals[columns[other]] += value * values[other]
    for row in range(width):
        for column in range(row):
            result[column, row] = result[row, column]
    return result


@compiled(fastmath={"reassoc", "contract"})
def _quadratic_forms(starts: Array, columns: Array, values: Array, matrix: Array) -> Array:
    result, (places, rows) = np.zeros(len(starts) - 1), _by_column(starts, columns, len(matrix))
    for number, at in enumerate(places):
        entries, total = matrix[columns[at]], 0.0
        for other in range(starts[rows[number]], at):
            total += entries[columns[other]] * values[other]
        result[rows[number]] += values[at] * (2 * total + entries[columns[at]] * values[at])
    return result
