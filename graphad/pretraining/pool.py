"""The molecules that an encoder is pretrained on, with their edited copies and properties."""

import hashlib
import random
import warnings
from dataclasses import dataclass

import numpy as np
from rdkit import rdBase

from graphad.arrays import Array, shuffled
from graphad.errors import GraphadWarning, InputError
from graphad.graphs.packed import PackedGraphs
from graphad.kinds.molecule.adapter import MoleculeAdapter
from graphad.kinds.molecule.standard import Standard
from graphad.model.adapter import Remarks
from graphad.model.training_set import TrainingSet, first_fault
from graphad.pretraining.targets import edited, properties
from graphad.processes import spread_over_cores
from graphad.progress import progress_bar
from graphad.readers.blocks import Block

_ADAPTER = MoleculeAdapter(Standard(merges_tautomers=True))
_FEWEST_MOLECULES, _MOST_TAUGHT, _MOST_ATOMS = 100, 200_000, 150
_RUN = 1_000


@dataclass(frozen=True)
class Pool:
    """``packed`` holds the distinct molecules, and after them the edited copies.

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
    def of(name: str, block: Block, excluded: Block | None, seed: int, verbose: bool) -> "Pool":
        library = TrainingSet.of(name, block, _ADAPTER, verbose)
        _warn_of_faults(library.remarks, "molecules of the library")
        barred = np.zeros(0, np.int64) if excluded is None else _identities(excluded)
        identities, chosen = np.unique(library.identities, return_index=True)
        is_small = np.diff(library.packed.node_offsets)[chosen] <= _MOST_ATOMS
        chosen = chosen[is_small & ~np.isin(identities, barred)]
        chosen = chosen[np.argsort(shuffled(library.identities[chosen]))]
        if len(chosen) < _FEWEST_MOLECULES:
            raise InputError(
                f"{name}: pretraining takes at least {_FEWEST_MOLECULES} distinct molecules of up "
                f"to {_MOST_ATOMS} atoms, and there are {len(chosen)}"
            )
        values, edits = _targets(library.records(chosen[:_MOST_TAUGHT]), seed, verbose)
        copies = TrainingSet.of(name, Block.of([""] * len(edits), edits), _ADAPTER, verbose)
        # An edit that makes another molecule of the library, or only a tautomer, is no error.
        is_new = np.flatnonzero(~np.isin(copies.identities, np.union1d(identities, barred)))
        packed = PackedGraphs.concatenate([library.packed.take(chosen), copies.packed.take(is_new)])
        values = (values - values.mean(0)) / values.std(0).clip(min=1e-6)
        return Pool(packed, len(chosen), copies.rows[is_new], values.astype(np.float32))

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
        message = f"skipped {len(remarks.errors):,} {noun}{first_fault(remarks)}"
        warnings.warn(message, GraphadWarning, stacklevel=4)


def _identities(block: Block) -> Array:
    def of_part(part: Block) -> tuple[Array, Remarks, int]:
        chunk = _ADAPTER.pack_block(part)
        own = chunk.packed.identities() if chunk.packed else np.zeros(0, np.int64)
        return own, chunk.remarks, len(part)

    identities, remarks, start = [], Remarks(), 0
    for own, faults, size in spread_over_cores(of_part, _ADAPTER.cut([block]), len(block)):
        identities.append(own)
        remarks.absorb(faults, np.arange(start, start := start + size))
    _warn_of_faults(remarks, "of the molecules to exclude")
    return np.concatenate(identities)


def _targets(records: Block, seed: int, verbose: bool) -> tuple[Array, list[str]]:
    """Return each molecule's properties, and an edited copy's SMILES, which may be empty."""

    def of_run(start: int) -> list[tuple[list[float], str]]:
        rng, run = random.Random(f"{seed} {start}"), np.arange(start, min(start + _RUN, size))
        with rdBase.BlockLogs():
            molecules = [_ADAPTER.standard.as_drawn(s)[0] for s in records.take(run).samples]
            return [(properties(molecule), edited(molecule, rng) or "") for molecule in molecules]

    size, targets = len(records), []
    with progress_bar("editing", "molecules", verbose, size) as bar:
        for run in spread_over_cores(of_run, range(0, size, _RUN), size):
            targets += run
            bar.update(len(run))
    values, edits = zip(*targets, strict=True)
    return np.array(values), list(edits)
