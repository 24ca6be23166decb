"""The paper's own evidence: the distance to the centre of the one sphere."""

from torch import Tensor

from graphad.evidence.records import Evidence
from graphad.nn.encoder import Encoding
from graphad.nn.scoring import LeftOut
from graphad.nn.sphere import node_shares, squared_distances

# Copies of the only normal record lie at the very centre.
_LEAST_SQUARED_DISTANCE = 1e-4


class SphereDistance(Evidence):
    """The logarithm of the squared distance, in the whitened space."""

    def forward(self, encoding: Encoding, left_out: LeftOut | None = None) -> Tensor:
        return _logarithm(squared_distances(encoding, left_out.summed if left_out else False))

    def collect(self, encoding: Encoding) -> tuple[Tensor, ...]:
        return (_logarithm(squared_distances(encoding, is_summed=True)),)

    def node_shares(self, encoding: Encoding, left_out: LeftOut | None = None) -> Tensor:
        return node_shares(encoding)


def _logarithm(squared: Tensor) -> Tensor:
    return (squared + _LEAST_SQUARED_DISTANCE).log()
