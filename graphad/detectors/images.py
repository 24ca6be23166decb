"""The detector for images."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch

from graphad.detectors.base import Detector
from graphad.detectors.fitting import TrainingSet
from graphad.detectors.recipes import Terms, backbone_terms, image_terms
from graphad.explaining.explanation import Explanation
from graphad.explaining.images import THUMBNAIL_SIDE, explain_image
from graphad.inputs.images import BackboneAdapter, Features, PixelAdapter
from graphad.inputs.pictures import decode, resized
from graphad.nn.encoder import Encoding
from graphad.records import Array, Kind, Record

MAX_THUMBNAILS = 2_000


@dataclass(kw_only=True, eq=False, repr=False)
class ImageDetector(Detector):
    """Ranks images, given as arrays, Pillow images or files. See ``Detector`` for the rest.

    Parameters
    ----------
    image_size
        The side of the square that images are resized to, without a backbone.
    backbone
        A pretrained ``transformers`` image model, by hub name or folder, to use frozen.

    Examples
    --------
    >>> dark = np.random.default_rng(0).integers(60, size=(40, 16, 16), dtype=np.uint8)
    >>> detector = ImageDetector(epochs=3).fit(dark)
    >>> int(detector.anomaly_score([dark[0], 255 * np.eye(16)]).argmax())
    1
    """

    kind: ClassVar[Kind] = "image"
    image_size: int = 32
    backbone: str | None = None

    def _new_adapter(self) -> PixelAdapter | BackboneAdapter:
        return (
            BackboneAdapter(str(self.backbone)) if self.backbone else PixelAdapter(self.image_size)
        )

    def _recipe_name(self) -> str:
        return "backbone" if self.backbone else "image"

    def _encoder(self) -> dict[str, Any]:
        if self.backbone:
            return {"type": "mlp", "input_dim": self.adapter_.width}
        return {
            "type": "cnn",
            "channels": self.adapter_.width,
            "spots_poses": self.method == "multisphere",
        }

    def _terms(self) -> Terms:
        return backbone_terms() if self.backbone else image_terms(self.epochs != 0)

    def _remember(self, training: TrainingSet, fitted: Array, anchors: Array) -> None:
        samples = [training.records[index].sample for index in anchors[:MAX_THUMBNAILS]]
        if isinstance(samples[0], Features):
            return
        thumbnails = np.stack([resized(decode(sample), THUMBNAIL_SIDE) for sample in samples])
        self.reference_.arrays["mean_image"] = torch.from_numpy(thumbnails.mean(0).astype(np.uint8))
        if self.keep_reference:
            self.reference_.ids = self.reference_.ids[:MAX_THUMBNAILS]
            self.reference_.arrays["thumbnails"] = torch.from_numpy(thumbnails)

    def _explain(self, record: Record, packed: Any, encoding: Encoding, found: Explanation) -> None:
        found._add_neighbours(self.reference_, encoding)
        explain_image(
            found, record.sample, self.anomaly_score, self.reference_, coarse=bool(self.backbone)
        )
