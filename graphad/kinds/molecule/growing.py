"""Add molecules to a large model without reading all of its own again.

The result is the model that training on both would give. Its sums and counts take in the new
molecules. All else depends only on the first molecules in the order of a hash.
"""

import copy
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pyarrow as pa
import torch

from graphad.kinds.molecule.adapter import MoleculeAdapter
from graphad.kinds.molecule.statements import fragment_table
from graphad.model import fitting
from graphad.model.adapter import Remarks
from graphad.model.memory.index import HashIndex
from graphad.model.memory.library import Library
from graphad.model.model import Model
from graphad.model.stages.calibrating import calibrate
from graphad.model.stages.overview import new_overview
from graphad.model.stages.reference import REFERENCE_SAMPLE, choose_reference
from graphad.model.stages.sums import extend_projection
from graphad.model.training_set import TrainingSet
from graphad.nn.batching import Batches, concatenated
from graphad.readers.blocks import Block
from graphad.support.arrays import Array, positions_in, shuffled
from graphad.support.devices import full_precision
from graphad.support.parallel import Workers

MoleculeModel = Model[MoleculeAdapter]


def can_grow(model: MoleculeModel) -> bool:
    """Say whether training again would need none of the old molecules but the first."""
    return (
        model.calibrates_left_out
        and model.settings["calibration_size"] is None
        and bool(model.settings["pretrained"])
        and not model.history
        and model.memory.verdicts is None
        and model.counts["counted"] > fitting.MOST_CLEAN_RECORDS_SCORED
    )


@torch.no_grad()
def grown(model: MoleculeModel, block: Block, name: str, workers: Workers) -> MoleculeModel:
    """Add a block of usable molecules to a model that ``can_grow``."""
    more = TrainingSet.of(name, block, model.adapter, workers, model.verbose, fewest=1)
    old, counts = model.memory, model.counts
    hashes, first_copies = np.unique(more.content_hashes, return_index=True)
    added = first_copies[~old.index.has(hashes)]
    library = model.require_library().joined(model.kind.library(model, more), len(old.index.by_row))
    first, rows = _first_molecules(model, library, more)
    reference = choose_reference(first.packed, np.arange(len(first)))

    with full_precision():
        model = replace(model, network=extend_projection(model, more.packed, added, workers))
        head = copy.deepcopy(model.head)
        head.tally(Batches(more.packed, added, model.batch_size, model.device))
        fitted_terms = head.fit(model.encodings(first.packed, reference))
    terms = {term: values.cpu().numpy() for term, values in fitted_terms.items()}

    by_row = np.concatenate([old.index.by_row, more.content_hashes])
    scores, distinct = np.full(len(by_row), np.nan), np.unique(library.content_hashes)
    scores[rows[reference]] = sum(terms.values())
    index = HashIndex(
        distinct, distinct, first.content_hashes[reference], scores, by_row, summed=distinct
    )
    model = replace(model, head=head).with_memory(
        index=index,
        library=library,
        reference_sample=first.packed.take(reference[:REFERENCE_SAMPLE]),
    )
    overview = new_overview(model.kind, model, first, added[:0], reference)
    overview = overview.with_arrays(**fragment_table(more.packed, added, old.overview))
    known = terms if len(reference) == len(first) else None
    model, normal = calibrate(model.with_memory(overview=overview), first.packed, known)
    return replace(
        model,
        adapter=model.adapter.observed(more.packed),
        calibration=replace(model.calibration, scores=normal),
        counts={**counts, "fitted": counts["fitted"] + len(more), "counted": len(distinct)},
    )


def _first_molecules(
    model: MoleculeModel, library: Library, more: TrainingSet[Any]
) -> tuple[TrainingSet[Any], Array]:
    """Return the molecules that training would calibrate on, in its order, and their rows.

    Each is either new, or was among the first before, and so is one that the model keeps packed.
    """
    kept = model.memory.require_held_out()
    at_hand = np.concatenate([kept.content_hashes(), more.content_hashes])
    hashes, places = np.unique(at_hand, return_index=True)
    order = np.argsort(shuffled(hashes))[: len(kept)]
    as_read = np.argsort(library.rows)
    chosen = as_read[positions_in(library.content_hashes[as_read], hashes[order])]
    smiles = cast(pa.Array, library.structures).take(chosen).to_pylist()
    first = replace(
        more,
        block=Block.of(library.ids.take(chosen), smiles),
        packed=concatenated([kept, more.packed]).take(places[order]),
        rows=np.arange(len(chosen)),
        content_hashes=hashes[order],
        remarks=Remarks(),
    )
    return first, library.rows[chosen]
