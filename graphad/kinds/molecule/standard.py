"""From a molecule as it was drawn to the one structure that stands for its compound."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import rdqueries

from graphad.kinds.molecule.charges import redrawn
from graphad.kinds.molecule.parsing import parse, parse_plain
from graphad.kinds.molecule.salts import Standardised, parent
from graphad.kinds.molecule.tautomers import merged
from graphad.support.arrays import Array
from graphad.support.limits import MAX_ATOMS

ORIGINAL_INDEX = "graphad_index"
_MAPPED = rdqueries.HasPropQueryAtom("molAtomMapNumber")
_LABELLED = Chem.MolFromSmarts("[!0*]")


@dataclass(frozen=True)
class Standard:
    """How a model standardises molecules. ``rules`` numbers the version of the steps."""

    keep_salts: bool = False
    merges_tautomers: bool = False
    rules: ClassVar[int] = 2

    def of(
        self, sample: Any, track_atoms: bool = False, parsed: Chem.Mol | None = None
    ) -> Standardised:
        """Return the structure to score, and a note on anything in it that may be a mistake.

        With ``track_atoms`` every atom carries its position in the input as ``ORIGINAL_INDEX``.
        A caller that has ``parsed`` the sample may give that molecule up, to save the time.
        """
        drawn = self.as_drawn(sample, track_atoms, parsed)
        return drawn._replace(molecule=self.tautomer(drawn.molecule))

    def tautomer(self, molecule: Chem.Mol) -> Chem.Mol:
        return merged(molecule) if self.merges_tautomers else molecule

    def as_drawn(
        self, sample: Any, track_atoms: bool = False, parsed: Chem.Mol | None = None
    ) -> Standardised:
        """Return the same as ``of``, but in the input's own tautomer."""
        if not track_atoms and (plain := parse_plain(sample)):
            return Standardised(plain)
        molecule = parsed or parse(sample)
        if track_atoms:
            for atom in molecule.GetAtoms():
                atom.SetIntProp(ORIGINAL_INDEX, atom.GetIdx())
        return self._parent(_without_annotations(molecule), sample)

    def _parent(self, molecule: Chem.Mol, sample: Any) -> Standardised:
        if not isinstance(sample, str) or ":" in sample or "\n" in sample:
            molecule = without_maps(molecule)
        ions = redrawn(molecule)
        if self.keep_salts:
            return Standardised(ions)
        return parent(ions, ions is not molecule and len(Chem.GetMolFrags(molecule)) == 1)

    def with_stereo(self, sample: Any, parsed: Chem.Mol | None = None) -> Standardised:
        """Return the same as ``of``, but with its stereochemistry and isotopes."""
        molecule = parsed or parse(sample)
        Chem.AssignStereochemistry(molecule, cleanIt=True, force=True)
        standard = self._parent(Chem.RemoveHs(molecule), sample)
        return standard._replace(molecule=self.tautomer(standard.molecule))

    def isomer(self, sample: Any) -> str:
        """Return a SMILES that is the same for every drawing of one stereoisomer."""
        with rdBase.BlockLogs():
            return Chem.MolToSmiles(self.with_stereo(sample).molecule)

    def smiles(self, sample: Any) -> str:
        """Return a SMILES that is the same for every drawing of a compound."""
        with rdBase.BlockLogs():
            return Chem.MolToSmiles(self.of(sample).molecule, isomericSmiles=False)

    def scaffolds(self, samples: Iterable[Any]) -> Array:
        with rdBase.BlockLogs():
            return np.array([scaffold_smiles(self.of(s).molecule) for s in samples], object)


def scaffold_smiles(molecule: Chem.Mol) -> str:
    # Slow to import, and scoring never needs it.
    from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

    return MurckoScaffoldSmiles(mol=molecule)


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


def without_maps(molecule: Chem.Mol) -> Chem.Mol:
    # Atom maps take part in canonical ranks, which break ties between charges and fragments.
    mapped = molecule.GetAtomsMatchingQuery(_MAPPED)
    # RDKit ends an iteration by an exception, which costs more than the loop.
    for atom in [mapped[at] for at in range(len(mapped))]:
        atom.SetAtomMapNum(0)
    return molecule
