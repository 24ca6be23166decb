"""Explain an image's score by trading patches between it and a normal image."""

from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image

from graphad.explaining.explanation import Explanation
from graphad.explaining.reference import Reference
from graphad.inputs.pictures import decode, resized
from graphad.records import Array

THUMBNAIL_SIDE = 32
_WORKING_SIDE = 224


def explain_image(
    found: Explanation,
    sample: Any,
    score: Callable[[Any], Array],
    reference: Reference,
    coarse: bool,
) -> None:
    """Patches come from the nearest normal image, or from the mean one if none was kept."""
    normal = reference.arrays["mean_image"]
    if found.neighbours:
        normal = reference.arrays["thumbnails"][found.neighbours[0].position]
    donor = resized(Image.fromarray(normal.permute(1, 2, 0).numpy()), _WORKING_SIDE)
    pixels, cells = resized(decode(sample), _WORKING_SIDE), 4 if coarse else 8
    # Mending part of a blemish makes new edges, which can raise the score. So each patch is also
    # tried the other way, in the normal image, and the two effects are averaged.
    added, removed = (
        _patch_effects(*pair, cells, score) for pair in ((donor, pixels), (pixels, donor))
    )
    found.node_scores = (added - removed) / 2
    down, across = np.unravel_index(found.node_scores.argmax(), (cells, cells))
    if (effect := found.node_scores.max()) > 0:
        height = ("top", "middle", "bottom")[int(3 * (down + 0.5) / cells)]
        width = ("left", "centre", "right")[int(3 * (across + 0.5) / cells)]
        found._say(f"the patch at the {height} {width} adds the most, about {effect:.3g}", True)


def _patch_effects(base: Array, other: Array, cells: int, score: Callable[[Any], Array]) -> Array:
    """How the score of ``base`` changes when each of its patches is taken from ``other``."""
    step = _WORKING_SIDE // cells
    trials = [base.copy() for _ in range(cells * cells)]
    for index, trial in enumerate(trials):
        top, left = step * (index // cells), step * (index % cells)
        patch = np.s_[:, top : top + step, left : left + step]
        trial[patch] = other[patch]
    scores = score([base, *trials])
    return (scores[1:] - scores[0]).reshape(cells, cells)
