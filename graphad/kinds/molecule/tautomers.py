"""One tautomer for each compound. Saved models depend on which, so never change the choice.

A mobile hydrogen moves between N, O and S along a path of alternating bonds. Each such atom has a
priority that is the same in every tautomer, and hydrogens move up until none can. RDKit's own
canonical tautomer takes as long as parsing 25 molecules, and also moves double bonds between
carbons, which makes other compounds.
"""

from functools import cached_property

import numpy as np
from rdkit import Chem

from graphad.graphs.topology import outermost_hashes
from graphad.kinds.molecule.charges import if_sound, set_hydrogens
from graphad.support.arrays import Array

_MOST_ATOMS, _MOST_STEPS, _MOST_KETONES = 250, 20_000, 8
SKELETON_RADIUS = 24
# A property of a molecule in which trouble with one group may have kept another from merging.
CUT_SHORT = "graphad_cut_short"
_C, _N, _O, _S = 6, 7, 8, 16
_VALENCES = {_C: 4, _N: 3, _O: 2, _S: 2}
_RING_NH, _RING_N, _IMINE, _CONJUGATED_HYDROXYL, _HYDROXYL_THAT_MOVES, _ENOL, _RING_KETONE = map(
    Chem.MolFromSmarts,
    (
        "[nH]",
        "[nX2]",
        "[NX2]",
        "[O,S;H1][#6]=,:*",
        "[O,S;H1][$(C=[#6,S]),$(C(=O)[SH]),$(c:[!#6]),$(c:a:[!#6]),$(c:a:a:[!#6])]",
        "[OH]-C=C",
        "[CX4;R;!H0]-[C;R]=O",
    ),
)
# Ketones whose enol may be aromatic: the carbon that gives a hydrogen, then the path to the oxygen.
_ENOLISABLE = tuple(
    map(
        Chem.MolFromSmarts,
        ("[CX4;!H0;$(C(-@C=O)-@C=[O,N,C])]-@C=O", "[CX4;!H0;$(C(-@C=C)-@C=C)]-@C=@C-@C=O"),
    )
)
_RING_ENONE = Chem.MolFromSmarts("[CX4;R;!H0]-@C=@C-@C=O")


def merged(molecule: Chem.Mol) -> Chem.Mol:
    """Return the compound's one tautomer, with the atoms in their order.

    That is the molecule itself if it needs no change, or is too large.
    """
    if molecule.GetNumAtoms() > _MOST_ATOMS:
        return molecule
    if molecule.HasSubstructMatch(_RING_KETONE) or molecule.HasSubstructMatch(_RING_ENONE):
        molecule = _aromatised(molecule)
    for _ in range(_MOST_KETONES):
        has = molecule.HasSubstructMatch
        has_hydroxyl = has(_CONJUGATED_HYDROXYL) and has(_HYDROXYL_THAT_MOVES)
        if has_hydroxyl or has(_IMINE) or (has(_RING_NH) and has(_RING_N)):
            molecule = _Hydrogens(molecule).settled()
        if not has_hydroxyl or not (enols := molecule.GetSubstructMatches(_ENOL)):
            break
        ranks = Chem.CanonicalRankAtoms(molecule)
        molecule = _shifted(molecule, min(enols, key=lambda path: ranks[path[0]]))
    return molecule


def skeleton_codes(elements: Array, hydrogens: Array) -> Array:
    """Code each atom by what all tautomers share: its element, and its hydrogens if a carbon."""
    return elements + 128 * hydrogens * (elements == _C)


def _shifted(molecule: Chem.Mol, path: tuple[int, ...]) -> Chem.Mol:
    """Move a hydrogen from the start of a path to its end."""
    edited = Chem.RWMol(molecule)
    for at, change in ((path[0], -1), (path[-1], 1)):
        set_hydrogens(
            edited.GetAtomWithIdx(at), molecule.GetAtomWithIdx(at).GetTotalNumHs() + change
        )
    for step in range(len(path) - 1):
        order = Chem.BondType.SINGLE if step % 2 else Chem.BondType.DOUBLE
        edited.GetBondBetweenAtoms(path[step], path[step + 1]).SetBondType(order)
    return _sound(edited, molecule)


def _sound(edited: Chem.RWMol, molecule: Chem.Mol) -> Chem.Mol:
    sanitised = if_sound(edited, molecule)
    return _cut_short(molecule) if sanitised is molecule else sanitised


def _cut_short(molecule: Chem.Mol) -> Chem.Mol:
    molecule.SetBoolProp(CUT_SHORT, True)
    return molecule


def _aromatised(molecule: Chem.Mol) -> Chem.Mol:
    for _ in range(_MOST_KETONES):
        paths = [path for pattern in _ENOLISABLE for path in molecule.GetSubstructMatches(pattern)]
        enols = ((_shifted(molecule, path), path[0]) for path in paths[:_MOST_KETONES])
        enol = next((enol for enol, at in enols if enol.GetAtomWithIdx(at).GetIsAromatic()), None)
        if enol is None:
            return _cut_short(molecule) if len(paths) > _MOST_KETONES else molecule
        molecule = enol
    return molecule


class _Hydrogens:
    """The mobile hydrogens of a molecule, and the search for their best places.

    ``partners`` gives the other end of each atom's double bond, in one Kekulé structure.
    """

    def __init__(self, molecule: Chem.Mol) -> None:
        self.molecule, self.edited = molecule, Chem.RWMol(molecule)
        atoms = list(map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms())))
        self.atoms, self.elements = atoms, list(map(Chem.Atom.GetAtomicNum, atoms))
        self.counts = list(map(Chem.Atom.GetTotalNumHs, atoms))
        self.drawn = Chem.GetAdjacencyMatrix(molecule, True, 0, True)
        Chem.Kekulize(self.edited, clearAromaticFlags=True)
        orders = Chem.GetAdjacencyMatrix(self.edited, True, 0, True)
        self.bonds, self.bond_sums = (orders + orders.T > 0).nonzero(), orders.sum(1).tolist()
        self.neighbours: list[list[int]] = [[] for _ in atoms]
        for start, end in zip(*(side.tolist() for side in self.bonds), strict=True):
            self.neighbours[start].append(end)
        starts, ends = (side.tolist() for side in (orders == 2).nonzero())
        is_plain = {at: self._is_plain(at) for at in starts}
        self.partners = {
            a: b for a, b in zip(starts, ends, strict=True) if is_plain[a] and is_plain[b]
        }
        self.donors = [
            at
            for at, element in enumerate(self.elements)
            if element in (_N, _O, _S)
            and self.counts[at]
            and at not in is_plain
            and self._is_plain(at)
        ]
        self.steps = 0

    @cached_property
    def rings(self) -> tuple[tuple[int, ...], ...]:
        return self.molecule.GetRingInfo().AtomRings()

    def _is_plain(self, at: int) -> bool:
        """Say whether an atom is neutral, of its usual valence, with one double bond at most."""
        return (
            self.bond_sums[at] + self.counts[at] == _VALENCES.get(self.elements[at])
            and self.bond_sums[at] - len(self.neighbours[at]) < 2
            and not self.atoms[at].GetFormalCharge()
        )

    def _priorities(self) -> dict[int, tuple[int, int]]:
        """Rank each site that a hydrogen could move to or from.

        Ties go by a hash of the skeleton. ``pieces.py`` must know all that this looks at.
        """
        codes = skeleton_codes(np.array(self.elements), np.array(self.counts))
        starts = np.searchsorted(self.bonds[0], np.arange(len(codes) + 1))
        sources = self.bonds[1].astype(np.int32)
        hashes = outermost_hashes(starts, sources, codes, SKELETON_RADIUS)
        sites = (at for at in (*self.donors, *self.partners) if self.elements[at] != _C)
        return {at: (self._class_of(at), int(hashes[at])) for at in sites}

    def _class_of(self, at: int) -> int:
        near = self.neighbours[at]
        further = [other for n in near for other in self.neighbours[n] if other != at]
        if self.elements[at] != _N:
            is_oxime = any(self.elements[n] == _N for n in near)
            is_ester = any(self.elements[other] in (_N, _O) for other in further)
            return 9 if is_oxime else int(not is_ester)
        is_amide = any(
            self.elements[o] in (_O, _S) and len(self.neighbours[o]) == 1 for o in further
        )
        rings = [ring for ring in self.rings if at in ring]
        # No carbon of a ring that can be aromatic has four neighbours.
        sizes = [
            len(ring)
            for ring in rings
            if len(ring) < 7 and all(len(self.neighbours[a]) + self.counts[a] < 4 for a in ring)
        ]
        return 2 + (5 in sizes) + 2 * is_amide if sizes else 7 + is_amide

    def _may_become_double(self, start: int, end: int) -> bool:
        """Say whether a moving hydrogen may make this bond double.

        What hangs from an aromatic ring stays out of it, but for the OH of a heterocycle.
        """
        if self.drawn[start, end] != 1:
            return True
        if self.atoms[start].GetIsAromatic() and self.atoms[end].GetIsAromatic():
            return self.molecule.GetRingInfo().AreAtomsInSameRing(start, end)
        for ring_atom, other in ((start, end), (end, start)):
            if self.atoms[ring_atom].GetIsAromatic():
                rings = (ring for ring in self.rings if ring_atom in ring)
                is_hetero = any(self.elements[at] != _C for ring in rings for at in ring)
                return is_hetero and self.elements[other] in (_O, _S)
        return True

    def _path(self, path: list[int], wanted: set[int]) -> list[int] | None:
        for step in self.neighbours[path[-1]]:
            self.steps += 1
            if step not in self.partners or step in path or self.steps > _MOST_STEPS:
                continue
            if self.partners[step] not in path and self._may_become_double(path[-1], step):
                longer = [*path, step, self.partners[step]]
                if longer[-1] in wanted:
                    return longer
                if complete := self._path(longer, wanted):
                    return complete
        return None

    def settled(self) -> Chem.Mol:
        acceptors = {at for at in self.partners if self.elements[at] != _C}
        donors = [at for at in self.donors if self._path([at], acceptors)]
        priorities, drawn = self._priorities() if donors else {}, dict(self.partners)
        while donors and (path := self._better_place(priorities)):
            self.donors[self.donors.index(path[0])] = path[-1]
            self.counts[path[0]] -= 1
            self.counts[path[-1]] += 1
            del self.partners[path[-1]]
            for first, second in zip(path[:-1:2], path[1::2], strict=True):
                self.partners[first], self.partners[second] = second, first
        if self.steps > _MOST_STEPS:
            return _cut_short(self.molecule)
        if self.partners.keys() == drawn.keys():
            return self.molecule
        for pairs, order in ((drawn, Chem.BondType.SINGLE), (self.partners, Chem.BondType.DOUBLE)):
            for start, end in pairs.items():
                if start < end:
                    self.edited.GetBondBetweenAtoms(start, end).SetBondType(order)
        for at in self.partners.keys() ^ drawn.keys():
            set_hydrogens(self.edited.GetAtomWithIdx(at), self.counts[at])
        return _sound(self.edited, self.molecule)

    def _better_place(self, priorities: dict[int, tuple[int, int]]) -> list[int] | None:
        acceptors = priorities.keys() & self.partners.keys()
        for donor in self.donors:
            better = {at for at in acceptors if priorities[at] > priorities[donor]}
            if better and (path := self._path([donor], better)):
                return path
        return None
