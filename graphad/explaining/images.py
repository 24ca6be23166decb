"""Explain an image's score by how far it falls when one patch is made normal."""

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
    step = _WORKING_SIDE // cells
    trials = [pixels.copy() for _ in range(cells * cells + 1)]
    for index, trial in enumerate(trials[1:]):
        top, left = step * (index // cells), step * (index % cells)
        patch = np.s_[:, top : top + step, left : left + step]
        trial[patch] = donor[patch]
    scores = score(trials)
    found.node_scores = (scores[0] - scores[1:]).reshape(cells, cells)
    down, across = np.unravel_index(found.node_scores.argmax(), (cells, cells))
    if (fall := found.node_scores.max()) > 0:
        height = ("top", "middle", "bottom")[int(3 * (down + 0.5) / cells)]
        width = ("left", "centre", "right")[int(3 * (across + 0.5) / cells)]
        found.say(
            f"a normal patch at the {height} {width} would lower the score by {fall:.3g}", True
        )
