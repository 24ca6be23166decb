"""The orthogonal projection (equations 2 and 3)."""

import torch
from torch import Tensor, nn

from graphad.errors import TrainingError

_MOMENTUM = 0.2
_RELATIVE_FLOOR = 1e-6


class OrthogonalProjection(nn.Module):
    """Project on the leading singular directions of the embeddings, at unit variance.

    With centred ``Z = U S V'``, the weight is ``sqrt(n) V[:, :k] / S[:k]``. The decomposition is
    taken of the covariance, whose running mean has full rank even when a batch has one record.

    Parameters
    ----------
    standardise
        Divide by the singular values. Without it the projection is plain PCA.
    shrinkage
        The share of the mean variance added to each direction's, so that noise is not magnified.
    interval
        Training steps between decompositions.
    least_variance
        What a direction without any spread is taken to have.
    """

    mean: Tensor
    weight: Tensor

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        standardise: bool = True,
        shrinkage: float = 0.0,
        interval: int = 1,
        least_variance: float = 1e-12,
    ) -> None:
        super().__init__()
        self.standardise, self.shrinkage, self.interval = standardise, shrinkage, interval
        self.least_variance = least_variance
        self.register_buffer("mean", torch.zeros(input_dim))
        self.register_buffer("weight", torch.eye(input_dim, min(output_dim, input_dim)))
        self._covariance = torch.zeros(0)
        self._steps = 0

    def forward(self, embeddings: Tensor) -> Tensor:
        if self.training:
            self._follow(embeddings.detach())
        return (embeddings - self.mean) @ self.weight

    @torch.no_grad()
    def fit(self, embeddings: Tensor) -> None:
        """Set the projection from all of the training embeddings."""
        self.mean = embeddings.mean(0)
        centred = (embeddings - self.mean).double()
        self._covariance = centred.T @ centred / len(centred)
        self._decompose()

    def _follow(self, embeddings: Tensor) -> None:
        if not self._covariance.numel():
            self.fit(embeddings)
        self.mean = self.mean.lerp(embeddings.mean(0), _MOMENTUM)
        centred = (embeddings - self.mean).double()
        self._covariance = self._covariance.lerp(centred.T @ centred / len(centred), _MOMENTUM)
        self._steps += 1
        if self._steps % self.interval == 0:
            self._decompose()

    def _decompose(self) -> None:
        if not self._covariance.isfinite().all():
            raise TrainingError("training diverged to NaN or infinity; lower the learning rate")
        variances, directions = torch.linalg.eigh(self._covariance)
        floor = variances[-1] * _RELATIVE_FLOOR + self.least_variance
        variances = variances.clamp(min=floor) + self.shrinkage * variances.mean()
        k = self.weight.shape[1]
        weight = directions[:, -k:]
        if self.standardise:
            weight = weight * variances[-k:].rsqrt()
        # Singular vectors flip and swap between steps while the centre stays put, so take the
        # rotation of the new basis that lies closest to the old one.
        left, _, right = torch.linalg.svd(directions[:, -k:].T @ self.weight.double())
        self.weight = (weight @ left @ right).to(self.mean.dtype)


class NoProjection(nn.Identity):
    """The ablation that leaves embeddings as they are."""

    def fit(self, embeddings: Tensor) -> None:
        """There is nothing to learn."""
