"""Explain an image's score by trading patches between it and a normal image."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from PIL import Image

from graphad.kinds.image.adapter import Features
from graphad.kinds.image.pictures import decode, resized
from graphad.kinds.shared.dense import PackedArrays
from graphad.kinds.shared.explanation import Explanation, Subject
from graphad.kinds.shared.statements import add_neighbours, say
from graphad.model.memory.overview import Overview
from graphad.model.model import Model
from graphad.nn.batching import Packed
from graphad.support.arrays import Array

THUMBNAIL_SIDE = 32
_WORKING_SIDE = 224


def with_thumbnails(overview: Overview, samples: Sequence[Any]) -> Overview:
    """Add the mean of these images and, if their ids are kept, a thumbnail of each."""
    if isinstance(samples[0], Features):
        return overview
    thumbnails = np.stack([resized(decode(sample), THUMBNAIL_SIDE) for sample in samples])
    overview = overview.with_arrays(mean_image=thumbnails.mean(0).astype(np.uint8))
    return overview.with_arrays(thumbnails=thumbnails) if overview.ids else overview


def explain(model: Model, subject: Subject[PackedArrays], explanation: Explanation) -> None:
    """Find the patches that raise an image's score.

    Patches come from the nearest normal image, or from the mean one if none was kept.
    """

    def score(images: list[Array]) -> Array:
        hashes = subject.content_hashes
        left_out = None if hashes is None else np.repeat(hashes, len(images))
        return model.scores(cast(Packed, model.adapter.pack(images)[0]), left_out)

    sample, overview, coarse = subject.sample, model.memory.overview, model.adapter.runs_a_network
    add_neighbours(explanation, overview, subject)
    normal = overview.arrays["mean_image"]
    if explanation.neighbours:
        normal = overview.arrays["thumbnails"][explanation.neighbours[0].position]
    donor = resized(Image.fromarray(normal.permute(1, 2, 0).numpy()), _WORKING_SIDE)
    pixels, cells = resized(decode(sample), _WORKING_SIDE), 4 if coarse else 8
    # Mending part of a blemish makes new edges, which can raise the score. So each patch is also
    # tried the other way, in the normal image, and the two effects are averaged.
    added, removed = (
        _patch_effects(*pair, cells, score) for pair in ((donor, pixels), (pixels, donor))
    )
    explanation.node_scores = (added - removed) / 2
    down, across = np.unravel_index(explanation.node_scores.argmax(), (cells, cells))
    if (effect := explanation.node_scores.max()) > 0:
        height = ("top", "middle", "bottom")[int(3 * (down + 0.5) / cells)]
        width = ("left", "centre", "right")[int(3 * (across + 0.5) / cells)]
        say(
            explanation,
            f"the patch at the {height} {width} adds the most, about {effect:.3g}",
            causes_score=True,
        )


def _patch_effects(base: Array, other: Array, cells: int, score: Callable[[Any], Array]) -> Array:
    """Measure how the score of ``base`` changes as each patch is taken from ``other``."""
    step = _WORKING_SIDE // cells
    trials = [base.copy() for _ in range(cells * cells)]
    for index, trial in enumerate(trials):
        top, left = step * (index // cells), step * (index % cells)
        patch = np.s_[:, top : top + step, left : left + step]
        trial[patch] = other[patch]
    scores = score([base, *trials])
    return (scores[1:] - scores[0]).reshape(cells, cells)
