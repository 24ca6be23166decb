"""The input adapter for molecules."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from rdkit import Chem, rdBase

from graphad.errors import RecordError
from graphad.inputs.adapter import Adapter, Remarks
from graphad.inputs.atoms import AtomType, MoleculePacker
from graphad.inputs.chemistry import standardise
from graphad.inputs.packed import PackedGraphs
from graphad.records import MolBlock


def atom_traits(code: int) -> set[str]:
    """The traits of an atom that deserve a note when training never saw them."""
    atom = AtomType.from_code(code)
    special = {0: "dummy atom (*)", 1: "explicit hydrogen atom (H)"}
    symbol = Chem.GetPeriodicTable().GetElementSymbol(atom.element)
    return {special.get(atom.element, f"element {symbol}"), *["radical"] * atom.radical}


class MoleculeAdapter(Adapter):
    """Standardises molecules and packs their atoms and bonds."""

    def __init__(self, keep_salts: bool = False) -> None:
        self.keep_salts = keep_salts
        self.seen: set[str] = set()

    def observe(self, packed: PackedGraphs) -> None:
        self.seen = set().union(*map(atom_traits, np.unique(packed.nodes.codes).tolist()))

    def weigh(self, sample: Any) -> int:
        if isinstance(sample, str):
            return len(sample) * (1 if type(sample) is MolBlock else 10)
        return 10 * sample.GetNumAtoms() if isinstance(sample, Chem.Mol) else 0

    def pack(self, samples: Sequence[Any]) -> tuple[PackedGraphs | None, Remarks]:
        remarks, packer, usable = Remarks({}, {}), MoleculePacker(), []
        with rdBase.BlockLogs():
            for position, sample in enumerate(samples):
                try:
                    molecule, note = standardise(sample, self.keep_salts)
                except RecordError as error:
                    remarks.errors[position] = str(error)
                    continue
                packer.add(molecule)
                usable.append(position)
                if note:
                    remarks.note(position, note)
            if not usable:
                return None, remarks
            packed = packer.pack(lambda i: standardise(samples[usable[i]], self.keep_salts)[0])
        for molecule_index, traits in self._unseen_traits(packed).items():
            remarks.note(usable[molecule_index], f"unseen in training: {', '.join(sorted(traits))}")
        return packed, remarks

    def _unseen_traits(self, packed: PackedGraphs) -> dict[int, set[str]]:
        found: dict[int, set[str]] = {}
        for row, code in enumerate(packed.nodes.codes.tolist() if self.seen else []):
            if unseen := atom_traits(code) - self.seen:
                atoms = np.flatnonzero(packed.nodes.rows == row)
                for owner in np.searchsorted(packed.node_offsets, atoms, side="right") - 1:
                    found.setdefault(int(owner), set()).update(unseen)
        return found

    def schema(self) -> dict[str, Any]:
        return {"seen": sorted(self.seen)}

    def restore(self, schema: dict[str, Any], arrays: dict[str, torch.Tensor]) -> None:
        self.seen = set(schema["seen"])

    def describe(self) -> list[str]:
        salts = "kept" if self.keep_salts else "stripped, and simple charges neutralised"
        seen = ", ".join(sorted(trait.removeprefix("element ") for trait in self.seen))
        return [f"salts and solvents: {salts}", *[f"atoms seen: {seen}"] * bool(seen)]
