"""The stage that keeps what explanations and plots need. No score depends on it."""

from dataclasses import replace

import numpy as np
import torch

from graphad.arrays import Array, merged
from graphad.model.model import Model
from graphad.model.reference import Reference
from graphad.model.training_set import TrainingSet
from graphad.nn.batching import Packed

TYPICAL_RECORDS = 1_000
_MOST_CELLS = 400_000


def add_reference(model: Model, training: TrainingSet, fitted: Array, shown: Array) -> Model:
    """``shown`` are the records that can be cited as neighbours, and begins with the examples."""
    model = replace(model, adapter=model.adapter.observed(training.packed))
    packed, keeps_records = training.packed, model.settings["keep_reference"]
    shown = shown[: model.kind.most_cited]
    if model.network.compact is None:
        shown = shown[: _most_embedded(model, packed)]
    points = None
    if model.network.compact is not None and keeps_records:
        points = model.points(packed.take(shown)).astype(np.float32)
    reference = _backdrop(model, packed.take(shown), training.identities[shown], points)
    reference = replace(reference, ids=training.records(shown).ids if keeps_records else [])
    model = replace(model, reference=reference)
    return replace(model, reference=model.kind.reference(model, training, shown, fitted))


def with_more_reference(
    model: Model, more: TrainingSet, examples: Array, order: Array, n_old: int
) -> Model:
    """Merge in the new examples by this ``order``, as the model's own have been."""
    old, new = model.reference, add_reference(model, more, examples, examples).reference
    order = order[: model.kind.most_cited]
    points, rows = merged(old.points, new.points, order, n_old), {}
    if "thumbnails" in old.arrays:
        first, second = (part.arrays["thumbnails"].numpy() for part in (old, new))
        rows["thumbnails"] = merged(first, second, order, n_old)
    backdrop = _backdrop(model, model.typical, model.typical.identities(), points)
    ids = merged(np.array(old.ids, object), np.array(new.ids, object), order, n_old).tolist()
    extremes = {
        name: [min(low, new.extremes[name][0]), max(high, new.extremes[name][1])]
        for name, (low, high) in old.extremes.items()
    }
    reference = Reference(old.arrays | backdrop.arrays, ids, extremes=extremes)
    return replace(model, reference=reference.with_arrays(**rows))


def _most_embedded(model: Model, packed: Packed) -> int:
    width = model.embed(packed.take(np.zeros(1, np.int64)), projected=True).shape[1]
    return max(_MOST_CELLS // width, 1)


def _backdrop(model: Model, packed: Packed, identities: Array, points: Array | None) -> Reference:
    """Keep some records where ``embed`` puts them, and any ``points`` if those are elsewhere."""
    arrays = {}
    if points is not None and model.blueprint["embedding"] == "compact":
        embeddings = points
    else:
        embeddings = _left_out_embeddings(model, packed, identities)
        arrays = {} if points is None else {"points": points}
    whole = Reference({}).with_arrays(embeddings=embeddings, **arrays)
    if model.settings["keep_reference"]:
        return whole
    return whole.with_arrays(embeddings=embeddings[:0], center=whole.center, radius=whole.radius)


def _left_out_embeddings(model: Model, packed: Packed, identities: Array) -> Array:
    """Embed as many as are worth keeping, each at its left-out distance from the centre."""
    chosen = np.arange(min(len(packed), _most_embedded(model, packed)))
    points = torch.from_numpy(model.embed(packed.take(chosen), projected=True))
    if model.blueprint["embedding"] == "projected":
        stretch = model.network.whitening.stretch(points.square().sum(1).to(model.device)).cpu()
        is_summed = torch.from_numpy(np.isin(identities[chosen], model.roster.summed))
        points *= stretch.where(is_summed, 1).sqrt()[:, None]
    return points.float().numpy()
