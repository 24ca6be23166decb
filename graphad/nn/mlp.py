"""The paper's encoder for rows of numbers: an MLP autoencoder without biases."""

from itertools import pairwise

from torch import Tensor, nn

from graphad.nn.encoder import Encoder, Encoding


def _stack(widths: list[int]) -> nn.Sequential:
    modules: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        modules += [nn.Linear(inputs, outputs, bias=False), nn.LeakyReLU(0.1)]
    return nn.Sequential(*modules[:-1])


class MLPEncoder(Encoder):
    """An MLP that is pretrained to rebuild each row from its projected embedding."""

    def __init__(
        self,
        input_dim: int,
        hidden_dim: int,
        layers: int,
        projection_dim: int | None,
    ) -> None:
        super().__init__()
        self.embedding_dim = hidden_dim
        k = min(projection_dim or hidden_dim, hidden_dim)
        self.layers = _stack([input_dim, *[hidden_dim] * layers])
        self.decoder = _stack([k, *[hidden_dim] * (layers - 1), input_dim])

    def forward(self, batch: Tensor) -> Encoding:
        inputs = batch.to(next(self.parameters()).dtype)
        return Encoding(batch, self.layers(inputs), {"inputs": inputs})

    def auxiliary_loss(self, encoding: Encoding, pretraining: bool) -> Tensor | None:
        return self.rebuilding_error(encoding).square().mean() if pretraining else None

    def rebuilding_error(self, encoding: Encoding) -> Tensor:
        return (self.decoder(encoding.projected) - encoding["inputs"]).norm(dim=1)
