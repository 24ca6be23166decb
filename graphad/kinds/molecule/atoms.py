"""Atom and bond features of many molecules, with no Python call for each atom or bond."""

from collections.abc import Callable
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
from rdkit import Chem
from rdkit.Chem import rdqueries
from rdkit.Chem.rdMolDescriptors import GetConnectivityInvariants

from graphad.graphs.packed import FeatureTable, PackedGraphs
from graphad.graphs.topology import LARGEST_RING, smallest_rings
from graphad.support.arrays import Array, offsets_of
from graphad.support.compiling import compiled
from graphad.support.limits import MAX_ATOMS

_COMMON_ELEMENTS = (6, 7, 8, 9, 15, 16, 17, 35, 53, 5, 14, 34)
AROMATIC_BOND = 3
_N_BOND_TYPES = 4
_ANY_LARGER_RING = LARGEST_RING + 1
_RADICAL_BIT = 1 << 62


class AtomType(NamedTuple):
    """All that the model sees of one atom. Each field fits a byte of its code."""

    element: int
    degree: int
    hydrogens: int
    charge: int
    aromatic: int
    multiple_bonds: int
    radical: int
    ring_size: int

    @property
    def code(self) -> int:
        return int(np.array(self, np.int8).view("<i8")[0])

    @staticmethod
    def from_code(code: int) -> "AtomType":
        return AtomType(*np.array([code], "<i8").view(np.int8).tolist())


def trait_of(codes: Array, name: str) -> Array:
    return codes >> 8 * AtomType._fields.index(name) & 255


# The bits of a code that say what an atom is, and not how it is bonded.
PLAIN_ATOM = AtomType(-1, 0, 0, -1, -1, 0, -1, 0).code


@cache
def _features(code: int) -> Array:
    atom = AtomType.from_code(code)
    is_rare = atom.element not in _COMMON_ELEMENTS
    return np.array(
        [
            *(atom.element == element for element in _COMMON_ELEMENTS),
            # Rare elements share a column, and their atomic number keeps them apart.
            2 if is_rare else 0,
            atom.element / 40 if is_rare else 0,
            atom.element != 6,
            atom.element in (9, 17, 35, 53),
            *(min(atom.degree, 5) == degree for degree in range(6)),
            *(min(atom.hydrogens, 3) == count for count in range(4)),
            max(atom.charge, 0),
            max(-atom.charge, 0),
            atom.aromatic,
            atom.multiple_bonds,
            atom.radical,
            atom.ring_size > 0,
            *(atom.ring_size == size for size in range(3, _ANY_LARGER_RING + 1)),
        ],
        np.float32,
    )


N_ATOM_FEATURES = len(_features(0))
ELEMENT_COLUMNS = list(range(len(_COMMON_ELEMENTS) + 1))
N_BOND_FEATURES = _N_BOND_TYPES


@compiled()
def _list_arcs(orders: Array) -> Array:
    """List rows of (target, source, bond type) from a matrix of bond orders."""
    n_atoms = len(orders)
    arcs = np.empty((2 * np.count_nonzero(orders), 3), np.int32)
    end = 0
    for target in range(n_atoms):
        for source in range(n_atoms):
            # A dative bond has an order at one end only.
            order = max(orders[target, source], orders[source, target])
            if order:
                arcs[end, 0], arcs[end, 1] = target, source
                arcs[end, 2] = AROMATIC_BOND if order == 1.5 else min(max(int(order), 1), 3) - 1
                end += 1
    return arcs[:end]


@cache
def radical_query() -> Chem.Mol:
    query = Chem.RWMol()
    query.AddAtom(rdqueries.NumRadicalElectronsGreaterQueryAtom(0))
    return query.GetMol()


class MoleculePacker:
    """A collector that reads each molecule in three RDKit calls, and packs them together."""

    # RDKit's invariant, the bonds around an atom and whether it is a radical decide all of its
    # type but the ring size. The first two leave the third open, as for a ligand of a metal.
    _codes_by_key: dict[int, int] = {}  # noqa: RUF012

    def __init__(self) -> None:
        self._invariants: list[list[int]] = []
        self._arcs: list[Array] = []

    def add(self, molecule: Chem.Mol) -> None:
        self._invariants.append(invariants := GetConnectivityInvariants(molecule))
        for (index,) in molecule.GetSubstructMatches(radical_query(), maxMatches=MAX_ATOMS):
            invariants[index] |= _RADICAL_BIT
        self._arcs.append(_list_arcs(Chem.GetAdjacencyMatrix(molecule, True, 0, True)))

    def pack(self, molecule_at: Callable[[int], Chem.Mol]) -> PackedGraphs:
        """Pack the molecules that were added.

        ``molecule_at`` rebuilds a molecule that has a new kind of atom.
        That is rare, and much cheaper than keeping every molecule alive until now.
        """
        node_offsets = offsets_of([len(atoms) for atoms in self._invariants])
        n_atoms = int(node_offsets[-1])
        shifts = np.repeat(node_offsets[:-1].astype(np.int32), [len(a) for a in self._arcs])
        targets, sources, bond_types = np.concatenate(self._arcs).T
        targets, sources = targets + shifts, sources + shifts
        starts = offsets_of(np.bincount(targets, minlength=n_atoms))

        keys = np.fromiter(chain.from_iterable(self._invariants), np.int64, n_atoms)
        keys += np.bincount(targets, 128.0**bond_types, n_atoms).astype(np.int64) << 32
        distinct, first, rows = np.unique(keys, return_index=True, return_inverse=True)
        for key, atom in zip(distinct.tolist(), first.tolist(), strict=True):
            if key not in self._codes_by_key:
                owner = int(np.searchsorted(node_offsets, atom, side="right")) - 1
                molecule = molecule_at(owner)
                self._codes_by_key[key] = _atom_type(molecule, atom - int(node_offsets[owner])).code
        codes = np.array([self._codes_by_key[key] for key in distinct.tolist()])[rows]

        rings = smallest_rings(starts, sources, codes >> 56 > 0)
        codes = np.where(rings > 0, codes & (2**56 - 1) | rings << 56, codes)
        return packed_molecules(node_offsets, starts, sources, codes, bond_types.copy())


def packed_molecules(
    node_offsets: Array, starts: Array, sources: Array, codes: Array, bond_types: Array
) -> PackedGraphs:
    rows, codes = pd.factorize(codes, sort=True)
    features = np.stack([_features(code) for code in codes.tolist()])
    atoms = FeatureTable(rows.astype(np.int32), features, codes)
    bonds = FeatureTable(
        bond_types, np.eye(_N_BOND_TYPES, dtype=np.float32), np.arange(_N_BOND_TYPES)
    )
    return PackedGraphs(node_offsets, starts, sources, atoms, bonds, discrete=True)


def _atom_type(molecule: Chem.Mol, index: int) -> AtomType:
    atom = molecule.GetAtomWithIdx(index)
    both_ends = Chem.GetAdjacencyMatrix(molecule, True, 0, True)
    orders = np.maximum(both_ends[index], both_ends[:, index])
    return AtomType(
        element=atom.GetAtomicNum(),
        degree=min(atom.GetTotalDegree() - atom.GetTotalNumHs(True), 99),
        hydrogens=min(atom.GetTotalNumHs(True), 99),
        charge=int(np.clip(atom.GetFormalCharge(), -99, 99)),
        aromatic=int((orders == 1.5).any()),
        multiple_bonds=min(int((np.minimum(orders[orders >= 2], 3) - 1).sum()), 99),
        radical=int(atom.GetAtomicNum() in _COMMON_ELEMENTS and atom.GetNumRadicalElectrons() > 0),
        ring_size=_ANY_LARGER_RING if atom.IsInRing() else 0,
    )
