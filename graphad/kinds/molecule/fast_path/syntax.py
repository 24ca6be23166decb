"""The atoms and bonds that plain SMILES spell out, with no chemistry worked out.

RDKit stays the judge: a string that is at all irregular is passed over, and left to it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphad.support.arrays import Array, offsets_of
from graphad.support.compiling import compiled

# An atom is its atomic number plus these flags. A bond is its order, or one of the two below.
ELEMENT, LOWER_CASE, BRACKETED, WITH_HYDROGEN = 63, 64, 128, 256
UNMARKED, SLASH = 0, 4
# Larger molecules come near the limits on the work of merging tautomers.
_MOST_ATOMS, _MOST_RINGS, _MOST_BONDS = 120, 9, 4
_ATOMS, _BONDS = np.zeros(128, np.int64), np.zeros(128, np.int64)
_ATOMS[list(b"BCNOFPSI")] = 5, 6, 7, 8, 9, 15, 16, 53
_ATOMS[list(b"cnops")] = _ATOMS[list(b"CNOPS")] + LOWER_CASE
_BONDS[list(b"-=#/\\")] = 1, 2, 3, SLASH, SLASH
_OPEN, _CLOSE, _OPEN_BRACKET, _CLOSE_BRACKET, _ZERO, _NINE, _H, _L, _R = b"()[]09Hlr"
_B, _C, _CL, _BR, _I = 5, 6, 17, 35, 53


class Drawn(NamedTuple):
    """Molecules as their SMILES spell them, in compressed rows as in ``PackedGraphs``.

    A string that was passed over has no atoms.
    """

    node_offsets: Array
    starts: Array
    sources: Array
    atoms: Array
    bonds: Array
    in_ring: Array

    @staticmethod
    def of(smiles: Sequence[str]) -> "Drawn":
        """Read strings that are each empty, or one that ``is_plain``."""
        text = np.frombuffer("".join(smiles).encode(), np.uint8)
        return Drawn(*_spelled_out(text, offsets_of(list(map(len, smiles)))))

    def owners(self, atoms: Array) -> Array:
        return np.searchsorted(self.node_offsets, atoms, "right") - 1


@compiled()
def _spelled_out(text: Array, offsets: Array) -> tuple[Array, ...]:
    node_offsets, starts = np.zeros(len(offsets), np.int64), np.zeros(len(text) + 1, np.int64)
    atoms, sources = np.empty(len(text), np.int64), np.empty(2 * len(text), np.int32)
    bonds, in_ring = np.empty(2 * len(text), np.int8), np.empty(2 * len(text), np.bool_)
    links = np.empty((_MOST_ATOMS + _MOST_RINGS, 4), np.int64)
    n_atoms = n_arcs = 0
    for index in range(len(offsets) - 1):
        size, n_links = _read(text[offsets[index] : offsets[index + 1]], atoms[n_atoms:], links)
        first_arc, is_sound = n_arcs, True
        for atom in range(size):
            for link in range(n_links):
                if links[link, 0] != atom and links[link, 1] != atom:
                    continue
                source, slot = n_atoms + links[link, 0] + links[link, 1] - atom, n_arcs
                while slot > starts[n_atoms + atom] and sources[slot - 1] >= source:
                    is_sound &= sources[slot - 1] != source
                    sources[slot], bonds[slot] = sources[slot - 1], bonds[slot - 1]
                    in_ring[slot] = in_ring[slot - 1]
                    slot -= 1
                sources[slot], bonds[slot], in_ring[slot] = source, links[link, 2], links[link, 3]
                n_arcs += 1
            starts[n_atoms + atom + 1] = n_arcs
            # How RDKit redraws a halogen's oxide depends on all of its neighbours.
            is_halogen = atoms[n_atoms + atom] in (_CL, _BR, _I)
            is_sound &= n_arcs - starts[n_atoms + atom] <= (1 if is_halogen else _MOST_BONDS)
        n_atoms, n_arcs = (n_atoms + size, n_arcs) if is_sound else (n_atoms, first_arc)
        node_offsets[index + 1] = n_atoms
    arcs = slice(0, n_arcs)
    starts = starts[: n_atoms + 1]
    return node_offsets, starts, sources[arcs], atoms[:n_atoms], bonds[arcs], in_ring[arcs]


@compiled()
def _read(text: Array, atoms: Array, links: Array) -> tuple[int, int]:
    """Fill in the atoms, and rows of (earlier atom, later atom, bond, in a ring). Count both."""
    branches, link_to = np.empty(len(text), np.int64), np.empty(_MOST_ATOMS, np.int64)
    ring_starts, ring_bonds = np.full(10, -1), np.zeros(10, np.int64)
    n_atoms = n_links = depth = bond = at = 0
    last, needs_atom = -1, True
    while at < len(text):
        letter, at = text[at], at + 1
        if _BONDS[letter]:
            if bond or last < 0:
                return 0, 0
            bond = _BONDS[letter]
        elif _ATOMS[letter] or letter == _OPEN_BRACKET:
            if n_atoms == _MOST_ATOMS:
                return 0, 0
            atoms[n_atoms], at = _atom(text, at - 1)
            if last >= 0:
                link_to[n_atoms] = n_links
                n_links = _link(links, n_links, last, n_atoms, bond, False)
            last, n_atoms, bond, needs_atom = n_atoms, n_atoms + 1, UNMARKED, False
        elif needs_atom:
            return 0, 0
        elif letter == _OPEN and not bond:
            branches[depth], depth, needs_atom = last, depth + 1, True
        elif letter == _CLOSE and depth and not bond:
            depth -= 1
            last = branches[depth]
        elif _ZERO <= letter <= _NINE and last == n_atoms - 1:
            ring = letter - _ZERO
            other, other_bond = ring_starts[ring], ring_bonds[ring]
            if other < 0:
                ring_starts[ring], ring_bonds[ring] = last, bond
            elif other == last or (bond and other_bond) or n_links - n_atoms + 1 == _MOST_RINGS:
                return 0, 0
            else:
                n_links = _link(links, n_links, other, last, bond + other_bond, True)
                ring_starts[ring] = -1
                _mark_ring(links, link_to, other, last)
            bond = UNMARKED
        else:
            return 0, 0
    return (0, 0) if needs_atom or bond or depth or ring_starts.max() >= 0 else (n_atoms, n_links)


@compiled(inline="always")
def _link(links: Array, at: int, earlier: int, later: int, bond: int, in_ring: bool) -> int:
    # Assigning a whole row would take Numba seconds to compile.
    links[at, 0], links[at, 1], links[at, 2], links[at, 3] = earlier, later, bond, in_ring
    return at + 1


@compiled()
def _atom(text: Array, at: int) -> tuple[int, int]:
    """Return the atom that starts here, and where it ends."""
    if text[at] == _OPEN_BRACKET:
        end = at + 2
        while text[end] != _CLOSE_BRACKET:
            end += 1
        return _ATOMS[text[at + 1]] + BRACKETED + WITH_HYDROGEN * (text[end - 1] == _H), end + 1
    atom, following = _ATOMS[text[at]], text[at + 1] if at + 1 < len(text) else 0
    if (atom == _C and following == _L) or (atom == _B and following == _R):
        return _CL if atom == _C else _BR, at + 2
    return atom, at + 1


@compiled()
def _mark_ring(links: Array, link_to: Array, first: int, second: int) -> None:
    """Walk back from both ends of a ring's closing bond until the two paths meet."""
    while first != second:
        link = link_to[max(first, second)]
        links[link, 3] = 1
        first, second = min(first, second), links[link, 0]
