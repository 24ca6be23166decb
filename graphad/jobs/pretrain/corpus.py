"""The molecules that an encoder is pretrained on, with their edited copies and properties."""

import hashlib
import random
import warnings
from dataclasses import dataclass

import numpy as np
from rdkit import rdBase

from graphad.errors import GraphadWarning, InputError
from graphad.graphs.packed import PackedGraphs
from graphad.jobs.pretrain.targets import edited, properties
from graphad.kinds.molecule.adapter import MoleculeAdapter
from graphad.kinds.molecule.standard import Standard
from graphad.model.adapter import Remarks
from graphad.model.training_set import TrainingSet, pack_blocks
from graphad.readers.blocks import Block
from graphad.support.arrays import Array, shuffled
from graphad.support.parallel import Workers
from graphad.support.progress import progress_bar

_ADAPTER = MoleculeAdapter(Standard(merges_tautomers=True))
_FEWEST_MOLECULES, _MOST_TAUGHT, _MOST_ATOMS = 100, 200_000, 150
_RUN = 1_000


@dataclass(frozen=True)
class Corpus:
    """The distinct molecules to pretrain on, packed, and after them their edited copies.

    Attributes
    ----------
    originals : (edited copies,)
        The position of the molecule that each was made from.
    properties : (molecules, properties)
        Standardised. The first molecules have them.
    """

    packed: PackedGraphs
    n_molecules: int
    originals: Array
    properties: Array

    @staticmethod
    def of(
        name: str, block: Block, excluded: Block | None, seed: int, workers: Workers, verbose: bool
    ) -> "Corpus":
        library = TrainingSet.of(name, block, _ADAPTER, workers, verbose, fewest=1)
        _warn_of_faults(library.remarks, "molecules of the library")
        barred = np.zeros(0, np.int64)
        if excluded is not None:
            _, _, barred, remarks = pack_blocks(excluded, _ADAPTER, workers, verbose=False)
            _warn_of_faults(remarks, "of the molecules to exclude")
        content_hashes, chosen = np.unique(library.content_hashes, return_index=True)
        is_small = np.diff(library.packed.node_offsets)[chosen] <= _MOST_ATOMS
        chosen = chosen[is_small & ~np.isin(content_hashes, barred)]
        chosen = chosen[np.argsort(shuffled(library.content_hashes[chosen]))]
        if len(chosen) < _FEWEST_MOLECULES:
            raise InputError(
                f"{name}: pretraining takes at least {_FEWEST_MOLECULES} distinct molecules of up "
                f"to {_MOST_ATOMS} atoms, and there are {len(chosen)}"
                + (" that are not excluded" if len(barred) else "")
            )
        values, edits = _targets(library.records(chosen[:_MOST_TAUGHT]), seed, workers, verbose)
        edited_block = Block.of([""] * len(edits), edits)
        copies = TrainingSet.of(name, edited_block, _ADAPTER, workers, verbose)
        # An edit that makes another molecule of the library, or only a tautomer, is no error.
        is_new = np.flatnonzero(~np.isin(copies.content_hashes, np.union1d(content_hashes, barred)))
        packed = PackedGraphs.concatenate([library.packed.take(chosen), copies.packed.take(is_new)])
        values = (values - values.mean(0)) / values.std(0).clip(min=1e-6)
        return Corpus(packed, len(chosen), copies.rows[is_new], values.astype(np.float32))

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.packed.feature_hashes().tobytes()).hexdigest()

    def draw(self, size: int, rng: np.random.Generator) -> tuple[Array, int]:
        """Choose a batch that begins with a quarter of edited copies, and return how many.

        Their originals are in it too, so that InfoGraph has to tell near twins apart.
        """
        n_edited = min(size // 4, len(self.originals))
        copies = rng.choice(len(self.originals), n_edited, replace=False)
        others = rng.integers(self.n_molecules, size=size - 2 * n_edited)
        molecules = np.unique(np.concatenate([self.originals[copies], others]))
        return np.concatenate([self.n_molecules + copies, molecules]), n_edited


def _warn_of_faults(remarks: Remarks, noun: str) -> None:
    if remarks.errors:
        message = f"skipped {len(remarks.errors):,} {noun}{remarks.first_error()}"
        warnings.warn(message, GraphadWarning, stacklevel=4)


def _targets(records: Block, seed: int, workers: Workers, verbose: bool) -> tuple[Array, list[str]]:
    """Return each molecule's properties, and an edited copy's SMILES, which may be empty."""

    def of_run(start: int) -> list[tuple[list[float], str]]:
        rng, run = random.Random(f"{seed} {start}"), np.arange(start, min(start + _RUN, size))
        with rdBase.BlockLogs():
            molecules = [_ADAPTER.standard.as_drawn(s).molecule for s in records.take(run).samples]
            return [(properties(molecule), edited(molecule, rng) or "") for molecule in molecules]

    size, targets = len(records), []
    with progress_bar("editing", "molecules", verbose, size) as bar:
        for run in workers.map(of_run, range(0, size, _RUN), size):
            targets += run
            bar.update(len(run))
    values, edits = zip(*targets, strict=True)
    return np.array(values), list(edits)
