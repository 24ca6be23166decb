"""The method's parts against values worked out without them."""

import copy

import networkx as nx
import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

import graphad
from graphad.errors import TrainingError
from graphad.evidence.neighbours import mean_distances_beyond, nearest
from graphad.evidence.tanimoto import most_similar
from graphad.graphs import dgl_runtime
from graphad.graphs.arcs import Arcs
from graphad.graphs.topology import (
    environment_hashes,
    outermost_hashes,
    smallest_rings,
    triangle_counts,
)
from graphad.kinds.network.case.levels import levels
from graphad.nn.paper_gin import GINLayer
from helpers import METHODS, A, B, needs_dgl, planted, trees


def test_the_centre_of_a_gaussian_cloud_is_normal_for_dohsc_only():
    cloud, centre = np.random.default_rng(0).normal(size=(1500, 128)), np.zeros((1, 128))
    sphere, shell = (
        graphad.TableDetector(method=method).fit(cloud).p_value(centre)[0]
        for method in ("dohsc", "do2hsc")
    )
    assert shell <= 0.01
    assert sphere > 0.9


def test_a_gin_layer_sums_its_neighbours():
    batch = next(graphad.read([nx.path_graph(3)]).batches(device="cpu"))
    layer = GINLayer(1, 0).eval()
    for linear in (layer.inner, layer.outer):
        torch.nn.init.ones_(linear.weight)
    found = layer(batch, torch.tensor([[1.0], [10], [100]]), torch.ones(3, 1))
    assert found[:, 0].tolist() == pytest.approx([11, 111, 110], rel=1e-4)


@pytest.mark.parametrize("kind", ["molecule", "graph"])
@needs_dgl
def test_a_gin_layer_agrees_with_dgls_own(kind):
    batch = next(graphad.read(planted(kind)[1]).batches(device="cpu"))
    edges, convolutions = batch.edge_features, dgl_runtime.load_dgl().nn
    layer = GINLayer(8, 0 if edges is None else edges.shape[1])
    mlp = torch.nn.Sequential(
        layer.inner, torch.nn.ReLU(), layer.outer, layer.norm, torch.nn.ReLU()
    )
    nodes = torch.randn(len(batch.owners), 8, requires_grad=True)
    ours = layer(batch, nodes, torch.ones(len(nodes), 1))
    if edges is None:
        theirs = convolutions.GINConv(mlp, "sum")(batch.graph, nodes)
    else:
        theirs = convolutions.GINEConv(mlp)(batch.graph, nodes, layer.edge(edges))
    gradients = [torch.autograd.grad(output.square().sum(), nodes) for output in (ours, theirs)]
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("kind", ["molecule", "graph"])
@needs_dgl
def test_torch_and_dgl_pass_the_same_messages_and_gradients(kind, fitted, monkeypatch):
    detector, outcomes = fitted(kind), []
    lone = "C" if kind == "molecule" else nx.empty_graph(1)
    data = graphad.read([*planted(kind)[1], lone])
    for uses_dgl in (True, False):
        monkeypatch.setattr(dgl_runtime, "dgl_runs_on", lambda device, answer=uses_dgl: answer)
        encoder = copy.deepcopy(detector.model_.network.encoder).cpu().requires_grad_()
        batch = next(data.batches(device="cpu"))
        assert batch.adjacency.uses_dgl is uses_dgl
        embeddings = (
            encoder.gin.layer_units(batch)[-1].table
            if kind == "molecule"
            else encoder(batch).embeddings
        )
        embeddings.square().sum().backward()
        outcomes.append((embeddings, next(encoder.parameters()).grad))
    torch.testing.assert_close(*outcomes)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("batch_size", [1, 2])
def test_tiny_and_rank_deficient_batches_train(method, batch_size):
    detector = graphad.MoleculeDetector(
        method=method, epochs=2, batch_size=batch_size, hidden_dim=32
    )
    scores = detector.fit(["C", "O", "CC", "CCC", "CCO", "CCN", "CCO"]).anomaly_score([A, B])
    assert np.isfinite(scores).all()
    assert scores[0] != scores[1]


@pytest.mark.parametrize(
    "ablation",
    [
        {"projection": "none"},
        {"projection": "unscaled"},
        {"mutual_information": False},
        {"nu": 0.2},
        {"boundary_weight": 3.0},
        {"weight_decay": 0.5},
        {"hidden_dim": 8},
        {"layers": 2},
        {"projection_dim": 4},
    ],
    ids=str,
)
def test_each_of_the_papers_settings_has_an_effect(ablation):
    plain, changed = (
        graphad.GraphDetector(method="do2hsc", epochs=3, **options)
        .fit(trees(30))
        .anomaly_score(trees(5, seed=99))
        for options in ({}, ablation)
    )
    assert not np.allclose(plain, changed, rtol=1e-6)


def test_training_lowers_the_loss():
    detector = graphad.MoleculeDetector(hidden_dim=16, epochs=20).fit(planted("molecule")[0])
    losses = [point["auxiliary"] for point in detector.history_]
    assert losses[-1] < 0.7 * losses[0]


def test_divergence_and_collapse_fail_loudly():
    rows = planted("table")[0]
    with pytest.raises(TrainingError, match=r"diverged|NaN"):
        graphad.TableDetector(learning_rate=1e11, layers=6, epochs=20).fit(rows)
    with pytest.raises(TrainingError, match="collapsed"):
        graphad.TableDetector(
            preset="paper", learning_rate=0.01, weight_decay=100, layers=8, epochs=9
        ).fit(rows)


@pytest.mark.parametrize(("n_reference", "width"), [(3, 2), (100, 2), (1000, 40)])
def test_nearest_examples_are_exact(n_reference, width):
    rng = np.random.default_rng(0)
    queries, examples = rng.normal(size=(50, width)), rng.normal(size=(n_reference, width))
    found = nearest(torch.from_numpy(queries), torch.from_numpy(examples), 5)[0]
    np.testing.assert_allclose(found, np.sort(cdist(queries, examples))[:, :5])


@pytest.mark.parametrize("capability", ["AVX2", "AVX512"])
def test_distances_past_what_is_enough_are_exact(capability, monkeypatch):
    monkeypatch.setattr("torch.backends.cpu.get_cpu_capability", lambda: capability)
    rng = np.random.default_rng(0)
    queries, examples = rng.normal(size=(200, 20)), rng.normal(size=(4_100, 20))
    expected = np.sort(cdist(queries, examples))[:, :3].mean(1)
    enough = torch.tensor(np.median(expected))
    found = mean_distances_beyond(*map(torch.from_numpy, (queries, examples)), 3, enough)
    np.testing.assert_allclose(found.clamp(min=enough), expected.clip(min=enough.item()))
    assert (found.numpy() > expected + 1e-9).any()


def test_levels_run_straight_between_their_knots_and_past_the_last():
    knots, heights = np.arange(15.0) ** 2, np.arange(15) / 2
    within = np.r_[knots, np.linspace(-5, knots[-1], 100)]
    np.testing.assert_allclose(levels(within, knots), np.interp(within, knots, heights), 1e-6)
    # The last four steps rise by 2 over 96.
    assert levels(np.array([knots[-1] + 96]), knots) == pytest.approx([9])


def test_tanimoto_neighbours_are_exact():
    bits = np.random.default_rng(0).random((1300, 256)) < 0.1
    words = np.packbits(bits, axis=1).view(np.int64)
    expected = 1 - np.sort(cdist(bits[:40], bits[40:], "jaccard"))[:, :3]
    np.testing.assert_allclose(most_similar(words[:40], words[40:], 3)[0], expected)


def test_triangles_and_rings_agree_with_networkx():
    graph = nx.gnm_random_graph(40, 60, seed=1)
    arcs = Arcs.from_edges(np.array(graph.edges), 40, trace=False)
    assert triangle_counts(arcs.starts, arcs.sources).tolist() == [*nx.triangles(graph).values()]
    cycles = list(nx.simple_cycles(graph, 8))
    expected = [min((len(c) for c in cycles if node in c), default=0) for node in graph]
    assert smallest_rings(arcs.starts, arcs.sources, np.ones(40, bool)).tolist() == expected


def test_the_outermost_hashes_are_the_last_row_of_all():
    matrix = nx.to_scipy_sparse_array(nx.gnm_random_graph(40, 50, seed=0))
    graph, no_codes = (matrix.indptr, matrix.indices, np.arange(40) % 3), np.zeros(0, np.int64)
    for radius in (0, 1, 24):
        expected = environment_hashes(*graph, no_codes, radius)[-1]
        assert outermost_hashes(*graph, radius).tolist() == expected.tolist()
