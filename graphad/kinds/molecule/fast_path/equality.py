"""Check that the fast path packs molecules exactly as RDKit alone does.

The tests run this on generated SMILES, and ``benchmarks/same_molecules.py`` on all the public data.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from graphad.graphs.packed import PackedGraphs
from graphad.model.adapter import Remarks
from graphad.support.arrays import Array

Packing = tuple[PackedGraphs | None, Remarks]


class BothPaths(Protocol):
    """An adapter that can pack by the fast path, or one molecule at a time through RDKit."""

    def pack(self, samples: Sequence[str]) -> Packing: ...

    def pack_singly(
        self, samples: Sequence[str], chosen: Array, remarks: Remarks
    ) -> tuple[Array, PackedGraphs | None]: ...


def packs_alike(adapter: BothPaths, smiles: Sequence[str]) -> bool:
    """Say whether both paths give the same atoms, bonds and messages. Scores read nothing else."""
    fast, remarks = adapter.pack(smiles)
    expected = Remarks()
    _, plain = adapter.pack_singly(smiles, np.arange(len(smiles)), expected)
    if fast is None or plain is None:
        return fast is plain and remarks == expected
    return remarks == expected and all(map(np.array_equal, _contents(fast), _contents(plain)))


def _contents(packed: PackedGraphs) -> list[Array]:
    codes = [table.codes[table.rows] for table in (packed.nodes, packed.arcs) if table]
    return [packed.node_offsets, packed.starts, packed.sources, *codes]
