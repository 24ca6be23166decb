"""Standardise each piece of a molecule once, and reuse the result wherever it is drawn again."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from graphad.graphs.packed import PackedGraphs
from graphad.kinds.molecule.atoms import AROMATIC_BOND, packed_molecules, trait_of
from graphad.kinds.molecule.fast_path.pieces import Pieces
from graphad.kinds.molecule.fast_path.syntax import (
    ELEMENT,
    LOWER_CASE,
    SLASH,
    UNMARKED,
)
from graphad.kinds.molecule.parsing import parse_plain
from graphad.support.arrays import Array, members_of, offsets_of

_C = 6
_MOST_PIECES = 100_000
# From positions in a batch, to those of them that are usable and their pack.
PackSlowly = Callable[[Array], tuple[Array, PackedGraphs | None]]


class PieceCache:
    """The atom codes and bond types of each piece seen, under one standard."""

    def __init__(self) -> None:
        self._known: dict[int, Array] = {}

    def pack(self, smiles: Sequence[str], slowly: PackSlowly) -> tuple[Array, PackedGraphs | None]:
        """Pack the molecules that can be made from pieces. Return their positions and the pack."""
        pieces = Pieces.of(smiles)
        drawn, n_atoms = pieces.drawn, len(pieces.drawn.atoms)
        sorts, keys = pd.factorize(pieces.keys)
        known = self._known = self._known if len(self._known) < _MOST_PIECES else {}
        first = np.unique(sorts, return_index=True)[1]
        is_new = np.array([key not in known for key in keys.tolist()], bool)
        if is_new.any():
            known |= _learned(pieces, smiles, *slowly(np.unique(pieces.owners[first[is_new]])))
        results = [known.get(key, ()) for key in keys.tolist()]
        sizes = np.array(list(map(len, results)), np.int64)
        is_whole = np.diff(drawn.node_offsets) > 0
        is_whole[pieces.owners[sizes[sorts] == 0]] = False
        chosen = np.flatnonzero(is_whole)
        if not len(chosen):
            return chosen, None
        used, values = np.flatnonzero(sizes[sorts]), np.zeros(n_atoms + len(drawn.bonds), np.int64)
        known_values = np.concatenate([result for result in results if len(result)])
        places = pieces.cells[members_of(pieces.offsets, used)]
        values[places] = known_values[members_of(offsets_of(sizes), sorts[used])]
        codes, bond_types = values[:n_atoms], values[n_atoms:].astype(np.int32)
        packed = packed_molecules(
            drawn.node_offsets, drawn.starts, drawn.sources, codes, bond_types
        )
        return chosen, packed.take(chosen)


def _learned(
    pieces: Pieces, smiles: Sequence[str], chosen: Array, packed: PackedGraphs | None
) -> dict[int, Array]:
    """Learn the pieces of those molecules in which no change could reach past a piece."""
    if packed is None or packed.arcs is None:
        return {}
    drawn, n_atoms = pieces.drawn, len(pieces.drawn.atoms)
    atoms = np.arange(n_atoms)[members_of(drawn.node_offsets, chosen)]
    arcs = np.arange(len(drawn.bonds))[members_of(drawn.starts[drawn.node_offsets], chosen)]
    codes, bond_types = packed.nodes.codes[packed.nodes.rows], packed.arcs.rows
    values = np.zeros(n_atoms + len(drawn.bonds), np.int64)
    values[atoms], values[n_atoms + arcs] = codes, bond_types

    is_lower, is_carbon = drawn.atoms & LOWER_CASE > 0, drawn.atoms[atoms] & ELEMENT == _C
    has_moved = trait_of(codes, "hydrogens") != pieces.hydrogens[atoms]
    is_changed = is_lower[atoms] & (trait_of(codes, "aromatic") == 0) | is_carbon & has_moved
    targets = np.repeat(atoms, np.diff(packed.starts))
    is_aromatic = is_lower[targets] & is_lower[drawn.sources[arcs]] & drawn.in_ring[arcs]
    is_aromatic &= np.isin(drawn.bonds[arcs], (UNMARKED, SLASH))
    is_between = np.bincount(pieces.cells, minlength=len(values))[n_atoms + arcs] == 0
    is_redrawn = is_aromatic & (bond_types != AROMATIC_BOND) | is_between & (bond_types > 0)
    changed = np.r_[atoms[is_changed], targets[is_redrawn]]
    # A ring that only became aromatic as hydrogens moved was open to those from outside.
    doubtful = [
        index
        for index in np.unique(drawn.owners(atoms[has_moved])).tolist()
        if not _is_aromatic(smiles[index], is_lower[slice(*drawn.node_offsets[index : index + 2])])
    ]
    steady = np.setdiff1d(chosen, np.r_[drawn.owners(changed), doubtful])

    candidates = np.flatnonzero(np.isin(pieces.owners, steady))
    keys, first = np.unique(pieces.keys[candidates], return_index=True)
    return {
        key: values[pieces.cells[pieces.offsets[piece] : pieces.offsets[piece + 1]]]
        for key, piece in zip(keys.tolist(), candidates[first].tolist(), strict=True)
    }


def _is_aromatic(smiles: str, is_lower: Array) -> bool:
    molecule, atoms = parse_plain(smiles), np.flatnonzero(is_lower).tolist()
    return molecule is not None and all(molecule.GetAtomWithIdx(a).GetIsAromatic() for a in atoms)
