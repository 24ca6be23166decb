"""The paper's encoder for rows of numbers: an MLP autoencoder without biases."""

from itertools import pairwise

from torch import Tensor, nn

from graphad.nn.encoder import Encoder, Encoding


class _Asinh(nn.Module):
    def forward(self, values: Tensor) -> Tensor:
        return values.asinh()


def _stack(widths: list[int], odd: bool) -> nn.Sequential:
    modules: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        modules += [nn.Linear(inputs, outputs, bias=False), _Asinh() if odd else nn.LeakyReLU(0.1)]
    return nn.Sequential(*modules[:-1])


class MLPEncoder(Encoder):
    """Pretrained to rebuild each row from its projected embedding.

    ``odd`` and the view ``rebuilding_error`` are for models of formats 1 and 2.
    """

    def __init__(
        self,
        input_dim: int,
        hidden_dim: int,
        layers: int,
        projection_dim: int | None,
        odd: bool = False,
    ) -> None:
        super().__init__()
        self.embedding_dim = hidden_dim
        k = min(projection_dim or hidden_dim, hidden_dim)
        self.layers = _stack([input_dim, *[hidden_dim] * layers], odd)
        self.decoder = _stack([k, *[hidden_dim] * (layers - 1), input_dim], odd)

    def forward(self, batch: Tensor) -> Encoding:
        inputs = batch.to(next(self.parameters()).dtype)
        return Encoding(batch, self.layers(inputs), {"inputs": inputs})

    def auxiliary_loss(self, encoding: Encoding, pretraining: bool) -> Tensor | None:
        return self.view(encoding, "rebuilding_error").square().mean() if pretraining else None

    def view(self, encoding: Encoding, name: str) -> Tensor:
        if name == "rebuilding_error":
            return (self.decoder(encoding.projected) - encoding["inputs"]).norm(dim=1)
        return super().view(encoding, name)
