"""The paper's two heads: one hypersphere, and the shell between two."""

from typing import Self

import torch
from torch import Tensor

from graphad.errors import GraphadError, SettingError
from graphad.nn.encoder import Fitted


class Hypersphere(Fitted):
    """DOHSC (equations 4 to 6 and 14): a sphere that holds all but ``nu`` of the normal records.

    Each method takes ``z`` of the shape (records, width). Calling the head gives (records,) scores:
    ``d^2 - r^2``, for ``d`` the distance to the centre. They are positive outside the sphere.

    Attributes
    ----------
    center : (width,)
        The mean of the records that it was fitted to.
    radii : (1,)
        The ``1 - nu`` quantile of their distances.

    Examples
    --------
    >>> head = Hypersphere(nu=0).fit(torch.tensor([[-1.0], [1.0]]))
    >>> head(torch.tensor([[0.0], [3.0]]))
    tensor([-1.,  8.])
    """

    center: Tensor
    radii: Tensor

    def __init__(self, nu: float = 0.01) -> None:
        super().__init__()
        if not 0 <= nu < 0.5:
            raise SettingError(f"nu must be at least 0 and under 0.5, not {nu!r}")
        self.nu = nu
        self.register_buffer("center", torch.zeros(0))
        self.register_buffer("radii", torch.zeros(0))

    @torch.no_grad()
    def fit(self, z: Tensor) -> Self:
        """Set the centre and the radii from normal records. Neither takes a gradient."""
        self.center = z.mean(0)
        return self.fit_radii(self.distances(z))

    @torch.no_grad()
    def fit_radii(self, distances: Tensor) -> Self:
        """Set the radii alone, from the (records,) distances of normal records."""
        self.radii = distances.quantile(distances.new_tensor(self._quantiles()))
        return self

    def _quantiles(self) -> list[float]:
        return [1 - self.nu]

    def _offsets(self, z: Tensor) -> Tensor:
        if not self.center.numel():
            raise GraphadError(f"this {type(self).__name__} has no centre yet; call fit first")
        return z - self.center.to(z.dtype)

    def distances(self, z: Tensor) -> Tensor:
        """Return each record's distance to the centre."""
        return self._offsets(z).norm(dim=1)

    def score(self, distances: Tensor) -> Tensor:
        """Turn (records,) distances into scores."""
        return distances.square() - self.radii[-1].square()

    def forward(self, z: Tensor) -> Tensor:
        return self.score(self.distances(z))

    def contraction_loss(self, z: Tensor) -> Tensor:
        """Return the mean squared distance to the centre (equation 4)."""
        return self._offsets(z).square().sum(1).mean()

    def loss(self, z: Tensor) -> Tensor:
        """Return the head's own loss, a number with a gradient. Here it is the contraction."""
        return self.contraction_loss(z)


class BiHypersphere(Hypersphere):
    """DO2HSC (equations 7 to 9): a shell that leaves ``nu`` of the normal records on either side.

    The score is ``(d - r_max)(d - r_min)``, which is negative only within the shell. ``radii``
    holds ``r_min`` and ``r_max``. The rest is as for ``Hypersphere``.
    """

    def _quantiles(self) -> list[float]:
        return [self.nu, 1 - self.nu]

    def score(self, distances: Tensor) -> Tensor:
        return (distances - self.radii[1]) * (distances - self.radii[0])

    def loss(self, z: Tensor) -> Tensor:
        """Return the mean of ``max(d, r_max) - min(d, r_min)`` (equation 8)."""
        distances = self.distances(z)
        inner, outer = self.radii
        return (distances.maximum(outer) - distances.minimum(inner)).mean()
