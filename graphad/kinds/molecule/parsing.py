"""From a SMILES string, molfile or RDKit molecule to a sanitised molecule, or a clear error."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

from rdkit import Chem, rdBase

from graphad.errors import RecordError
from graphad.kinds.molecule.mol2 import parse_mol2
from graphad.readers.records import INCHI_START, Mol2Block, MolBlock
from graphad.support.limits import MAX_ATOMS, MAX_RINGS, MAX_SMILES_CHARACTERS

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


def parse(sample: Any) -> Chem.Mol:
    """Return a new, sanitised molecule in the input's atom order, or raise ``RecordError``."""
    if isinstance(sample, Chem.Mol):
        molecule = Chem.Mol(sample)
    elif isinstance(sample, MolBlock):
        molecule = Chem.MolFromMolBlock(sample, sanitize=False, removeHs=False)
        if molecule is None:
            cause = "malformed" if "M  END" in sample else "cut short (it has no 'M  END' line)"
            raise RecordError(f"the molfile is {cause}")
        if "\nA  " in sample:
            _check_aliases(molecule, "molFileAlias")
    elif isinstance(sample, Mol2Block):
        molecule = parse_mol2(sample)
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
    from_smiles = isinstance(sample, str) and not isinstance(sample, MolBlock | Mol2Block)
    return Chem.RemoveHs(molecule) if from_smiles and "H]" in sample else molecule


def _is_smiles(sample: Any) -> bool:
    return type(sample) is str and not sample.startswith(INCHI_START)


def is_other_text(sample: Any) -> bool:
    """Say whether a sample is a molfile or the like, which is slow to parse, and is no SMILES."""
    return isinstance(sample, str) and not _is_smiles(sample)


def as_smiles(samples: Iterable[Any], known: Mapping[int, str] | None = None) -> list[str]:
    """Return each SMILES as it was written, and make one for each other readable sample.

    ``known`` has those that were made already, by position.
    """
    known = known or {}
    with rdBase.BlockLogs():
        return [
            sample if _is_smiles(sample) else known.get(at) or _written(sample)
            for at, sample in enumerate(samples)
        ]


def _written(sample: Any) -> str:
    try:
        return smiles_of(parse(sample))
    except (ValueError, RuntimeError):
        return ""


def smiles_of(molecule: Chem.Mol) -> str:
    """Write a sanitised molecule without its hydrogen atoms, or nothing if RDKit cannot."""
    try:
        return Chem.MolToSmiles(Chem.RemoveHs(molecule))
    except (ValueError, RuntimeError):
        return ""


def is_plain(sample: Any) -> bool:
    is_short = type(sample) is str and len(sample) <= _PLAIN_LENGTH
    return is_short and _PLAIN_SMILES.fullmatch(sample) is not None


def parse_plain(smiles: Any) -> Chem.Mol | None:
    """Parse a plain SMILES quickly, or return None.

    This skips the stereo, hybridisation and hydrogen passes, which change no feature.
    """
    if not is_plain(smiles):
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
    if text.startswith(INCHI_START):
        molecule = None
        if text.isascii():
            molecule = Chem.MolFromInchi(text, sanitize=False, removeHs=False)
        if molecule is None:
            raise RecordError(f"not a valid InChI: {text[:40]!r}")
        return molecule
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
    if "$" in extension:
        _check_aliases(molecule, "atomLabel")
    return molecule


def _check_aliases(molecule: Chem.Mol, kept_as: str) -> None:
    """Refuse a molecule in which an alias stands for something other than its atom.

    A drawing shows an alias in place of its atom, and RDKit reads only the atom.
    """
    for atom in molecule.GetAtoms():
        alias = atom.GetProp(kept_as).strip() if atom.HasProp(kept_as) else ""
        harmless = rf"(H\d?)?{atom.GetSymbol()}(H\d?)?[\d'a-b+-]*|[\d']*"
        if atom.GetAtomicNum() == 6:
            harmless += "|Me"
        if atom.GetAtomicNum() and not re.fullmatch(harmless, alias):
            raise RecordError(
                f"atom {atom.GetIdx()} is a {atom.GetSymbol()} with the alias {alias[:20]!r}; "
                "expand the abbreviation, and save it again"
            )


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
