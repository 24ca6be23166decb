"""Bring a model from before format 3, whose identities are feature hashes, up to date."""

from dataclasses import replace

import numpy as np

from graphad.arrays import Array, positions_in
from graphad.model.adapter import identified_by_features
from graphad.model.library import Library
from graphad.model.model import Model
from graphad.model.roster import Roster
from graphad.model.training_set import TrainingSet
from graphad.readers.blocks import Block


def from_format_2(model: Model) -> Model:
    """Identify the training records again if they were kept, or else go on by feature hashes."""
    library = model.library
    if library is not None and library.structures is not None:
        block = Block.of(library.ids, library.structures.to_pylist())
        kept = TrainingSet.of("the model", block, model.adapter, verbose=False)
        identities = library.identities.copy()
        identities[kept.rows] = kept.identities
        return _with_identities(model, library, identities)
    verdicts = model.verdicts
    return replace(
        model,
        adapter=replace(model.adapter, identifies_by_features=True),
        held_out=model.held_out and identified_by_features(model.held_out),
        typical=model.typical and identified_by_features(model.typical),
        verdicts=verdicts and replace(verdicts, packed=identified_by_features(verdicts.packed)),
    )


def _with_identities(model: Model, library: Library, identities: Array) -> Model:
    """Replace the library's identities by these, wherever the model holds them."""
    old, by_row = model.roster, model.roster.by_row.copy()
    by_row[library.rows] = identities
    # Isomers that shared a hash are told apart by their ids.
    named = zip(library.identities.tolist(), library.ids.to_pylist(), strict=True)
    renewed = dict(zip(named, identities.tolist(), strict=True))
    examples = identities[positions_in(library.identities, old.examples)]
    for at, key in enumerate(zip(old.examples.tolist(), model.reference.ids, strict=False)):
        examples[at] = renewed.get(key, examples[at])
    counted = np.unique(identities[np.isin(library.identities, old.counted)])
    roster = Roster(np.unique(identities), counted, examples, old.scores, by_row)
    order = np.argsort(identities, kind="stable")
    structures = library.structures and library.structures.take(order)
    library = Library(library.rows[order], identities[order], library.ids.take(order), structures)
    return replace(model, roster=roster, library=library)
