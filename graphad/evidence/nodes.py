"""Evidence about single nodes. A graph is as strange as its strangest node, or as their mean."""

from torch import Tensor

from graphad.evidence.records import Evidence
from graphad.nn.encoder import Encoding
from graphad.nn.scoring import LeftOut


class NodeEvidence(Evidence):
    reduction = "max"

    def node_values(self, encoding: Encoding, left_out: LeftOut | None = None) -> Tensor:
        raise NotImplementedError

    def node_shares(self, encoding: Encoding, left_out: LeftOut | None = None) -> Tensor:
        return self.node_values(encoding, left_out).softmax(0)

    def forward(self, encoding: Encoding, left_out: LeftOut | None = None) -> Tensor:
        return encoding.batch.pool(self.node_values(encoding, left_out), self.reduction)


class NodeMeasure(NodeEvidence):
    """A number that the encoder itself gives for each node."""

    def __init__(self, view: str, reduction: str = "max") -> None:
        super().__init__()
        self.view, self.reduction = view, reduction

    def node_values(self, encoding: Encoding, left_out: LeftOut | None = None) -> Tensor:
        return encoding[self.view]
