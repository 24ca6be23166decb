"""Tanimoto similarity as chemists expect it: Morgan fingerprints, radius 2 and 2,048 bits."""

from collections.abc import Sequence
from functools import cache
from typing import Any, cast
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
from rdkit import Chem, rdBase
from rdkit.Chem import rdFingerprintGenerator

from graphad.evidence.tanimoto import most_similar
from graphad.kinds.molecule.standard import Standard
from graphad.model.memory.library import Library
from graphad.support.arrays import Array
from graphad.support.parallel import ONE_PROCESS, Workers

_BITS, _RUN = 2048, 2048
N_WORDS = _BITS // 64
_library_fingerprints: WeakKeyDictionary[Library, Array] = WeakKeyDictionary()


@cache
def _generator() -> Any:
    return rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=_BITS)


def fingerprint(molecule: Chem.Mol) -> Array:
    return np.packbits(_generator().GetFingerprintAsNumPy(molecule)).view(np.int64)


def fingerprints(
    samples: Sequence[Any], standard: Standard, workers: Workers = ONE_PROCESS
) -> Array:
    """Return a row of words for each sample, in the drawn tautomer so that RDKit gives the same."""

    def of_run(run: Sequence[Any]) -> Array:
        with rdBase.BlockLogs():
            return np.array([fingerprint(standard.as_drawn(sample).molecule) for sample in run])

    samples = list(samples)
    runs = (samples[start : start + _RUN] for start in range(0, len(samples), _RUN))
    return np.concatenate(
        [np.zeros((0, N_WORDS), np.int64), *workers.map(of_run, runs, len(samples))]
    )


def library_fingerprints(
    library: Library, standard: Standard, workers: Workers = ONE_PROCESS
) -> Array:
    """Return the fingerprints of a model's library, which are worked out only once."""
    if library not in _library_fingerprints and library.structures is not None:
        structures = library.structures.to_pylist()
        _library_fingerprints[library] = fingerprints(structures, standard, workers)
    return _library_fingerprints[library]


def nearest_molecules(
    library: Library, standard: Standard, samples: Sequence[Any], content_hashes: Array, k: int
) -> tuple[Array, Array]:
    """Return the positions and similarities of the k nearest in the library, the closest first.

    The same compound has a similarity of 1 in any tautomer.
    """
    samples = list(samples)
    similarities, positions = most_similar(
        fingerprints(samples, standard), library_fingerprints(library, standard), k
    )
    starts, stops = (
        np.searchsorted(library.content_hashes, content_hashes, side) for side in ("left", "right")
    )
    for at in np.flatnonzero(stops > starts).tolist():
        ranked = dict.fromkeys(range(starts[at], min(stops[at], starts[at] + k)), 1.0)
        for position, similarity in zip(positions[at], similarities[at], strict=True):
            ranked.setdefault(position, similarity)
        best = list(ranked.items())[: positions.shape[1]]
        positions[at], similarities[at] = zip(*best, strict=True)
    return positions, similarities


def find_isomer(
    library: Library, standard: Standard, sample: Any, copies: Array
) -> tuple[bool, str]:
    """Say whether one of these is the sample's own stereoisomer, and name it or the first."""
    structures, ids = (
        cast(pa.Array, texts).take(copies).to_pylist()
        for texts in (library.structures, library.ids)
    )
    if type(sample) is not str or sample not in structures:
        sample, structures = standard.isomer(sample), list(map(standard.isomer, structures))
    return (True, ids[structures.index(sample)]) if sample in structures else (False, ids[0])
