"""From a SMILES string, molfile or RDKit molecule to the standardised structure that is scored."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem.MolStandardize import rdMolStandardize
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

from graphad.arrays import Array
from graphad.errors import RecordError
from graphad.limits import MAX_ATOMS, MAX_RINGS, MAX_SMILES_CHARACTERS
from graphad.records import MolBlock

ORIGINAL_INDEX = "graphad_index"

# One neutral fragment with no isotope, atom map or hydrogen atom: nothing to standardise.
_PLAIN_SMILES = re.compile(
    r"(?:[BCNOPSFIclnospr0-9()=#/\\-]++|\[(?:nH|C@@?H?)\]|\[N\+\]\(=O\)\[O-\]){1,}+"
)
_PLAIN_LENGTH = 2 * MAX_RINGS
_Flags = Chem.SanitizeFlags
_PLAIN_SANITISING = (
    _Flags.SANITIZE_CLEANUP
    | _Flags.SANITIZE_PROPERTIES
    | _Flags.SANITIZE_SYMMRINGS
    | _Flags.SANITIZE_KEKULIZE
    | _Flags.SANITIZE_FINDRADICALS
    | _Flags.SANITIZE_SETAROMATICITY
    | _Flags.SANITIZE_ADJUSTHS
)
_PADDING = "\t\n\r \u00a0\u2009\u200b\u200c\u200d\u202f\u2060\ufeff"
_CHARGED = Chem.MolFromSmarts("[!+0]")
_LABELLED = Chem.MolFromSmarts("[!0*]")
_UNCHARGER = rdMolStandardize.Uncharger(canonicalOrder=True)

# Neutral forms of the acids, bases and solvents that salts and solvates are made with.
_COUNTER_IONS_AND_SOLVENTS = """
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


def standardise(sample: Any, keep_salts: bool, track_atoms: bool = False) -> tuple[Chem.Mol, str]:
    """Return the structure to score, and a note if part of a mixture was dropped.

    With ``track_atoms`` every atom carries its position in the input as ``ORIGINAL_INDEX``.
    """
    if not track_atoms and type(sample) is str and (plain := _parse_plain(sample)):
        return plain, ""
    molecule = parse(sample)
    if track_atoms:
        for atom in molecule.GetAtoms():
            atom.SetIntProp(ORIGINAL_INDEX, atom.GetIdx())
    molecule = _without_annotations(molecule)
    if keep_salts:
        return molecule, ""
    if len(Chem.GetMolFrags(molecule)) == 1:
        return _neutralised(molecule), ""
    return _parent(molecule)


def parse(sample: Any) -> Chem.Mol:
    """Return a new, sanitised molecule in the input's atom order, or raise ``RecordError``."""
    if isinstance(sample, Chem.Mol):
        molecule = Chem.Mol(sample)
    elif isinstance(sample, MolBlock):
        molecule = Chem.MolFromMolBlock(sample, sanitize=False, removeHs=False)
        if molecule is None:
            cause = "malformed" if "M  END" in sample else "cut short (it has no 'M  END' line)"
            raise RecordError(f"the molfile is {cause}")
    elif isinstance(sample, str):
        molecule = _parse_smiles(sample.strip(_PADDING))
    else:
        raise RecordError(f"expected a SMILES string or an RDKit molecule, not {sample!r:.60}")
    _check_size(molecule)
    try:
        Chem.SanitizeMol(molecule)
    except (ValueError, RuntimeError) as error:
        raise RecordError(f"impossible structure: {' '.join(str(error).split())}") from None
    # RDKit drops the hydrogens of a SMILES string, so the user's atom numbers do not count them.
    from_smiles = isinstance(sample, str) and not isinstance(sample, MolBlock)
    return Chem.RemoveHs(molecule) if from_smiles and "H]" in sample else molecule


def as_smiles(samples: Iterable[Any]) -> list[str]:
    """Each SMILES as it was written, and one made for each other sample that can be read."""
    with rdBase.BlockLogs():
        return [sample if type(sample) is str else _written(sample) for sample in samples]


def scaffolds(samples: Iterable[Any], keep_salts: bool) -> Array:
    with rdBase.BlockLogs():
        molecules = (standardise(sample, keep_salts)[0] for sample in samples)
        return np.array([MurckoScaffoldSmiles(mol=molecule) for molecule in molecules], object)


def _written(sample: Any) -> str:
    try:
        return Chem.MolToSmiles(Chem.RemoveHs(parse(sample)))
    except (ValueError, RuntimeError):
        return ""


def _parse_plain(smiles: str) -> Chem.Mol | None:
    """Skip the stereo, hybridisation and hydrogen passes, which change no feature."""
    if len(smiles) > _PLAIN_LENGTH or not _PLAIN_SMILES.fullmatch(smiles):
        return None
    molecule = Chem.MolFromSmiles(smiles, False)
    if molecule is None or Chem.SanitizeMol(molecule, _PLAIN_SANITISING, True):
        return None
    return molecule


def _parse_smiles(text: str) -> Chem.Mol:
    if not text:
        raise RecordError("the SMILES is empty")
    if len(text) > MAX_SMILES_CHARACTERS:
        raise RecordError(
            f"the SMILES has {len(text):,} characters; the limit is {MAX_SMILES_CHARACTERS:,}"
        )
    smiles, bar, extension = text.partition(" |")
    # RDKit stops at the first such character and would return the molecule up to there.
    if stray := re.search(r"[^!-~]", smiles.rstrip()):
        name = unicodedata.name(stray[0], f"U+{ord(stray[0]):04X}").lower()
        raise RecordError(f"not valid SMILES: character {stray.start() + 1} is '{name}'")
    if bar and not extension.endswith("|"):
        raise RecordError("the CXSMILES block that starts with '|' is not closed")
    molecule = Chem.MolFromSmiles(text, sanitize=False)
    if molecule is None:
        raise RecordError(f"not valid SMILES: {_syntax_fault(smiles)}")
    return molecule


def _syntax_fault(smiles: str) -> str:
    outside_brackets = re.sub(r"\[[^\]]*\]", "", smiles)
    closures = re.findall(r"%\d\d|\d", outside_brackets)
    if ">" in smiles.replace("->", ""):
        return "this is a reaction, not a molecule"
    if smiles.count("(") != smiles.count(")"):
        return "a branch is not closed"
    if unclosed := [ring for ring in sorted(set(closures)) if closures.count(ring) % 2]:
        return f"ring {unclosed[0]} is not closed"
    for atom in dict.fromkeys(re.findall(r"\[[^\]]*\]?", smiles)):
        if Chem.MolFromSmiles(atom, sanitize=False) is None:
            return f"{atom[:20]} is not an atom"
    if Chem.MolFromSmiles(smiles, sanitize=False) is not None:
        return "its CXSMILES block cannot be read"
    return f"RDKit cannot read {smiles[:40]!r}"


def _check_size(molecule: Chem.Mol) -> None:
    n_atoms = molecule.GetNumAtoms()
    if not n_atoms:
        raise RecordError("the molecule has no atoms")
    if n_atoms > MAX_ATOMS:
        raise RecordError(f"the molecule has {n_atoms:,} atoms; the limit is {MAX_ATOMS:,}")
    if (n_rings := molecule.GetNumBonds() - n_atoms + 1) > MAX_RINGS:
        raise RecordError(f"the molecule has {n_rings:,} rings; the limit is {MAX_RINGS}")


def _without_annotations(molecule: Chem.Mol) -> Chem.Mol:
    """Drop stereo, isotopes and atom maps, and fold hydrogen atoms into their neighbours."""
    Chem.RemoveStereochemistry(molecule)
    for (index,) in molecule.GetSubstructMatches(_LABELLED, maxMatches=MAX_ATOMS):
        molecule.GetAtomWithIdx(index).SetIsotope(0)
    if molecule.GetNumHeavyAtoms() == molecule.GetNumAtoms():
        return molecule
    options: Any = Chem.RemoveHsParameters()
    options.removeDefiningBondStereo = options.removeNontetrahedralNeighbors = True
    options.removeDummyNeighbors = options.removeWithQuery = True
    return Chem.RemoveHs(molecule, options)


def _neutralised(molecule: Chem.Mol) -> Chem.Mol:
    if not molecule.HasSubstructMatch(_CHARGED):
        return molecule
    neutral = _UNCHARGER.uncharge(_without_maps(molecule))
    failed = Chem.SanitizeMol(neutral, catchErrors=True)
    return molecule if failed else neutral


def _without_maps(molecule: Chem.Mol) -> Chem.Mol:
    # Atom maps take part in canonical ranks, which break ties between charges and fragments.
    for index in range(molecule.GetNumAtoms()):
        molecule.GetAtomWithIdx(index).SetAtomMapNum(0)
    return molecule


def _parent(molecule: Chem.Mol) -> tuple[Chem.Mol, str]:
    pieces = Chem.GetMolFrags(_without_maps(molecule), asMols=True)
    fragments = {Chem.MolToSmiles(fragment): fragment for fragment in map(_neutralised, pieces)}
    compounds = [smiles for smiles, piece in fragments.items() if piece.GetNumHeavyAtoms() > 1]
    parents = [smiles for smiles in compounds if smiles not in _counter_ions_and_solvents()]
    candidates = parents or compounds or list(fragments)
    kept = max(candidates, key=lambda smiles: (fragments[smiles].GetNumAtoms(), smiles))
    return fragments[kept], f"mixture: only {kept} was scored" if len(candidates) > 1 else ""


@cache
def _counter_ions_and_solvents() -> frozenset[str]:
    return frozenset(map(Chem.CanonSmiles, _COUNTER_IONS_AND_SOLVENTS.split()))
