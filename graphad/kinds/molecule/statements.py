"""Explain a molecule's score by its atoms, fragments and nearest training molecules."""

from collections import Counter
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
from rdkit import Chem, rdBase

from graphad.arrays import Array
from graphad.devices import CPU
from graphad.evidence.rarity import Rarity
from graphad.kinds import gin
from graphad.kinds.molecule.adapter import atom_traits
from graphad.kinds.molecule.parsing import parse
from graphad.kinds.molecule.similarity import library_fingerprints, nearest_molecules
from graphad.kinds.molecule.standard import ORIGINAL_INDEX, Standard
from graphad.model.explanation import N_NEIGHBOURS, Case, Explanation, Neighbour, Statement
from graphad.model.library import Library
from graphad.model.reference import Reference
from graphad.model.stating import most_unusual, say
from graphad.nn.batching import Batches

_NOTABLE_SHARES = 2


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
    for batch in Batches(packed, fitted, 2048, CPU):
        counter.tally(batch)
    counter.finish_tally()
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
    n_training = model.counts.get("counted", n_training)
    counted = "fitted training" if model.roster.has(case.packed.identities())[0] else "training"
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
    # An unseen element makes its neighbours' surroundings as new as its own, but is their cause.
    codes, seen = case.packed.nodes.codes[case.packed.nodes.rows].tolist(), model.adapter.seen
    unseen = [at for at, code in enumerate(codes) if atom_traits(code) - seen]
    for centre in list(
        dict.fromkeys([*sorted(unseen, key=lambda at: -scores[at]), *most_unusual(scores)])
    )[:3]:
        found.top_nodes.append(positions[centre])
        fragment = (_fragment(molecule, centre), int(counts[centre]))
        if fragment not in found.fragments:
            found.fragments.append(fragment)
            seen = f"{fragment[1]:,} of" if fragment[1] else "none of the"
            seen = f"{seen} {n_training:,} {counted} molecules"
            found._fragment_captions[positions[centre]] = f"in {seen}"
            say(
                found,
                f"atom {positions[centre]} ({_place(molecule, centre)}): {seen} have such an atom "
                f"with the same neighbours, {fragment[0]}",
                # Only a model of format 1 or 2 has the count as a term, and only the lowest.
                "rare_fragment" in found.parts and counts[centre] == counts.min(),
            )
    if model.whitens:
        top = positions.index(found.top_nodes[0])
        _name_the_cause(found, f"atom {positions[top]} ({_place(molecule, top)})", scores, top)
    if model.library or reference.structures:
        _add_nearest(model, case, found)


def _name_the_cause(found: Explanation, atom: str, scores: Array, top: int) -> None:
    """Say so if one atom has well over its even share of a high score."""
    share = max(scores[top], 0) / max(scores.clip(min=0).sum(), 1e-12)
    if found.causes and share >= _NOTABLE_SHARES / len(scores):
        statement = Statement(f"{atom} accounts for {share:.0%} of what its atoms add", True)
        found.statements.insert(0, statement)


@lru_cache(maxsize=2)
def _library_of_examples(
    ids: tuple[str, ...], structures: tuple[str, ...], standard: Standard
) -> Library:
    """Make a library of the examples, which are all that a model of format 1 kept."""
    library = Library(
        np.arange(len(ids)), np.zeros(len(ids), np.int64), pa.array(ids), pa.array(structures)
    )
    library_fingerprints(library, standard)
    return library


def _add_nearest(model: Any, case: Case, found: Explanation) -> None:
    reference, identities = model.reference, case.packed.identities()
    library: Any = model.library or _library_of_examples(
        tuple(reference.ids), tuple(reference.structures), model.adapter.standard
    )
    copies = np.flatnonzero(library.identities == identities[0])
    names = library.ids.take(copies).to_pylist()
    # In a pile its copies are left out with it.
    own = copies if model.library and model.settings["dirty"] else case.own_examples
    nearest = nearest_molecules(
        library, model.adapter.standard, [case.sample], identities, N_NEIGHBOURS + len(own)
    )
    found.neighbours = [
        Neighbour(library.ids[at].as_py(), at, None, similarity, library.structures[at].as_py())
        for at, similarity in zip(*(values[0].tolist() for values in nearest), strict=True)
        if at not in own
    ][:N_NEIGHBOURS]
    closest = ", ".join(f"{n.id} ({n.similarity:.2f})" for n in found.neighbours)
    known = "training" if case.identities is None and not len(own) else "other"
    say(
        found,
        f"nearest of {len(library) - len(own):,} {known} molecules by Tanimoto: {closest}",
        False,
    )
    if case.identities is None and names:
        text = f"it is in the training data, as {found.id if found.id in names else names[0]}"
        if identities[0] not in model.roster.examples:
            text += ", but is not one of the examples that scores are measured against"
        found.statements.insert(0, Statement(text, False))
