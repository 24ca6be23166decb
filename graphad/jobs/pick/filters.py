"""What keeps a compound from being picked, however unusual it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from rdkit import Chem
from rdkit.Chem import Crippen
from rdkit.Chem.FilterCatalog import FilterCatalog, FilterCatalogParams
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from graphad.errors import SettingError, listed
from graphad.graphs.packed import PackedGraphs
from graphad.kinds.molecule.atoms import AtomType
from graphad.model.adapter import Chunk
from graphad.support.arrays import Array
from graphad.support.text import as_names

USUAL_WEIGHT, USUAL_LOGP = (150, 500), (-2, 5)
USUAL_ELEMENTS = ("C", "N", "O", "S", "P", "F", "Cl", "Br", "I")
USUAL_ALERTS = ("PAINS", "BRENK")
_TABLE = Chem.GetPeriodicTable()
_SYMBOLS = {_TABLE.GetElementSymbol(number).casefold(): number for number in range(1, 119)}
Range = tuple[float | None, float | None]


@dataclass(frozen=True)
class Filters:
    """The filters that a pick must pass. None switches a filter, or one end of a range, off."""

    weight: Range | None
    logp: Range | None
    elements: Sequence[str] | None
    alerts: Sequence[str] | None

    def __post_init__(self) -> None:
        for name, ends in (("weight", self.weight), ("logp", self.logp)):
            is_pair = isinstance(ends, tuple | list) and len(ends) == 2
            if ends is not None and not (
                is_pair
                and all(e is None or isinstance(e, Real) for e in ends)
                and _bounds(ends)[0] <= _bounds(ends)[1]
            ):
                raise SettingError(
                    f"the {name} range must be a least and a greatest number, not {ends!r}"
                )
        catalogues = [name.casefold() for name in FilterCatalogParams.FilterCatalogs.names]
        for name, given, known in (
            ("elements", self.elements, _SYMBOLS),
            ("alerts", self.alerts, catalogues),
        ):
            if isinstance(given, str):
                raise SettingError(f"{name} must be a list of names, not {given!r}")
            if given is not None:
                given = as_names(given)
                object.__setattr__(self, name, given)
            if unknown := [word for word in given or () if str(word).casefold() not in known]:
                choices = f"; choose from {listed(known, 30).upper()}" if name == "alerts" else ""
                raise SettingError(f"{listed(unknown)} is not one of the {name}{choices}")

    @cached_property
    def _catalogues(self) -> dict[str, Any]:
        known = {n.casefold(): c for n, c in FilterCatalogParams.FilterCatalogs.names.items()}
        return {name.upper(): FilterCatalog(known[name.casefold()]) for name in self.alerts or ()}

    def descriptions(self) -> dict[str, str]:
        """Describe each filter that is on, by its name, in the order in which they apply."""
        texts = {
            "elements": self.elements and f"an element other than {', '.join(self.elements)}",
            "weight": self.weight and "weight outside {:g} to {:g}".format(*_bounds(self.weight)),
            "drawing": "a mixture, a radical or an unusual charge",
            "owned": "in the training data",
            "logp": self.logp and "logP outside {:g} to {:g}".format(*_bounds(self.logp)),
        } | {name.upper(): f"a {name.upper()} alert" for name in self.alerts or ()}
        return {name: str(text) for name, text in texts.items() if text}

    def by_chunk(self, chunk: Chunk[PackedGraphs]) -> Array:
        """Name the first quick filter that removes each record. Workers do this as they score."""
        removed = np.full(len(chunk.block), "", object)
        if chunk.packed:
            removed[chunk.usable] = self._by_atoms(chunk.packed)
        for at in chunk.remarks.doubtful:
            removed[at] = removed[at] or "drawing"
        return removed

    def _by_atoms(self, packed: PackedGraphs) -> Array:
        """Name the first quick filter that removes each molecule, or give an empty name."""
        atoms = list(map(AtomType.from_code, packed.nodes.codes.tolist()))

        def summed(values: list[Any]) -> Array:
            by_atom = np.array(values, float)[packed.nodes.rows]
            return np.add.reduceat(by_atom, packed.node_offsets[:-1])

        allowed = {1, *(_SYMBOLS[name.casefold()] for name in self.elements or _SYMBOLS)}
        hydrogen, (low, high) = _TABLE.GetAtomicWeight(1), _bounds(self.weight)
        weights = summed(
            [_TABLE.GetAtomicWeight(a.element) + a.hydrogens * hydrogen for a in atoms]
        )
        size = len(packed.starts) - 1
        links = csr_array(
            (np.ones(len(packed.sources), bool), packed.sources, packed.starts), (size, size)
        )
        pieces = connected_components(links, directed=False)[1]
        first, last = (
            f.reduceat(pieces, packed.node_offsets[:-1]) for f in (np.minimum, np.maximum)
        )
        has_other_element = np.zeros(len(weights), bool)
        if self.elements:
            has_other_element = summed([atom.element not in allowed for atom in atoms]) > 0
        removed = {
            "elements": has_other_element,
            "weight": (weights < low) | (weights > high),
            "drawing": (first != last) | (summed([atom.radical for atom in atoms]) > 0),
        }
        return np.select(list(removed.values()), list(removed), "")

    def by_structure(self, molecule: Chem.Mol) -> str:
        """Name the first slow filter that removes a molecule, or give an empty name.

        These filters take as long as scoring several molecules.
        """
        Chem.SanitizeMol(molecule)
        low, high = _bounds(self.logp)
        if self.logp and not low <= Crippen.MolLogP(molecule) <= high:
            return "logp"
        for name, catalogue in self._catalogues.items():
            if catalogue.HasMatch(molecule):
                return name
        return ""


def _bounds(ends: Any) -> tuple[float, float]:
    low, high = ends or (None, None)
    return -np.inf if low is None else low, np.inf if high is None else high
