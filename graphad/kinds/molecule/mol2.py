"""Make a molecule of a mol2 record, whose atom types leave its charges and bond orders in doubt."""

import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdDetermineBonds

from graphad.errors import RecordError
from graphad.support.limits import MAX_ATOMS

_CHARGED_AROMATIC_NITROGEN = Chem.MolFromSmarts("[n+]")
_HYDROGEN_ON_CARBON = Chem.MolFromSmarts("[#6][#1]")
_FORCE_FIELD_TYPE = re.compile(
    r"(?m)^ *\d+ +\S+(?: +-?[\d.]+){3} +([a-z]\w*|C[TAB]|H[CAO1]|O[HS])\b"
)
_MOST_TRIES = 2_000


def parse_mol2(text: str) -> Chem.Mol:
    """Return the reading of the record that is valid and has the fewest charges."""
    if match := _FORCE_FIELD_TYPE.search(text):
        raise RecordError(
            f"the atom type {match[1]!r} is a force field's, such as Amber's; save the mol2 file "
            "with Sybyl types, or as SDF"
        )
    readings = [
        Chem.MolFromMol2Block(text, sanitize=False, removeHs=False, cleanupSubstructures=tidy)
        for tidy in (True, False)
    ]
    if not (readings := list(filter(None, readings))):
        raise RecordError("RDKit cannot read this mol2 record")
    if not readings[0].HasSubstructMatch(_HYDROGEN_ON_CARBON):
        readings += list(map(_with_implied_hydrogens, readings))
        return min(readings, key=_oddness)
    best = min(readings, key=_oddness)
    if np.isinf(_oddness(best)) or best.HasSubstructMatch(_CHARGED_AROMATIC_NITROGEN):
        return min([best, *_perceived(best)], key=_oddness)
    return best


def _oddness(molecule: Chem.Mol) -> float:
    """Count the charged atoms and radicals. An impossible structure has infinitely many."""
    copy = Chem.Mol(molecule)
    if copy.GetNumAtoms() > MAX_ATOMS or Chem.SanitizeMol(copy, catchErrors=True):
        return np.inf
    return sum(abs(a.GetFormalCharge()) + 2 * a.GetNumRadicalElectrons() for a in copy.GetAtoms())


def _perceived(molecule: Chem.Mol) -> Iterator[Chem.Mol]:
    """Have RDKit find bond orders from the atoms' neighbours, at each likely total charge."""
    n_electrons = sum(atom.GetAtomicNum() for atom in molecule.GetAtoms())
    for charge in (1, -1) if n_electrons % 2 else (0, 2, -2):
        bare = Chem.Mol(molecule)
        for atom in bare.GetAtoms():
            atom.SetFormalCharge(0)
            atom.SetIsAromatic(False)
        for bond in bare.GetBonds():
            bond.SetBondType(Chem.BondType.SINGLE)
            bond.SetIsAromatic(False)
        with suppress(ValueError, RuntimeError, IndexError):
            rdDetermineBonds.DetermineBondOrders(
                bare, charge, embedChiral=False, maxIterations=_MOST_TRIES
            )
            yield bare


def _with_implied_hydrogens(molecule: Chem.Mol) -> Chem.Mol:
    """Undo the charges that RDKit sees wherever a record leaves a hydrogen out."""

    def is_cation(atom: Chem.Atom) -> bool:
        orders = sum(bond.GetBondTypeAsDouble() for bond in atom.GetBonds())
        return atom.GetAtomicNum() == 7 and orders > 3.5 and not atom.GetIsAromatic()

    molecule = Chem.Mol(molecule)
    for atom in molecule.GetAtoms():
        if not any(map(is_cation, (atom, *atom.GetNeighbors()))):
            atom.SetFormalCharge(0)
        atom.SetNoImplicit(False)
        atom.SetNumRadicalElectrons(0)
    return molecule
