"""The input adapter for molecules."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rdkit import Chem, rdBase

from graphad.errors import RecordError
from graphad.graphs.packed import PackedGraphs
from graphad.kinds.molecule.atoms import AtomType, MoleculePacker
from graphad.kinds.molecule.fast_path.cache import PieceCache
from graphad.kinds.molecule.parsing import as_smiles, is_other_text, is_plain, parse, smiles_of
from graphad.kinds.molecule.standard import Standard
from graphad.kinds.molecule.tautomers import CUT_SHORT
from graphad.model.adapter import Adapter, Chunk, Remarks, Tensors
from graphad.readers.blocks import Texts
from graphad.support.arrays import Array

_caches: dict[Standard, PieceCache] = defaultdict(PieceCache)


def atom_traits(code: int) -> set[str]:
    """Name the traits of an atom that deserve a note when training never saw them."""
    atom = AtomType.from_code(code)
    special = {0: "dummy atom (*)", 1: "explicit hydrogen atom (H)"}
    symbol = Chem.GetPeriodicTable().GetElementSymbol(atom.element)
    element = special.get(atom.element, f"element {symbol}")
    return {element, "radical"} if atom.radical else {element}


def _weight(sample: Any) -> int:
    if isinstance(sample, str):
        return len(sample) * (10 if type(sample) is str else 1)
    return 10 * sample.GetNumAtoms() if isinstance(sample, Chem.Mol) else 0


@dataclass(frozen=True)
class MoleculeAdapter(Adapter[PackedGraphs]):
    """The adapter that standardises molecules and packs their atoms and bonds."""

    packed_type, packing_cost = PackedGraphs, 3
    reference_contents = "fingerprints"
    standard: Standard
    seen: frozenset[str] = frozenset()

    def observed(self, packed: PackedGraphs) -> Self:
        traits = map(atom_traits, packed.nodes.codes[np.unique(packed.nodes.rows)].tolist())
        return replace(self, seen=self.seen.union(*traits))

    def weights(self, samples: Sequence[Any]) -> Array:
        if isinstance(samples, Texts):
            return 10 * pc.binary_length(samples.column).to_numpy()
        return np.array(list(map(_weight, samples)))

    def result_columns(self, chunk: Chunk[PackedGraphs]) -> dict[str, pa.Array]:
        smiles = pa.array(as_smiles(chunk.block.samples, chunk.remarks.written), pa.string())
        sizes = self.sizes(chunk.packed)["atoms"] if chunk.packed else None
        return {"smiles": smiles, "n_nodes": chunk.size_column(sizes)}

    def sizes(self, packed: PackedGraphs) -> dict[str, Array]:
        return {"atoms": np.diff(packed.node_offsets), "bonds": np.diff(packed.arc_offsets) // 2}

    def pack(self, samples: Sequence[Any]) -> tuple[PackedGraphs | None, Remarks]:
        samples, remarks = list(samples), Remarks()
        plain = [sample if is_plain(sample) else "" for sample in samples]
        usable, packed = _caches[self.standard].pack(
            plain, lambda chosen: self.pack_singly(samples, chosen, Remarks(), to_learn_from=True)
        )
        others, rest = self.pack_singly(
            samples, np.delete(np.arange(len(samples)), usable), remarks
        )
        if packed and rest:
            usable = np.r_[usable, others]
            order = np.argsort(usable)
            usable, packed = usable[order], PackedGraphs.concatenate([packed, rest]).take(order)
        elif not packed:
            usable, packed = others, rest
        for index, traits in (self._unseen_traits(packed) if packed else {}).items():
            remarks.note(int(usable[index]), f"unseen in training: {', '.join(sorted(traits))}")
        return packed, remarks

    def pack_singly(
        self, samples: Sequence[Any], chosen: Array, remarks: Remarks, to_learn_from: bool = False
    ) -> tuple[Array, PackedGraphs | None]:
        """Put each chosen sample through RDKit. Return where the usable are, and their pack."""
        packer, usable = MoleculePacker(), []
        with rdBase.BlockLogs():
            for position in chosen.tolist():
                sample, parsed = samples[position], None
                try:
                    if is_other_text(sample):
                        remarks.written[position] = smiles_of(parsed := parse(sample))
                    molecule, note, has_doubtful_charge, _ = self.standard.of(sample, parsed=parsed)
                except RecordError as error:
                    remarks.errors[position] = str(error)
                    continue
                if to_learn_from and molecule.HasProp(CUT_SHORT):
                    continue
                packer.add(molecule)
                usable.append(position)
                if note:
                    remarks.note(position, note)
                if has_doubtful_charge:
                    remarks.doubtful[position] = note
            if not usable:
                return chosen[:0], None
            return np.array(usable), packer.pack(
                lambda i: self.standard.of(samples[usable[i]]).molecule
            )

    def _unseen_traits(self, packed: PackedGraphs) -> dict[int, set[str]]:
        by_molecule: dict[int, set[str]] = {}
        for row, code in enumerate(packed.nodes.codes.tolist() if self.seen else []):
            if unseen := atom_traits(code) - self.seen:
                atoms = np.flatnonzero(packed.nodes.rows == row)
                for owner in np.searchsorted(packed.node_offsets, atoms, side="right") - 1:
                    by_molecule.setdefault(int(owner), set()).update(unseen)
        return by_molecule

    def schema(self) -> dict[str, Any]:
        return {"seen": sorted(self.seen), "rules": self.standard.rules}

    def restored(self, schema: dict[str, Any], arrays: Tensors) -> Self:
        return replace(self, seen=frozenset(schema["seen"]))

    def summaries(self) -> list[str]:
        return ["counts of fragments", "the elements seen"]

    def describe(self) -> list[str]:
        salts = "kept" if self.standard.keep_salts else "stripped, and acids and bases neutralised"
        tautomers = "merged" if self.standard.merges_tautomers else "kept as drawn"
        seen = ", ".join(sorted(trait.removeprefix("element ") for trait in self.seen))
        lines = [f"salts and solvents: {salts}", f"tautomers: {tautomers}"]
        if seen:
            lines.append(f"atoms seen: {seen}")
        return lines
