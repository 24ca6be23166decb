"""A table that is cut into several files is read as the whole, and no file is lost by its name."""

import shutil

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import graphad
from helpers import SAMPLES, A, B, C, assert_identical, discs, failure, run, score

EDGES = "source,target\na,b\nb,c\n"
# For each sample, how to read it.
WAYS = [
    ("new_transfers.csv", {"window": "1h"}),
    ("new_transfers.csv", {"per": "node"}),
    ("new_payments.csv", {}),
    ("new_parts.csv", {}),
    ("candidates.csv", {}),
]


def thirds(frame):
    return [frame.iloc[rows] for rows in np.array_split(np.arange(len(frame)), 3)]


def write_daily_files(frame, folder):
    for number, part in zip((8, 9, 10), thirds(frame), strict=True):
        columns = part.columns[::-1] if number == 9 else part.columns
        part[columns].to_csv(folder / f"day_{number}.csv", index=False)
    frame[:0].to_csv(folder / "day_1.csv", index=False)


def write_parquet_parts(frame, folder):
    for number, part in enumerate([frame[:0], *thirds(frame)]):
        part.to_parquet(folder / f"part-{number:05}.snappy.parquet")
    (folder / "_SUCCESS").touch()


def write_pieces_under_one_header(frame, folder):
    for number, part in enumerate([frame[:-9], frame[-9:-1], frame[-1:]]):
        part.to_csv(folder / f"xa{'abc'[number]}", index=False, header=number == 0)


def write_json_lines(frame, folder):
    for number, part in enumerate(thirds(frame)):
        part.to_json(folder / f"part-{number}.json", orient="records", lines=True)
    (folder / "part-3.json").touch()


def contents(data):
    """What each record holds, in a form that can be compared."""
    samples = [record.sample for record in data]
    if data.kind in ("node", "window"):
        network = getattr(samples[0].whole, "network", samples[0].whole)
        return data.ids, network.edges.tolist(), network.edge_columns["amount"].tolist()
    if data.kind == "graph":
        return data.ids, [(g.edges.tolist(), g.edge_columns["amount"].tolist()) for g in samples]
    if data.kind == "table":
        frame = pd.DataFrame([row.values for row in samples], columns=samples[0].columns)
        return data.ids, frame.astype({"mass_g": float})[["mass_g", "material"]].to_dict("list")
    return data.ids, samples, data.labels.tolist()


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize(("name", "options"), WAYS)
@pytest.mark.parametrize(
    "cut", [write_daily_files, write_parquet_parts, write_pieces_under_one_header, write_json_lines]
)
def test_a_table_in_parts_is_the_whole(name, options, cut, tmp_path):
    (folder := tmp_path / "parts").mkdir()
    cut(pd.read_csv(SAMPLES / name), folder)
    whole = graphad.read(SAMPLES / name, **options)
    for parts in (folder, shutil.make_archive(tmp_path / "packed", "zip", folder)):
        data = graphad.read(parts, **options)
        assert (data.kind, contents(data)) == (whole.kind, contents(whole))


def test_a_scan_of_daily_files_gives_the_scores_of_the_whole(tmp_path):
    write_daily_files(pd.read_csv(SAMPLES / "new_transfers.csv"), tmp_path)
    parts, whole = (
        graphad.scan(data, window="1h", epochs=1, workers=1)
        for data in (tmp_path, SAMPLES / "new_transfers.csv")
    )
    assert len(parts) == 48
    assert_identical(parts, whole.anomaly_score)


def test_a_partition_is_a_column(tmp_path):
    frame = pd.DataFrame({"group": ["x/1", "x/1", "y"], "source": [*"abc"], "target": [*"bca"]})
    frame.to_parquet(tmp_path, partition_cols=["group"])
    assert [(r.id, len(r.sample.edges)) for r in graphad.read(tmp_path)] == [("x/1", 2), ("y", 1)]


def test_parts_may_differ_in_type_and_in_decimal_mark(tmp_path):
    pd.DataFrame({"a": [1], "b": [None], "c": [3]}).to_parquet(tmp_path / "1.parquet")
    pd.DataFrame({"a": [1.5], "b": [2.0], "c": [3]}).to_parquet(tmp_path / "2.parquet")
    write(tmp_path, {"3.csv": "a;b;c\n1,5;1.250;3\n"})
    rows = [list(map(str, record.sample.values)) for record in graphad.read(tmp_path)]
    assert [float(row[0]) for row in rows] == [1, 1.5, 1.5]
    assert [row[1] for row in rows] == ["", "2", "1250"]


def test_edge_lists_share_their_nodes_in_one_network(tmp_path):
    write(tmp_path, {"1.edgelist": "a b\nb c\n", "2.edgelist": "c d\n"})
    assert graphad.read(tmp_path, per="node").ids == [*"abcd"]
    assert len(graphad.read(tmp_path)) == 2


def test_a_table_of_nodes_may_be_among_the_parts_or_in_parts(tmp_path):
    files = {"1.csv": EDGES, "nodes/1.csv": "id,age\nz,3\na,4\n", "nodes/2.csv": "id,age\nb,5\nc,6"}
    data = graphad.read(write(tmp_path, files), per="node", nodes=tmp_path / "nodes")
    assert data.ids == [*"zabc"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("b.csv", "id,age\na,3\nb,4\n", "b.csv has the columns 'id', 'age'"),
        ("b.csv", "source,target\nc,d\nd,\n", "line 3 of b.csv: an endpoint is blank"),
        ("b.csv", "source,target\nc,d\nd,e,f\n", "b.csv: line 3: it has 3 fields"),
        ("b.gml", "graph [ node [ id 1 ] ]", "b.gml: this is not a table"),
        ("_delta_log/0.json", "{}", "Delta table"),
    ],
)
def test_a_part_that_does_not_fit_is_named(name, text, message, tmp_path):
    with pytest.raises(graphad.GraphadError, match=message):
        graphad.read(write(tmp_path, {"a.csv": EDGES, name: text}), per="node")


def test_libraries_of_any_format_are_read_together_but_not_results(tmp_path):
    files = {
        "a.csv": f"smiles,id\n{A},one\n",
        "b.csv": f"name,price,SMILES\ntwo,3,{B}\n",
    }
    assert graphad.read(write(tmp_path, files)).ids == ["one", "two"]
    write(tmp_path, {"c.smi": f"{C} three\n", "scores.csv": f"id,anomaly_score,smiles\nx,1,{A}\n"})
    assert graphad.read(tmp_path).ids == ["one", "two", "three"]


def test_only_a_document_is_skipped_by_its_name(tmp_path):
    names = ["LICENSE_1.png", "_DSC1.png", "license.png", "license_plate_2.png", "readme.png"]
    (pictures := tmp_path / "pictures").mkdir()
    for name in names:
        Image.fromarray(discs(1)[0]).save(pictures / name)
    assert graphad.read(pictures).ids == names
    files = dict.fromkeys(("README.txt", "LICENSE", "LICENSE-MIT"), "Some words.")
    (graphs := tmp_path / "graphs").mkdir()
    assert graphad.read(write(graphs, files | {"licensees.txt": "a b\n"})).ids == ["licensees.txt"]


def test_a_linked_subfolder_is_read_once(tmp_path):
    write(tmp_path, {"data/a.edgelist": "a b\n", "elsewhere/b.edgelist": "a b\n"})
    (tmp_path / "data" / "more").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere" / "back").symlink_to(tmp_path / "data")
    assert graphad.read(tmp_path / "data").ids == ["a.edgelist", "more/b.edgelist"]


@pytest.mark.parametrize(
    ("suffix", "write_graph"),
    [
        ("adjlist", nx.write_adjlist),
        ("adjlist", nx.write_multiline_adjlist),
        ("edgelist", nx.write_edgelist),
        ("edgelist", lambda graph, path: nx.write_edgelist(graph, path, data=False)),
    ],
)
def test_a_node_may_have_a_comment_mark_in_its_name(suffix, write_graph, tmp_path):
    edges = [("#ai", "user#12"), ("user#12", "user#13"), ("#ml", "#ai"), ("%top", "user#13")]
    write_graph(nx.DiGraph(edges), path := tmp_path / f"graph.{suffix}")
    graph = graphad.read(path)[0].sample
    assert sorted(map(tuple, np.array(graph.node_ids)[graph.edges].tolist())) == sorted(edges)


def test_comments_in_a_list_of_edges_are_still_comments(tmp_path):
    files = {
        "a.edgelist": "#my graph\n#source target\na b\n#a c\n# by hand\nb c\n",
        "b.edgelist": "#nodes 3\n1 2\n#7 1\n2 3\n",
        "c.adjlist": "#made by hand\na b # the first\nb c\n",
        "d.edgelist": "up down\nfrom to\n",
    }
    sizes = [(r.sample.n_nodes, len(r.sample.edges)) for r in graphad.read(write(tmp_path, files))]
    assert sizes == [(3, 2), (3, 2), (3, 2), (4, 2)]


def test_a_skipped_file_is_named(tmp_path):
    write(tmp_path, {"a.csv": EDGES, "b.feather": ""})
    assert "skipped: 'b.feather'" in run("inspect", tmp_path).stdout


@pytest.mark.parametrize("way", [("--window", "1h"), ("--per", "node")])
def test_files_that_share_a_window_or_a_node_are_not_scored_in_pieces(tmp_path, way):
    model, first, second = tmp_path / "model", tmp_path / "1.csv", tmp_path / "2.csv"
    run("train", SAMPLES / "new_transfers.csv", *way, "-o", model)
    edges = pd.read_csv(SAMPLES / "new_transfers.csv")
    edges[::2].to_csv(first, index=False)
    edges[1::2].to_csv(second, index=False)
    said = failure("score", model, first, second, "--workers", 1, "-o", tmp_path / "scores.csv")
    assert "has edges in both" in said
    assert not list(tmp_path.glob("scores*"))

    edges.replace({"^2025": "2026", "^([am])": r"new \1"}, regex=True).to_csv(second, index=False)
    assert score(model, first, second).file.nunique() == 2
