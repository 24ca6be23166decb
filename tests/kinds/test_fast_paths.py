"""Each faster path against the plain one."""

import random

import numpy as np
import pytest
import torch
from rdkit import Chem, rdBase

import graphad
from graphad.evidence.tanimoto import most_similar, most_similar_by_product
from graphad.graphs.batch import GraphBatch
from graphad.kinds.molecule import adapter as molecules
from graphad.kinds.molecule.fast_path.equality import packs_alike
from graphad.kinds.molecule.standard import Standard
from graphad.model.file.migrations.molecules import FirstStandard
from graphad.nn.training import _AdamW
from helpers import METHODS, SAMPLES, assert_identical, planted

LIBRARY = [line.split()[0] for line in (SAMPLES / "library.smi").read_text().splitlines()]
STANDARDS = [Standard(merges_tautomers=True), Standard(), FirstStandard(), Standard(True, True)]
CORES = [
    *("c1cc({})[nH]n1", "c1c({})nc[nH]1", "c1ccc2[nH]c({})nc2c1", "c1cc(O)nc({})c1", "C(=S)O"),
    *("C(=O)S", "NC(=N)N{}", "C(O)=C{}", "C1C=CC(=O)C({})=C1", "c1nc({})c(=O)[nH]c1", "N=O"),
    *("C(=NO){}", "N(=O)=O", "I(=O)=O", "S(=O)(=O)N=C(N){}", "c1cccc1", "c1ccccc1c1ccccc1{}"),
    *("C1=NC({})=CN1", "C1CC(=O)NC1=O", "[N+](=O)[O-]", "/C=C\\{}", "[C@H](N){}", "P(=O)=C{}"),
]
ENDS = ["C", "O", "N", "OC", "Cl", "C(O)C", "NC(C)=O", "S", "C=O", "N(C)C"]
EDITS = [*"CcNnOoSs()12=#-/lr", "[nH]", "[C@]", "Cl", ""]


def drawings(seed):
    """Hydrogens that move and rings that cannot be, in many settings, orders and misspellings."""
    rng = random.Random(seed)
    built = [
        rng.choice("CNO") + core.format(rng.choice(ENDS)) for core in CORES for _ in range(25)
    ] + rng.sample(LIBRARY, 300)
    with rdBase.BlockLogs():
        sound = filter(None, map(Chem.MolFromSmiles, built))
        built += [Chem.MolToRandomSmilesVect(molecule, 1, seed + 1)[0] for molecule in sound]
    for text in rng.choices(built, k=1500):
        at = rng.randrange(len(text) + 1)
        built.append(text[:at] + rng.choice(EDITS) + text[at + rng.randrange(2) :])
    return rng.sample(built, len(built))


def assert_packed_alike(standard, smiles):
    assert packs_alike(molecules.MoleculeAdapter(standard), smiles)


@pytest.mark.parametrize("seed", range(len(STANDARDS)))
def test_remembered_pieces_give_rdkits_molecules_and_errors(seed):
    assert_packed_alike(STANDARDS[seed], drawings(seed))


@pytest.mark.parametrize(
    "in_turn",
    [
        ["CCc1Oc(O)c(C)c(O)c(C)c1O", "CC(=O)c1Oc(O)c(C)c(O)c(C=O)c1O"],
        ["CCO", "O=C1CC(=O)CC(=O)CC(=O)C1CCC1C=CC=CC1=O", "CC1C=CC=CC1=O"],
    ],
    ids=["not aromatic as drawn", "too many ketones"],
)
def test_an_awkward_molecule_spoils_no_later_one(in_turn):
    molecules._caches.clear()
    for smiles in in_turn:
        assert_packed_alike(STANDARDS[0], [smiles])


def test_known_pieces_need_no_rdkit(monkeypatch):
    adapter = molecules.MoleculeAdapter(STANDARDS[0])
    adapter.pack(["CCc1ccccc1", "CC(=O)NCCl"])
    monkeypatch.delattr(Standard, "of")
    assert len(adapter.pack(["CC(=O)NCCCc1ccccc1"])[0]) == 1


@pytest.mark.parametrize("method", METHODS)
def test_sharing_equal_surroundings_changes_no_score(method, fitted, monkeypatch):
    detector, many = fitted("molecule", method), LIBRARY[:150] * 3
    assert next(graphad.read(many).batches(512, "cpu")).repeats(2)
    shared = detector.anomaly_score(many)
    monkeypatch.setattr(GraphBatch, "repeats", lambda *_: False)
    assert_identical(shared, detector.anomaly_score(many))


@pytest.mark.parametrize(("n_queries", "share"), [(3, 0.03), (200, 0.03), (200, 0.5), (200, 0)])
def test_every_tanimoto_search_is_exact(n_queries, share):
    bits = np.random.default_rng(0).random((n_queries + 700, 1024)) < share
    bits[[0, -1], :600] = True
    words, rows = np.packbits(bits, 1).view(np.int64), bits.astype(float)
    both = rows[:n_queries] @ rows[n_queries:].T
    either = rows[:n_queries].sum(1)[:, None] + rows[n_queries:].sum(1) - both
    exact = both / either.clip(min=1)
    order = np.argsort(-exact, 1, kind="stable")[:, :4]
    similarities, positions = most_similar(words[:n_queries], words[n_queries:], 4)
    assert positions.tolist() == order.tolist()
    assert similarities.tolist() == np.take_along_axis(exact, order, 1).tolist()
    on_any_device = most_similar_by_product(*torch.from_numpy(words).tensor_split([n_queries]), 4)
    assert on_any_device[0].tolist() == similarities.tolist()


def test_the_optimiser_is_torchs_adamw():
    ours, theirs, unused = (torch.arange(4.0).requires_grad_() for _ in range(3))
    optimiser, reference = (
        _AdamW([ours, unused], 0.1),
        torch.optim.AdamW([theirs], 0.05, weight_decay=0.1),
    )
    for _ in range(5):
        ours.grad, theirs.grad = ours.detach().cos(), theirs.detach().cos()
        optimiser.step(0.05)
        reference.step()
    torch.testing.assert_close(ours, theirs)
    assert unused.tolist() == [0, 1, 2, 3]


def test_training_leaves_the_callers_threads_as_they_were():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    graphad.TableDetector(epochs=1).fit(planted("table")[0])
    after = torch.get_num_threads()
    torch.set_num_threads(before)
    assert after == 3
