"""A researcher's own DGL module, the published rivals, and the diagnostic of the best epoch."""

import networkx as nx
import numpy as np
import pytest
import torch
from torch import nn

import graphad
from graphad.evaluation.rivals import transformation_loss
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
)


class GAT(nn.Module):
    def __init__(self, width, hidden=8):
        super().__init__()
        self.first = dgl.nn.GATConv(width, hidden, 2, residual=True, allow_zero_in_degree=True)
        self.second = dgl.nn.GATConv(
            2 * hidden, hidden, 2, residual=True, allow_zero_in_degree=True
        )

    def forward(self, graph, features):
        return self.second(graph, self.first(graph, features).flatten(1).relu())


class FromTheGraph(nn.Module):
    def __init__(self):
        super().__init__()
        self.entry, self.edge, self.layer = (
            nn.LazyLinear(8),
            nn.LazyLinear(8),
            dgl.nn.GINEConv(nn.Linear(8, 8)),
        )

    def forward(self, graph):
        return self.layer(graph, self.entry(graph.ndata["feat"]), self.edge(graph.edata["feat"]))


@pytest.mark.parametrize("kind", ["graph", "molecule"])
@pytest.mark.parametrize("method", METHODS)
@needs_dgl
def test_a_given_encoder_is_trained_scored_explained_and_saved(kind, method, tmp_path):
    train, normal, odd = planted(kind)
    detector = DETECTORS[kind](encoder=GAT, method=method, epochs=3).fit(train)
    scores = detector.anomaly_score(normal + odd)
    assert scores[-2:].min() > np.median(scores[:-2])
    assert_identical(detector.anomaly_score(odd[::-1]), scores[:-3:-1])
    assert detector.explain(odd)[0].top_nodes
    detector.save(tmp_path / "model")
    assert_identical(
        graphad.load_model(tmp_path / "model", encoder=GAT).anomaly_score(normal + odd), scores
    )
    assert "pass that module" in failure("score", tmp_path / "model", SAMPLES / "candidates.csv")
    with pytest.raises(graphad.GraphadError, match="do not fit this encoder"):
        graphad.load_model(tmp_path / "model", encoder=lambda width: GAT(width, 4))


@needs_dgl
def test_a_copy_of_the_module_learns_and_the_callers_is_unchanged():
    train = planted("graph")[0]
    module = GAT(next(graphad.read(train).batches()).node_features.shape[1])
    before = module.first.fc.weight.clone()
    learned = (
        graphad.GraphDetector(encoder=module, epochs=2).fit(train).model_.network.encoder.module
    )
    assert torch.equal(module.first.fc.weight, before)
    assert (learned.first.fc.weight - before).abs().max() > 1e-3


@needs_dgl
def test_a_module_may_take_the_graph_alone_with_its_edge_features():
    detector = graphad.MoleculeDetector(encoder=FromTheGraph(), epochs=1).fit(
        planted("molecule")[0]
    )
    assert detector.embed(["CCO"], projected=False).shape == (1, 16)


class Pooled(nn.Module):
    def forward(self, graph):
        return dgl.mean_nodes(graph, "feat")


class Optional(nn.Module):
    def __init__(self, cast=lambda features: features):
        super().__init__()
        self.layer, self.cast = nn.LazyLinear(4), cast

    def forward(self, graph, features=None, efeat=None):
        assert efeat is None or len(efeat) == graph.num_edges()
        self.saw_edges = efeat is not None
        return self.layer(self.cast(features))


@needs_dgl
def test_optional_features_are_given_and_no_worker_must_import_the_module(monkeypatch, tmp_path):
    train, new, _ = planted("molecule")
    detector = graphad.MoleculeDetector(encoder=lambda _: Optional(), epochs=1).fit(train)
    assert detector.model_.network.encoder.module.saw_edges
    monkeypatch.setattr("graphad.jobs.run.pool.can_fork", lambda: False)
    assert graphad.screen(detector, new, output=tmp_path / "out.csv", workers=1)["scored"] == len(
        new
    )


@pytest.mark.parametrize(
    ("encoder", "message"),
    [
        (lambda _: GAT(3), "features a node"),
        (Optional(torch.Tensor.float), "float64"),
        (Pooled(), "a row for each"),
        ("gat", "torch.nn.Module"),
    ],
)
@needs_dgl
def test_an_encoder_that_cannot_serve_is_told_why(encoder, message):
    with pytest.raises(graphad.GraphadError, match=message):
        graphad.GraphDetector(encoder=encoder).fit(planted("graph")[0])


def test_ocgtls_loss_is_the_papers():
    embeddings, centre = (
        torch.randn(2, 4, 5, generator=torch.Generator().manual_seed(0)),
        torch.ones(5),
    )

    def by_hand(reference, *views):
        def alike(a, b):
            return torch.cosine_similarity(a, b, 0).exp()

        return sum(
            (view - centre).norm()
            - (
                alike(view, reference)
                / sum(alike(view, o) for o in (reference, *views) if o is not view)
            ).log()
            for view in views
        )

    assert_identical(
        transformation_loss(embeddings, centre).tolist(), [by_hand(*graph) for graph in embeddings]
    )


def test_the_rivals_find_planted_cliques_and_repeat_with_their_seed():
    def aurocs():
        return graphad.evaluate(
            SAMPLES / "RINGS",
            ["glocalkd", "ocgtl"],
            normal_label=0,
            seeds=1,
            settings={"epochs": 15},
        ).auroc

    assert (found := aurocs()).min() > 0.9
    assert found.tolist() == aurocs().tolist()


def test_the_best_test_epoch_is_labelled_and_changes_no_honest_figure():
    hard = [nx.gnp_random_graph(12, 0.3 + 0.05 * (seed % 2), seed=seed) for seed in range(120)]
    for seed, graph in enumerate(hard):
        graph.graph["label"] = seed % 2
    options = {
        "methods": ["dohsc", "do2hsc", "size"],
        "normal_label": 1,
        "seeds": 2,
        "settings": {"epochs": 6},
    }
    plain, peeking = (graphad.evaluate(hard, best_test_epoch=p, **options) for p in (False, True))
    assert "auroc_best_test_epoch" not in plain
    assert plain.average_precision.tolist() == peeking.average_precision.tolist()
    gains = (peeking.auroc_best_test_epoch - peeking.auroc).groupby(peeking.method)
    assert gains.count().to_dict() == {"dohsc": 2, "do2hsc": 2, "size": 0}
    assert gains.max().max() > 0
    flags = ["--methods", "dohsc", "--seeds", 1, "--epochs", 2, "--best-test-epoch"]
    assert "DIAGNOSTIC ONLY" in run("evaluate", SAMPLES / "RINGS", *flags).stdout


def test_the_best_test_epoch_is_the_best_of_one_look_after_each_epoch(monkeypatch):
    looks = iter([0.25, 1.5, 0.5])
    monkeypatch.setattr("graphad.evaluation.best_epoch.roc_auc_score", lambda *_: next(looks))
    options = {"normal_label": 0, "seeds": 1, "settings": {"epochs": 3}, "best_test_epoch": True}
    runs = graphad.evaluate(SAMPLES / "RINGS", ["dohsc"], **options)
    assert runs.auroc_best_test_epoch.tolist() == [1.5]
    assert next(looks, None) is None
