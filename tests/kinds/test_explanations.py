from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest
from rdkit import Chem, DataStructs
from rdkit.Chem import rdFingerprintGenerator

import graphad
from graphad.kinds.molecule.statements import _fragment
from helpers import (
    DETECTORS,
    METHODS,
    SAMPLES,
    A,
    assert_identical,
    assert_same_with_gaps,
    discs,
    planted,
    trees,
)

SELENIDE = "CC(=O)Nc1ccc([Se]C)cc1"


@pytest.mark.parametrize("method", METHODS)
def test_atom_scores_follow_the_users_own_order(fitted, method):
    molecule, order = Chem.MolFromSmiles(SELENIDE), np.random.default_rng(0).permutation(12)
    shuffled = Chem.RenumberAtoms(molecule, order.tolist())
    inputs = [SELENIDE, shuffled, f"Cl.{SELENIDE}"]
    plain, renumbered, salt = fitted("molecule", method).node_scores(inputs)
    assert np.ptp(plain) > 0
    assert_identical(renumbered, plain[order])
    assert_same_with_gaps(salt, [np.nan, *plain])


def test_a_molecule_is_explained_by_checkable_facts(fitted):
    (found,) = fitted("molecule").explain([SELENIDE])
    assert found.top_nodes[0] in (7, 8, 9)
    assert "Se" in found.fragments[0][0]
    assert found.fragments[0][1] == 0
    assert "unseen in training: element Se" in found.context
    assert sum(found.parts.values()) == pytest.approx(found.anomaly_score)
    nearest = found.neighbours[0]
    assert nearest.smiles == planted("molecule")[0][int(nearest.id) - 1]
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    prints = [generator.GetFingerprint(Chem.MolFromSmiles(s)) for s in (SELENIDE, nearest.smiles)]
    assert nearest.similarity == pytest.approx(DataStructs.TanimotoSimilarity(*prints))


def test_fragment_counts_are_counts_of_training_molecules():
    alcohols = [f"{'C' * length}CO" for length in range(2, 22)]
    (found,) = (
        graphad.MoleculeDetector(epochs=1, calibration_size=4).fit(alcohols).explain(["CCCO"])
    )
    assert {count for _, count in found.fragments} == {16}


def test_a_planted_clique_is_found_by_its_ids(fitted):
    graph = trees(6)[5]
    graph.add_edges_from(nx.complete_graph([1, 3, 5, 7, 9]).edges)
    (found,) = fitted("graph").explain([nx.relabel_nodes(graph, "user-{}".format)])
    assert found.top_nodes[0] in {f"user-{node}" for node in (1, 3, 5, 7, 9)}
    assert any("triangles; the most in training graphs was 0" in text for text in found.context)


def test_fan_in_is_told_from_fan_out():
    detector = graphad.GraphDetector(epochs=2, directed=True).fit(SAMPLES / "payments.csv")
    fan_in = nx.DiGraph((payer, "hub") for payer in range(60))
    receiving, sending = detector.explain([fan_in, fan_in.reverse()])
    assert "node hub receives from 60 others" in str(receiving)
    assert "node hub sends to 60 others" in str(sending)
    assert "sends" not in str(receiving)


@pytest.mark.parametrize("method", METHODS)
def test_a_row_is_explained_by_its_odd_column(fitted, method):
    (found,) = fitted("table", method).explain([[0.5, -0.5, 12.0, 0.5]])
    assert found.top_nodes[0] == "x2"
    assert any(text.startswith("x2 is 12 (usual: -2") for text in found.causes)


@pytest.mark.parametrize("method", METHODS)
def test_an_image_is_hottest_at_its_blemish(fitted, method):
    (image,) = discs(1, seed=99)
    image[:4, -4:] = 255
    (found,) = fitted("image", method).explain([image])
    down, across = np.unravel_index(found.node_scores.argmax(), found.node_scores.shape)
    assert down < 2
    assert across > 5
    assert len(found.neighbours) == 3


def test_ids_are_escaped_in_a_notebook(fitted):
    (found,) = fitted("molecule").explain({"<b>x": A})
    assert "&lt;b&gt;x" in found._repr_html_()


def test_a_fragment_shows_the_double_bond_that_its_count_depends_on():
    ethers = [f"{'C' * length}{end}" for length in range(1, 31) for end in ("OC", "C(=O)O")]
    (found,) = graphad.MoleculeDetector(epochs=0).fit(ethers).explain(["CCCCC(=O)OC"])
    assert ("[CH2][C](=[O])[O]", 0) in found.fragments
    # The encoder blames the carbonyl carbon, so the ester's oxygen is asked for by its position.
    assert _fragment(Chem.MolFromSmiles("CCCCC(=O)OC"), 6) == "[*]=[C][O][CH3]"


def test_cycles_loops_repeats_and_negative_amounts_are_named():
    normal = [nx.MultiGraph(tree) for tree in trees(60)]
    odd = nx.MultiGraph([*nx.cycle_graph(9).edges, (4, 4), *[(0, 1)] * 29])
    for graph in (*normal, odd):
        nx.set_edge_attributes(graph, {e: 1.0 + 50 * at for at, e in enumerate(graph.edges)}, "sum")
    odd.edges[6, 7, 0]["sum"] = -5.0
    nx.set_edge_attributes(odd, {edge: 9.0 for edge in odd.edges if edge != (6, 7, 0)}, "sum")
    detector = graphad.GraphDetector(epochs=0, keep_repeats=True, edge_features=["sum"]).fit(normal)
    told = str(detector.explain([odd])[0])
    assert "it has 1 independent cycle; training graphs had 0\n" in told
    assert "it has 1 self-loop; training graphs had 0\n" in told
    assert "node 0 has one edge that is listed 30 times; the most in training graphs was 1" in told
    assert "edge 6 to 7 has sum -5;" in told


def test_a_usual_value_in_an_odd_combination_is_called_that():
    twins = np.linspace(0, 9, 200)[:, None] * [1, 1]
    (found,) = graphad.TableDetector(epochs=0).fit(twins).explain([[1, 8]])
    assert "odd only beside its other values" in found.causes[-1]


def test_related_columns_that_are_off_together_share_the_blame():
    detector = graphad.TableDetector().fit(SAMPLES / "parts.csv")
    (found,) = detector.explain(
        [{"length_mm": 100, "mass_g": 240, "material": "steel", "roughness": 1}]
    )
    assert sorted(found.top_nodes) == ["length_mm", "mass_g"]


@pytest.mark.parametrize("kind", DETECTORS)
def test_a_held_out_record_can_be_the_nearest(fitted, kind):
    # The default holds no molecule out, but the paper's methods do.
    detector = fitted(kind, "dohsc") if kind == "molecule" else fitted(kind)
    records = planted(kind)[0]
    index = detector.model_.memory.index
    is_example = np.isin(index.by_row, index.reference)
    chosen = [*np.flatnonzero(~is_example)[:5], *np.flatnonzero(is_example)[:2]]
    assert (~is_example).sum() >= 5
    for nearest in (
        found.neighbours[0] for found in detector.explain([records[at] for at in chosen])
    ):
        assert nearest.similarity == 1 if kind == "molecule" else nearest.distance < 1e-4


def test_a_graphs_drawing_has_whole_names_hubs_loops_and_amounts(trained):
    hub, graph = "an account with a rather long name, number 12345", nx.MultiDiGraph()
    graph.add_edges_from(
        [(hub, leaf) for leaf in "abcdef"] + [("a", "a"), (hub, "a")], amount=700.0
    )
    detector = graphad.load_model(trained(SAMPLES / "payments.csv"))
    (record,) = graphad.read([graph])
    (found,) = detector.explain([graph])
    found.top_nodes = ["a"]
    picture = detector.model_.kind.wording.illustrate(
        detector.model_, record.sample, found
    ).pictures[0][0]
    svg = ElementTree.fromstring(picture)
    labels = [" ".join(text.itertext()) for text in svg.findall(".//{*}text")]
    assert {hub, "a", "700", "1,400"} <= set(labels)
    assert (len(svg.findall(".//{*}ellipse")), len(svg.findall(".//{*}line"))) == (
        1,
        6 + 1,
    )  # The odd edge is drawn again, in red.
