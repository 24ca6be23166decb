"""The input adapters for images: small squares of pixels, or a pretrained model's features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import torch
from PIL import Image

from graphad.dgl_runtime import resolve_device
from graphad.errors import RecordError
from graphad.inputs.adapter import Adapter, Remarks
from graphad.inputs.backbone import Backbone
from graphad.inputs.dense import PackedArrays
from graphad.inputs.pictures import decode, resized
from graphad.progress import progress_bar
from graphad.records import Array, Record

_INSPECTED_FOR_COLOUR = 256
_BACKBONE_BATCH = 8


def _decoded(samples: Sequence[Any], remarks: Remarks) -> Iterator[tuple[int, Image.Image]]:
    for position, sample in enumerate(samples):
        try:
            yield position, decode(sample)
        except RecordError as error:
            remarks.errors[position] = str(error)


def _has_colour(pixels: Array) -> bool:
    return bool(np.ptp(pixels, axis=0).max() > 8)


class PixelAdapter(Adapter):
    """Resizes every image to one square: grey if the training images are, and RGB otherwise."""

    def __init__(self, side: int) -> None:
        self.side, self.width = side, 3

    def learn(self, samples: Sequence[Any]) -> None:
        spread = samples[:: max(len(samples) // _INSPECTED_FOR_COLOUR, 1)]
        pictures = _decoded(spread, Remarks({}, {}))
        self.width = 3 if any(_has_colour(resized(p, self.side)) for _, p in pictures) else 1

    def weigh(self, sample: Any) -> int:
        return max(3 * self.side**2, getattr(sample, "nbytes", 0))

    def pack(self, samples: Sequence[Any]) -> tuple[PackedArrays | None, Remarks]:
        remarks, images = Remarks({}, {}), []
        for position, picture in _decoded(samples, remarks):
            pixels = resized(picture, self.side)
            if self.width == 1:
                if _has_colour(pixels):
                    remarks.note(position, "scored in grey, as the training images had no colour")
                pixels = pixels.mean(0, keepdims=True).round().astype(np.uint8)
            images.append(pixels)
        return PackedArrays(np.stack(images)) if images else None, remarks

    def schema(self) -> dict[str, Any]:
        return {"side": self.side, "channels": self.width}

    def restore(self, schema: dict[str, Any], arrays: dict[str, torch.Tensor]) -> None:
        self.side, self.width = schema["side"], schema["channels"]

    def describe(self) -> list[str]:
        colour = "grey" if self.width == 1 else "RGB"
        return [f"images: turned upright and resized to {self.side} x {self.side}, {colour}"]


@dataclass(slots=True)
class Features:
    """An image that has been through the backbone already."""

    values: Array


class BackboneAdapter(Adapter):
    """Passes images through a frozen, pretrained model."""

    backbone: Backbone

    def __init__(self, name: str) -> None:
        self.name, self._device = name, torch.device("cpu")

    def learn(self, samples: Sequence[Any]) -> None:
        self.backbone = Backbone.named(self.name)
        self.width = self.backbone.features([Image.new("RGB", (1, 1))]).shape[1]

    def use(self, device: torch.device) -> None:
        self._device = device

    def weigh(self, sample: Any) -> int:
        # An image takes so long that small chunks are needed to show progress and to share work.
        return self.width if isinstance(sample, Features) else 32_000

    def pack(self, samples: Sequence[Any]) -> tuple[PackedArrays | None, Remarks]:
        remarks = Remarks({}, {})
        if isinstance(samples[0], Features):
            return PackedArrays(np.stack([sample.values for sample in samples])), remarks
        self.backbone.model.to(self._device)
        side, blocks = self.backbone.preparation["side"], []
        pictures = (
            picture.resize((side, side), Image.Resampling.BICUBIC)
            for _, picture in _decoded(samples, remarks)
        )
        while batch := list(islice(pictures, _BACKBONE_BATCH)):
            blocks.append(self.backbone.features(batch))
        return PackedArrays(np.concatenate(blocks)) if blocks else None, remarks

    def schema(self) -> dict[str, Any]:
        return {"width": self.width, "backbone": self.backbone.schema()}

    def arrays(self) -> dict[str, torch.Tensor]:
        return {name: array.clone() for name, array in self.backbone.model.state_dict().items()}

    def restore(self, schema: dict[str, Any], arrays: dict[str, torch.Tensor]) -> None:
        self.width, self.backbone = schema["width"], Backbone.restored(schema["backbone"], arrays)

    def describe(self) -> list[str]:
        side = self.backbone.preparation["side"]
        return [f"images: resized to {side} x {side}, then {self.width} features from {self.name}"]


def with_features(records: list[Record], name: str, device: str, verbose: bool) -> list[Record]:
    """Run the backbone once, for many detectors to share. Its results stand in for the images."""
    adapter, ready = BackboneAdapter(name), []
    adapter.use(resolve_device(device))
    adapter.learn([])
    with progress_bar("backbone", "images", verbose, len(records)) as bar:
        for chunk in adapter.chunks(records):
            packed: Any
            packed, usable, remarks = adapter.pack_records(chunk)
            rows = dict(zip(usable.tolist(), packed.values if packed else [], strict=True))
            for position, record in enumerate(chunk):
                sample = Features(rows[position]) if position in rows else None
                ready.append(replace(record, sample=sample, error=remarks.errors.get(position)))
            bar.update(len(chunk))
    return ready
