"""A fixed map onto the few leading directions of some points."""

import torch
from torch import Tensor, nn

_SHRINKAGE = 0.1
_LEAST_VARIANCE = 1e-4
_TIE_BREAK = 1e-6


def principal_directions(covariance: Tensor) -> tuple[Tensor, Tensor]:
    """Return the ascending variances and their directions, whatever the machine's rounding.

    Fewer records than columns leave many directions with no variance. Rounding would choose among
    those, so a tiny ramp on the diagonal chooses instead.
    """
    diagonal = covariance.diagonal()
    ramp = torch.arange(len(diagonal), device=diagonal.device) * diagonal.mean() / len(diagonal)
    return torch.linalg.eigh(covariance + (_TIE_BREAK * ramp).diag())


class LeadingDirections(nn.Module):
    """A map that centres points and gives their coordinates along ``output_dim`` directions."""

    mean: Tensor
    weight: Tensor

    def __init__(self, input_dim: int, output_dim: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(input_dim))
        self.register_buffer("weight", torch.zeros(input_dim, min(output_dim, input_dim)))

    def forward(self, points: Tensor) -> Tensor:
        return (points - self.mean) @ self.weight

    def fit(self, points: Tensor) -> None:
        """Give each direction about unit variance. Some shrinkage keeps noise small."""
        self.mean = points.mean(0)
        centred = points - self.mean
        variances, directions = torch.linalg.eigh(centred.T @ centred / len(points))
        variances = variances.clamp(min=_LEAST_VARIANCE) + _SHRINKAGE * variances.mean()
        self.weight = (directions * variances.rsqrt())[:, -self.weight.shape[1] :].contiguous()

    def fit_halfway(self, mean: Tensor, covariance: Tensor, scales: Tensor) -> None:
        """Halve the logarithms of the variances, after each column is multiplied by its scale.

        Neighbours are then alike in fine ways as well as in the coarsest, such as size.
        """
        variances, directions = principal_directions(covariance * scales * scales[:, None])
        k = self.weight.shape[1]
        variances, directions = variances.flip(0)[:k].clamp(min=0), directions.flip(1)[:, :k]
        # An eigenvector's sign is arbitrary, and rounding must not change it.
        directions = directions * directions.sum(0).sign()
        variances = variances + _SHRINKAGE * variances.mean() + _LEAST_VARIANCE
        weight = directions * variances**-0.25 / variances.sqrt().sum().sqrt()
        self.mean, self.weight = mean.clone(), (scales[:, None] * weight).contiguous()
