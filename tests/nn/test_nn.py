"""The public modules, against values worked out without them, and the detectors' use of them."""

import math

import networkx as nx
import numpy as np
import pytest
import torch

import graphad
from graphad.nn import GIN, BiHypersphere, Hypersphere, OrthogonalProjection, infograph_loss
from graphad.nn.sparse_products import dense
from helpers import (
    DETECTORS,
    METHODS,
    SAMPLES,
    assert_identical,
    dgl,
    failure,
    needs_dgl,
    planted,
    run,
    trees,
)

LINE = torch.tensor([[8.0], [9], [10], [11], [12]])


def test_the_infograph_loss_is_the_jensen_shannon_estimate():
    nodes, graphs, owners = [[1.0, 0], [0, 2], [1, 1]], [[1.0, -1], [0.5, 0.5]], [0, 0, 1]

    def softplus(value):
        return math.log1p(math.exp(value))

    first = (softplus(-1) + softplus(0.5) + softplus(2) + softplus(1)) / 2
    second = softplus(-1) + softplus(0)
    loss = infograph_loss(*map(torch.tensor, (nodes, graphs, owners)))
    assert loss.item() == pytest.approx((first + second) / 2)


def test_one_graph_has_no_negative_term():
    loss = infograph_loss(*map(torch.tensor, ([[2.0]], [[1.0]], [0])))
    assert loss.item() == pytest.approx(math.log1p(math.exp(-2)))


def test_dohsc_scores_the_squared_distance_past_the_radius():
    head, z = Hypersphere(nu=0.25).fit(LINE), torch.tensor([[11.0], [13.0]], requires_grad=True)
    assert (head.center.tolist(), head.radii.tolist()) == ([10], [2])
    assert head(torch.tensor([[10.0], [15]])).tolist() == [-4, 21]
    (loss := head.loss(z)).backward()
    assert (loss.item(), z.grad.tolist()) == (5, [[1], [3]])


def test_do2hsc_scores_and_trains_on_the_shell():
    head, z = BiHypersphere(nu=0.25).fit(LINE), torch.tensor([[10.0], [11.5], [15]])
    assert head.radii.tolist() == [1, 2]
    assert head(z).tolist() == [2, -0.25, 12]
    assert head.loss(z).item() == pytest.approx((2 + 1 + 4) / 3)


@pytest.mark.parametrize("make", [BiHypersphere, lambda: OrthogonalProjection(1)])
def test_a_module_says_when_it_is_not_fitted_and_keeps_its_fit_in_its_state(make):
    with pytest.raises(graphad.GraphadError, match="call fit first"):
        make()(LINE)
    fitted, loaded = make().fit(LINE), make()
    loaded.load_state_dict(fitted.state_dict())
    torch.testing.assert_close(loaded(LINE), fitted(LINE))


@pytest.mark.parametrize("k", [3, None])
def test_the_projection_is_orthonormal_on_the_leading_singular_directions(k):
    rng = np.random.default_rng(0)
    z = torch.from_numpy(rng.normal(size=(200, 6)) @ rng.normal(size=(6, 6)) + 5)
    projected = OrthogonalProjection(6, k, ridge=0).fit(z)(z).numpy()
    np.testing.assert_allclose(projected.T @ projected / 200, np.eye(k or 6), atol=1e-5)
    left = np.linalg.svd((z - z.mean(0)).numpy(), full_matrices=False)[0][:, :k]
    np.testing.assert_allclose(projected @ projected.T / 200, left @ left.T, atol=1e-5)


@pytest.mark.parametrize("step", ["fit", "follow"])
def test_the_projection_does_not_flip_between_steps(step):
    torch.manual_seed(0)
    projection, scales = OrthogonalProjection(4, 2), torch.tensor([0.3, 0.3, 2, 2])
    projection.fit(torch.randn(2_000, 4) * scales)
    for _ in range(20):
        before = projection.weight
        getattr(projection, step)(torch.randn(2_000, 4) * scales)
        assert 0 < (projection.weight - before).abs().max() < 0.1


@pytest.mark.parametrize("step", ["fit", "follow"])
def test_a_projection_that_has_moved_keeps_that_in_its_state(step):
    torch.manual_seed(0)
    moved, loaded, z = OrthogonalProjection(8, 3), OrthogonalProjection(8, 3), torch.randn(50, 8)
    getattr(moved.fit(torch.randn(50, 8)), step)(z + 1)
    loaded.load_state_dict(moved.state_dict())
    torch.testing.assert_close(loaded(z), moved(z))
    torch.testing.assert_close(moved.squared_distances(z).float(), moved(z).square().sum(1))


def test_an_offset_changes_no_projection_and_too_few_records_need_a_ridge():
    z = torch.randn(200, 3, generator=torch.manual_seed(0)).double()
    plain, shifted = (OrthogonalProjection(3).fit(rows)(rows) for rows in (z, z + 1_000))
    torch.testing.assert_close(plain, shifted, atol=1e-5, rtol=1e-5)
    with pytest.raises(graphad.GraphadError, match="ridge must be above 0"):
        OrthogonalProjection(3, ridge=0).fit(z * torch.tensor([1, 1, 0]))


@pytest.mark.parametrize("settings", [{}, {"projection_dim": 48}], ids=["default", "reduced"])
def test_rounding_does_not_choose_the_directions_that_few_records_leave_open(settings, monkeypatch):
    def scores():
        return graphad.scan(SAMPLES / "new_payments.csv", **settings)["anomaly_score"]

    def rounded_otherwise(rows):
        rows = dense(rows)
        return ((rows * 3).T @ (rows / 3))[*torch.tril_indices(rows.shape[1], rows.shape[1])]

    usual = scores()
    monkeypatch.setattr("graphad.nn.projection.outer_products", rounded_otherwise)
    np.testing.assert_allclose(scores(), usual, atol=1e-3)


def test_no_block_drowns_another():
    torch.manual_seed(0)
    z, scales = torch.randn(50, 6), torch.tensor([30, 30, 30, 1, 1, 1])
    distances = [
        OrthogonalProjection(6, blocks=[3, 3]).fit(rows).squared_distances(rows)
        for rows in (z, z * scales)
    ]
    torch.testing.assert_close(*distances, atol=1e-5, rtol=1e-5)


@needs_dgl
def test_the_gin_takes_a_batch_or_any_dgl_graph(fitted):
    batch = next(fitted("molecule").batches(planted("molecule")[1]))
    gin = GIN(batch.node_features.shape[1], edge_dim=4).to(batch.device).eval()
    nodes, graphs = gin(batch)
    assert (nodes.shape, graphs.shape) == ((len(batch.owners), 512), (20, gin.output_dim))
    order = torch.randperm(batch.graph.num_edges())
    shuffled = dgl.graph(tuple(end.cpu()[order] for end in batch.graph.edges()))
    shuffled.set_batch_num_nodes(batch.graph.batch_num_nodes().cpu())
    again = gin(shuffled, batch.node_features, batch.edge_features[order])
    torch.testing.assert_close(again, (nodes, graphs), atol=1e-3, rtol=1e-3)
    assert not torch.allclose(gin(shuffled, batch.node_features, batch.edge_features)[1], graphs)
    with pytest.raises(graphad.GraphadError, match="edges' features"):
        gin(batch.graph, batch.node_features)


@needs_dgl
def test_gradients_run_against_the_edges_of_a_directed_graph():
    torch.manual_seed(0)
    features = torch.randn(3, 4, requires_grad=True)
    nodes, _ = GIN(4, layers=2).eval()(dgl.graph(([0, 1], [1, 2])), features)
    nodes[1].sum().backward()
    assert features.grad.any(1).tolist() == [True, True, False]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", DETECTORS)
def test_distances_are_from_the_centre_in_the_space_of_embed(kind, method, fitted):
    detector, (_, new, odd) = fitted(kind, method), planted(kind)
    distances, radii = detector.distances(new + odd), detector.radii_
    assert_identical(
        distances, np.linalg.norm(detector.embed(new + odd) - detector.center_, axis=1)
    )
    assert len(radii) == 1 + (method == "do2hsc")
    assert np.median(distances) < 1.5 * radii[-1]
    if method != "multisphere":
        inner = radii[0] if method == "do2hsc" else -radii[0]
        scores = (distances - inner) * (distances - radii[-1])
        assert_identical(detector.anomaly_score(new + odd), scores)
        used = {
            type(module)
            for part in (detector.model_.network, detector.model_.head)
            for module in part.modules()
        }
        assert {OrthogonalProjection, BiHypersphere if method == "do2hsc" else Hypersphere} <= used
        assert (GIN in used) == (kind in ("molecule", "graph"))


def labelled(label, amount=1.0):
    graph = nx.path_graph(5)
    nx.set_node_attributes(graph, {n: {"sort": label, "amount": amount + n} for n in graph})
    return graph


def test_batches_have_the_features_that_the_detector_was_fitted_with():
    train = [labelled(label, amount) for label in "abc" for amount in range(5)]
    detector = graphad.GraphDetector(node_features=["sort", "amount"]).fit(train)
    (whole,), (alone,) = detector.batches(train), detector.batches(train[-1:])
    assert whole.owners.max() == 14
    torch.testing.assert_close(alone.node_features, whole.node_features[-5:])


def test_the_preset_has_the_printed_settings_and_reads_only_labels():
    train = [labelled(label, amount) for label in "abc" for amount in range(5)]
    settings = {"preset": "paper", "node_features": ["sort", "amount"], "method": "do2hsc"}
    detector = graphad.GraphDetector(**settings).fit(train)
    printed = {"layers": 4, "hidden_dim": 16, "projection_dim": 8, "nu": 0.01, "epochs": 500}
    printed |= {"boundary_weight": 10, "pretrain_epochs": 1, "warmup_epochs": 5}
    assert {name: detector.settings_[name] for name in printed} == printed
    assert detector.history_[-1]["step"] == 506
    embeddings = detector.embed([labelled("a"), labelled("a", 900), labelled("b")])
    assert embeddings.shape == (3, 8)
    assert_identical(embeddings[0], embeddings[1])
    assert not np.allclose(embeddings[0], embeddings[2])


@pytest.mark.parametrize("kind", DETECTORS)
def test_the_preset_alone_gives_dohsc_and_saves(kind, tmp_path):
    train, new, _ = planted(kind)
    detector = DETECTORS[kind](preset="paper", epochs=2).fit(train[:40])
    detector.save(tmp_path / "model")
    assert detector.describe()[0].startswith("model: dohsc")
    loaded = graphad.load_model(tmp_path / "model")
    assert_identical(loaded.anomaly_score(new), detector.anomaly_score(new))
    assert_identical(loaded.embed(new), detector.embed(new))


def test_the_preset_is_a_flag_and_is_refused_where_the_paper_is_silent(tmp_path):
    flags = ["--preset", "paper", "-o", tmp_path / "model"]
    said = run("train", SAMPLES / "RINGS", "--normal-label", 0, "--epochs", 1, *flags).stderr
    assert "encoder: the paper's" in said
    line = failure("train", SAMPLES / "transfers.csv", "--per", "node", *flags, status=2)
    assert "preset has no effect on nodes and windows" in line


@pytest.mark.parametrize("kind", ["graph", "table"])
def test_the_default_trains_only_when_asked(kind):
    train = planted(kind)[0][:30]
    assert DETECTORS[kind]().fit(train).history_ == []
    assert DETECTORS[kind](epochs=2).fit(train).history_ != []


def runs_of_a_workflow(count, rng):
    """Each job has its own usual time, a thousand times longer for the last than for the first."""
    made = [nx.path_graph(6) for _ in range(count)]
    for graph in made:
        times = 4.0 ** np.arange(6) * rng.normal(1, 0.05, 6)
        nx.set_node_attributes(graph, {n: {"job": f"j{n}", "cpu": times[n]} for n in graph})
    return made


@pytest.mark.parametrize("method", ["multisphere", "dohsc"])
def test_an_amount_is_judged_among_nodes_with_its_label(method):
    graphs = runs_of_a_workflow(160, np.random.default_rng(0))
    detector = graphad.GraphDetector(method=method, node_features=["job", "cpu"]).fit(graphs[:140])
    graphs[-1].nodes[3]["cpu"] *= 2
    assert detector.is_anomaly(graphs[140:]).nonzero()[0].tolist() == [19]
    assert detector.node_scores(graphs[-1:])[0].argmax() == 3


def test_noisy_amounts_do_not_drown_the_labels():
    rng, graphs = np.random.default_rng(0), trees(150)
    for graph in graphs:
        for node, degree in graph.degree:
            noise = {f"x{at}": value for at, value in enumerate(rng.normal(size=20))}
            graph.nodes[node].update(noise, sort="end" if degree == 1 else "inner")
    features = list(graphs[0].nodes[0])
    detector = graphad.GraphDetector(method="dohsc", node_features=features).fit(graphs[:120])
    for graph in graphs[-5:]:
        graph.nodes[max(graph, key=graph.degree)]["sort"] = "end"
    scores = detector.anomaly_score(graphs[120:])
    assert np.median(scores[-5:]) > np.quantile(scores[:-5], 0.9)
