"""The stage that fits the projection and the head."""

from dataclasses import replace

import numpy as np
import torch

from graphad.errors import TrainingError
from graphad.model.embedder import Embedder
from graphad.model.memory import Memory
from graphad.model.memory.index import HashIndex
from graphad.model.scorer import Scorer, new_head
from graphad.model.stages.reference import REFERENCE_SAMPLE
from graphad.model.stages.sums import fit_projection
from graphad.model.training_set import TrainingSet
from graphad.nn.batching import SCORING_BATCH, Batches
from graphad.support.arrays import Array
from graphad.support.parallel import Workers


def fit_head(
    embedder: Embedder,
    training: TrainingSet,
    fitted: Array,
    reference: Array,
    workers: Workers,
    summed: Array | None = None,
) -> tuple[Scorer, dict[str, Array]]:
    """Make a scorer that counts over ``fitted`` and measures against ``reference``.

    ``summed`` are the content hashes of any records that the projection holds already. Also return
    the terms of the reference set's left-out scores.
    """
    packed = training.packed
    members = reference if embedder.settings["dirty"] else fitted
    network = fit_projection(embedder, training, members, summed, workers)
    embedder = replace(embedder, network=network)
    head = new_head(embedder.blueprint).to(embedder.device).double()
    with torch.no_grad():
        head.tally(
            Batches(packed, fitted, 4 * SCORING_BATCH, embedder.device, embedder.batch_scale)
        )
        terms = head.fit(embedder.encodings(packed, reference))
    parts = {name: values.cpu().numpy() for name, values in terms.items()}
    if not np.isfinite(list(parts.values())).all():
        raise TrainingError("training ended with scores that are NaN; lower the learning rate")
    index = HashIndex.of(training, fitted, reference, np.sum(list(parts.values()), 0))
    memory = Memory(
        replace(index, summed=np.unique(training.content_hashes[members])),
        reference_sample=packed.take(reference[:REFERENCE_SAMPLE]),
    )
    return Scorer(**vars(embedder), head=head, memory=memory), parts
