"""The encoder for small images: a LeNet-style convolutional autoencoder without biases."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from graphad.nn.encoder import Encoder, Encoding

_EMBEDDING_DIM = 128
_TEXTURE_FILTERS, _MAP_UNITS = 32, 256
# Pixels are noisy, so each block's ridge is this many times the usual one.
_RIDGE, _MAP_RIDGE = 10, 30
_LEAST_CONTRAST = 0.03
_GRID = 4
_ORIENTATIONS = 9
_SHIFT = 4
# The network guesses one of four turns, three shifts down and three shifts across.
_CHOICES = [4, 3, 3]
_TESTED_POSES = [
    *((0, 1, 1), (1, 1, 1), (2, 1, 1), (3, 1, 1)),
    *((0, 0, 0), (1, 2, 0), (2, 0, 2), (3, 2, 2)),
]
_SCORING_BLOCK, _GPU_SCORING_BLOCK = 16, 256


class Textures(nn.Module):
    """The root of each filter's mean response in each cell of a grid, at even local contrast."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.filters = nn.Conv2d(channels, _TEXTURE_FILTERS, 5, padding=2, bias=False)

    def forward(self, images: Tensor) -> Tensor:
        detail = images - functional.avg_pool2d(images, 3, 1, 1, count_include_pad=False)
        energy = detail.square().mean(1, keepdim=True)
        contrast = functional.avg_pool2d(energy, 5, 1, 2, count_include_pad=False).sqrt()
        responses = self.filters(detail / (contrast + _LEAST_CONTRAST)).abs()
        return (functional.adaptive_avg_pool2d(responses, _GRID) + 1e-3).sqrt().flatten(1)


class CNNEncoder(Encoder):
    """A convolutional encoder that is pretrained to rebuild each image.

    With ``spots_poses`` it also learns to tell how an image was turned and shifted, which takes
    knowing what a normal one shows. With ``wide`` the narrow code serves only those two tasks, and
    the embedding has three blocks: textures, colours, and the last feature map at unit length.
    """

    def __init__(
        self,
        channels: int,
        hidden_dim: int,
        layers: int,
        projection_dim: int | None,
        spots_poses: bool = False,
        wide: bool = False,
    ) -> None:
        super().__init__()
        widths = [channels, *(hidden_dim * 2 ** min(layer, 2) for layer in range(layers))]
        self.embedding_dim, self.textures = _EMBEDDING_DIM, Textures(channels) if wide else None
        if wide:
            n_units = min(widths[-1] * _GRID**2, _MAP_UNITS)
            self.blocks = [(n * _GRID**2, _RIDGE) for n in (_TEXTURE_FILTERS, channels)]
            self.blocks.append((n_units, _MAP_RIDGE))
            self.embedding_dim = sum(width for width, _ in self.blocks)
        blocks: list[nn.Module] = []
        for inputs, outputs in pairwise(widths):
            blocks += [
                nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
                nn.MaxPool2d(2, ceil_mode=True),
                nn.BatchNorm2d(outputs, affine=False),
                nn.LeakyReLU(0.1),
            ]
        self.convolutions = nn.Sequential(*blocks, nn.AdaptiveAvgPool2d(_GRID), nn.Flatten())
        self.dense = nn.Linear(widths[-1] * _GRID**2, _EMBEDDING_DIM, bias=False)
        k = _EMBEDDING_DIM if wide else min(projection_dim or _EMBEDDING_DIM, _EMBEDDING_DIM)
        self.decoder = nn.Sequential(
            nn.Linear(k, 2 * hidden_dim * _GRID**2, bias=False),
            nn.Unflatten(1, (2 * hidden_dim, _GRID, _GRID)),
            nn.LeakyReLU(0.1),
            nn.ConvTranspose2d(2 * hidden_dim, hidden_dim, 4, 2, 1, bias=False),
            nn.LeakyReLU(0.1),
            nn.Conv2d(hidden_dim, 16 * channels, 3, padding=1, bias=False),
            nn.PixelShuffle(4),
        )
        self.pose = nn.Linear(_EMBEDDING_DIM, sum(_CHOICES)) if spots_poses else None

    def _convolved(self, layers: nn.Module, images: Tensor) -> Tensor:
        # The rounding of a convolution depends on the size of its batch, so scoring uses one size.
        block = _GPU_SCORING_BLOCK if images.is_cuda else _SCORING_BLOCK
        size = len(images) if self.dense.weight.requires_grad else block
        padded = functional.pad(images, (0, 0, 0, 0, 0, 0, 0, -len(images) % size))
        blocks = padded.contiguous(memory_format=torch.channels_last).split(size)
        maps = torch.cat([layers(block) for block in blocks])[: len(images)]
        return maps.to(self.dense.weight.dtype)

    def _encoding(self, batch: Tensor, maps: Tensor, views: dict[str, Tensor]) -> Encoding:
        if self.textures is None or self.blocks is None:
            return Encoding(batch, self.dense(maps), views)
        images = views["inputs"]
        blocks = [
            self._convolved(self.textures, images),
            functional.adaptive_avg_pool2d(images.to(maps.dtype), _GRID).flatten(1),
            functional.normalize(functional.adaptive_avg_pool1d(maps, self.blocks[-1][0])),
        ]
        return Encoding(batch, torch.cat(blocks, 1), views | {"maps": maps})

    def freeze(self) -> None:
        # Convolutions in float64 are many times slower.
        self.convolutions.float()
        if self.textures is not None:
            self.textures.float()

    def forward(self, batch: Tensor) -> Encoding:
        images = batch / 127.5 - 1
        if self.pose is None or not self.training:
            return self._encoding(
                batch, self._convolved(self.convolutions, images), {"inputs": images}
            )
        # One pass for both, so that batch norm sees turned and upright images together.
        posed, poses = _random_poses(images)
        n_upright = len(images) // 4 + 1
        maps = self._convolved(self.convolutions, torch.cat([images[:n_upright], posed]))
        upright, turned = maps.split([n_upright, len(images)])
        views = {"inputs": images[: len(upright)], "posed": turned, "poses": poses}
        return self._encoding(batch, upright, views)

    def auxiliary_loss(self, encoding: Encoding, pretraining: bool) -> Tensor | None:
        if not pretraining:
            return None
        images = encoding["inputs"]
        code = self.dense(encoding["maps"]) if self.textures else encoding.projected
        rebuilt = functional.interpolate(self.decoder(code), images.shape[2:])
        loss = functional.mse_loss(rebuilt, images)
        if self.pose is not None:
            loss = loss + self._pose_error(encoding["posed"], encoding["poses"]).mean()
        return loss

    def _pose_error(self, maps: Tensor, poses: Tensor) -> Tensor:
        guesses = self.pose(functional.leaky_relu(self.dense(maps), 0.1))  # type: ignore[misc]
        parts = zip(guesses.split(_CHOICES, 1), poses.T, strict=True)
        return torch.stack([functional.cross_entropy(*p, reduction="none") for p in parts]).sum(0)

    def view(self, encoding: Encoding, name: str) -> Tensor:
        images = encoding["inputs"]
        if name == "pixels":
            return functional.adaptive_avg_pool2d(images.double(), 8).flatten(1)
        if name == "gradients":
            return gradient_histograms(images.double())
        if name == "pose_error":
            errors = []
            for pose in _TESTED_POSES:
                poses = torch.tensor(pose, device=images.device).expand(len(images), 3)
                maps = self._convolved(self.convolutions, _posed(images, *pose))
                errors.append(self._pose_error(maps, poses))
            return torch.stack(errors).mean(0)
        return super().view(encoding, name)


def _posed(images: Tensor, turns: int, down: int, across: int) -> Tensor:
    side = images.shape[2]
    step = side // _SHIFT
    padded = functional.pad(images, [step] * 4, mode="reflect")
    top, left = down * step, across * step
    return padded[:, :, top : top + side, left : left + side].rot90(turns, (2, 3))


def _random_poses(images: Tensor) -> tuple[Tensor, Tensor]:
    posed, poses = [], []
    for index, group in enumerate(images[torch.randperm(len(images))].chunk(16)):
        down, across, mirror = torch.randint(6, (3,)).tolist()
        pose = (int(torch.randint(4, ())) if len(images) < 16 else index % 4, down % 3, across % 3)
        posed.append(_posed(group.flip(3) if mirror % 2 else group, *pose))
        poses += [pose] * len(group)
    return torch.cat(posed), torch.tensor(poses, device=images.device)


def gradient_histograms(images: Tensor) -> Tensor:
    """Return histograms of edge directions on a grid, which are blind to brightness."""
    grey = functional.pad(images.mean(1, keepdim=True), [1] * 4, mode="replicate")
    across = grey[:, :, 1:-1, 2:] - grey[:, :, 1:-1, :-2]
    down = grey[:, :, 2:, 1:-1] - grey[:, :, :-2, 1:-1]
    angles = torch.arange(_ORIENTATIONS, device=images.device) * torch.pi / _ORIENTATIONS
    along = across * angles.cos()[:, None, None] + down * angles.sin()[:, None, None]
    strength = (across.square() + down.square() + 1e-8).sqrt()
    cells = functional.adaptive_avg_pool2d(strength * (along / strength) ** 16, 8)
    nearby = functional.avg_pool2d(cells.mean(1, keepdim=True), 3, 1, 1, count_include_pad=False)
    return (cells / (nearby + 0.01) + 1e-8).sqrt().flatten(1)
