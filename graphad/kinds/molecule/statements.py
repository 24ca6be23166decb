"""Explain a molecule's score by its atoms, fragments and nearest training molecules."""

from collections import Counter
from functools import lru_cache
from typing import Any

import numpy as np
from rdkit import Chem, DataStructs, rdBase
from rdkit.Chem import rdFingerprintGenerator

from graphad.arrays import Array
from graphad.devices import CPU
from graphad.evidence.nodes import Rarity
from graphad.kinds import gin
from graphad.kinds.molecule.parsing import parse
from graphad.kinds.molecule.standard import ORIGINAL_INDEX, Standard
from graphad.model.explanation import Case, Explanation, Neighbour, most_unusual
from graphad.model.reference import Reference
from graphad.nn.batching import Batches


def morgan_fingerprints(samples: Any, standard: Standard) -> list[Any]:
    """Radius 2 and 2,048 bits, as chemists expect a Tanimoto similarity to be taken."""
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    with rdBase.BlockLogs():
        return [generator.GetFingerprint(standard.as_drawn(sample)[0]) for sample in samples]


_reference_fingerprints = lru_cache(maxsize=2)(morgan_fingerprints)


def _fragment(molecule: Chem.Mol, centre: int) -> str:
    """A neighbour's further double or triple bond is part of the count, so ``=*`` shows it."""
    bare = Chem.RWMol(molecule)
    neighbours = bare.GetAtomWithIdx(centre).GetNeighbors()
    atoms = [centre, *(neighbour.GetIdx() for neighbour in neighbours)]
    bonds = [bond.GetIdx() for bond in bare.GetAtomWithIdx(centre).GetBonds()]
    for index in atoms:
        bare.GetAtomWithIdx(index).SetAtomMapNum(0)
    outer = [
        (index, bond)
        for index in atoms[1:]
        for bond in molecule.GetAtomWithIdx(index).GetBonds()
        if bond.GetBondTypeAsDouble() >= 2 and bond.GetOtherAtomIdx(index) != centre
    ]
    for index, bond in outer:
        atoms.append(bare.AddAtom(Chem.Atom(0)))
        bonds.append(bare.AddBond(index, atoms[-1], bond.GetBondType()) - 1)
    # Each hydrogen count must stay that of the whole molecule.
    for index in atoms[: len(atoms) - len(outer)]:
        bare.GetAtomWithIdx(index).SetNumExplicitHs(molecule.GetAtomWithIdx(index).GetTotalNumHs())
        bare.GetAtomWithIdx(index).SetNoImplicit(True)
    bare.UpdatePropertyCache(strict=False)
    return Chem.MolFragmentToSmiles(bare, atoms, bonds or None, allHsExplicit=True)


def _place(molecule: Chem.Mol, centre: int) -> str:
    """A fragment's SMILES does not show the ring that it lies in, which its count depends on."""
    size, atom = molecule.GetRingInfo().MinAtomRingSize(centre), molecule.GetAtomWithIdx(centre)
    names = sorted("aromatic " * a.GetIsAromatic() + a.GetSymbol() for a in atom.GetNeighbors())
    names = [f"{count} " * (count > 1) + name for name, count in Counter(names).items()]
    own = atom.GetSymbol() + f", in a ring of {size}" * bool(size)
    return own + f", bonded to {' and '.join(names)}" * bool(names)


def fragment_table(packed: Any, fitted: Array) -> dict[str, Any]:
    """How many training molecules have each atom with the same neighbours."""
    counter = Rarity(radius=1)
    counter.tally(Batches(packed, fitted, 2048, CPU))
    return {"fragment_hashes": counter.hashes, "fragment_counts": counter.counts}


def _fragment_counts(reference: Reference, case: Case) -> Array:
    counter, batch = Rarity(radius=1), case.encoding.batch
    counter.hashes, counter.counts = (
        reference.arrays[f"fragment_{n}"] for n in ("hashes", "counts")
    )
    return counter.to(batch.device).occurrences(batch, case.left_out).cpu().numpy()


def explain(model: Any, case: Case, found: Explanation) -> None:
    sample, reference, standard = case.sample, model.reference, model.adapter.standard
    scores, n_training = gin.node_scores(model, case), model.counts["fitted"]
    counted = "training"
    if model.settings["dirty"]:
        is_own = case.left_out is not None and bool(case.left_out.counted)
        n_training, counted = model.counts["counted"] - is_own, "other" if is_own else counted
    with rdBase.BlockLogs():
        molecule = standard.of(sample, track_atoms=True)[0]
        Chem.GetSymmSSSR(molecule)
        found.node_scores = np.full(parse(sample).GetNumAtoms(), np.nan)
    positions = [atom.GetIntProp(ORIGINAL_INDEX) for atom in molecule.GetAtoms()]
    found.node_scores[positions] = scores
    counts = _fragment_counts(reference, case)
    for centre in most_unusual(scores):
        found.top_nodes.append(positions[centre])
        fragment = (_fragment(molecule, centre), int(counts[centre]))
        if fragment not in found.fragments:
            found.fragments.append(fragment)
            seen = f"{fragment[1]:,} of" if fragment[1] else "none of the"
            seen = f"{seen} {n_training:,} {counted} molecules"
            found._fragment_captions[positions[centre]] = f"in {seen}"
            found._say(
                f"atom {positions[centre]} ({_place(molecule, centre)}): {seen} have such an atom "
                f"with the same neighbours, {fragment[0]}",
                # Only the default's score has the count as a term, and then only the lowest count.
                "rare_fragment" in found.parts and counts[centre] == counts.min(),
            )
    if reference.structures:
        library = _reference_fingerprints(tuple(reference.structures), standard)
        query = morgan_fingerprints([sample], standard)[0]
        similarities = np.array(DataStructs.BulkTanimotoSimilarity(query, library))
        found.neighbours = [
            Neighbour(
                reference.ids[at], at, None, float(similarities[at]), reference.structures[at]
            )
            for at in case.closest(-similarities)
        ]
        closest = ", ".join(f"{n.id} ({n.similarity:.2f})" for n in found.neighbours)
        found._say(
            f"nearest of {len(library):,} {case.known} molecules by Tanimoto: {closest}", False
        )
