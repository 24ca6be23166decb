"""RDKit's catalogues of structural alerts, behind a fingerprint screen that skips most entries."""

from collections.abc import Sequence

import numpy as np
from rdkit import Chem, DataStructs
from rdkit.Chem.FilterCatalog import FilterCatalog, FilterCatalogParams

from graphad.support.arrays import Array

CATALOGUES = {name.upper(): key for name, key in FilterCatalogParams.FilterCatalogs.names.items()}
_BITS, _START_OF_MOLECULE = 1024, b"\xef\xbe\xad\xde"


def _screen(molecule: Chem.Mol) -> Array:
    """Return bits that any molecule which contains this one has too."""
    bits = Chem.PatternFingerprint(molecule, _BITS)
    return np.frombuffer(DataStructs.BitVectToBinaryText(bits), np.uint64)


def _pattern(serialised: bytes) -> Chem.Mol:
    """Find an entry's pattern, which RDKit shows nowhere else. An empty one screens nothing out."""
    start = serialised.find(_START_OF_MOLECULE)
    return Chem.Mol(serialised[start:]) if start >= 0 else Chem.Mol()


class Alerts:
    """The entries of the named catalogues, in order."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = [name.upper() for name in names]
        catalogues = {name: FilterCatalog(CATALOGUES[name]) for name in self._names}
        self._entries = [
            (name, catalogue.GetEntryWithIdx(at))
            for name, catalogue in catalogues.items()
            for at in range(catalogue.GetNumEntries())
        ]
        self._needed = np.array([_screen(_pattern(e.Serialize())) for _, e in self._entries])

    def __reduce__(self) -> tuple[type, tuple[list[str]]]:
        return Alerts, (self._names,)

    def first(self, molecule: Chem.Mol) -> tuple[str, str] | None:
        """Return the catalogue and the description of the first alert that matches."""
        for at in np.flatnonzero(~(self._needed & ~_screen(molecule)).any(1)).tolist():
            name, entry = self._entries[at]
            if entry.HasFilterMatch(molecule):
                return name, entry.GetDescription()
        return None
