"""Molecules, from SMILES, molfiles or RDKit objects."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa

from graphad.graphs.packed import PackedGraphs
from graphad.kinds.base import Kind
from graphad.kinds.molecule import growing, recipe, statements
from graphad.kinds.molecule.adapter import MoleculeAdapter
from graphad.kinds.molecule.parsing import as_smiles
from graphad.kinds.molecule.similarity import fingerprints, library_fingerprints, nearest_molecules
from graphad.kinds.molecule.standard import Standard
from graphad.kinds.molecule.wording import WORDING
from graphad.kinds.shared import gin as gin
from graphad.kinds.shared.explanation import Explanation as Explanation
from graphad.kinds.shared.wording import Illustration as Illustration
from graphad.model.adapter import Chunk
from graphad.model.embedder import Embedder
from graphad.model.memory.library import Library, first_other
from graphad.model.memory.overview import Overview
from graphad.model.model import Model
from graphad.model.settings import Values
from graphad.model.training_set import TrainingSet
from graphad.readers.blocks import Block
from graphad.support.arrays import Array
from graphad.support.parallel import Workers

# The Tanimoto similarity from which two molecules may be one decision.
_ALIKE = 0.5


class MoleculeKind(Kind):
    name, plural, family = "molecule", "molecules", "molecules"
    settings, wording = recipe.MoleculeSettings, WORDING
    idle_rules = recipe.IDLE_RULES
    fits_one_copy = True
    calibrates_left_out = staticmethod(recipe.calibrates_left_out)
    recipe = staticmethod(recipe.recipe)

    def adapter(self, settings: Values) -> MoleculeAdapter:
        return MoleculeAdapter(Standard(settings["keep_salts"], settings["tautomers"] == "merge"))

    def likeness(self, settings: Values) -> dict[str, float]:
        return {"substructures": 1, "size": 0.4, "compact": 0.2}

    def groups(self, training: TrainingSet[PackedGraphs], settings: Values) -> Array:
        if settings["calibration_split"] == "random":
            return training.copy_groups
        standard = self.adapter(settings).standard
        cores = standard.scaffolds(training.block.take(training.rows).samples)
        # Chains have no scaffold, and would otherwise count as one huge series.
        return np.where(cores == "", ~training.copy_groups, pd.factorize(cores)[0])

    def overview(
        self,
        overview: Overview,
        training: TrainingSet[PackedGraphs],
        cited: Array,
        fitted: Array,
        settings: Values,
    ) -> Overview:
        return overview.with_arrays(**statements.fragment_table(training.packed, fitted))

    def library(self, embedder: Embedder, training: TrainingSet[PackedGraphs]) -> Library:
        library, _ = Library.of(training)
        smiles = pa.array(as_smiles(training.block.samples, training.remarks.written), pa.string())
        return replace(library, structures=smiles.take(library.rows))

    def are_alike(self, model: Model[MoleculeAdapter], samples: Sequence[Any]) -> Array:
        bits = np.unpackbits(
            fingerprints(samples, model.adapter.standard).view(np.uint8), axis=1
        ).astype(np.float32)
        shared, sizes = bits @ bits.T, bits.sum(1)
        return shared >= _ALIKE * (sizes + sizes[:, None] - shared)

    def kept_records(self, model: Model[MoleculeAdapter]) -> Block:
        library = model.require_library()
        order = np.argsort(library.rows)
        return Block.of(
            library.ids.take(order), cast(pa.Array, library.structures).take(order).to_pylist()
        )

    def grown(
        self, model: Model[MoleculeAdapter], block: Block, name: str, workers: Workers
    ) -> Model[MoleculeAdapter] | None:
        return growing.grown(model, block, name, workers) if growing.can_grow(model) else None

    def prepare_search(self, model: Model[MoleculeAdapter], workers: Workers) -> None:
        library_fingerprints(model.require_library(), model.adapter.standard, workers)

    def nearest(
        self, model: Model[MoleculeAdapter], chunk: Chunk, own: Array
    ) -> tuple[Array, Array]:
        samples = chunk.block.take(chunk.usable).samples
        content_hashes = chunk.content_hashes()
        nearest = nearest_molecules(
            model.require_library(), model.adapter.standard, samples, content_hashes, 2
        )
        return first_other(*nearest, own)
