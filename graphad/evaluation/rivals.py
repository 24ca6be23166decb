"""Two published graph-level detectors, on graphad's GIN. Each one's loss is its score."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from graphad.graphs.batch import GraphBatch
from graphad.nn.encoder import Encoder, Encoding
from graphad.nn.paper_gin import GINEncoder


class _Rival(Encoder):
    def auxiliary_loss(self, encoding: Encoding, pretraining: bool) -> Tensor | None:
        return encoding["score"].mean()


class GLocalKD(_Rival):
    """A student's error in copying a random teacher (Ma, Pang, Chen, van den Hengel, WSDM 2022).

    The error is that of the nodes' last embeddings, plus that of their maximum over the graph.
    """

    def __init__(self, node_dim: int, edge_dim: int, hidden_dim: int, layers: int) -> None:
        super().__init__()
        self.embedding_dim = hidden_dim
        self.teacher, self.student = (
            GINEncoder(node_dim, edge_dim, hidden_dim, layers, None, "max", False) for _ in range(2)
        )
        self.teacher.requires_grad_(False)

    def forward(self, batch: GraphBatch) -> Encoding:
        target, copied = (gin.layer_outputs(batch)[-1] for gin in (self.teacher, self.student))
        graphs = batch.pool(copied, "max")
        local = batch.pool((copied - target).square().mean(1), "mean")
        whole = (graphs - batch.pool(target, "max")).square().mean(1)
        return Encoding(batch, graphs, {"score": local + whole})


class OCGTL(_Rival):
    """Several GINs beside a reference GIN (Qiu, Kloft, Mandt and Rudolph, IJCAI 2022).

    Their embeddings of a graph are to lie near one learned centre, to resemble the reference's,
    and to differ from each other.
    """

    def __init__(
        self, node_dim: int, edge_dim: int, hidden_dim: int, layers: int, views: int
    ) -> None:
        super().__init__()
        self.embedding_dim = hidden_dim * layers
        self.gins = nn.ModuleList(
            GINEncoder(node_dim, edge_dim, hidden_dim, layers, None, "sum", False)
            for _ in range(views + 1)
        )
        self.centre = nn.Parameter(torch.randn(self.embedding_dim))

    def forward(self, batch: GraphBatch) -> Encoding:
        embeddings = torch.stack([gin(batch).embeddings for gin in self.gins], 1)
        scores = transformation_loss(embeddings, self.centre)
        return Encoding(batch, embeddings[:, 0], {"score": scores})


def transformation_loss(embeddings: Tensor, centre: Tensor) -> Tensor:
    """Return OCGTL's loss for each graph: its distances to the centre plus a contrastive term.

    ``embeddings`` has the shape (graphs, 1 + views, width), with the reference GIN's first.
    """
    directions = normalize(embeddings, dim=2)
    similarities = directions[:, 1:] @ directions.transpose(1, 2)
    is_itself = torch.eye(embeddings.shape[1], dtype=torch.bool, device=centre.device)[1:]
    contrast = similarities.masked_fill(is_itself, -torch.inf).logsumexp(2) - similarities[:, :, 0]
    return ((embeddings[:, 1:] - centre).norm(dim=2) + contrast).sum(1)
