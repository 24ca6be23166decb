"""Wide features of rows of numbers, and the encoder for tables that is made of them."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss, normalize

from graphad.nn.encoder import Encoder, Encoding

_MOST_COLUMNS_KEPT = 1_024
_DECODER_DIM = 64
_LEAST_SPREAD = 0.1
# In standard deviations of a column.
_BLUR = 0.5


class Folds(nn.Module):
    """A layer of units ``|w x - b|``, each the distance to a plane through one training row.

    A whitening of them follows curved and clustered data. The planes take in 1, 2, 4 and so on up
    to all of the columns, so that neither one odd value nor an odd mix is lost.
    """

    def __init__(self, input_dim: int, n_units: int) -> None:
        super().__init__()
        n_columns = 2 ** torch.randint(input_dim.bit_length() + 1, (n_units, 1))
        is_used = torch.rand(n_units, input_dim).argsort(1) < n_columns
        self.weight = nn.Parameter(normalize(torch.randn(n_units, input_dim) * is_used))
        self.bias = nn.Parameter(torch.zeros(n_units))

    @torch.no_grad()
    def anchor(self, rows: Tensor) -> None:
        """Pass each plane through one of these rows."""
        chosen = torch.randint(len(rows), (len(self.bias),)).to(rows.device)
        self.bias.copy_((rows[chosen] * self.weight).sum(1))

    @torch.no_grad()
    def blur(self) -> None:
        """Move each plane off its row, since one that takes in one column gives that value away."""
        self.bias.add_(torch.randn(len(self.bias)).to(self.bias), alpha=_BLUR)

    def forward(self, rows: Tensor) -> Tensor:
        return torch.addmm(self.bias, rows, self.weight.T, beta=-1).abs()


class ScaledFolds(Folds):
    """Folds of columns that are first put on one scale."""

    spreads: Tensor

    def __init__(self, input_dim: int, n_units: int) -> None:
        super().__init__(input_dim, n_units)
        self.register_buffer("spreads", torch.ones(input_dim))

    def anchor(self, rows: Tensor) -> None:
        self.spreads = rows.std(0, correction=0).clamp(min=_LEAST_SPREAD)
        super().anchor(rows / self.spreads)

    def forward(self, rows: Tensor) -> Tensor:
        return super().forward(rows / self.spreads)


class RowEncoder(Encoder):
    """An encoder that embeds a row as itself and its folds, and trains as an autoencoder."""

    def __init__(self, input_dim: int, hidden_dim: int, layers: int) -> None:
        super().__init__()
        widths = [input_dim, *[hidden_dim] * layers]
        self.stack = nn.Sequential(*(Folds(*pair) for pair in pairwise(widths)))
        self.n_kept = input_dim if input_dim <= _MOST_COLUMNS_KEPT else 0
        self.embedding_dim = self.n_kept + hidden_dim
        self.decoder: nn.Module | None = nn.Sequential(
            nn.Linear(hidden_dim, _DECODER_DIM, bias=False),
            nn.LeakyReLU(0.1),
            nn.Linear(_DECODER_DIM, input_dim, bias=False),
        )

    @torch.no_grad()
    def adapt(self, batches: Iterable[Any]) -> None:
        rows = torch.cat(list(batches))
        for folds in cast(Iterable[Folds], self.stack):
            folds.anchor(rows)
            rows = folds(rows)

    def freeze(self) -> None:
        self.decoder = None

    def forward(self, batch: Tensor) -> Encoding:
        inputs = batch.to(next(self.parameters()).dtype)
        embeddings = torch.cat([inputs[:, : self.n_kept], self.stack(inputs)], 1)
        return Encoding(batch, embeddings, {"inputs": inputs})

    def auxiliary_loss(self, encoding: Encoding, pretraining: bool) -> Tensor | None:
        if not pretraining or self.decoder is None:
            return None
        return mse_loss(self.decoder(encoding.embeddings[:, self.n_kept :]), encoding["inputs"])
