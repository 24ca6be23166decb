"""Upgrade a model from before format 3, which has feature hashes in place of content hashes."""

from dataclasses import replace

import numpy as np

from graphad.model.memory.index import HashIndex
from graphad.model.memory.library import Library
from graphad.model.model import Model
from graphad.model.training_set import TrainingSet
from graphad.readers.blocks import Block
from graphad.support.arrays import Array, positions_in
from graphad.support.parallel import Workers


def with_content_hashes(model: Model) -> Model:
    """Hash the training records again if all were kept, or else go on by their feature hashes."""
    memory, library = model.memory, model.memory.library
    if library is not None and library.structures is not None and not library.is_partial:
        block = Block.of(library.ids, library.structures.to_pylist())
        kept = TrainingSet.of("the model", block, model.adapter, Workers())
        content_hashes = library.content_hashes.copy()
        content_hashes[kept.rows] = kept.content_hashes
        return _rehashed(model, library, content_hashes)
    model = replace(model, adapter=replace(model.adapter, identifies_by_features=True))
    verdicts, sample = memory.verdicts, memory.reference_sample
    return model.with_memory(
        held_out=memory.held_out and memory.held_out.identified_by_features(),
        reference_sample=sample and sample.identified_by_features(),
        verdicts=verdicts and replace(verdicts, packed=verdicts.packed.identified_by_features()),
    )


def _rehashed(model: Model, library: Library, content_hashes: Array) -> Model:
    """Replace the library's old hashes by these content hashes, wherever the model holds them."""
    old, by_row = model.memory.index, model.memory.index.by_row.copy()
    by_row[library.rows] = content_hashes
    # Isomers that shared a hash are told apart by their ids.
    named = zip(library.content_hashes.tolist(), library.ids.to_pylist(), strict=True)
    renewed = dict(zip(named, content_hashes.tolist(), strict=True))
    reference = content_hashes[positions_in(library.content_hashes, old.reference)]
    for at, key in enumerate(zip(old.reference.tolist(), model.memory.overview.ids, strict=False)):
        reference[at] = renewed.get(key, reference[at])
    counted = np.unique(content_hashes[np.isin(library.content_hashes, old.counted)])
    index = HashIndex(np.unique(content_hashes), counted, reference, old.scores, by_row)
    order = np.argsort(content_hashes, kind="stable")
    structures = library.structures and library.structures.take(order)
    library = Library(
        library.rows[order], content_hashes[order], library.ids.take(order), structures
    )
    return model.with_memory(index=index, library=library)
