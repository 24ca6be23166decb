"""The nodes of one network as records."""

from contextlib import ExitStack, closing
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

import graphad
from graphad.graphs.dgl_runtime import Hop
from graphad.graphs.sampled import PackedNodes
from graphad.graphs.topology import square_counts
from graphad.jobs.run.pool import ScoringPool
from graphad.jobs.run.scoring import BlockScorer
from graphad.jobs.verdicts import judged_in
from graphad.support.parallel import Workers
from helpers import METHODS, assert_identical, dgl, failure, needs_dgl, results, run, score
from streams import by_id, ring, shuffled, transfers, with_rows

EDGES = transfers()
PLANTS = {
    "hub": (
        with_rows(EDGES, [("odd", f"a{n}") for n in range(120)]),
        "sent 120 edges to 120 nodes",
    ),
    "repeats": (
        with_rows(EDGES, [("odd", "a1")] * 200, amount=100.0),
        "sent 200 edges to a1, with a total amount of 20,000",
    ),
    "amounts": (
        with_rows(EDGES, [(f"a{n}", "odd") for n in range(9)], amount=9e4),
        "received 9 amounts with mean 90,000",
    ),
    "clique": (
        with_rows(EDGES, [*ring(7), *(("odd", f"r{n}") for n in range(7))]),
        "21 of the 21 pairs",
    ),
}


def scan(data, **options):
    return graphad.scan(data, per="node", epochs=2, **options)


@pytest.fixture(scope="module")
def detector():
    return graphad.NodeDetector(directed=True, epochs=3).fit(EDGES)


@pytest.fixture
def edge_file(tmp_path):
    EDGES.to_csv(tmp_path / "edges.csv", index=False)
    return tmp_path / "edges.csv"


@pytest.mark.parametrize("plant", PLANTS)
def test_a_planted_node_is_found_with_a_reason_that_the_file_bears_out(plant, detector):
    edges, reason = PLANTS[plant]
    assert scan(edges, directed=True).set_index("id")["rank"]["odd"] <= (
        8 if plant == "clique" else 2
    )
    data = graphad.read(edges, per="node")
    (found,) = detector.explain(data[[data.ids.index("odd")]])
    assert found.is_anomaly
    assert any(reason in text for text in found.causes)


@pytest.mark.parametrize("method", METHODS)
def test_no_order_name_batch_or_file_changes_a_score(method, tmp_path):
    detector = graphad.NodeDetector(method=method, directed=True, epochs=2).fit(EDGES)
    edges = PLANTS["hub"][0]
    expected = by_id(detector.score_table(edges))
    assert expected.rank(ascending=False)["odd"] <= 5
    detector.save(tmp_path / "model")
    loaded = graphad.load_model(tmp_path / "model").set_params(batch_size=7)
    renamed = shuffled(edges).assign(
        source=lambda e: e.source.str[::-1], target=lambda e: e.target.str[::-1]
    )
    assert_identical(
        by_id(loaded.score_table(renamed)).rename(lambda n: n[::-1]).sort_index(), expected
    )


def test_the_order_of_a_pile_does_not_matter():
    rng = np.random.default_rng(0)
    nodes = (
        pd.DataFrame(rng.normal(size=(200, 40)))
        .add_prefix("x")
        .assign(id=[f"a{n}" for n in range(200)])
    )
    first, second = scan(EDGES, nodes=nodes), scan(shuffled(EDGES), nodes=shuffled(nodes))
    assert first.id.tolist() == nodes.id.tolist()
    assert_identical(by_id(first), by_id(second))


def test_direction_tells_a_victim_from_a_scammer(detector):
    pairs = [("x", f"a{n}") for n in range(30)]
    sends, receives = (
        by_id(detector.score_table(with_rows(EDGES, p)))["x"]
        for p in (pairs, [p[::-1] for p in pairs])
    )
    assert abs(sends - receives) > 0.01


def test_next_month_is_scored_with_few_flags_and_new_accounts(detector, recwarn):
    table = detector.score_table(with_rows(transfers(seed=1), [("new", "a1"), ("a2", "new")]))
    assert "new" in set(table.id)
    assert table.is_anomaly.mean() < 0.08
    assert not [w for w in recwarn if "trained on" in str(w.message)]


def test_attributes_and_isolated_nodes_count(edge_file, tmp_path):
    rng = np.random.default_rng(0)
    nodes = pd.DataFrame(
        {
            "account": [*(f"a{n}" for n in range(200)), "alone"],
            "age": rng.normal(40, 5, 201),
            "label": 0,
        }
    )
    nodes.loc[7, ["age", "label"]] = 400, 1
    nodes.to_csv(tmp_path / "nodes.csv", index=False)
    flags = ["--per", "node", "--nodes", tmp_path / "nodes.csv"]
    done = run("scan", edge_file, *flags, "--keep", "age", "--save-model", tmp_path / "m")
    table = results(done.stdout).set_index("id")
    assert (table["rank"]["a7"], table.age["a7"], table.n_neighbours["alone"]) == ("1", "400", "0")
    # The neighbours of so wild a node differ from it, and may come first.
    near = EDGES[(EDGES.source == "a7") | (EDGES.target == "a7")]
    others = table.drop([*{*near.source, *near.target}])
    assert others.anomaly_score.rank(ascending=False)["alone"] <= 2
    assert "attribute 'label'" not in done.stderr
    assert "supply it with --nodes" in failure("score", tmp_path / "m", edge_file)
    unused = results(run("scan", edge_file, *flags, "--node-features", "none").stdout)
    assert unused.set_index("id")["rank"]["a7"] != "1"


def test_a_node_unlike_its_neighbours_is_found():
    graph = nx.planted_partition_graph(2, 100, 0.1, 0.002, seed=0)
    values = np.random.default_rng(0).normal(size=(200, 6)) + np.repeat([3, -3], 100)[:, None]
    values[5] = values[150]
    nodes = pd.DataFrame(values).add_prefix("x").rename_axis("id")
    assert scan(graph, nodes=nodes).set_index("id")["rank"]["5"] == 1


def test_every_form_of_a_network_gets_the_same_scores(tmp_path):
    graph = nx.barabasi_albert_graph(60, 2, seed=0)
    detector = graphad.NodeDetector(epochs=2).fit(graph)
    both_ways = np.array(graph.to_directed().edges).T
    nx.write_graphml(graph, tmp_path / "g.graphml")
    nx.write_edgelist(graph, tmp_path / "g.edgelist")
    nx.to_pandas_edgelist(graph).to_parquet(tmp_path / "g.parquet")
    forms = [
        nx.to_pandas_edgelist(graph),
        nx.to_scipy_sparse_array(graph),
        *([dgl.graph(tuple(torch.tensor(both_ways)))] if dgl else []),
        SimpleNamespace(edge_index=torch.tensor(both_ways), num_nodes=60),
        graphad.read(graph),
        list(graphad.read(graph, per="node")),
        *tmp_path.iterdir(),
    ]
    expected = by_id(detector.score_table(graph))
    for form in forms:
        assert_identical(by_id(detector.score_table(form)), expected)


def test_features_and_labels_come_from_a_pyg_graph():
    edges, x = (
        np.array(nx.cycle_graph(40).edges).T,
        torch.ones(40, 2) + torch.linspace(0, 1, 40)[:, None],
    )
    x[3] = 30
    data = graphad.read(
        SimpleNamespace(edge_index=torch.tensor(edges), x=x, y=torch.arange(40) == 3), per="node"
    )
    assert data.label_counts() == {"false": 39, "true": 1}
    assert scan(data).anomaly_score.argmax() == 3


def test_a_weight_stands_for_repeated_rows():
    plain = EDGES.drop(columns="time").assign(amount=EDGES.amount.round(-2) + 5)
    counted = plain.groupby(list(plain), as_index=False).size()
    assert_identical(by_id(scan(counted, weight="size")), by_id(scan(plain)))


def test_a_bipartite_network_keeps_its_sides_apart_and_shows_lockstep():
    rng = np.random.default_rng(0)
    usual = zip(rng.integers(300, size=1200), rng.integers(200, size=1200), strict=True)
    block = [(user, item) for user in range(1000, 1006) for item in range(1000, 1005)]
    edges = pd.DataFrame([*usual, *block], columns=["user", "item"])
    table = scan(edges, source="user", target="item", bipartite=True)
    assert table.side.value_counts().to_dict() == {
        "source": edges.user.nunique(),
        "target": edges.item.nunique(),
    }
    assert (table.nsmallest(11, "rank").id.astype(int) >= 1000).all()


def test_a_verdict_names_its_side_where_an_id_is_on_both():
    edges = pd.DataFrame([(n % 40, n % 23) for n in range(200)], columns=["User", "item"])
    options = {"source": "User", "target": "item", "bipartite": True}
    data, sides = graphad.read(edges, per="node", **options), scan(edges, **options).side.tolist()

    def judged(node, side):
        verdicts = pd.DataFrame({"id": [node], "side": [side], "verdict": ["anomaly"]})
        return [(data.ids[at], sides[at]) for at in judged_in(data, verdicts)]

    assert judged(5, "source") + judged(5, "Target") == [("5", "source"), ("5", "target")]
    assert judged(5, "user") + judged(5, "ITEM") == [("5", "source"), ("5", "target")]
    for node, side, cause in [(30, "target", "no target"), (5, "", "side or row"), (5, "x", "'x'")]:
        with pytest.raises(graphad.GraphadError, match=cause):
            judged(node, side)


def test_squares_are_counted_as_networkx_lists_them():
    graph = nx.bipartite.random_graph(7, 6, 0.5, seed=0)
    matrix = nx.to_scipy_sparse_array(graph)
    squares = list(nx.simple_cycles(graph, 4))
    expected = [sum(node in cycle for cycle in squares) for node in graph]
    assert square_counts(matrix.indptr, matrix.indices, 99)[0].tolist() == expected


def test_a_batch_holds_a_bounded_sample_of_true_neighbours():
    matrix = nx.to_scipy_sparse_array(nx.star_graph(500))
    packed = PackedNodes.of(
        matrix.indptr, matrix.indices, np.arange(501, dtype=np.float32)[:, None], 2, np.arange(501)
    )
    packed = PackedNodes.from_arrays(packed.take(np.array([0, 9])).arrays())
    own, neighbours, further = (
        rows[:, 0].tolist() for rows in packed.batch(torch.device("cpu")).rows
    )
    assert (own, len(set(neighbours[:8]) - {0}), neighbours[8:]) == ([0, 9], 8, [0])
    assert further == [0] * 8 + neighbours[:3]


@needs_dgl
def test_a_hop_sums_alike_with_and_without_dgl():
    hop, values = Hop(torch.tensor([2, 0, 1]), torch.device("cpu")), torch.tensor([[1.0], [2], [4]])
    assert hop.sum_neighbours(values)[:, 0].tolist() == [3, 0, 4]
    hop.uses_dgl = False
    assert hop.sum_neighbours(values)[:, 0].tolist() == [3, 0, 4]


def test_the_commands_work_from_training_to_verdicts(edge_file, tmp_path):
    model, new, page = tmp_path / "model", tmp_path / "new.csv", tmp_path / "page.html"
    PLANTS["repeats"][0].replace("odd", "<b>odd").to_csv(new, index=False)
    run("train", edge_file, "--per", "node", "--directed", "--epochs", 2, "-o", model)
    assert "200 nodes" in run("inspect", edge_file, "--per", "node").stdout
    assert "read with --per node" in run("inspect", model).stdout
    before = by_id(score(model, new))
    run("embed", model, new, "-o", tmp_path / "e.npz")
    assert len(np.load(tmp_path / "e.npz")["embedding"]) == 201
    run("explain", model, new, "-o", page, "--top", 3)
    assert "sent 200 edges to a1" in page.read_text()
    assert "<b>odd" not in page.read_text()
    (tmp_path / "v.csv").write_text("id,verdict\n<b>odd,normal\na5,anomaly\n")
    run("update", model, new, "--verdicts", tmp_path / "v.csv", "-o", tmp_path / "better")
    after = by_id(score(tmp_path / "better", new))
    assert after["<b>odd"] < before["<b>odd"] / 2
    assert after.rank(ascending=False)["a5"] <= 3


def test_evaluate_ranks_all_nodes_and_measures_the_labelled():
    labels = pd.DataFrame(
        {"account": ["odd", *(f"a{n}" for n in range(50))], "label": [1] + [0] * 50}
    )
    data = graphad.read(PLANTS["hub"][0], per="node", labels=labels)
    runs = graphad.evaluate(data, seeds=1, settings={"epochs": 1}).set_index("method")
    assert runs.index.tolist() == ["multisphere", "degree", "oddball", "iforest"]
    assert (runs.n_train.unique().tolist(), runs.n_test.unique().tolist()) == ([201], [51])
    assert runs.auroc[["multisphere", "degree"]].tolist() == [1, 1]


@pytest.mark.parametrize(
    ("name", "line", "message"),
    [
        ("edges", "2025-03-03,a1,a2,lots", "line 3002: 'amount' holds 'lots', not a finite number"),
        ("edges", "2025-03-03,a1,a2,inf", "line 3002: 'amount' holds 'inf'"),
        ("edges", "2025-03-03,a1,,3", "line 3002: an endpoint is blank"),
        ("edges", "2025-03-03,a1", "line 3002: it has only 2 fields"),
        ("nodes", "a3,9", "line 202: the node 'a3' is listed twice, first on line 5"),
        ("nodes", ",9", "line 202: the node's id is blank"),
    ],
)
def test_a_bad_row_is_named_with_its_line(name, line, message, edge_file, tmp_path):
    (tmp_path / "nodes.csv").write_text("id,age\n" + "".join(f"a{n},{n % 9}\n" for n in range(200)))
    with (tmp_path / f"{name}.csv").open("a") as stream:
        stream.write(line + "\n")
    assert message in failure("scan", edge_file, "--per", "node", "--nodes", tmp_path / "nodes.csv")


def test_a_bad_attribute_costs_only_its_node():
    nodes = pd.DataFrame(
        {"id": [f"a{n}" for n in range(200)], "age": ["old", *map(str, range(199))]}
    )
    with pytest.warns(graphad.GraphadWarning, match="skipped 1"):
        table = scan(EDGES, nodes=nodes)
    assert table.message[table.status == "error"].tolist() == [
        "line 1: node attribute 'age' holds 'old', not a finite number"
    ]


@pytest.mark.parametrize(
    "flags",
    [
        ["--per", "node", "--window", "1h"],
        ["--weight", "amount"],
        ["--time", "time"],
        ["--per", "node", "--layers", 9],
    ],
)
def test_flags_that_cannot_go_together_are_refused(flags, edge_file):
    assert flags[-2:][0].removeprefix("--") in failure("scan", edge_file, *flags, status=2)


def test_marks_codes_and_times_are_not_taken_for_amounts():
    names = ["dstPort", "txid", "block_number", "unix time"]
    edges = EDGES.assign(
        is_laundering=EDGES.index == 3, **dict.fromkeys(names, EDGES.index)
    ).astype({"is_laundering": int})
    assert "edge columns used: 'amount'" in graphad.NodeDetector(epochs=0).fit(edges).describe()


def test_many_bad_amounts_do_not_make_a_column_of_categories():
    with pytest.raises(graphad.GraphadError, match="line 1: 'amount' holds 'pending'"):
        scan(EDGES.assign(amount=EDGES.amount.astype(str).mask(EDGES.index % 7 == 0, "pending")))


def test_rows_of_a_frame_without_ids_are_the_nodes_in_order():
    rng = np.random.default_rng(0)
    nodes = pd.DataFrame({"balance": rng.normal(size=60), "visits": rng.permutation(60)})
    nodes.loc[7, "balance"] = 50
    assert by_id(scan((nx.cycle_graph(60), nodes))).idxmax() == "7"


def test_a_directed_model_refuses_edges_without_direction(detector):
    with pytest.raises(graphad.GraphadError, match="no direction"):
        detector.anomaly_score(nx.from_pandas_edgelist(EDGES, edge_attr="amount"))


def test_two_jobs_at_once_keep_their_own_models():
    models = [graphad.NodeDetector(epochs=0, random_state=n).fit(transfers()) for n in range(2)]
    data = graphad.read(transfers(seed=1), per="node")
    with ExitStack() as stack:
        pools = [
            stack.enter_context(closing(ScoringPool(BlockScorer(m.model_), Workers(), "cpu")))
            for m in models
        ]
        for pool, model in zip(pools, models, strict=True):
            (scored,) = pool.score([data.block])
            assert_identical(scored.table["anomaly_score"], model.anomaly_score(data))
