"""Images, as small squares of pixels or through a pretrained model."""

from graphad.kinds.base import Kind
from graphad.kinds.image import recipe, statements
from graphad.kinds.image.adapter import BackboneAdapter, PixelAdapter
from graphad.kinds.image.adapter import Features as Features
from graphad.kinds.image.wording import WORDING
from graphad.kinds.shared.dense import PackedArrays
from graphad.kinds.shared.explanation import Explanation as Explanation
from graphad.kinds.shared.wording import Illustration as Illustration
from graphad.model.memory.overview import Overview
from graphad.model.model import Model as Model
from graphad.model.settings import Values
from graphad.model.training_set import TrainingSet
from graphad.readers.blocks import Block as Block
from graphad.support.arrays import Array


class ImageKind(Kind):
    name, plural, family = "image", "images", "images"
    settings, wording = recipe.ImageSettings, WORDING
    # Each has a thumbnail.
    most_cited = 2_000
    idle_rules = (recipe.IDLE_SIZE,)
    recipe = staticmethod(recipe.recipe)

    def adapter(self, settings: Values) -> PixelAdapter | BackboneAdapter:
        name = settings["backbone"]
        return BackboneAdapter(str(name)) if name else PixelAdapter(settings["image_size"])

    def likeness(self, settings: Values) -> dict[str, float]:
        if settings["backbone"]:
            return super().likeness(settings)
        return {"gradients": 0.8, "pixels": 0.5, "compact": 0.5}

    def overview(
        self,
        overview: Overview,
        training: TrainingSet[PackedArrays],
        cited: Array,
        fitted: Array,
        settings: Values,
    ) -> Overview:
        return statements.with_thumbnails(overview, training.records(cited).samples)
