"""Sparse rows give what the same rows give when dense."""

import pytest
import torch
from torch.testing import assert_close

from graphad.nn import sparse_products as sparse

WIDTH = 40


@pytest.fixture
def rows(monkeypatch):
    monkeypatch.setattr(sparse, "_BLOCK", 16)
    torch.manual_seed(0)
    rows = torch.randn(50, WIDTH).double() * (torch.rand(50, WIDTH) < 0.2)
    rows[[0, 16, -1]] = 0
    return rows


@pytest.mark.parametrize("count", [0, 1, 50])
def test_products_equal_the_dense_ones(rows, count):
    rows, matrix = rows[:count], torch.randn(WIDTH, WIDTH).double()
    compressed, mirrored, linear = sparse.for_products(rows), matrix + matrix.T, matrix[0]
    assert isinstance(compressed, sparse.SparseRows)
    forms = torch.einsum("ri,ij,rj->r", rows, mirrored, rows) + rows @ linear
    for given in (rows, compressed):
        assert_close(sparse.column_sums(given), rows.sum(0))
        assert_close(sparse.product(given, matrix), rows @ matrix)
        assert_close(sparse.symmetric(sparse.outer_products(given), WIDTH), rows.T @ rows)
        assert_close(sparse.quadratic_forms(given, mirrored, linear), forms)


def test_rows_are_taken_and_stacked(rows):
    compressed, is_chosen = sparse.for_products(rows), torch.rand(len(rows)) < 0.5
    for last in (rows, compressed):
        both = sparse.stacked([compressed[is_chosen], last])
        assert sparse.dense(both).equal(torch.cat([rows[is_chosen], rows]))


def test_full_rows_and_rows_that_need_a_gradient_stay_dense(rows):
    assert isinstance(sparse.for_products(rows + 1), torch.Tensor)
    assert sparse.for_products(rows.requires_grad_()).requires_grad
