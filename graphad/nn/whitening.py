"""The orthogonal projection that keeps every direction, and the sums that it is made from."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from graphad.errors import TrainingError
from graphad.nn.sparse_products import outer_products, quadratic_forms

_LEAST_VARIANCE = 1e-3
_LEAST_ROOM = 1e-6


@dataclass(frozen=True)
class Moments:
    """A count, a sum and a matrix, in float64. They add across batches, workers and days.

    Attributes
    ----------
    total : (width,)
        The sum of the records' embeddings.
    products : (width, width)
        The sum of their outer products.
    """

    count: int
    total: Tensor
    products: Tensor

    @staticmethod
    def of(embeddings: Tensor) -> "Moments":
        rows = embeddings.double()
        return Moments(len(rows), rows.sum(0), outer_products(rows))

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(
            self.count + other.count, self.total + other.total, self.products + other.products
        )

    @property
    def mean(self) -> Tensor:
        return self.total / self.count

    @property
    def covariance(self) -> Tensor:
        return self.products.addr(self.mean, self.mean, beta=1 / self.count, alpha=-1)


class Whitening(nn.Module):
    """Equations 2 and 3 at full rank: every direction of the embeddings gets the same variance.

    Anomalies lie where normal records hardly vary, so no direction is dropped. The result is
    divided by the root of its width, which makes a distance the root mean square over directions.

    Parameters
    ----------
    ridge
        The share of the mean variance that is added to each direction's.
    output_dim, mode
        For the paper's ablations: keep only the leading directions; leave them ``unscaled``; or
        with ``none`` only move the centre to the origin.
    """

    count: Tensor
    total: Tensor
    triangle: Tensor
    weight: Tensor
    precision: Tensor
    pull: Tensor

    def __init__(
        self,
        input_dim: int,
        ridge: float,
        output_dim: int | None = None,
        mode: str = "standardised",
    ) -> None:
        super().__init__()
        self.ridge, self.mode, self.output_dim = ridge, mode, output_dim or input_dim
        self.is_full = mode == "standardised" and self.output_dim == input_dim
        self.register_buffer("count", torch.zeros((), dtype=torch.int64))
        self.register_buffer("total", torch.zeros(input_dim).double())
        # Half of the products is most of a model file, so nothing that follows from it is saved.
        self.register_buffer("triangle", torch.zeros(input_dim * (input_dim + 1) // 2).double())
        for name in ("weight", "precision", "pull"):
            self.register_buffer(name, torch.zeros(0), persistent=False)

    @property
    def moments(self) -> Moments:
        is_lower = self._lower_half()
        half = self.total.new_zeros(is_lower.shape).masked_scatter_(is_lower, self.triangle)
        return Moments(int(self.count), self.total, half.where(is_lower, half.T))

    def _lower_half(self) -> Tensor:
        width = len(self.total)
        return torch.ones(width, width, dtype=torch.bool, device=self.total.device).tril_()

    def fit(self, embeddings: Tensor) -> None:
        self.fit_moments(moments := Moments.of(embeddings))
        self.weight = self._weight(moments)

    def fit_moments(self, moments: Moments) -> None:
        self.count, self.total = torch.full_like(self.count, moments.count), moments.total
        self.triangle = moments.products.masked_select(self._lower_half())
        self._invert(moments)

    def _load_from_state_dict(self, *arguments: Any) -> None:
        super()._load_from_state_dict(*arguments)
        self._invert(self.moments)

    def _ridged(self, moments: Moments) -> Tensor:
        covariance = moments.covariance
        if not covariance.diagonal().isfinite().all():
            raise TrainingError("training diverged to NaN or infinity; lower the learning rate")
        # Copies of one record have no variance, and are then measured by their own size.
        least = _LEAST_VARIANCE * moments.mean.square().mean() + 1e-12
        covariance.diagonal().add_(self.ridge * covariance.diagonal().mean().maximum(least))
        return covariance

    def _invert(self, moments: Moments) -> None:
        """Work out what distances need. At full rank that is not the weight, which can wait."""
        self.weight = self.total.new_zeros(0)
        if self.is_full:
            root = torch.linalg.cholesky(self._ridged(moments))
            # It is symmetric, and LAPACK gives it by columns.
            self.precision = torch.cholesky_inverse(root).T.contiguous().div_(self.output_dim)
        else:
            self.weight = self._weight(moments)
            self.precision = self.weight @ self.weight.T
        self.pull = self.precision @ moments.mean

    def _weight(self, moments: Moments) -> Tensor:
        covariance = self._ridged(moments)
        weight = torch.eye(len(covariance), dtype=covariance.dtype, device=covariance.device)
        if self.is_full:
            root = torch.linalg.cholesky(covariance, upper=True)
            weight = torch.linalg.solve_triangular(root, weight, upper=True)
        elif self.mode != "none":
            variances, directions = torch.linalg.eigh(covariance)
            weight = directions[:, -self.output_dim :]
            # An eigenvector's sign is arbitrary, and must be the same each time a model is loaded.
            weight = weight * weight.gather(0, weight.abs().argmax(0, keepdim=True)).sign()
            if self.mode == "standardised":
                weight = weight * variances[-self.output_dim :].rsqrt()
        return weight / self.output_dim**0.5

    def forward(self, embeddings: Tensor) -> Tensor:
        """From (records, input_dim) to (records, output_dim), with the centre at the origin.

        Until it is fitted, embeddings pass through as they are.
        """
        if not self.precision.numel():
            return embeddings
        if not self.weight.numel():
            self.weight = self._weight(self.moments)
        return ((embeddings - self.total / self.count) @ self.weight).to(embeddings.dtype)

    def squared_distances(self, embeddings: Tensor) -> Tensor:
        """Return the squared lengths of what ``forward`` gives, at a fraction of its cost."""
        rows, at_zero = embeddings.double(), self.pull @ self.total / self.count
        squared = quadratic_forms(rows, self.precision) - 2 * (rows @ self.pull) + at_zero
        return squared.clamp(min=0)

    def stretch(self, squared_distances: Tensor) -> Tensor:
        """Say how many times larger each squared distance would be with its record left out.

        That is ``1 / (1 - h)``, for the record's leverage ``h``, times the shift of the mean. It is
        exact at full rank, for the same ridge.
        """
        count = self.count.double()
        shift, leverage = count / (count - 1), squared_distances * self.output_dim / (count - 1)
        room = 1 - leverage if self.is_full else torch.ones_like(leverage)
        return shift / room.clamp(min=_LEAST_ROOM)
