"""The stage that keeps what explanations and plots need. No score depends on it."""

from dataclasses import replace

import numpy as np
import torch

from graphad.model.memory.overview import Overview
from graphad.model.rules import KindRules
from graphad.model.scorer import Scorer
from graphad.model.training_set import TrainingSet
from graphad.nn.batching import Packed
from graphad.support.arrays import Array, merged

_MOST_CELLS = 400_000


def new_overview(
    kind: KindRules, scorer: Scorer, training: TrainingSet, fitted: Array, cited: Array
) -> Overview:
    """Summarise the training records for explanations and plots.

    ``cited`` are the records that can be cited as neighbours, starting with the reference set.
    """
    packed, keeps_records = training.packed, scorer.settings["keep_reference"]
    cited, points = cited[: kind.most_cited], None
    if scorer.network.compact is None:
        cited = cited[: _most_embedded(scorer, packed)]
    elif keeps_records:
        points = scorer.points(packed.take(cited)).astype(np.float32)
    overview = _backdrop(scorer, packed.take(cited), training.content_hashes[cited], points)
    overview = replace(overview, ids=training.records(cited).ids if keeps_records else [])
    return kind.overview(overview, training, cited, fitted, scorer.settings)


def extended_overview(
    kind: KindRules, scorer: Scorer, more: TrainingSet, reference: Array, order: Array, n_old: int
) -> Overview:
    """Merge new records of the reference set into the overview, by the same ``order``."""
    old, new = scorer.memory.overview, new_overview(kind, scorer, more, reference, reference)
    order, sample = order[: kind.most_cited], scorer.memory.require_reference_sample()
    points, rows = merged(old.points, new.points, order, n_old), {}
    if "thumbnails" in old.arrays:
        first, second = (part.arrays["thumbnails"].numpy() for part in (old, new))
        rows["thumbnails"] = merged(first, second, order, n_old)
    backdrop = _backdrop(scorer, sample, sample.content_hashes(), points)
    ids = merged(np.array(old.ids, object), np.array(new.ids, object), order, n_old).tolist()
    extremes = {
        name: [min(low, new.extremes[name][0]), max(high, new.extremes[name][1])]
        for name, (low, high) in old.extremes.items()
    }
    return Overview(old.arrays | backdrop.arrays, ids, extremes).with_arrays(**rows)


def _most_embedded(scorer: Scorer, packed: Packed) -> int:
    width = scorer.embed(packed.take(np.zeros(1, np.int64)), projected=True).shape[1]
    return max(_MOST_CELLS // width, 1)


def _backdrop(
    scorer: Scorer, packed: Packed, content_hashes: Array, points: Array | None
) -> Overview:
    """Make an overview of the records' embeddings, and of any ``points`` in another space."""
    arrays = {}
    if points is not None and scorer.blueprint["embedding"] == "compact":
        embeddings = points
    else:
        embeddings = _left_out_embeddings(scorer, packed, content_hashes)
        arrays = {} if points is None else {"points": points}
    whole = Overview({}).with_arrays(embeddings=embeddings, **arrays)
    if scorer.settings["keep_reference"]:
        return whole
    return whole.with_arrays(embeddings=embeddings[:0], center=whole.center, radius=whole.radius)


def _left_out_embeddings(scorer: Scorer, packed: Packed, content_hashes: Array) -> Array:
    """Embed as many records as are worth keeping, each at its left-out distance from the centre."""
    chosen = np.arange(min(len(packed), _most_embedded(scorer, packed)))
    points = torch.from_numpy(scorer.embed(packed.take(chosen), projected=True))
    if scorer.blueprint["embedding"] == "projected":
        stretch = scorer.network.whitening.stretch(points.square().sum(1).to(scorer.device)).cpu()
        is_summed = torch.from_numpy(np.isin(content_hashes[chosen], scorer.memory.index.summed))
        points *= stretch.where(is_summed, 1).sqrt()[:, None]
    return points.float().numpy()
