"""What pretraining teaches beside InfoGraph: to spot an edited atom, and to predict properties."""

import random
from collections.abc import Callable

from rdkit import Chem
from rdkit.Chem import rdMolDescriptors

_ELEMENTS = (6, 7, 8, 9, 15, 16, 17)
_BONDS = (None, Chem.BondType.SINGLE, Chem.BondType.DOUBLE, Chem.BondType.TRIPLE)
_TRIES = 4
# Counts and areas have long tails, which a root draws in.
PROPERTIES: dict[str, Callable[[Chem.Mol], float]] = {
    "logP": lambda m: min(max(rdMolDescriptors.CalcCrippenDescriptors(m)[0], -6), 10),
    "polar surface": lambda m: rdMolDescriptors.CalcTPSA(m) ** 0.5,
    "donors": lambda m: rdMolDescriptors.CalcNumLipinskiHBD(m) ** 0.5,
    "weight": lambda m: rdMolDescriptors.CalcExactMolWt(m) ** 0.5,
    "aromatic rings": lambda m: rdMolDescriptors.CalcNumAromaticRings(m) ** 0.5,
}


def properties(molecule: Chem.Mol) -> list[float]:
    return [measure(molecule) for measure in PROPERTIES.values()]


def _add_hydrogens(atom: Chem.Atom, change: int) -> None:
    count = atom.GetTotalNumHs() + change
    if count < 0:
        raise ValueError("the atom has no hydrogen to give up")
    atom.SetNumExplicitHs(count)
    atom.SetNoImplicit(True)


def _change_element(molecule: Chem.RWMol, rng: random.Random) -> None:
    atom = molecule.GetAtomWithIdx(rng.randrange(molecule.GetNumAtoms()))
    atom.SetAtomicNum(rng.choice([z for z in _ELEMENTS if z != atom.GetAtomicNum()]))
    atom.SetNumExplicitHs(0)
    atom.SetNoImplicit(False)


def _change_bond(molecule: Chem.RWMol, rng: random.Random) -> None:
    """Raise or lower a bond's order by one. A single bond that is lowered is gone."""
    bond = molecule.GetBondWithIdx(rng.randrange(molecule.GetNumBonds()))
    order = _BONDS.index(bond.GetBondType())
    change = rng.choice((1, -1)) if order == 1 else -1
    for atom in (bond.GetBeginAtom(), bond.GetEndAtom()):
        _add_hydrogens(atom, -change)
    if order + change:
        bond.SetBondType(_BONDS[order + change])
    else:
        molecule.RemoveBond(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx())


def _change_charge(molecule: Chem.RWMol, rng: random.Random) -> None:
    atom = molecule.GetAtomWithIdx(rng.randrange(molecule.GetNumAtoms()))
    change = rng.choice((1, -1))
    _add_hydrogens(atom, -1 if atom.GetAtomicNum() == 6 else change)
    atom.SetFormalCharge(atom.GetFormalCharge() + change)


_EDITS, _EDIT_WEIGHTS = (_change_element, _change_bond, _change_charge), (10, 9, 1)


def edited(molecule: Chem.Mol, rng: random.Random) -> str | None:
    """Return the SMILES of a valid molecule that is one random edit away, if one is soon found."""
    for _ in range(_TRIES):
        copy = Chem.RWMol(molecule)
        try:
            Chem.Kekulize(copy, clearAromaticFlags=True)
            rng.choices(_EDITS, _EDIT_WEIGHTS)[0](copy, rng)
            Chem.SanitizeMol(copy)
        except (ValueError, RuntimeError):
            continue
        return Chem.MolToSmiles(copy)
    return None
