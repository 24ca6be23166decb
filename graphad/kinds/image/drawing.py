"""Show an image, what raises its score, and the nearest in training."""

import io
from typing import Any

import numpy as np
from PIL import Image

from graphad.kinds.image.pictures import decode
from graphad.kinds.shared.explanation import Explanation
from graphad.kinds.shared.wording import Illustration
from graphad.model.model import Model
from graphad.support.arrays import Array

_IMAGE_SIDE = 224


def illustrate(model: Model, sample: Any, explanation: Explanation) -> Illustration:
    pictures: list[Any] = [(draw_image(sample), "The image")]
    pictures.append((draw_image(sample, explanation.node_scores), "What raises its score"))
    for nearest in explanation.neighbours[:1]:
        thumbnail = model.memory.overview.arrays["thumbnails"][nearest.position].numpy()
        pictures.append((draw_image(thumbnail), f"Nearest in training: {nearest.id}"))
    return Illustration(pictures)


def draw_image(sample: Any, heat: Array | None = None) -> bytes:
    picture = decode(sample).resize((_IMAGE_SIDE, _IMAGE_SIDE), Image.Resampling.BICUBIC)
    if heat is not None:
        strength = Image.fromarray((170 * heat.clip(0) / max(heat.max(), 1e-9)).astype(np.uint8))
        red = Image.new("RGB", picture.size, "#ff2a00")
        picture = Image.composite(
            red, picture, strength.resize(picture.size, Image.Resampling.BILINEAR)
        )
    stream = io.BytesIO()
    picture.save(stream, "PNG")
    return stream.getvalue()
