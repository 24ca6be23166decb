"""Nodes against their peers, their own side and a span like their own."""

import numpy as np
import pandas as pd
import pytest

import graphad
from streams import ring, transfers


def edges_of(pairs):
    return pd.DataFrame(pairs, columns=["source", "target"])


def shopping(seed=0):
    """2,000 people who pay each other little, and 100 shops that each take 80 large payments."""
    rng = np.random.default_rng(seed)
    friends = edges_of([(f"p{a}", f"p{b}") for a, b in rng.integers(2000, size=(5000, 2))])
    sales = edges_of([(f"p{rng.integers(2000)}", f"shop{n % 100}") for n in range(8000)])
    return pd.concat(
        [
            friends.assign(amount=rng.lognormal(3, 0.5, 5000)),
            sales.assign(amount=rng.lognormal(5, 0.5, 8000)),
        ]
    )


def test_a_large_class_is_no_anomaly_but_a_lone_hub_and_a_clique_are():
    odd = edges_of([("hub", f"p{n}") for n in range(1500)] + ring(8)).assign(amount=20.0)
    table = graphad.scan(pd.concat([shopping(), odd]), per="node").set_index("id")
    assert table.is_anomaly[["hub", *(f"r{n}" for n in range(8))]].all()
    assert table.is_anomaly.mean() <= 0.02
    assert table.is_anomaly.filter(like="shop").mean() <= 0.05


def test_chance_triangles_are_not_flagged_wholesale():
    edges = edges_of(np.random.default_rng(0).integers(5000, size=(20000, 2))).query(
        "source != target"
    )
    assert graphad.scan(edges, per="node").is_anomaly.mean() <= 0.02


def test_a_clique_among_pairs_is_flagged():
    table = graphad.scan(edges_of([(f"p{n}", f"q{n}") for n in range(300)] + ring(8)), per="node")
    assert sorted(table.id[table.is_anomaly]) == [f"r{n}" for n in range(8)]


def test_each_side_is_ranked_in_its_own_right():
    rng = np.random.default_rng(0)
    edges = edges_of(np.column_stack([rng.integers(2000, size=9000), rng.integers(25, size=9000)]))
    table = graphad.scan(edges, per="node", bipartite=True)
    assert 200 < table["rank"][table.side == "target"].median() < 1800
    assert table.is_anomaly[table.side == "target"].sum() <= 3


def test_another_span_is_refused_if_it_would_flag_ordinary_nodes(tmp_path):
    graphad.NodeDetector().fit(transfers(240, per_hour=100)).save(tmp_path / "model")
    detector = graphad.load_model(tmp_path / "model")
    assert detector.is_anomaly(transfers(240, seed=1, per_hour=100)).mean() <= 0.04
    with pytest.raises(graphad.GraphadError, match="cover 1 day, and those in training 10 days"):
        detector.score_table(transfers(24, seed=1, per_hour=100))


def test_a_verdict_on_an_account_that_has_gone_is_named_and_passed_over():
    edges, verdicts = transfers(), {"closed": True, "a1": True}
    with pytest.warns(graphad.GraphadWarning, match="passed over the verdicts on 'closed'"):
        table = graphad.scan(edges, per="node", verdicts=verdicts)
    assert table.set_index("id").is_anomaly["a1"]
    detector = graphad.NodeDetector().fit(edges)
    with pytest.warns(graphad.GraphadWarning, match="'closed'"):
        same = detector.updated(edges, {"closed": True})
    assert (same.anomaly_score(edges) == detector.anomaly_score(edges)).all()


def test_an_ordinary_fact_is_no_cause_and_a_median_no_limit():
    edges = transfers()
    edges.loc[edges.source == "a1", "amount"] *= 300
    data = graphad.read(edges, per="node")
    (found,) = (
        graphad.NodeDetector(directed=True)
        .fit(transfers(seed=1))
        .explain(data[[data.ids.index("a1")]])
    )
    assert "amount" in found.causes[0]
    assert not any(text.startswith("received") or " nodes; " in text for text in found.causes)
    assert "at most" not in repr(found)
