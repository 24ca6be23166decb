"""The filters on molecules that ``pick`` and ``scan`` share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import scipy
from rdkit import Chem, rdBase
from rdkit.Chem import Crippen

from graphad.errors import SettingError, listed
from graphad.graphs.packed import PackedGraphs
from graphad.jobs.results.table import Scored
from graphad.jobs.results.writers import is_sdf, write_results, write_tables
from graphad.kinds.molecule.alerts import CATALOGUES, Alerts
from graphad.kinds.molecule.atoms import AtomType
from graphad.kinds.molecule.parsing import parse
from graphad.kinds.molecule.standard import Standard
from graphad.model.adapter import Chunk
from graphad.support.arrays import Array
from graphad.support.files import Location
from graphad.support.parallel import Workers
from graphad.support.text import as_names

USUAL_WEIGHT, USUAL_LOGP = (150, 500), (-2, 5)
USUAL_ELEMENTS = ("C", "N", "O", "S", "P", "F", "Cl", "Br", "I")
USUAL_ALERTS = ("PAINS", "BRENK")
_TABLE = Chem.GetPeriodicTable()
_SYMBOLS = {_TABLE.GetElementSymbol(number).casefold(): number for number in range(1, 119)}
Range = tuple[float | None, float | None]
# The slow filters take about as long for one molecule as reading takes for tens.
_COST = 28
_RUN = 64


class Removal(NamedTuple):
    """The name of the filter that removes a molecule, or none, and what it found."""

    name: str = ""
    found: str = ""


@dataclass(frozen=True)
class Filters:
    """The filters that a molecule must pass. None switches a filter, or one end of a range, off.

    ``reject`` holds SMARTS. With ``removes_junk`` a doubtful drawing is removed too.
    """

    weight: Range | None
    logp: Range | None
    elements: Sequence[str] | None
    alerts: Sequence[str] | None
    reject: Sequence[str] | None = None
    removes_junk: bool = False

    def __post_init__(self) -> None:
        for name in ("weight", "logp", "elements", "alerts"):
            if isinstance(text := getattr(self, name), str):
                object.__setattr__(
                    self,
                    name,
                    None if text.casefold() == "none" else text.replace(",", " ").split(),
                )
        object.__setattr__(self, "reject", as_names(() if self.reject is None else self.reject))
        for smarts in self.reject or ():
            with rdBase.BlockLogs():
                if not smarts.strip() or Chem.MolFromSmarts(smarts) is None:
                    raise SettingError(f"{smarts[:80]!r} is not valid SMARTS")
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
        catalogues = [name.casefold() for name in CATALOGUES]
        for name, given, known in (
            ("elements", self.elements, _SYMBOLS),
            ("alerts", self.alerts, catalogues),
        ):
            if given is not None:
                given = as_names(given)
                object.__setattr__(self, name, given)
            if unknown := [word for word in given or () if str(word).casefold() not in known]:
                choices = f"; choose from {listed(known, 30).upper()}" if name == "alerts" else ""
                raise SettingError(f"{listed(unknown)} is not one of the {name}{choices}")

    @cached_property
    def _catalogues(self) -> Alerts | None:
        return Alerts(self.alerts) if self.alerts else None

    def descriptions(self) -> dict[str, str]:
        """Describe each filter that is on, by its name, in the order in which they apply."""
        texts = {
            "elements": self.elements and f"an element other than {', '.join(self.elements)}",
            "weight": self.weight and "weight outside {:g} to {:g}".format(*_bounds(self.weight)),
            "drawing": self.removes_junk and "a mixture, a radical or an unusual charge",
            "logp": self.logp and "logP outside {:g} to {:g}".format(*_bounds(self.logp)),
            "reject": self.reject and f"a match of {listed(self.reject)}",
        } | {name.upper(): f"a {name.upper()} alert" for name in self.alerts or ()}
        return {name: str(text) for name, text in texts.items() if text}

    def by_chunk(self, chunk: Chunk[PackedGraphs]) -> Array:
        """Name the first quick filter that removes each record. Workers do this as they score."""
        removed = np.full(len(chunk.block), "", object)
        if chunk.packed:
            removed[chunk.usable] = self._by_atoms(chunk.packed)
        for at in chunk.remarks.doubtful if self.removes_junk else ():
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
        links = scipy.sparse.csr_array(
            (np.ones(len(packed.sources), bool), packed.sources, packed.starts), (size, size)
        )
        pieces = scipy.sparse.csgraph.connected_components(links, directed=False)[1]
        first, last = (
            f.reduceat(pieces, packed.node_offsets[:-1]) for f in (np.minimum, np.maximum)
        )
        has_other_element = np.zeros(len(weights), bool)
        if self.elements:
            has_other_element = summed([atom.element not in allowed for atom in atoms]) > 0
        removed = {
            "elements": has_other_element,
            "weight": (weights < low) | (weights > high),
            "drawing": ((first != last) | (summed([atom.radical for atom in atoms]) > 0))
            & self.removes_junk,
        }
        return np.select(list(removed.values()), list(removed), "")

    @cached_property
    def _rejected(self) -> dict[str, Chem.Mol]:
        return {smarts: Chem.MolFromSmarts(smarts) for smarts in self.reject or ()}

    def by_structures(
        self, smiles: Sequence[str], standard: Standard, workers: Workers
    ) -> list[Removal]:
        """Find the first slow filter that removes each molecule."""
        if not (self.logp or self.alerts or self.reject):
            return [Removal()] * len(smiles)

        def of_run(run: Sequence[str]) -> list[Removal]:
            with rdBase.BlockLogs():
                return [self._by_structure(text, standard.of(text).molecule) for text in run]

        # Built here, so that each worker need not.
        _ = self._catalogues
        runs = [smiles[start : start + _RUN] for start in range(0, len(smiles), _RUN)]
        return list(chain.from_iterable(workers.map(of_run, runs, _COST * len(smiles))))

    def _by_structure(self, smiles: str, molecule: Chem.Mol) -> Removal:
        Chem.SanitizeMol(molecule)
        low, high = _bounds(self.logp)
        if self.logp and not low <= (logp := Crippen.MolLogP(molecule)) <= high:
            return Removal("logp", f"{logp:.1f}")
        # A user's pattern may be written for the molecule as it is drawn.
        forms = [molecule, parse(smiles)] if self.reject else []
        for smarts, pattern in self._rejected.items():
            if any(form.HasSubstructMatch(pattern, useChirality=True) for form in forms):
                return Removal("reject", smarts)
        if self._catalogues and (alert := self._catalogues.first(molecule)):
            return Removal(*alert)
        return Removal()


def _bounds(ends: Any) -> tuple[float, float]:
    low, high = ends or (None, None)
    return -np.inf if low is None else low, np.inf if high is None else high


class Removed:
    """How many molecules each filter removed and, if it ``keeps_rows``, which."""

    def __init__(self, descriptions: dict[str, str], keeps_rows: bool) -> None:
        self.descriptions, self.keeps_rows = descriptions, keeps_rows
        self.counts, self._tables = dict.fromkeys(descriptions, 0), list[pa.Table]()

    def add(self, table: pa.Table, removals: Sequence[Removal]) -> Array:
        """Count the rows of results that these remove, and return the positions of the others."""
        is_removed = np.array([bool(removal.name) for removal in removals], bool)
        removals = [removal for removal in removals if removal.name]
        for name, _ in removals:
            self.counts[name] += 1
        if self.keeps_rows:
            reasons = [self._reason(removal) for removal in removals]
            rows = table.select(["row", "id", "smiles"]).filter(is_removed)
            self._tables.append(rows.append_column("reason", pa.array(reasons, pa.string())))
        return np.flatnonzero(~is_removed)

    def _reason(self, removal: Removal) -> str:
        if removal.name == "reject":
            return f"a match of {removal.found}"
        return self.descriptions[removal.name] + (f": {removal.found}" if removal.found else "")

    def write(self, path: Location, verbatim: bool) -> None:
        table = pa.concat_tables(self._tables).sort_by("row")
        if is_sdf(path):
            blanks = pa.repeat("", len(table))
            write_results([Scored(table, blanks, blanks, blanks)], path, verbatim)
        else:
            write_tables([table], path, verbatim)

    def summary(self) -> dict[str, Any]:
        return {"removed": self.counts, "filters": self.descriptions}
