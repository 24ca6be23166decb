"""Only a record's copies are taken for it, and what was scored before changes no score."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem

import graphad
from freeze import FROZEN
from graphad.kinds.molecule import adapter as molecule_adapter
from graphad.kinds.molecule.atoms import MoleculePacker
from helpers import SAMPLES, assert_identical, discs, planted

OLEIC_ACID, ITS_ISOMER = "CCCCCCCCC=CCCCCCCCC(=O)O", "CCCCCCCC=CCCCCCCCCC(=O)O"
LOOKALIKES = [
    *(OLEIC_ACID, ITS_ISOMER, "CCCCCCCCC=CCCCCCCCCCC(=O)O", "CCCCCCCCCC=CCCCCCCCCC(=O)O"),
    *("C1CCCCCCCCC2CCCCCCCCCC12", "C1CCCCCCCCC1C1CCCCCCCCC1", "O1CCCCCCCCOCCCCCCCCCC1"),
    "O1CCCCCCCCCOCCCCCCCCC1",
]


def content_hashes(records):
    data = graphad.read(records)
    return data.default_adapter().pack_whole(data.block).content_hashes().tolist()


def renumbered(graph, seed):
    other, order = type(graph)(), np.random.default_rng(seed).permutation(len(graph))
    other.add_nodes_from(range(len(graph)))
    other.add_edges_from(nx.relabel_nodes(graph, dict(zip(graph, order, strict=True))).edges.data())
    return other


def count_trained_on(detector, records, recwarn):
    recwarn.clear()
    detector.score_table(records)
    said = [str(w.message).split() for w in recwarn if "was trained on" in str(w.message)]
    return int(said[0][5]) if said else 0


def test_isomers_differ_and_spellings_do_not():
    assert len(set(content_hashes(LOOKALIKES))) == len(LOOKALIKES)
    for smiles in (*LOOKALIKES, "C12C3C4C1C5C2C3C45", "C(c1ccccc1)(c1ccccc1)c1ccccc1"):
        spellings = Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(smiles), 10, randomSeed=1)
        assert len(set(content_hashes(list(spellings)))) == 1


def test_graphs_share_an_identity_just_if_they_are_isomorphic():
    steps, cells = ((0, 1), (1, 0), (1, 1)), list(np.ndindex(4, 4))
    shrikhande = nx.Graph(((a, b), ((a + x) % 4, (b + y) % 4)) for a, b in cells for x, y in steps)
    rook = nx.cartesian_product(nx.complete_graph(4), nx.complete_graph(4))
    rings = nx.disjoint_union(nx.cycle_graph(20), nx.cycle_graph(20))
    distinct = [*nx.graph_atlas_g()[1:], shrikhande, rook, rings, nx.cycle_graph(40)]
    graphs = distinct + [nx.random_regular_graph(4, 10, seed=seed) for seed in range(500)]
    first, second = (content_hashes([renumbered(g, seed) for g in graphs]) for seed in range(2))
    assert first == second
    assert len(set(first[: len(distinct)])) == len(distinct)


def test_an_isomer_is_not_in_the_training_data_and_takes_no_verdict():
    detector = graphad.MoleculeDetector(epochs=0).fit([*planted("molecule")[0], OLEIC_ACID])
    own, isomer = detector.explain([OLEIC_ACID, ITS_ISOMER])
    assert "in the training data" in str(own)
    assert "in the training data" not in str(isomer)
    picked = graphad.pick(detector, [OLEIC_ACID, ITS_ISOMER], 1, logp_range=None, alerts=None)
    assert picked.smiles.tolist() == [ITS_ISOMER]
    taught = detector.updated([OLEIC_ACID], {"1": True}).updated([ITS_ISOMER], {"1": False})
    assert "verdicts: 1 anomaly, 1 normal" in taught.describe()
    assert np.less(*taught.anomaly_score([ITS_ISOMER, OLEIC_ACID]))


def test_rows_that_are_encoded_alike_are_not_counted_as_trained_on(recwarn):
    rows = pd.DataFrame({"site": [f"s{at % 200}" for at in range(600)], "x": np.arange(600) % 2})
    detector = graphad.TableDetector(epochs=0, features=["site", "x"]).fit(rows)
    others = [rows.assign(site="new " + rows.site), rows.assign(x=rows.x + 1e-7)]
    assert count_trained_on(detector, pd.concat([rows[:21], *others]), recwarn) == 21


def test_graphs_that_differ_in_one_amount_are_not_counted_as_trained_on(recwarn):
    def path(*amounts):
        return nx.DiGraph((at, at + 1, {"sum": amount}) for at, amount in enumerate(amounts))

    training = [path(900, 1, 900, 20 + at, 900, 1, 900) for at in range(30)]
    detector = graphad.GraphDetector(epochs=0, edge_features=["sum"]).fit(training)
    new = [renumbered(training[0], 0), path(900, 1, 900, 20.00001, 900, 1, 900)]
    assert count_trained_on(detector, new, recwarn) == 1


def test_images_that_resizing_makes_equal_differ():
    (image,) = discs(1).repeat(16, 1).repeat(16, 2)
    other = image.copy()
    other[100, 100] += 1
    assert len(set(content_hashes([image, other, image]))) == 2


@pytest.mark.parametrize("kind", ["molecule", "graph", "table"])
def test_a_released_model_still_knows_its_training_records(kind, recwarn, tmp_path):
    files = {"molecule": SAMPLES / "library.smi", "graph": SAMPLES / "payments.csv"}
    data = graphad.read(files.get(kind, FROZEN.parent / "inputs/tables/normal.csv"))[:40]
    graphad.load_model(FROZEN / "format-2" / f"{kind}-dirty.graphad").save(tmp_path / "again")
    detector = graphad.load_model(tmp_path / "again")
    assert count_trained_on(detector, data, recwarn) == 30
    (first,) = detector.explain(data[:1])
    assert first.id not in [neighbour.id for neighbour in first.neighbours]


def test_a_released_model_identifies_the_molecules_that_it_kept_again(recwarn):
    detector = graphad.load_model(FROZEN / "format-2" / "molecule-merged.graphad")
    data = graphad.read(SAMPLES / "library.smi")[:40]
    assert not detector.model_.adapter.identifies_by_features
    assert count_trained_on(detector, data, recwarn) == 30
    assert detector.score_table(data[:5], nearest=True).nearest_id.tolist() == data.ids[:5]
    assert detector.updated(data, {data.ids[35]: True}).p_value(data[[35]]) < 0.2


@pytest.mark.parametrize(
    ("kind", "dirty"), [("molecule", True), ("table", True), ("node", True), ("node", False)]
)
def test_an_explained_record_is_never_its_own_nearest(kind, dirty):
    if kind == "node":
        data = graphad.read(SAMPLES / "transfers.csv", per="node")
    else:
        data = graphad.read(planted(kind)[0][:40])
    detector = getattr(graphad, f"{kind.title()}Detector")(dirty=dirty, epochs=0).fit(data)
    for explanation in detector.explain(data[:8]):
        assert explanation.neighbours
        assert explanation.id not in [neighbour.id for neighbour in explanation.neighbours]


# Atoms that RDKit's invariants and their bonds do not tell apart, and some ordinary molecules.
MOLECULES = [
    *("[Cl]->[Pt]<-[Cl]", "O=C(Nc1cccc(Cl)c1)N1CCOCC1", "C[O]->[Fe]", "COC", "C[S](C)->[Pd]"),
    *("C[N](C)->[Cu]", "CN(C)C", "[CH3]->[Mg]", "CC", "Oc1ccccn1", "O=c1cccc[nH]1", "C[CH2]"),
]


def forget():
    MoleculePacker._codes_by_key.clear()
    molecule_adapter._caches.clear()


@pytest.fixture(scope="module")
def scored_alone(fitted):
    return [(forget(), *fitted("molecule").anomaly_score([smiles]))[1] for smiles in MOLECULES]


@given(st.permutations(range(len(MOLECULES))), st.integers(1, len(MOLECULES) - 1))
def test_no_score_depends_on_what_was_scored_before(fitted, scored_alone, order, cut):
    forget()
    for part in (order[:cut], order[cut:]):
        scores = fitted("molecule").anomaly_score([MOLECULES[at] for at in part])
        assert_identical(scores, [scored_alone[at] for at in part])


def test_nothing_changes_a_data_set(fitted):
    data, detector = graphad.read(["CCO", "C1CC", "CCN"]), fitted("molecule")
    before = detector.score_table(data)
    with pytest.raises(AttributeError):
        data[1].sample = "C1CC1"
    with pytest.raises(AttributeError):
        data.kind = "graph"
    for collection in (data.errors, data.ids, data.facts):
        collection.clear()
    assert list(data.errors) == [1]
    assert [record.sample for record in data] == ["CCO", "C1CC", "CCN"]
    pd.testing.assert_frame_equal(detector.score_table(data), before)


def test_a_graph_has_the_same_features_in_any_subset():
    data = graphad.read(SAMPLES / "RINGS")
    rows = graphad.read(pd.DataFrame({"x": range(9), "sort": list("aabbccddd")}))
    (alone,), (first, *_) = data[:50][:1].batches(1, "cpu"), data.batches(1, "cpu")
    assert alone.node_features.equal(first.node_features)
    assert next(rows[:4].batches(1, "cpu")).equal(next(rows[[0, 7, 8]].batches(1, "cpu")))
