"""Images, as small squares of pixels or through a pretrained model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphad.arrays import Array
from graphad.kinds.dense import ARRAY_BASELINES
from graphad.kinds.image import drawing, recipe, statements
from graphad.kinds.image.adapter import BackboneAdapter, Features, PixelAdapter, with_features
from graphad.model.explanation import Explanation
from graphad.model.kind import Illustration, Kind
from graphad.model.model import Model
from graphad.model.settings import Values
from graphad.readers.blocks import Block


class ImageKind(Kind):
    name, plural, family = "image", "images", "images"
    settings, meanings = recipe.ImageSettings, recipe.MEANINGS
    baselines, usual_baselines = ARRAY_BASELINES | {"knn": {"k": 2}}, ("knn",)
    # Each has a thumbnail.
    most_cited = 2_000
    idle_rules = (recipe.IDLE_SIZE,)
    recipe = staticmethod(recipe.recipe)
    explain = staticmethod(statements.explain)
    reference = staticmethod(statements.with_thumbnails)

    def adapter(self, settings: Values) -> PixelAdapter | BackboneAdapter:
        name = settings["backbone"]
        return BackboneAdapter(str(name)) if name else PixelAdapter(settings["image_size"])

    def likeness(self, settings: Values) -> dict[str, float]:
        if settings["backbone"]:
            return super().likeness(settings)
        return {"gradients": 0.8, "pixels": 0.5, "projected": 0.5}

    def illustrate(self, model: Model, sample: Any, found: Explanation) -> Illustration:
        return drawing.illustrate(sample, found, model.reference)

    def plain(self, samples: Sequence[Any], adapter: Any) -> Array:
        if isinstance(samples[0], Features):
            return np.stack([sample.values for sample in samples])
        return adapter.pack(samples)[0].values.reshape(len(samples), -1) / 255

    def shared(self, block: Block, settings: Values) -> Block:
        return with_features(block, settings) if settings.get("backbone") else block
