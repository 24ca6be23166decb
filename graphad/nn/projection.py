"""The orthogonal projection, and the sums that it is made from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn

from graphad.errors import GraphadError, SettingError, TrainingError
from graphad.nn.leading import principal_directions
from graphad.nn.sparse_products import (
    Matrix,
    SparseRows,
    column_sums,
    for_products,
    outer_products,
    product,
    quadratic_forms,
    symmetric,
)

MODES = ("standardised", "unscaled", "none")
_LEAST_ROOM = 1e-6
_MOMENTUM = 0.2


@dataclass(frozen=True)
class Moments:
    """A count, a sum and a matrix, in float64. They add across batches, workers and days.

    Attributes
    ----------
    total : (width,)
        The sum of the records' embeddings.
    triangle : (width * (width + 1) / 2,)
        The lower half of the sum of their outer products, row by row.
    """

    count: int
    total: Tensor
    triangle: Tensor

    @staticmethod
    def of(embeddings: Matrix) -> "Moments":
        rows = for_products(embeddings.detach() if isinstance(embeddings, Tensor) else embeddings)
        return Moments(len(rows), column_sums(rows), outer_products(rows))

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(
            self.count + other.count, self.total + other.total, self.triangle + other.triangle
        )

    @property
    def mean(self) -> Tensor:
        return self.total / self.count

    @property
    def covariance(self) -> Tensor:
        products = symmetric(self.triangle, len(self.total))
        return products.addr_(self.mean, self.mean, beta=1 / self.count, alpha=-1)

    @property
    def variances(self) -> Tensor:
        ends = torch.arange(1, len(self.total) + 1, device=self.total.device).cumsum(0)
        return self.triangle[ends - 1] / self.count - self.mean.square()


def _solved(covariance: Tensor, solve: Callable[[Tensor], Tensor], power: float) -> Tensor:
    """Apply ``solve`` to the covariance's lower Cholesky factor, among the correlated columns.

    A small library never fires most of a wide GIN's units. Each of those is correlated with no
    other, so its entry is just its variance to this ``power``.
    """
    correlated = (covariance.count_nonzero(0) > 1).nonzero()[:, 0]
    block = correlated[:, None], correlated
    root, has_failed = torch.linalg.cholesky_ex(covariance[block])
    if has_failed or (covariance.diagonal() <= 0).any():
        raise TrainingError("some direction has no variance, so the ridge must be above 0")
    return covariance.diagonal().pow(power).diag().index_put_(block, solve(root))


def _inverse_root(root: Tensor) -> Tensor:
    identity = torch.eye(len(root), dtype=root.dtype, device=root.device)
    return torch.linalg.solve_triangular(root.T, identity, upper=True)


class OrthogonalProjection(nn.Module):
    """Equations 2 and 3: give embeddings uncorrelated directions of unit variance, less a ridge.

    After ``fit(z)``, calling it takes (records, input_dim) to (records, output_dim), with the mean
    of the fitted records at the origin. Gradients reach ``z``, and never the projection itself.

    Parameters
    ----------
    output_dim
        Keep only this many leading directions, as the paper does. None keeps every one, which
        detects far better: anomalies lie where normal records hardly vary.
    ridge
        The share of the mean variance that is added to each direction's, so that noise is not
        magnified, and fewer records than directions will do. It may be one for each block.
    mode : {"standardised", "unscaled", "none"}
        The paper's ablations leave the directions ``unscaled``, or with ``none`` only centre them.
    blocks
        The widths of runs of columns that have scales of their own, and so each its own ridge.
    floor
        The least that a block's mean variance is taken to be, as a share of the square of the mean.
        Copies of one record have no variance, and are then measured by their own size.
    rms
        Divide the result by the root of its width, so that a usual distance is about 1.

    Examples
    --------
    >>> z = torch.tensor([[0.0, 0.0], [2.0, 20.0], [2.0, 0.0], [0.0, 20.0]])
    >>> OrthogonalProjection(2, ridge=0).fit(z)(z)[1]
    tensor([1., 1.])
    """

    count: Tensor
    total: Tensor
    triangle: Tensor
    mean: Tensor
    weight: Tensor
    precision: Tensor
    pull: Tensor
    running_covariance: Tensor

    def __init__(
        self,
        input_dim: int,
        output_dim: int | None = None,
        *,
        ridge: float | Sequence[float] = 0.01,
        mode: str = "standardised",
        blocks: Sequence[int] | None = None,
        floor: float = 0,
        rms: bool = False,
    ) -> None:
        super().__init__()
        if output_dim is not None and not 1 <= output_dim <= input_dim:
            raise SettingError(
                f"projection_dim must be at most {input_dim:,}, the width of this encoder's "
                f"embedding, and at least 1, not {output_dim:,}"
            )
        if mode not in MODES:
            raise SettingError(f"mode must be one of {', '.join(MODES)}, not {mode!r}")
        self.mode, self.blocks = mode, list(blocks or [input_dim])
        self.ridges = list(ridge) if isinstance(ridge, Sequence) else [ridge] * len(self.blocks)
        self.output_dim = input_dim if output_dim is None or mode == "none" else output_dim
        self.is_full = mode == "standardised" and self.output_dim == input_dim
        self.floor, self._divisor = floor, self.output_dim if rms else 1
        # Whether the mean and the weight are no longer just what the sums give.
        self._has_moved = False
        self.register_buffer("count", torch.zeros((), dtype=torch.int64))
        self.register_buffer("total", torch.zeros(input_dim).double())
        # Half of the products is most of a model file, so nothing that follows from it is saved.
        self.register_buffer("triangle", torch.zeros(input_dim * (input_dim + 1) // 2).double())
        for name in ("mean", "weight", "precision", "pull", "running_covariance"):
            self.register_buffer(name, torch.zeros(0), persistent=False)

    @property
    def is_fitted(self) -> bool:
        return bool(self.mean.numel())

    @property
    def moments(self) -> Moments:
        return Moments(int(self.count), self.total, self.triangle)

    def fit(self, z: Tensor) -> Self:
        """Fit to the (records, input_dim) embeddings of normal records.

        Leading directions can flip and swap from one fit to the next, so the new ones are turned
        to lie closest to the last.
        """
        if z.ndim != 2 or z.shape[1] != len(self.total) or not len(z):
            raise GraphadError(f"z must be (records, {len(self.total)}), not {tuple(z.shape)}")
        last, moments = self.weight, Moments.of(z)
        self.fit_moments(moments)
        self.running_covariance = moments.covariance
        self.weight = self._aligned(self._weight(moments.covariance), last)
        self._has_moved = not self.is_full
        return self

    @torch.no_grad()
    def follow(self, z: Tensor) -> None:
        """Move toward one training batch. The paper's fit to each batch alone is too unsteady."""
        if not self.running_covariance.numel():
            self.fit(z)
            return
        rows = z.double()
        self.mean = self.mean.lerp(rows.mean(0), _MOMENTUM)
        covariance = (rows - self.mean).T @ (rows - self.mean) / len(rows)
        self.running_covariance = self.running_covariance.lerp(covariance, _MOMENTUM)
        self._move(
            self.mean, self._aligned(self._weight(self.running_covariance.clone()), self.weight)
        )

    def _move(self, mean: Tensor, weight: Tensor) -> None:
        self.mean, self.weight, self._has_moved = mean, weight, True
        self.precision = weight @ weight.T
        self.pull = self.precision @ mean

    def _aligned(self, weight: Tensor, last: Tensor) -> Tensor:
        if self.is_full or self.mode == "none" or last.shape != weight.shape:
            return weight
        left, _, right = torch.linalg.svd(weight.T @ last)
        return weight @ left @ right

    def fit_moments(self, moments: Moments) -> None:
        self.count, self.total = torch.full_like(self.count, moments.count), moments.total
        self.triangle = moments.triangle
        self._invert(moments)

    def _save_to_state_dict(self, state: dict[str, Tensor], prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(state, prefix, keep_vars)
        if self._has_moved:
            state.update({prefix + "mean": self.mean, prefix + "weight": self.weight})

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        moved = [state.pop(prefix + name) for name in ("mean", "weight") if prefix + name in state]
        super()._load_from_state_dict(state, prefix, *rest)
        if self.count:
            self._invert(self.moments)
        if moved:
            self._move(*(part.to(self.total) for part in moved))

    def block_variances(self, covariance: Tensor, factors: Sequence[float]) -> Tensor:
        """Give each column the mean variance of its block, times that block's factor."""
        least = self.floor * self.mean.square().mean() + 1e-12
        blocks = zip(covariance.diagonal().split(self.blocks), factors, strict=True)
        return torch.cat(
            [(k * block.mean().maximum(least)).expand(len(block)) for block, k in blocks]
        )

    def _add_ridge(self, covariance: Tensor) -> Tensor:
        if not covariance.diagonal().isfinite().all():
            raise TrainingError("training diverged to NaN or infinity; lower the learning rate")
        covariance.diagonal().add_(self.block_variances(covariance, self.ridges))
        return covariance

    def _invert(self, moments: Moments) -> None:
        """Work out what distances need. At full rank that is not the weight, which can wait."""
        self.mean, self.weight, self._has_moved = moments.mean, self.total.new_zeros(0), False
        if self.is_full:
            covariance = self._add_ridge(moments.covariance)
            self.precision = _solved(covariance, torch.cholesky_inverse, -1).div_(self._divisor)
        else:
            self.weight = self._weight(moments.covariance)
            self.precision = self.weight @ self.weight.T
        self.pull = self.precision @ self.mean

    def _weight(self, covariance: Tensor) -> Tensor:
        covariance = self._add_ridge(covariance)
        if self.is_full:
            weight = _solved(covariance, _inverse_root, power=-0.5)
        elif self.mode == "none":
            weight = torch.ones_like(covariance[0]).diag()
        else:
            variances, weight = principal_directions(covariance, self.output_dim)
            if self.mode == "standardised":
                weight = weight * variances.rsqrt()
        return weight / self._divisor**0.5

    def forward(self, z: Matrix) -> Tensor:
        if not self.is_fitted:
            raise GraphadError("this OrthogonalProjection is not fitted yet; call fit first")
        if not self.weight.numel():
            self.weight = self._weight(self.moments.covariance)
        if isinstance(z, SparseRows):
            # Laid out by rows once, and not for each batch.
            self.weight = self.weight.contiguous()
            return product(z, self.weight).sub_(self.mean @ self.weight)
        return ((z - self.mean) @ self.weight).to(z.dtype)

    def squared_distances(self, z: Matrix) -> Tensor:
        """Return the (records,) squared lengths of the projected ``z``, more cheaply."""
        forms = quadratic_forms(for_products(z), self.precision, -2 * self.pull)
        return (forms + self.pull @ self.mean).clamp(min=0)

    def stretch(self, squared_distances: Tensor) -> Tensor:
        """Say how many times larger each fitted record's squared distance is when it is left out.

        That is ``1 / (1 - h)``, for the record's leverage ``h``, times the shift of the mean. It is
        exact at full rank, for the same ridge.
        """
        count = self.count.double()
        shift, leverage = count / (count - 1), squared_distances * self._divisor / (count - 1)
        room = 1 - leverage if self.is_full else torch.ones_like(leverage)
        return shift / room.clamp(min=_LEAST_ROOM)
