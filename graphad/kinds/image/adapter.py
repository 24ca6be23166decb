"""The input adapters for images: small squares of pixels, or a pretrained model's features."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Self

import numpy as np
import torch
from PIL import Image

from graphad.errors import RecordError
from graphad.kinds.image.backbone import Backbone
from graphad.kinds.image.pictures import decode, resized
from graphad.kinds.shared.dense import PackedArrays
from graphad.model.adapter import Adapter, Remarks, Tensors
from graphad.support.arrays import Array
from graphad.support.devices import CPU

_INSPECTED_FOR_COLOUR = 256
_BACKBONE_BATCH = 8


def _decoded(samples: Sequence[Any], remarks: Remarks) -> Iterator[tuple[int, Image.Image]]:
    for position, sample in enumerate(samples):
        try:
            picture = decode(sample)
            if (pages := picture.info.get("pages", 1)) > 1:
                remarks.note(
                    position, f"it has {pages:,} pages or frames, and only the first was read"
                )
            yield position, picture
        except RecordError as error:
            remarks.errors[position] = str(error)


def _pixel_hash(picture: Image.Image) -> int:
    """Hash a picture at its full size, since resizing makes different ones equal."""
    digest = hashlib.sha256(repr(picture.size).encode() + picture.tobytes()).digest()
    return int.from_bytes(digest[:8], signed=True)


def _has_colour(pixels: Array) -> bool:
    return bool(np.ptp(pixels, axis=0).max() > 8)


@dataclass(frozen=True)
class PixelAdapter(Adapter[PackedArrays]):
    """The adapter that resizes images to one square: grey if the training images are, else RGB."""

    packed_type = PackedArrays
    reference_contents = "copies of 8 by 8 pixels, with their outlines"
    side: int
    width: int = 3

    def learned(self, samples: Sequence[Any]) -> Self:
        pictures = _decoded(samples[:: max(len(samples) // _INSPECTED_FOR_COLOUR, 1)], Remarks())
        has_colour = any(_has_colour(resized(picture, self.side)) for _, picture in pictures)
        return replace(self, width=3 if has_colour else 1)

    def weights(self, samples: Sequence[Any]) -> Array:
        return np.maximum([getattr(sample, "nbytes", 0) for sample in samples], 3 * self.side**2)

    def pack(self, samples: Sequence[Any]) -> tuple[PackedArrays | None, Remarks]:
        remarks, images, hashes = Remarks(), [], []
        for position, picture in _decoded(samples, remarks):
            pixels = resized(picture, self.side)
            if self.width == 1:
                if _has_colour(pixels):
                    remarks.note(position, "scored in grey, as the training images had no colour")
                pixels = pixels.mean(0, keepdims=True).round().astype(np.uint8)
            images.append(pixels)
            hashes.append(_pixel_hash(picture))
        return PackedArrays(np.stack(images), np.array(hashes)) if images else None, remarks

    def schema(self) -> dict[str, Any]:
        return {"side": self.side, "channels": self.width}

    def restored(self, schema: dict[str, Any], arrays: Tensors) -> Self:
        return replace(self, side=schema["side"], width=schema["channels"])

    def summaries(self) -> list[str]:
        return ["the mean image"]

    def describe(self) -> list[str]:
        colour = "grey" if self.width == 1 else "RGB"
        return [f"images: turned upright and resized to {self.side} x {self.side}, {colour}"]


@dataclass(slots=True)
class Features:
    """An image that has been through the backbone already."""

    values: Array


@dataclass(frozen=True)
class BackboneAdapter(Adapter[PackedArrays]):
    """The adapter that passes images through a frozen, pretrained model."""

    packed_type = PackedArrays
    reference_contents = "the pretrained model's features"
    name: str
    backbone: Backbone | None = None
    width: int = 0
    device: torch.device = CPU

    @property
    def _loaded(self) -> Backbone:
        return self.backbone or Backbone.named(self.name)

    def learned(self, samples: Sequence[Any]) -> Self:
        if self.backbone:
            return self
        backbone = Backbone.named(self.name)
        width = backbone.features([Image.new("RGB", (1, 1))], self.device).shape[1]
        return replace(self, backbone=backbone, width=width)

    def on(self, device: torch.device) -> Self:
        return replace(self, device=device)

    @property
    def runs_a_network(self) -> bool:
        return True

    def weights(self, samples: Sequence[Any]) -> Array:
        # An image takes so long that small chunks are needed to show progress and to share work.
        return np.array([self.width if isinstance(s, Features) else 32_000 for s in samples])

    def pack(self, samples: Sequence[Any]) -> tuple[PackedArrays | None, Remarks]:
        remarks = Remarks()
        if isinstance(samples[0], Features):
            return PackedArrays(np.stack([sample.values for sample in samples])), remarks
        side, blocks = self._loaded.preparation["side"], []
        pictures = (
            (picture.resize((side, side), Image.Resampling.BICUBIC), _pixel_hash(picture))
            for _, picture in _decoded(samples, remarks)
        )
        while batch := list(islice(pictures, _BACKBONE_BATCH)):
            squares, hashes = zip(*batch, strict=True)
            features = self._loaded.features(list(squares), self.device)
            blocks.append(PackedArrays(features, np.array(hashes)))
        return PackedArrays.concatenate(blocks) if blocks else None, remarks

    def schema(self) -> dict[str, Any]:
        return {"width": self.width, "backbone": self._loaded.schema()}

    def arrays(self) -> Tensors:
        return self._loaded.weights()

    def restored(self, schema: dict[str, Any], arrays: Tensors) -> Self:
        backbone = Backbone.restored(schema["backbone"], arrays)
        return replace(self, backbone=backbone, width=schema["width"])

    def summaries(self) -> list[str]:
        return ["the mean image"]

    def describe(self) -> list[str]:
        side = self._loaded.preparation["side"]
        return [f"images: resized to {side} x {side}, then {self.width} features from {self.name}"]
