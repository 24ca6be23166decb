"""Molecules, from SMILES, molfiles or RDKit objects."""

from collections.abc import Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from graphad.arrays import Array
from graphad.kinds import gin
from graphad.kinds.molecule import drawing, recipe, statements
from graphad.kinds.molecule.adapter import MoleculeAdapter
from graphad.kinds.molecule.parsing import as_smiles
from graphad.kinds.molecule.similarity import library_fingerprints, nearest_molecules
from graphad.kinds.molecule.standard import Standard
from graphad.model.adapter import Chunk
from graphad.model.explanation import Explanation
from graphad.model.kind import Illustration, Kind
from graphad.model.library import Library, first_other
from graphad.model.model import Model
from graphad.model.reference import Reference
from graphad.model.settings import Values
from graphad.model.training_set import TrainingSet
from graphad.readers.blocks import Block


class MoleculeKind(Kind):
    name, plural, family = "molecule", "molecules", "molecules"
    settings, meanings = recipe.MoleculeSettings, recipe.MEANINGS
    baselines, usual_baselines = dict(tanimoto={}, **gin.BASELINES), ("tanimoto", "size")
    size_noun, series_noun, is_not = "heavy atoms", "scaffold", "toxic or inactive"
    reading_hint = (
        "Atoms are numbered from 0 in the order that the input writes them, and shading is "
        "relative within each molecule."
    )
    earlier_settings = MappingProxyType({"tautomers": "keep"})
    idle_rules = recipe.IDLE_RULES
    keeps_records = fits_one_copy = True
    calibrates_left_out = staticmethod(recipe.calibrates_left_out)
    recipe = staticmethod(recipe.recipe)
    explain = staticmethod(statements.explain)

    def adapter(self, settings: Values) -> MoleculeAdapter:
        return MoleculeAdapter(Standard(settings["keep_salts"], settings["tautomers"] == "merge"))

    def likeness(self, settings: Values) -> dict[str, float]:
        return {"substructures": 1, "size": 0.4, "projected": 0.2}

    def groups(self, training: TrainingSet, settings: Values) -> Array:
        if settings["calibration_split"] == "random":
            return training.copy_groups
        cores = self.adapter(settings).standard.scaffolds(
            training.block.take(training.rows).samples
        )
        # Chains have no scaffold, and would otherwise count as one huge series.
        return np.where(cores == "", ~training.copy_groups, pd.factorize(cores)[0])

    def reference(
        self, model: Model, training: TrainingSet, examples: Array, fitted: Array
    ) -> Reference:
        return model.reference.with_arrays(**statements.fragment_table(training.packed, fitted))

    def library(self, model: Model, training: TrainingSet) -> Library:
        library, chosen = Library.of(training)
        return replace(library, structures=pa.array(as_smiles(training.records(chosen).samples)))

    def kept_records(self, model: Model) -> Block:
        library: Any = model.check_library()
        order = np.argsort(library.rows)
        return Block.of(library.ids.take(order), library.structures.take(order).to_pylist())

    def searched(self, model: Any) -> Library:
        library = super().searched(model)
        library_fingerprints(library, model.adapter.standard)
        return library

    def nearest(self, model: Any, chunk: Chunk, own: Array) -> tuple[Array, Array]:
        samples, identities = chunk.block.take(chunk.usable).samples, chunk.packed.identities()
        found = nearest_molecules(
            self.searched(model), model.adapter.standard, samples, identities, 2
        )
        return first_other(*found, own)

    def illustrate(self, model: Any, sample: Any, found: Explanation) -> Illustration:
        return drawing.illustrate(sample, found, model.adapter.standard)

    def plain(self, samples: Sequence[Any], adapter: Any) -> list[str]:
        return as_smiles(samples)
