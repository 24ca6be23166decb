"""The settings, network and score for images."""

from dataclasses import dataclass

from graphad.kinds.image.adapter import BackboneAdapter, PixelAdapter
from graphad.kinds.shared.dense import AUTOENCODER_STEPS, PAPER_EPOCHS, row_recipe
from graphad.model.recipe import (
    DEFAULT_METHOD,
    WIDE,
    Plan,
    Recipe,
    Terms,
    Weights,
    shaped,
    usual_steps,
    weighted,
)
from graphad.model.settings import Idle, Settings, Values

# By benchmarks/weights.py.
CLEAN_WEIGHTS: Weights = {
    "sphere": (1, None),
    "pose": (0.5, None),
    "embedding": (0.5, None),
    "edges": (1, 2),
}
DIRTY_WEIGHTS: Weights = {"sphere": (1, None), "pose": (1, None), "edges": (0.5, 2)}
CLEAN_BACKBONE_WEIGHTS: Weights = {"sphere": (1, None), "features": (1, None), "embedding": (2, 1)}
DIRTY_BACKBONE_WEIGHTS: Weights = {
    "sphere": (1, None),
    "features": (1, None),
    "isolation": (0.5, 3),
}


@dataclass(kw_only=True, eq=False, repr=False)
class ImageSettings(Settings):
    image_size: int = 32
    backbone: str | None = None


IDLE_SIZE = Idle(
    ("image_size",),
    lambda settings: bool(settings["backbone"]),
    "with a backbone, which has a size of its own",
)


def evidence(settings: Values) -> Terms:
    """List what can be measured of images under these settings.

    In a pile the nearest images may be anomalies too, so more of them are looked at.
    """
    near = {"type": "knn", "k": 10 if settings["dirty"] else 2}
    terms: Terms = {"sphere": {"type": "sphere"}, "embedding": near | {"view": "compact"}}
    if settings["backbone"]:
        terms["features"] = near | {"view": "inputs", "k": 10}
        return terms | {"isolation": near | {"view": "inputs", "k": WIDE}}
    terms["edges"] = near | {"view": "gradients"}
    if settings["epochs"] != 0:
        terms["pose"] = {"type": "measure", "view": "pose_error"}
    return terms


def recipe(settings: Values, adapter: PixelAdapter | BackboneAdapter) -> Recipe:
    if settings["backbone"]:
        weights = DIRTY_BACKBONE_WEIGHTS if settings["dirty"] else CLEAN_BACKBONE_WEIGHTS
        return row_recipe(settings, adapter.width, weighted(evidence(settings), weights))
    terms = weighted(evidence(settings), DIRTY_WEIGHTS if settings["dirty"] else CLEAN_WEIGHTS)
    encoder = shaped("cnn", is_narrow=True, channels=adapter.width, wide=not settings["preset"])
    if settings["preset"]:
        return Recipe(encoder, terms, Plan((16, 3, 32), epochs=PAPER_EPOCHS))
    if settings["method"] != DEFAULT_METHOD:
        return Recipe(encoder, terms, Plan((16, 3, None), usual_steps(settings, AUTOENCODER_STEPS)))
    return Recipe(encoder | {"spots_poses": True}, terms, Plan((16, 3, None), (900, 0, 0), 3e-3))
