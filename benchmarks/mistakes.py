"""Seeded errors in drawing a molecule, and other planted changes."""

import random
from collections.abc import Callable
from typing import Any

from rdkit import Chem, rdBase

N_CASES = 500
Mistake = Callable[[Chem.RWMol, random.Random], object]


def _any(molecule: Chem.Mol, smarts: str, rng: random.Random) -> tuple[int, ...]:
    return rng.choice(molecule.GetSubstructMatches(Chem.MolFromSmarts(smarts)))


def _frozen(atom: Chem.Atom, change: int = 0) -> Chem.Atom:
    atom.SetNumExplicitHs(max(atom.GetTotalNumHs() + change, 0))
    atom.SetNoImplicit(True)
    return atom


def missing_double_bond(molecule: Chem.RWMol, rng: random.Random) -> None:
    """Any of the Kekulé structure's, as a chemist draws it."""
    ends = _any(molecule, "[#6]=[#6,#7,#8]", rng)
    molecule.GetBondBetweenAtoms(*ends).SetBondType(Chem.BondType.SINGLE)
    for at in ends:
        _frozen(molecule.GetAtomWithIdx(at), 1)


def nitrogen_for_carbon(molecule: Chem.RWMol, rng: random.Random) -> None:
    _frozen(molecule.GetAtomWithIdx(*_any(molecule, "[#6;!H0]", rng)), -1).SetAtomicNum(7)


def wrong_charge(molecule: Chem.RWMol, rng: random.Random) -> None:
    """On any C, N, O or S, even where that is only a change of pH."""
    atom, charge = (
        molecule.GetAtomWithIdx(*_any(molecule, "[#6,#7,#8,#16;+0]", rng)),
        rng.choice((1, -1)),
    )
    _frozen(atom, -1 if atom.GetAtomicNum() == 6 else charge).SetFormalCharge(charge)


def extra_double_bond(molecule: Chem.RWMol, rng: random.Random) -> None:
    ends = _any(molecule, "[!H0]-[!H0]", rng)
    molecule.GetBondBetweenAtoms(*ends).SetBondType(Chem.BondType.DOUBLE)
    for at in ends:
        _frozen(molecule.GetAtomWithIdx(at), -1)


def missing_bond(molecule: Chem.RWMol, rng: random.Random) -> None:
    molecule.RemoveBond(*(ends := _any(molecule, "*-*", rng)))
    for at in ends:
        _frozen(molecule.GetAtomWithIdx(at), 1)


MISTAKES: dict[str, Mistake] = {
    "A double bond missing": missing_double_bond,
    "N for C": nitrogen_for_carbon,
    "A wrong charge": wrong_charge,
    "A double bond too many": extra_double_bond,
    "A single bond missing": missing_bond,
}


def misdrawn(originals: list[str], mistake: Mistake, seed: int) -> list[str]:
    """Those that RDKit accepts, since any other is an error row already."""
    rng, found = random.Random(seed), []
    with rdBase.BlockLogs():
        for smiles in originals:
            molecule = Chem.RWMol(Chem.MolFromSmiles(smiles))
            Chem.Kekulize(molecule, clearAromaticFlags=True)
            try:
                mistake(molecule, rng)
                Chem.SanitizeMol(molecule)
            except (IndexError, ValueError):
                continue
            found.append(Chem.MolToSmiles(molecule))
            if len(found) == N_CASES:
                break
    return found


ELEMENTS = (6, 7, 8, 9, 15, 16, 17)
ODD_GROUPS = (
    "N=[N+]=[N-]",
    "B(O)O",
    "[Si](C)(C)C",
    "P(=O)(O)O",
    "OO",
    "N=C=S",
    "C=O",
    "[N+](=O)[O-]",
)
# A changed record, and the positions of the change and of its neighbours.
Subject = tuple[Any, set[int]]


def _case(molecule: Chem.Mol, changed: list[int]) -> Subject | None:
    if Chem.SanitizeMol(molecule, catchErrors=True):
        return None
    near = {n.GetIdx() for at in changed for n in molecule.GetAtomWithIdx(at).GetNeighbors()}
    return molecule, near.union(changed)


def with_one_atom_changed(smiles: str, rng: random.Random) -> Subject | None:
    molecule = Chem.MolFromSmiles(smiles)
    atom = molecule.GetAtomWithIdx(rng.randrange(molecule.GetNumAtoms()))
    atom.SetAtomicNum(rng.choice([n for n in ELEMENTS if n != atom.GetAtomicNum()]))
    return _case(molecule, [atom.GetIdx()])


def with_an_odd_group(smiles: str, rng: random.Random) -> Subject | None:
    plain, group = Chem.MolFromSmiles(smiles), Chem.MolFromSmiles(rng.choice(ODD_GROUPS))
    molecule, size = Chem.RWMol(Chem.CombineMols(plain, group)), plain.GetNumAtoms()
    molecule.GetAtomWithIdx(size).SetNoImplicit(False)
    molecule.GetAtomWithIdx(size).SetNumRadicalElectrons(0)
    molecule.AddBond(rng.randrange(size), size, Chem.BondType.SINGLE)
    return _case(molecule.GetMol(), list(range(size, molecule.GetNumAtoms())))


def planted(originals: list[Any], change: Callable[..., Subject | None]) -> list[Subject]:
    rng = random.Random(0)
    with rdBase.BlockLogs():
        return [case for item in originals if (case := change(item, rng))][:N_CASES]
