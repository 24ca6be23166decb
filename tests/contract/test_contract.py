"""What holds for every kind of data and every method."""

import copy

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from rdkit import Chem
from sklearn.exceptions import NotFittedError

import graphad
from helpers import ALL_DETECTORS, METHODS, OWN_SIZE, assert_identical, planted

every_method = pytest.mark.parametrize("method", METHODS)
every_kind = pytest.mark.parametrize("kind", ALL_DETECTORS)


@every_kind
@every_method
class TestEveryDetector:
    def test_planted_anomalies_score_highest(self, kind, method, fitted):
        _, normal, odd = planted(kind)
        detector = fitted(kind, method)
        assert detector.anomaly_score(odd).min() > detector.anomaly_score(normal).max()
        assert detector.is_anomaly(odd).all()

    def test_the_signs_agree(self, kind, method, fitted):
        detector, (_, normal, odd) = fitted(kind, method), planted(kind)
        new = normal + odd
        scores, flags = detector.anomaly_score(new), detector.is_anomaly(new)
        assert (detector.score_samples(new) == -scores).all()
        assert (flags == (scores > detector.threshold_)).all()
        assert (flags == (detector.decision_function(new) < 0)).all()
        assert (detector.predict(new) == np.where(flags, -1, 1)).all()
        table = detector.score_table(new)
        assert_identical(table, scores)
        assert table.is_anomaly.tolist() == flags.tolist()
        assert_identical(detector.score_parts(new).sum(axis=1), scores)

    def test_saving_changes_nothing(self, kind, method, fitted, tmp_path):
        detector, new = fitted(kind, method), planted(kind)[1]
        detector.save(tmp_path / "model")
        loaded = graphad.load_model(tmp_path / "model")
        pd.testing.assert_frame_equal(
            loaded.score_table(new), detector.score_table(new), rtol=1e-12, atol=1e-12
        )
        assert loaded.get_params() == detector.get_params()
        assert repr(loaded.explain(new[:1])) == repr(detector.explain(new[:1]))

    @settings(max_examples=4)
    @given(chosen=st.lists(st.integers(0, 21), min_size=1, max_size=9), size=st.integers(1, 8))
    def test_order_company_and_batch_size_change_no_score(self, kind, method, fitted, chosen, size):
        detector, (_, normal, odd) = copy.copy(fitted(kind, method)), planted(kind)
        new = normal + odd
        expected = detector.anomaly_score(new)[chosen]
        detector.batch_size = size
        assert_identical(detector.anomaly_score([new[index] for index in chosen]), expected)

    def test_an_anomaly_is_explained(self, kind, method, fitted):
        detector, odd = fitted(kind, method), planted(kind)[2]
        found = detector.explain(odd)[0]
        assert found.is_anomaly
        assert found.causes
        assert found.neighbours
        assert np.isfinite(found.node_scores).all()
        assert_identical([found.anomaly_score], detector.anomaly_score(odd[:1]))
        assert len(detector.embed(odd)) == len(detector.node_scores(odd)) == 2


@every_kind
def test_a_seed_repeats_and_leaves_global_random_state_alone(kind):
    train, new, _ = planted(kind)
    states = torch.get_rng_state(), np.random.get_state()[1].copy()
    first, again, other = (
        ALL_DETECTORS[kind](epochs=1, random_state=seed).fit(train[:40]).anomaly_score(new)
        for seed in (1, 1, 2)
    )
    assert (first == again).all()
    assert (first != other).any()
    assert torch.equal(torch.get_rng_state(), states[0])
    assert (np.random.get_state()[1] == states[1]).all()


@every_kind
def test_an_unfitted_detector_says_so(kind):
    with pytest.raises(NotFittedError):
        ALL_DETECTORS[kind]().anomaly_score(planted(kind)[1])


@every_kind
@pytest.mark.parametrize("projection", ["none", "unscaled"])
def test_the_default_method_runs_without_the_full_projection(kind, projection):
    train, normal, odd = planted(kind)
    detector = ALL_DETECTORS[kind](epochs=1, projection=projection, **OWN_SIZE[kind]).fit(train)
    assert detector.anomaly_score(odd).min() > np.median(detector.anomaly_score(normal))


@every_method
@given(index=st.integers(0, 19), seed=st.integers(1, 10**6), kekule=st.booleans())
def test_the_spelling_of_a_smiles_changes_no_score(method, fitted, index, seed, kekule):
    smiles, detector = planted("molecule")[1][index], fitted("molecule", method)
    molecule = Chem.MolFromSmiles(smiles)
    (respelled,) = Chem.MolToRandomSmilesVect(molecule, 1, seed, kekuleSmiles=kekule)
    forms = [respelled, molecule, Chem.AddHs(molecule), Chem.MolToSmiles(Chem.AddHs(molecule))]
    assert_identical(detector.anomaly_score(forms), detector.anomaly_score([smiles] * 4))


@every_method
@given(nodes=st.integers(1, 14), edges=st.integers(0, 40), seed=st.integers(0, 10**6))
def test_node_numbering_changes_no_score(method, fitted, nodes, edges, seed):
    graph, renumbered = nx.gnm_random_graph(nodes, edges, seed), nx.Graph()
    order = np.random.default_rng(seed).permutation(nodes)
    renumbered.add_nodes_from(order.tolist())
    renumbered.add_edges_from((v, u) for u, v in reversed(list(graph.edges)))
    detector = fitted("graph", method)
    assert_identical(*detector.anomaly_score([graph, renumbered])[:, None])
    if method == "multisphere":
        first, second = detector.node_scores([graph, renumbered])
        assert_identical(second, first[order])


@pytest.mark.parametrize(
    ("setting", "value"),
    [("method", "svdd"), ("nu", 0.7), ("epochs", -1), ("hidden_dim", 2.5), ("device", "tpu")],
)
def test_a_senseless_setting_is_named(setting, value):
    with pytest.raises(graphad.GraphadError, match=setting):
        graphad.TableDetector(**{setting: value}).fit(planted("table")[0])
