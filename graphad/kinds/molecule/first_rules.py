"""How models of format 1 strip salts and charges. They must score as ever, so never change this."""

from functools import cache

from rdkit import Chem
from rdkit.Chem.MolStandardize import rdMolStandardize

_CHARGED = Chem.MolFromSmarts("[!+0]")
_UNCHARGER = rdMolStandardize.Uncharger(canonicalOrder=True)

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


def parent_by_first_rules(molecule: Chem.Mol) -> tuple[Chem.Mol, str]:
    """The structure to score, and a note if part of a mixture was dropped."""
    if len(Chem.GetMolFrags(molecule)) == 1:
        return _neutralised(molecule), ""
    return _parent(molecule)


def _neutralised(molecule: Chem.Mol) -> Chem.Mol:
    if not molecule.HasSubstructMatch(_CHARGED):
        return molecule
    neutral = _UNCHARGER.uncharge(without_maps(molecule))
    failed = Chem.SanitizeMol(neutral, catchErrors=True)
    return molecule if failed else neutral


def without_maps(molecule: Chem.Mol) -> Chem.Mol:
    # Atom maps take part in canonical ranks, which break ties between charges and fragments.
    for index in range(molecule.GetNumAtoms()):
        molecule.GetAtomWithIdx(index).SetAtomMapNum(0)
    return molecule


def _parent(molecule: Chem.Mol) -> tuple[Chem.Mol, str]:
    pieces = Chem.GetMolFrags(without_maps(molecule), asMols=True)
    fragments = {Chem.MolToSmiles(fragment): fragment for fragment in map(_neutralised, pieces)}
    compounds = [smiles for smiles, piece in fragments.items() if piece.GetNumHeavyAtoms() > 1]
    parents = [smiles for smiles in compounds if smiles not in _counter_ions_and_solvents()]
    candidates = parents or compounds or list(fragments)
    kept = max(candidates, key=lambda smiles: (fragments[smiles].GetNumAtoms(), smiles))
    return fragments[kept], f"mixture: only {kept} was scored" if len(candidates) > 1 else ""


@cache
def _counter_ions_and_solvents() -> frozenset[str]:
    return frozenset(map(Chem.CanonSmiles, COUNTER_IONS_AND_SOLVENTS.split()))
