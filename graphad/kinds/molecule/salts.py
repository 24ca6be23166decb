"""Strip the known counter-ions and solvents from a molecule, and nothing else."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from rdkit import Chem

from graphad.kinds.molecule.charges import doubtful_charges, neutralised, redrawn

# Saved models depend on these lists. To add to them, raise ``Standard.rules``.
# Neutral forms of the acids, bases and solvents that salts and solvates are made with.
COUNTER_IONS_AND_SOLVENTS = """
    O=[N+]([O-])O O=S(=O)(O)O O=P(O)(O)O O=C(O)O [O-][Cl+3]([O-])([O-])O F[B-](F)(F)F
    F[P-](F)(F)(F)(F)F O=CO CC(=O)O O=C(O)C(F)(F)F CC(O)C(=O)O O=C(O)C(=O)O O=C(O)CC(=O)O
    O=C(O)CCC(=O)O O=C(O)C=CC(=O)O O=C(O)CC(O)C(=O)O O=C(O)C(O)C(O)C(=O)O O=C(O)CCCCC(=O)O
    O=C(O)CC(O)(CC(=O)O)C(=O)O O=C(O)C(O)C(O)C(O)C(O)CO O=C(O)c1ccccc1 O=C(O)c1ccccc1O
    O=C(O)c1ccc2ccccc2c1O O=C(O)c1cc2ccccc2c(Cc2c(O)c(C(=O)O)cc3ccccc23)c1O CS(=O)(=O)O
    CCS(=O)(=O)O COS(=O)(=O)O O=S(=O)(O)CCO O=S(=O)(O)CCS(=O)(=O)O O=S(=O)(O)C(F)(F)F
    O=S(=O)(O)c1ccccc1 Cc1ccc(S(=O)(=O)O)cc1 O=S(=O)(O)c1ccc2ccccc2c1
    CC1(C)C2CCC1(CS(=O)(=O)O)C(=O)C2 O=[N+]([O-])c1cc([N+](=O)[O-])c(O)c([N+](=O)[O-])c1
    CCN(CC)CC NCCO OCCNCCO NC(CO)(CO)CO CNCC(O)C(O)C(O)C(O)CO C[N+](C)(C)CCO
    C1CCC(NC2CCCCC2)CC1 CO CCO CC(C)O CC(C)=O CC#N CS(C)=O CN(C)C=O CCOC(C)=O CCOCC ClCCl
    ClC(Cl)Cl C1CCOC1 C1COCCO1
"""
_FURTHER_COUNTER_IONS_AND_SOLVENTS = """
    O=[N+]([O-])[O-] [O-][Cl+3]([O-])([O-])[O-]
    O=S(O)O O=NO O=[PH](O)O N#CS N=C=S CCC(=O)O O=C(O)CO O=C(O)CCCC(=O)O O=C(O)C(O)c1ccccc1
    O=C(O)CNC(=O)c1ccccc1 NC(CC(=O)O)C(=O)O NC(CCC(=O)O)C(=O)O NCCCCC(N)C(=O)O
    N=C(N)NCCCC(N)C(=O)O O=C(O)C(O)C(O)C(O)C(O)C(=O)O O=C(O)C(O)C(O)C(O)C(O)C(O)CO
    O=C(O)C(O)C(O)C(OC1OC(CO)C(O)C(O)C1O)C(O)CO O=C(O)c1cc(=O)[nH]c(=O)[nH]1
    O=C1NS(=O)(=O)c2ccccc21 O=S(=O)(O)c1cccc2c(S(=O)(=O)O)cccc12 O=S(=O)(O)c1ccc(Cl)cc1
    CCCCCCCCCCCCCCCC(=O)O CCCCCCCCCCCCCCCCCC(=O)O CCCCCCCCCCCCOS(=O)(=O)O CCOS(=O)(=O)O
    CCNCC CC(C)(C)N NCCN C1CNCCN1 NC1CCCCC1 OCCN1CCCC1 OCCN(CCO)CCO c1ccncc1
    c1ccc(CNCCNCc2ccccc2)cc1 CCCC[N+](CCCC)(CCCC)CCCC CC(O)CO CCCO CCCCO Cc1ccccc1 c1ccccc1
"""
_SMALL = "O N F Cl Br I [H+] [Li] [Na] [K] [Mg] [Ca] [LiH] [NaH] [KH] [MgH2] [CaH2]"
_METAL_ION = Chem.MolFromSmarts("[D0;H0;$([Li,Na,K,Rb,Cs,Ag;+]),$([Mg,Ca,Sr,Ba,Zn;+2]),$([Al+3])]")
_CARBON = Chem.MolFromSmarts("[#6]")
_SOLVENTS = """
    CO CCO CC(C)O CC(C)=O CC#N CS(C)=O CN(C)C=O CCOC(C)=O CCOCC ClCCl ClC(Cl)Cl C1CCOC1 C1COCCO1
    CC(O)CO CCCO CCCCO Cc1ccccc1 c1ccccc1
"""
_BASE = Chem.MolFromSmarts("[$([nX2]),$([NX3,NX4;!$(N[C,S]=O)][CX4])]")
# Such an acid may well be the compound, with the base as its counter-ion.
_DRUG_LIKE_ACID = Chem.MolFromSmarts("[$(cC(=O)[OH]),$([CH2][CH2][CH2][CH2][CH2][CH2][CH3])]")
_MOST_NAMED, _LONGEST_NAME = 4, 60


@cache
def _known() -> frozenset[str]:
    listed = f"{COUNTER_IONS_AND_SOLVENTS} {_FURTHER_COUNTER_IONS_AND_SOLVENTS} {_SMALL}"
    molecules = map(Chem.MolFromSmiles, listed.split())
    return frozenset(Chem.MolToSmiles(neutralised(redrawn(m), is_salt=True)) for m in molecules)


@cache
def _solvents() -> frozenset[str]:
    return frozenset(map(Chem.CanonSmiles, _SOLVENTS.split()))


class Standardised(NamedTuple):
    """The structure to score, with a note on anything in it that may be a mistake."""

    molecule: Chem.Mol
    note: str = ""
    has_doubtful_charge: bool = False
    is_mixture: bool = False


def parent(molecule: Chem.Mol, was_one_piece: bool = False) -> Standardised:
    """Return the structure to score, with a note on its stray fragments and doubtful charges.

    ``was_one_piece`` says that it has several only because a bond to a metal was redrawn as ions.
    """
    notes, is_unbalanced, is_mixture = [], False, False
    if len(Chem.GetMolFrags(molecule)) == 1:
        molecule = neutralised(molecule)
    else:
        pieces = Chem.GetMolFrags(molecule, asMols=True)
        if is_unbalanced := bool(total := Chem.GetFormalCharge(molecule)):
            notes.append(f"unbalanced charge: its parts add up to {total:+}")
        (_, molecule), *others = _kept_fragments(pieces)
        for _, fragment in others:
            molecule = Chem.CombineMols(molecule, fragment)
        if others:
            Chem.SanitizeMol(molecule)
            is_salt = all(
                Chem.GetFormalCharge(piece) or Chem.MolToSmiles(piece) == "O" for piece in pieces
            )
            is_mixture = not was_one_piece and not is_salt
            names = ", ".join(name[:_LONGEST_NAME] for name, _ in others[:_MOST_NAMED])
            if len(others) > _MOST_NAMED:
                names += " and more"
            if not was_one_piece:
                notes.append(
                    "salt: its ions are scored together"
                    if is_salt
                    else f"mixture: scored together with {names}"
                )
    if charges := doubtful_charges(molecule):
        notes.append(f"unusual charge, scored as drawn: {', '.join(charges[:_MOST_NAMED])}")
    return Standardised(molecule, "; ".join(notes), bool(charges) or is_unbalanced, is_mixture)


def _kept_fragments(pieces: Sequence[Chem.Mol]) -> list[tuple[str, Chem.Mol]]:
    """List the distinct fragments to keep, each with its SMILES, the largest first."""
    charges = [Chem.GetFormalCharge(piece) for piece in pieces]
    is_salt = any(charge > 0 for charge in charges) and any(charge < 0 for charge in charges)
    neutral = {
        Chem.MolToSmiles(m, isomericSmiles=False): m
        for m in (neutralised(piece, is_salt) for piece in pieces)
    }
    fragments = sorted(neutral.items(), key=lambda pair: (-pair[1].GetNumAtoms(), pair[0]))
    unknown = [
        (name, piece)
        for name, piece in fragments
        if name not in _known()
        and not (piece.GetNumAtoms() == 1 and piece.HasSubstructMatch(_METAL_ION))
    ]
    if any(piece.GetNumAtoms() > 1 and piece.HasSubstructMatch(_CARBON) for _, piece in unknown):
        return unknown
    # Then what is listed as a counter-ion or a solvent is itself the compound.
    if fragments[0][1].GetNumAtoms() == 1:
        return [pair for pair in fragments if pair[0] != "O"] or fragments
    kept = [pair for pair in fragments if pair in unknown or pair[1].GetNumAtoms() > 1]
    if unknown:
        return kept
    kept = [(name, piece) for name, piece in kept if name not in _solvents()] or kept
    bases = [(name, piece) for name, piece in kept if piece.HasSubstructMatch(_BASE)]
    is_simple_salt = len(bases) == 1 and not any(
        p.HasSubstructMatch(_DRUG_LIKE_ACID) for _, p in kept
    )
    return bases if is_simple_salt else kept
