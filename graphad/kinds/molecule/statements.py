"""Explain a molecule's score by its atoms, fragments and nearest training molecules."""

from collections import Counter
from typing import Any, cast

import numpy as np
import pyarrow as pa
from rdkit import Chem, rdBase

from graphad.evidence.rarity import Rarity
from graphad.graphs.packed import PackedGraphs
from graphad.kinds.molecule.adapter import MoleculeAdapter, atom_traits
from graphad.kinds.molecule.groups import group_at
from graphad.kinds.molecule.parsing import parse
from graphad.kinds.molecule.similarity import find_isomer, nearest_molecules
from graphad.kinds.molecule.slips import IMPLAUSIBLE, LIKELY_SLIP, can_judge_slips
from graphad.kinds.molecule.standard import ORIGINAL_INDEX
from graphad.kinds.shared.explanation import (
    N_NEIGHBOURS,
    Explanation,
    Neighbour,
    Statement,
    Subject,
)
from graphad.kinds.shared.statements import most_unusual, say
from graphad.model.memory.library import Library
from graphad.model.memory.overview import Overview
from graphad.model.model import Model
from graphad.nn.batching import Batches
from graphad.support.arrays import Array
from graphad.support.devices import CPU

_NOTABLE_SHARES = 2


def _fragment(molecule: Chem.Mol, centre: int) -> str:
    """Return the SMILES of an atom and its neighbours.

    A neighbour's further double or triple bond is part of the count, so ``=*`` shows it.
    """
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
    """Describe an atom in words: its element and charge, its group, its ring and its neighbours."""
    size, atom = molecule.GetRingInfo().MinAtomRingSize(centre), molecule.GetAtomWithIdx(centre)
    names = sorted(
        f"aromatic {a.GetSymbol()}" if a.GetIsAromatic() else a.GetSymbol()
        for a in atom.GetNeighbors()
    )
    names = [f"{count} {name}" if count > 1 else name for name, count in Counter(names).items()]
    text = atom.GetSymbol()
    if charge := atom.GetFormalCharge():
        text += f" with a charge of {charge:+}"
    if group := group_at(molecule, centre):
        text += f", of the {group}"
    if size:
        text += f", in a ring of {size}"
    if names:
        text += f", bonded to {' and '.join(names)}"
    return text


def fragment_table(
    packed: PackedGraphs, fitted: Array, earlier: Overview | None = None
) -> dict[str, Any]:
    """Count how many training molecules have each atom with the same neighbours.

    The counts go on from any ``earlier`` ones.
    """
    counter = Rarity(radius=1) if earlier is None else _fragment_counter(earlier)
    for batch in Batches(packed, np.sort(fitted), None, CPU, scale=4):
        counter.tally(batch)
    counter.finish_tally()
    return {"fragment_hashes": counter.hashes, "fragment_counts": counter.counts}


def _fragment_counter(overview: Overview) -> Rarity:
    counter = Rarity(radius=1)
    counter.hashes = overview.arrays["fragment_hashes"]
    counter.counts = overview.arrays["fragment_counts"]
    return counter


def _fragment_counts(overview: Overview, subject: Subject[PackedGraphs]) -> Array:
    counter, batch = _fragment_counter(overview), subject.encoding.batch
    return counter.to(batch.device).occurrences(batch, subject.left_out).cpu().numpy()


def explain(
    model: Model[MoleculeAdapter], subject: Subject[PackedGraphs], explanation: Explanation
) -> None:
    sample, overview, standard = subject.sample, model.memory.overview, model.adapter.standard
    scores = model.head.node_scores(subject.encoding, subject.left_out).cpu().numpy()
    n_training = model.counts.get("counted", model.counts["fitted"])
    is_known = model.memory.index.has(subject.packed.content_hashes())[0]
    counted = "fitted training" if is_known else "training"
    if model.settings["dirty"]:
        is_own = subject.left_out is not None and bool(subject.left_out.counted)
        n_training, counted = model.counts["counted"] - is_own, "other" if is_own else counted
    with rdBase.BlockLogs():
        molecule = standard.of(sample, track_atoms=True).molecule
        Chem.GetSymmSSSR(molecule)
        explanation.node_scores = np.full(parse(sample).GetNumAtoms(), np.nan)
    positions = [atom.GetIntProp(ORIGINAL_INDEX) for atom in molecule.GetAtoms()]
    explanation.node_scores[positions] = scores
    counts, library = _fragment_counts(overview, subject), model.memory.library
    n_copies = (
        int((library.content_hashes == subject.packed.content_hashes()[0]).sum()) if library else 0
    )
    aside = ", its own copies aside" if subject.left_out is not None and n_copies > 1 else ""
    # An unseen element makes its neighbours' surroundings as new as its own, but is their cause.
    codes = subject.packed.nodes.codes[subject.packed.nodes.rows].tolist()
    unseen = [at for at, code in enumerate(codes) if atom_traits(code) - model.adapter.seen]
    ranked = [*sorted(unseen, key=lambda at: -scores[at]), *most_unusual(scores)]
    for centre in list(dict.fromkeys(ranked))[:3]:
        explanation.top_nodes.append(positions[centre])
        fragment = (_fragment(molecule, centre), int(counts[centre]))
        if fragment not in explanation.fragments:
            explanation.fragments.append(fragment)
            seen = f"{fragment[1]:,} of" if fragment[1] else "none of the"
            seen = f"{seen} {n_training:,} {counted} molecules"
            explanation._fragment_captions[positions[centre]] = f"in {seen}"
            say(
                explanation,
                f"atom {positions[centre]} ({_place(molecule, centre)}): {seen} have such an atom "
                f"with the same neighbours{aside}",
                # The count is a cause only where a term is made of it, and only the lowest.
                "rare_fragment" in explanation.parts and counts[centre] == counts.min(),
            )
    if model.has_sums:
        top = positions.index(explanation.top_nodes[0])
        _name_the_cause(
            explanation, f"atom {positions[top]} ({_place(molecule, top)})", scores, top
        )
    if can_judge_slips(model) and explanation.causes:
        _say_if_it_is_a_slip(explanation, subject.encoding["edit_logits"].cpu().numpy(), positions)
    if library:
        _add_nearest(model, library, subject, explanation)


def _name_the_cause(explanation: Explanation, atom: str, scores: Array, top: int) -> None:
    """Say so if one atom has well over its even share of a high score."""
    share = max(scores[top], 0) / max(scores.clip(min=0).sum(), 1e-12)
    if explanation.causes and share >= _NOTABLE_SHARES / len(scores):
        statement = Statement(
            f"{atom} accounts for {share:.0%} of what its atoms add", causes_score=True
        )
        explanation.statements.insert(0, statement)


def _say_if_it_is_a_slip(explanation: Explanation, odds: Array, positions: list[int]) -> None:
    text = "its chemistry is rare here, with no sign that it is misdrawn"
    if odds.max() > LIKELY_SLIP:
        text = (
            f"atom {positions[odds.argmax()]} is bonded as such atoms hardly ever are, as in a "
            f"drawing error"
        )
    if odds.max() > LIKELY_SLIP or (odds.max() < IMPLAUSIBLE and not explanation.note):
        say(explanation, text, causes_score=False)


def _add_nearest(
    model: Model[MoleculeAdapter],
    library: Library,
    subject: Subject[PackedGraphs],
    explanation: Explanation,
) -> None:
    content_hashes = subject.packed.content_hashes()
    structures = cast(pa.Array, library.structures)
    copies = np.flatnonzero(library.content_hashes == content_hashes[0])
    names = library.ids.take(copies).to_pylist()
    excluded = subject.passed_over
    if model.settings["dirty"] and not library.is_partial:
        is_own = np.array(names, object) == explanation.id
        excluded = (
            copies[is_own][:1] if is_own.any() or subject.content_hashes is None else copies[:1]
        )
    nearest = nearest_molecules(
        library,
        model.adapter.standard,
        [subject.sample],
        content_hashes,
        N_NEIGHBOURS + len(excluded),
    )
    explanation.neighbours = [
        Neighbour(library.ids[at].as_py(), at, None, similarity, structures[at].as_py())
        for at, similarity in zip(*(values[0].tolist() for values in nearest), strict=True)
        if at not in excluded
    ][:N_NEIGHBOURS]
    closest = ", ".join(f"{n.id} ({n.similarity:.2f})" for n in explanation.neighbours)
    known = "training" if subject.content_hashes is None and not len(excluded) else "other"
    say(
        explanation,
        f"nearest of {len(library) - len(excluded):,} {known} molecules by Tanimoto: {closest}",
        causes_score=False,
    )
    others = copies if subject.content_hashes is None else np.setdiff1d(copies, excluded)
    if len(others):
        # The record's own id is named first.
        others = others[
            np.argsort(
                np.array(library.ids.take(others).to_pylist()) != explanation.id, kind="stable"
            )
        ]
        is_same, name = find_isomer(library, model.adapter.standard, subject.sample, others)
        text = f"it is a stereoisomer or an isotopic form of {name}"
        if is_same:
            text = (
                f"it is in the training data, as {name}"
                if subject.content_hashes is None
                else f"it is a copy of {name}"
            )
        explanation.statements.insert(0, Statement(text, causes_score=False))
