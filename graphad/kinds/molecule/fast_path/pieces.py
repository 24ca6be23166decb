"""Cut molecules, as they are drawn, into pieces that are standardised each by itself.

A piece is a ring system or a conjugated group. What RDKit and the merging of tautomers make of it
depends on nothing but its key, and a library has far fewer pieces than molecules.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphad.graphs.topology import outermost_hashes, scramble
from graphad.kinds.molecule.fast_path.syntax import (
    BRACKETED,
    ELEMENT,
    LOWER_CASE,
    SLASH,
    WITH_HYDROGEN,
    Drawn,
)
from graphad.kinds.molecule.tautomers import SKELETON_RADIUS, skeleton_codes
from graphad.support.arrays import Array
from graphad.support.compiling import compiled

_C, _N, _O, _S = 6, 7, 8, 16


class Pieces(NamedTuple):
    """The pieces of some molecules, each as a key and a run of cells.

    A cell is an atom, or after all the atoms an arc. An arc between two pieces is in none.

    Attributes
    ----------
    cells, offsets
        The cells of each piece, as runs.
    """

    drawn: Drawn
    hydrogens: Array
    keys: Array
    owners: Array
    cells: Array
    offsets: Array

    @staticmethod
    def of(smiles: Sequence[str]) -> "Pieces":
        drawn = Drawn.of(smiles)
        _, starts, sources, atoms, bonds, in_ring = drawn
        hydrogens, is_unsaturated = _saturation(starts, atoms, bonds)
        pieces, firsts = _joined(starts, sources, atoms, bonds, in_ring, hydrogens, is_unsaturated)
        cells, offsets = _cells(starts, sources, pieces, len(firsts))
        codes = skeleton_codes(atoms & ELEMENT, hydrogens)
        skeleton = outermost_hashes(starts, sources, codes, SKELETON_RADIUS)
        is_site = np.isin(atoms & ELEMENT, (_N, _O, _S)) & ((hydrogens > 0) | is_unsaturated)
        keys = _keys(starts, sources, atoms, bonds, hydrogens, is_site, skeleton, cells, offsets)
        return Pieces(drawn, hydrogens, keys, drawn.owners(firsts), cells, offsets)


@compiled()
def _saturation(starts: Array, atoms: Array, bonds: Array) -> tuple[Array, Array]:
    """Count the hydrogens of each C, N, O and S, and mark aromatic or multiply bonded atoms."""
    hydrogens, is_unsaturated = np.zeros(len(atoms), np.int64), atoms & LOWER_CASE > 0
    for at, atom in enumerate(atoms):
        extra, element = 0, atom & ELEMENT
        for arc in range(starts[at], starts[at + 1]):
            extra += bonds[arc] - 1 if 1 < bonds[arc] < SLASH else 0
        is_unsaturated[at] |= extra > 0
        valence = 4 if element == _C else 3 if element == _N else 2 if element in (_O, _S) else 0
        spent = starts[at + 1] - starts[at] + max(extra, int(atom & LOWER_CASE > 0))
        hydrogens[at] = (
            int(atom & WITH_HYDROGEN > 0) if atom & BRACKETED else max(valence - spent, 0)
        )
    return hydrogens, is_unsaturated


@compiled()
def _joined(
    starts: Array,
    sources: Array,
    atoms: Array,
    bonds: Array,
    in_ring: Array,
    hydrogens: Array,
    is_unsaturated: Array,
) -> tuple[Array, Array]:
    """Return each atom's piece and each piece's first atom. No hydrogen can leave its piece."""
    elements, is_lower = atoms & ELEMENT, atoms & LOWER_CASE > 0
    is_donor = (elements != _C) & (hydrogens > 0)
    conducts = (is_donor | is_unsaturated) & ~is_lower
    is_hydroxyl = is_donor & (elements != _N)
    pieces, stack = np.full(len(atoms), -1), np.empty(len(atoms), np.int64)
    firsts, n_pieces = np.empty(len(atoms), np.int64), 0
    for first in range(len(atoms)):
        if pieces[first] >= 0:
            continue
        pieces[first], firsts[n_pieces], stack[0], depth = n_pieces, first, first, 1
        while depth:
            depth -= 1
            at = stack[depth]
            for arc in range(starts[at], starts[at + 1]):
                other = sources[arc]
                if pieces[other] < 0 and (
                    in_ring[arc]
                    or 1 < bonds[arc] < SLASH
                    or (conducts[at] and conducts[other])
                    or (is_lower[at] and is_hydroxyl[other])
                    or (is_lower[other] and is_hydroxyl[at])
                ):
                    pieces[other], stack[depth], depth = n_pieces, other, depth + 1
        n_pieces += 1
    return pieces, firsts[:n_pieces]


@compiled()
def _cells(starts: Array, sources: Array, pieces: Array, n_pieces: int) -> tuple[Array, Array]:
    """List each piece's atoms in order, each followed by its arcs within the piece."""
    offsets = np.zeros(n_pieces + 1, np.int64)
    for at, piece in enumerate(pieces):
        offsets[piece + 1] += 1
        for arc in range(starts[at], starts[at + 1]):
            offsets[piece + 1] += pieces[sources[arc]] == piece
    offsets = offsets.cumsum()
    cells, ends = np.empty(offsets[-1], np.int64), offsets.copy()
    for at, piece in enumerate(pieces):
        cells[ends[piece]] = at
        ends[piece] += 1
        for arc in range(starts[at], starts[at + 1]):
            if pieces[sources[arc]] == piece:
                cells[ends[piece]] = len(pieces) + arc
                ends[piece] += 1
    return cells, offsets


@compiled()
def _keys(
    starts: Array,
    sources: Array,
    atoms: Array,
    bonds: Array,
    hydrogens: Array,
    is_site: Array,
    skeleton: Array,
    cells: Array,
    offsets: Array,
) -> Array:
    """Hash each piece as drawn and, if a hydrogen could move in it, its sites' priorities."""
    n_atoms, keys = len(atoms), np.zeros(len(offsets) - 1, np.uint64)
    places, sites = np.empty(n_atoms, np.int64), np.empty(n_atoms, np.int64)
    for piece in range(len(keys)):
        n_sites = n_donors = 0
        piece_cells = cells[offsets[piece] : offsets[piece + 1]]
        for place, at in enumerate(piece_cells):
            if at < n_atoms:
                places[at], sites[n_sites] = place, at
                n_sites += is_site[at]
                n_donors += is_site[at] and hydrogens[at] > 0
        for at in piece_cells:
            if at < n_atoms:
                fact = atoms[at] << 4 | starts[at + 1] - starts[at]
            else:
                fact = ~(places[sources[at - n_atoms]] << 4 | bonds[at - n_atoms])
            keys[piece] = scramble(keys[piece] + np.uint64(fact))
        for site in sites[: n_sites if n_donors and n_sites > 1 else 0]:
            fact = _surroundings(starts, sources, atoms, site)
            is_nitrogen = atoms[site] & ELEMENT == _N
            for rival in sites[:n_sites]:
                if (atoms[rival] & ELEMENT == _N) == is_nitrogen:
                    fact += (skeleton[rival] < skeleton[site]) << 4
            keys[piece] = scramble(keys[piece] + np.uint64(fact))
    return keys.view(np.int64)


@compiled()
def _surroundings(starts: Array, sources: Array, atoms: Array, site: int) -> int:
    """Return, as bits, all that a site's class asks about atoms that may lie outside its piece."""
    bits = 0
    for near in sources[starts[site] : starts[site + 1]]:
        bits |= atoms[near] & ELEMENT == _N
        for further in sources[starts[near] : starts[near + 1]]:
            element, is_end = atoms[further] & ELEMENT, starts[further + 1] - starts[further] == 1
            if further != site:
                bits |= 2 * (element in (_N, _O)) | 4 * (is_end and element in (_O, _S))
    return bits
