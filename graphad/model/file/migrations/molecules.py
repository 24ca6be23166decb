"""How models of format 1 strip salts and charges. They must score as ever, so never change this."""

from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

from rdkit import Chem

from graphad.kinds.molecule.salts import COUNTER_IONS_AND_SOLVENTS, Standardised
from graphad.kinds.molecule.standard import Standard, without_maps

_CHARGED = Chem.MolFromSmarts("[!+0]")


@cache
def _uncharger() -> Any:
    # Slow to import, and no later model needs it.
    from rdkit.Chem.MolStandardize import rdMolStandardize

    return rdMolStandardize.Uncharger(canonicalOrder=True)


def _first_parent(molecule: Chem.Mol) -> tuple[Chem.Mol, str]:
    """Return the structure to score, and a note if part of a mixture was dropped."""
    if len(Chem.GetMolFrags(molecule)) == 1:
        return _neutralised(molecule), ""
    return _parent(molecule)


def _neutralised(molecule: Chem.Mol) -> Chem.Mol:
    if not molecule.HasSubstructMatch(_CHARGED):
        return molecule
    neutral = _uncharger().uncharge(without_maps(molecule))
    failed = Chem.SanitizeMol(neutral, catchErrors=True)
    return molecule if failed else neutral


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


@dataclass(frozen=True)
class FirstStandard(Standard):
    """The first rules of standardisation, from before tautomers could be merged."""

    rules: ClassVar[int] = 1

    def _parent(self, molecule: Chem.Mol, sample: Any) -> Standardised:
        return Standardised(molecule) if self.keep_salts else Standardised(*_first_parent(molecule))
