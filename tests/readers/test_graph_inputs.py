"""TU folders, edge tables, network files and graph objects."""

import json
import shutil

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

import graphad
from helpers import (
    INPUTS,
    SAMPLES,
    assert_all_identical,
    assert_identical,
    assert_same_with_gaps,
    dgl,
    error_rows,
    failure,
    needs_dgl,
    run,
    score,
    trees,
)

TU, EDGES = INPUTS / "tu", INPUTS / "edges"
PAYMENT_COLUMNS = ("--group", "case", "--source", "payer", "--target", "payee")


@pytest.fixture
def tu_model(trained):
    return trained("tu/SIGNED", "--normal-label", "1")


@pytest.fixture
def group_model(trained):
    return trained("edges/normal_groups.csv")


def by_id(model, path, *flags):
    return score(model, path, *flags).set_index("id")


def sizes(table):
    return [f"{nodes}/{edges}" for nodes, edges in zip(table.n_nodes, table.n_edges, strict=True)]


@pytest.mark.parametrize(
    ("name", "letters"),
    [
        ("NO_LABEL_ZERO", "XY"),
        ("ONE_DIRECTION", "XYZ"),
        ("renamed_folder", "XYZ"),
        ("ID_GAP", "XY-Z"),
    ],
)
def test_tu_graphs_score_the_same_wherever_they_appear(tu_model, name, letters):
    known = dict(zip("XYZ", score(tu_model, TU / "PLAIN").anomaly_score, strict=True))
    assert_same_with_gaps(
        score(tu_model, TU / name), [known.get(letter, np.nan) for letter in letters]
    )


def test_a_tu_zip_is_its_folder(tu_model, tmp_path):
    archive = shutil.make_archive(tmp_path / "plain", "zip", TU, "PLAIN")
    assert score(tu_model, archive).equals(plain := score(tu_model, TU / "PLAIN"))
    assert sizes(plain) == ["4/3", "3/3", "5/5"]


def test_tu_labels_are_as_the_file_writes_them(tu_model, tmp_path):
    labels = graphad.read(TU / "SIGNED").labels
    assert set(score(tu_model, TU / "SIGNED").anomaly_score.nlargest(5).index) == set(
        np.flatnonzero(labels == "-1")
    )
    assert graphad.read(TU / "ID_GAP").labels.tolist() == ["1", "1", "-1", "1"]
    training = ("train", TU / "SIGNED", "-o", tmp_path / "m", "--epochs", 0)
    assert "found '-1', '1'" in failure(*training, "--normal-label", 0)
    assert "2 labels" in run(*training).stderr


def test_isolated_nodes_and_unseen_labels(tu_model):
    x = score(tu_model, TU / "PLAIN").anomaly_score[0]
    isolated, unseen = score(tu_model, TU / "ISOLATED"), score(tu_model, TU / "UNSEEN_LABEL")
    assert sizes(isolated) == ["3/1", "4/3", "1/0", "3/1"]
    assert_identical([isolated.anomaly_score[1], unseen.anomaly_score[0]], [x, x])
    assert "'9'" in unseen.message[1]
    assert not error_rows(unseen)


def test_missing_node_labels_matter_only_to_a_model_that_needs_them(tu_model, group_model):
    assert "node labels" in failure("score", tu_model, TU / "NO_NODE_LABELS")
    assert score(group_model, TU / "NO_NODE_LABELS").status.tolist() == ["ok"] * 3


def test_tu_attributes(trained):
    model = trained("tu/ATTRS")
    assert np.isfinite(score(model, TU / "ATTRS").anomaly_score).all()
    table = score(model, TU / "ATTRS_NAN")
    assert not error_rows(table)
    assert ["missing" in message for message in table.message] == [False, True, False]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("SHORT_LABEL_FILE", "11 node labels for 12"), ("CROSS_EDGE", "line 23 joins graphs 1 and 2")],
)
def test_tu_files_that_disagree(tu_model, name, cause):
    assert cause in failure("score", tu_model, TU / name)


def test_interleaved_groups(group_model):
    table = by_id(group_model, EDGES / "interleaved_groups.csv")
    assert table.index.tolist() == [
        *pd.read_csv(EDGES / "interleaved_groups.csv").group_id.unique()
    ]
    assert_all_identical(table.anomaly_score[["tree", "tree_renamed", "tree_sparse_ids"]])
    odd = table.loc[["clique", "star"]]
    assert sizes(odd) == ["8/28", "61/60"]
    assert (odd.is_anomaly == "true").all()
    assert odd.anomaly_score.min() > table.anomaly_score["tree"]


def test_ids_are_text(group_model):
    path = EDGES / "awkward_ids.csv"
    table = by_id(group_model, path)
    paths = table.loc[["007", "7", "NA", "tag #1"]]
    assert sizes(paths) == ["4/3"] * 4
    assert_all_identical(paths.anomaly_score)
    assert "blank" in table.message["gap"]
    assert len(table) == 5
    last = len(path.read_text().splitlines())
    assert f"no group: line {last}" in run("score", group_model, path).stderr


def test_repeats_and_direction(trained, group_model):
    path = EDGES / "repeats_and_direction.csv"
    table = by_id(group_model, path)
    assert (len(table), error_rows(table), table.n_nodes["only_self_loop"]) == (7, [], "1")
    assert_all_identical(table.anomaly_score[["once", "repeated", "mutual"]])
    assert_all_identical(table.anomaly_score[["fan_out", "fan_in"]])
    assert "repeats merged" in run("score", group_model, path).stderr
    for flag, pair in {
        "--directed": ["fan_out", "fan_in"],
        "--keep-repeats": ["once", "repeated"],
    }.items():
        scores = by_id(trained("edges/normal_groups.csv", flag), path).anomaly_score
        assert np.ptp(scores[pair]) > 0.01


def test_unusual_column_names_must_be_given(group_model, tmp_path):
    path, odd = EDGES / "payments.csv", tmp_path / "odd.csv"
    odd.write_text(path.read_text().replace("payer", "giver").replace("payee", "taker"))
    assert "'giver', 'taker'" in failure("score", group_model, odd)
    assert_all_identical(score(group_model, path, *PAYMENT_COLUMNS).anomaly_score)
    assert "'amount'" in run("score", group_model, path, *PAYMENT_COLUMNS).stderr


def test_an_odd_amount_shows(trained):
    model = trained(SAMPLES / "payments.csv", "--edge-features", "amount")
    table = by_id(model, EDGES / "payments.csv", *PAYMENT_COLUMNS)
    assert table.anomaly_score["c2"] > table.anomaly_score["c1"] + 10
    assert "missing" in table.message["c3"]
    assert np.isfinite(table.anomaly_score).all()


def test_the_model_remembers_the_columns_that_training_was_told(tmp_path, trained):
    frame = pd.read_csv(EDGES / "normal_groups.csv")
    frame.set_axis(["case", "payer", "payee"], axis=1).to_csv(tmp_path / "a.csv", index=False)
    model = trained(tmp_path / "a.csv", *PAYMENT_COLUMNS)
    assert score(model, EDGES / "payments.csv").id.tolist() == ["c1", "c2", "c3", "c4"]


def test_a_folder_of_edge_lists(group_model):
    table = score(group_model, EDGES / "per_file")
    assert table.id.tolist() == sorted(path.name for path in (EDGES / "per_file").glob("[!.]*"))
    assert sizes(table) == ["4/3"] * 3
    assert_all_identical(table.anomaly_score)


def test_graphml(group_model):
    table = by_id(group_model, EDGES / "several_graphs.graphml")
    bare = score(group_model, EDGES / "no_namespace.graphml").anomaly_score[0]
    assert_all_identical([*table.anomaly_score[["explicit", "defaulted"]], bare])
    assert (len(table), table.n_nodes["isolated"]) == (5, "4")
    assert table.index[table.message != ""].tolist() == ["empty"]


def test_graphml_defaults_and_missing_attributes():
    graphs = trees(30)
    for graph in graphs:
        for node in graph:
            graph.nodes[node].update(role=["member", "admin"][node % 2], age_days=20 + node)
    path = EDGES / "several_graphs.graphml"
    detector = graphad.GraphDetector(epochs=1, node_features=["role"]).fit(graphs)
    scores = detector.score_table(path).set_index("id").anomaly_score
    assert_all_identical(scores[["explicit", "defaulted"]])
    detector = graphad.GraphDetector(epochs=1, node_features=["age_days"]).fit(graphs)
    messages = detector.score_table(path).set_index("id").message
    assert "'age_days' is missing" in messages["missing_age"]


def test_every_form_of_a_graph_scores_the_same(fitted, tmp_path):
    graph, detector = nx.lollipop_graph(4, 3), fitted("graph")
    nx.write_graphml(graph, tmp_path / "g.graphml")
    nx.write_gml(graph, tmp_path / "g.gml")
    nx.write_edgelist(graph, tmp_path / "g.edgelist")
    nx.to_pandas_edgelist(graph).to_parquet(tmp_path / "g.parquet")
    for key in ("links", "edges"):
        (tmp_path / f"{key}.json").write_text(json.dumps(nx.node_link_data(graph, edges=key)))
    as_ogb = {"edge_index": np.array(graph.edges).T, "num_nodes": 7}
    objects = [graph, nx.MultiDiGraph(graph), as_ogb, *([dgl.from_networkx(graph)] if dgl else [])]
    forms = [*tmp_path.iterdir(), objects, nx.to_pandas_edgelist(graph)]
    assert_all_identical(np.concatenate([detector.anomaly_score(form) for form in forms]))


@needs_dgl
def test_a_dgl_data_set_keeps_its_labels_and_its_graphs_are_left_unchanged():
    source = dgl.data.MiniGCDataset(16, 10, 20, seed=0, save_graph=False)
    for graph, _ in source:
        graph.ndata["weight"] = torch.ones(graph.num_nodes())
    data = graphad.read(source)
    assert data.labels.tolist() == [str(label.item()) for _, label in source]
    graphad.GraphDetector(epochs=1).fit(data)
    assert all(list(graph.ndata) == ["weight"] for graph, _ in source)


def test_a_node_table_adds_attributes_and_lone_nodes(tmp_path):
    (tmp_path / "edges.csv").write_text("group,source,target\ng,a,b\nh,a,b\n")
    (tmp_path / "nodes.csv").write_text("group;node;age\ng;b;2,5\ng;a;1\ng;lone;3\nh;a;7\n")
    first, second = (
        r.sample for r in graphad.read(tmp_path / "edges.csv", nodes=tmp_path / "nodes.csv")
    )
    ages = dict(zip(first.node_ids, first.node_columns["age"], strict=True))
    assert ages == {"a": 1, "b": 2.5, "lone": 3}
    assert_same_with_gaps(second.node_columns["age"], [7, np.nan])


@needs_dgl
def test_a_data_set_yields_batched_dgl_graphs():
    data = graphad.read(TU / "ID_GAP")
    (batch,) = data.batches(device="cpu")
    assert isinstance(batch.graph, dgl.DGLGraph)
    assert batch.graph.batch_num_nodes().tolist() == [4, 3, 5]
    assert len(batch.node_features) == 12
    assert (data.ids, list(data.errors), data[[3, 0]].ids) == (
        ["1", "2", "3", "4"],
        [2],
        ["4", "1"],
    )


def test_a_tu_file_that_a_spreadsheet_saved(tmp_path):
    shutil.copytree(INPUTS / "tu/PLAIN", tmp_path, dirs_exist_ok=True)
    edges = tmp_path / "PLAIN_A.txt"
    edges.write_text(edges.read_text().replace("\n", ",\n,,\n"))
    saved, clean = (graphad.read(folder) for folder in (tmp_path, INPUTS / "tu/PLAIN"))
    assert [r.sample.edges.tolist() for r in saved] == [r.sample.edges.tolist() for r in clean]


def test_the_node_column_is_the_one_that_holds_the_nodes(tmp_path):
    (edges := tmp_path / "edges.csv").write_text("group,src,dst\ng,01,02\ng,02,03\n")
    (nodes := tmp_path / "nodes.csv").write_text("ID,Account,Name\n7,02,b\n8,01,a\n9,03,c\n")
    (record,) = graphad.read(edges, nodes=nodes)
    assert record.sample.node_columns["Name"].tolist() == ["a", "b", "c"]
    nodes.write_text("Account,Name\n01,a\n")
    with pytest.warns(graphad.GraphadWarning, match="'Account' lists 1 of the 3 nodes"):
        graphad.read(edges, nodes=nodes)
    nodes.write_text("Account,Name\nA1,a\nA2,b\n")
    assert "nodes, which are written '01', '02', '03'" in failure(
        "inspect", edges, "--nodes", nodes
    )


def test_a_named_attribute_without_values_is_refused():
    frame = pd.read_csv(SAMPLES / "payments.csv").assign(fee=None)
    with pytest.raises(graphad.GraphadError, match="edge attribute 'fee' has no values"):
        graphad.GraphDetector(edge_features=["fee"]).fit(frame)


@pytest.mark.parametrize(
    ("rows", "nodes"),
    [
        ("g,1.0,2\ng,2.0,10\nh,,1\n", ["1", "2", "10"]),
        ("g,1.0,2.0\ng,2.0,3.0\n", ["1.0", "2.0", "3.0"]),
        ("g,1.0,1.5\ng,2.0,1\n", ["1.0", "2.0", "1.5", "1"]),
    ],
)
def test_one_column_of_ids_written_as_floats_still_meets_the_other(tmp_path, rows, nodes):
    (path := tmp_path / "edges.csv").write_text(f"group,src,dst\n{rows}")
    assert graphad.read(path)[0].sample.node_ids.tolist() == nodes


def test_attribute_names_match_whatever_their_punctuation():
    frame = pd.read_csv(SAMPLES / "payments.csv")
    exported, typed = (frame.rename(columns={"amount": n}) for n in ("Sum (EUR)", "sum_eur"))
    detector = graphad.GraphDetector(epochs=0, edge_features=["Sum (EUR)"]).fit(exported)
    assert_identical(detector.anomaly_score(typed), detector.anomaly_score(exported))


def test_a_table_that_lacks_the_group_column_of_training_gets_a_warning(trained, tmp_path):
    edges = pd.read_csv(SAMPLES / "payments.csv")
    edges[["source", "target"]].to_csv(path := tmp_path / "edges.csv", index=False)
    said = run("score", trained(SAMPLES / "payments.csv"), path).stderr
    assert f"Warning: {path}: in training the column {edges.columns[0]!r}" in said
    assert "--group" in said


def test_a_column_of_groups_that_is_all_blank_is_named(tmp_path):
    (path := tmp_path / "edges.csv").write_text("group,source,target\n,a,b\n,b,c\n")
    assert "'group', is blank in every row" in failure("inspect", path)
