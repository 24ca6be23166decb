"""A fixed map onto the few leading directions of some points."""

import numpy as np
import scipy
import torch
from torch import Tensor, nn

_SHRINKAGE = 0.1
_LEAST_VARIANCE = 1e-4
_TIE_BREAK = 1e-6


def principal_directions(covariance: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Return the ``count`` largest variances, ascending, and their directions as columns.

    Fewer records than columns leave many directions with no variance. A machine's rounding would
    choose among those, so a tiny ramp on the diagonal chooses instead.
    """
    matrix, width = covariance.numpy(force=True), len(covariance)
    ramp = np.linspace(0, _TIE_BREAK * matrix.diagonal().mean(), width, endpoint=False)
    # Unlike torch, SciPy can stop at the directions that are wanted.
    found = scipy.linalg.eigh(matrix + np.diag(ramp), subset_by_index=(width - count, width - 1))
    variances, directions = (torch.from_numpy(part).to(covariance) for part in found)
    # An eigenvector's sign is arbitrary too.
    return variances, directions * directions.gather(0, directions.abs().argmax(0)[None]).sign()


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
        scaled = covariance * scales * scales[:, None]
        variances, directions = principal_directions(scaled, self.weight.shape[1])
        variances, directions = variances.flip(0).clamp(min=0), directions.flip(1)
        variances = variances + _SHRINKAGE * variances.mean() + _LEAST_VARIANCE
        weight = directions * variances**-0.25 / variances.sqrt().sum().sqrt()
        self.mean, self.weight = mean.clone(), (scales[:, None] * weight).contiguous()
