"""From a molecule as it was drawn to the one structure that stands for its compound."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

from graphad.arrays import Array
from graphad.kinds.molecule.charges import redrawn
from graphad.kinds.molecule.first_rules import parent_by_first_rules, without_maps
from graphad.kinds.molecule.parsing import parse, parse_plain
from graphad.kinds.molecule.salts import parent
from graphad.kinds.molecule.tautomers import merged
from graphad.limits import MAX_ATOMS

ORIGINAL_INDEX = "graphad_index"
_LABELLED = Chem.MolFromSmarts("[!0*]")


class Standard(NamedTuple):
    """A model keeps its own. ``rules`` is 1 for those from before tautomers could be merged."""

    keep_salts: bool = False
    merges_tautomers: bool = False
    rules: int = 2

    def of(self, sample: Any, track_atoms: bool = False) -> tuple[Chem.Mol, str]:
        """Return the structure to score, and a note on anything in it that may be a mistake.

        With ``track_atoms`` every atom carries its position in the input as ``ORIGINAL_INDEX``.
        """
        molecule, note = self.as_drawn(sample, track_atoms)
        return self.tautomer(molecule), note

    def tautomer(self, molecule: Chem.Mol) -> Chem.Mol:
        return merged(molecule) if self.merges_tautomers else molecule

    def as_drawn(self, sample: Any, track_atoms: bool = False) -> tuple[Chem.Mol, str]:
        """As ``of``, but in the input's own tautomer."""
        if not track_atoms and (plain := parse_plain(sample)):
            return plain, ""
        molecule = parse(sample)
        if track_atoms:
            for atom in molecule.GetAtoms():
                atom.SetIntProp(ORIGINAL_INDEX, atom.GetIdx())
        molecule = _without_annotations(molecule)
        if self.rules == 1:
            return (molecule, "") if self.keep_salts else parent_by_first_rules(molecule)
        if not isinstance(sample, str) or ":" in sample or "\n" in sample:
            molecule = without_maps(molecule)
        molecule = redrawn(molecule)
        return (molecule, "") if self.keep_salts else parent(molecule)

    def smiles(self, sample: Any) -> str:
        """The same for every drawing of a compound."""
        with rdBase.BlockLogs():
            return Chem.MolToSmiles(self.of(sample)[0], isomericSmiles=False)

    def scaffolds(self, samples: Iterable[Any]) -> Array:
        with rdBase.BlockLogs():
            return np.array([MurckoScaffoldSmiles(mol=self.of(s)[0]) for s in samples], object)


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
