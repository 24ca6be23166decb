"""Which columns are used by default, and how durations, times and free text are read."""

import datetime

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import graphad
from helpers import SAMPLES, assert_identical, run, trees

RNG = np.random.default_rng(0)
WAITS = pd.DataFrame(
    {"x": RNG.normal(size=120), "wait": pd.to_timedelta(RNG.integers(595, 605, 120), "s")}
)
NEW_WAITS = pd.DataFrame({"x": 0.0, "wait": pd.to_timedelta(["601s", "700s", "30D", None])})
PAYMENTS, TRANSFERS = (pd.read_csv(SAMPLES / f"{name}.csv") for name in ("payments", "transfers"))


def said(detector):
    return "\n".join(detector.describe())


def test_durations_are_numbers_in_every_form(tmp_path):
    def in_seconds(frame):
        return frame.assign(wait=frame.wait.dt.total_seconds())

    expected = graphad.TableDetector(epochs=0).fit(in_seconds(WAITS))
    expected = expected.anomaly_score(in_seconds(NEW_WAITS))
    assert expected[0] < expected[1] < expected[2]
    graphad.TableDetector(epochs=0).fit(WAITS).save(tmp_path / "model")
    detector = graphad.load_model(tmp_path / "model")
    NEW_WAITS.to_parquet(tmp_path / "new.parquet")
    NEW_WAITS.to_csv(tmp_path / "new.csv", index=False)
    forms = [NEW_WAITS, pa.table(NEW_WAITS), tmp_path / "new.parquet", tmp_path / "new.csv"]
    forms.append(NEW_WAITS.astype({"wait": pd.ArrowDtype(pa.duration("s"))}))
    forms.append(NEW_WAITS.assign(wait=["0:10:01", "PT11M40S", "30 days, 0:00:00", ""]))
    for form in forms:
        assert_identical(detector.anomaly_score(form), expected)
    assert "(usual: 00:09:55 to 00:10:04)" in repr(detector.explain(NEW_WAITS[2:3])[0])
    assert "not a duration" in detector.score_table(NEW_WAITS.assign(wait="soon")).message[0]


def test_a_sparse_column_is_numbers():
    sparse = WAITS.astype({"x": pd.SparseDtype(float, 0)})
    detector = graphad.TableDetector(epochs=0).fit(sparse)
    assert_identical(detector.anomaly_score(sparse), detector.anomaly_score(WAITS))


def test_a_clock_is_a_number_unless_it_runs_on_from_row_to_row():
    clocks = [datetime.time(9, int(minute)) for minute in np.arange(120) * 7 % 60]
    frame = WAITS[["x"]].assign(opened=clocks, time=sorted(clocks), screen=["2D", "3D"] * 60)
    text = said(graphad.TableDetector(epochs=0).fit(frame))
    assert "'opened': duration" in text
    assert "'time': left out" in text
    assert "'screen': category" in text


@pytest.mark.parametrize("kind", ["GraphDetector", "NodeDetector"])
def test_durations_on_edges_are_amounts(kind):
    edges = PAYMENTS[:900] if kind == "GraphDetector" else TRANSFERS.drop(columns="time")
    plain = edges.assign(amount=edges.amount.round())
    timed = edges.assign(amount=pd.to_timedelta(plain.amount, "s"))
    expected, scores = (
        getattr(graphad, kind)(epochs=0).fit(form).anomaly_score(form) for form in (plain, timed)
    )
    assert_identical(scores, expected)


def test_durations_on_nodes_are_numbers():
    edges = TRANSFERS[["source", "target"]]
    nodes = pd.DataFrame({"id": pd.unique(edges.to_numpy().ravel())})
    nodes["age"] = pd.to_timedelta(np.arange(len(nodes)) % 9, "D")
    assert "'age': duration" in said(graphad.NodeDetector(epochs=0).fit((edges, nodes)))


def test_graphs_use_their_amounts_but_no_time_code_or_mark():
    count = np.arange(len(PAYMENTS))
    edges = PAYMENTS.assign(
        time=pd.Timestamp("2025") + pd.to_timedelta(count, "min"),
        booked=1_700_000_000 + count,
        zip_code=count % 90,
        checked=count % 2,
    )
    detector = graphad.GraphDetector(epochs=0).fit(edges)
    named = graphad.GraphDetector(epochs=0, edge_features=["amount"]).fit(edges)
    assert_identical(detector.anomaly_score(edges), named.anomaly_score(edges))
    assert detector.is_anomaly(edges.assign(amount=1000 * edges.amount)).mean() > 0.9
    assert "not used: 'zip_code', 'checked' (" in said(detector)
    with pytest.warns(graphad.GraphadWarning, match="lack the edge attribute 'amount'"):
        assert detector.is_anomaly(PAYMENTS.drop(columns="amount")).mean() < 0.1


def test_graph_objects_use_their_weights_and_node_attributes():
    graphs = trees(30)
    for number, graph in enumerate(graphs):
        nx.set_edge_attributes(graph, 2 + number % 3, "weight")
        for node in graph:
            graph.nodes[node].update(load=node % 4, name=f"n{node}", remark=f"as {number} {node}")
    text = said(graphad.GraphDetector(epochs=0).fit(graphs))
    assert "edge attribute 'weight': number" in text
    assert "node attribute 'load': number" in text
    assert "attribute 'name'" not in text
    assert "'remark'" not in text


def test_no_hint_suggests_times_labels_or_free_text(tmp_path):
    memos = [f"invoice {number}" for number in range(len(TRANSFERS))]
    edges = TRANSFERS.assign(booked=TRANSFERS.time, memo=memos, is_fraud=0, channel="web")
    edges.to_csv(tmp_path / "edges.csv", index=False)
    text = run("inspect", tmp_path / "edges.csv", "--per", "node").stdout
    assert "edge columns not used: 'channel' (" in text


def test_a_time_that_is_named_is_a_time():
    times = pd.to_datetime(TRANSFERS.time)
    late = TRANSFERS.assign(time=times.mask(TRANSFERS.source == "a37", pd.Timestamp("2026")))
    scores = []
    for spell in (lambda t: t.astype(str), lambda t: t, lambda t: t.astype("M8[s]").astype(int)):
        detector = graphad.NodeDetector(epochs=0, directed=True, edge_features=["amount", "time"])
        detector.fit(TRANSFERS.assign(time=spell(times)))
        scores.append(detector.score_table(new := late.assign(time=spell(late.time))))
        assert_identical(scores[-1], scores[0].anomaly_score)
    highest = scores[0].anomaly_score.idxmax()
    assert scores[0].id[highest] == "a37"
    assert "mean time 2026-01-01T00:00:00; the typical node, 2025-03" in repr(
        detector.explain(new)[highest]
    )


def test_windows_may_name_the_time_that_they_are_cut_by():
    plain, named = (
        graphad.WindowDetector(window="1h", epochs=0, edge_features=names).fit(TRANSFERS)
        for names in (["amount"], ["amount", "time"])
    )
    assert_identical(named.anomaly_score(TRANSFERS), plain.anomaly_score(TRANSFERS))


@pytest.mark.parametrize(
    ("cell", "handling"),
    [
        (lambda row: f"said {row}" if row % 5 < 3 else "", "left out"),
        (lambda row: f"said {row}" if row % 100 == 0 else None, "left out"),
        (lambda row: f"said {row}" if row % 30 == 0 else "all fine", "left out"),
        (lambda row: f"R{row}" if row % 30 == 0 else "n/a", "left out"),
        (lambda row: f"said {row % 500}", "left out"),
        (lambda row: f"E{row}" if row % 40 == 0 else "steel", "category"),
        (lambda row: f"sold out {row % 4}" if row % 5 == 0 else "", "category"),
        (lambda row: f"town {1000 // (row + 1)}", "category"),
    ],
)
def test_free_text_is_left_out_however_much_of_it_is_filled(cell, handling):
    frame = pd.DataFrame({"x": np.arange(1000) % 7.5, "comment": map(cell, range(1000))})
    detector = graphad.TableDetector(epochs=0, dirty=True).fit(frame)
    assert f"'comment': {handling}" in said(detector)


@pytest.mark.parametrize("collect", [pd.Index, pd.Series, np.array, set, dict.fromkeys, pa.array])
def test_names_may_come_in_any_collection(collect, tmp_path):
    frame = WAITS.assign(y=WAITS.x**2, z=1.0)
    names = collect(["x", "y"])
    names = names.keys() if isinstance(names, dict) else names
    detector = graphad.TableDetector(epochs=0, features=names, ignore=collect(["z", "wait"]))
    detector.fit(frame).save(tmp_path / "model")
    assert detector.features is names
    assert graphad.load_model(tmp_path / "model").features == ["x", "y"]
    table = graphad.scan(frame, epochs=0, features=names, keep=names)
    assert {"x", "y"} < set(table)
    graphad.screen(detector, frame, output=tmp_path / "scores.csv", keep=names, workers=1)
    assert {"x", "y"} < set(pd.read_csv(tmp_path / "scores.csv"))


def test_an_index_names_attributes_and_numbered_columns(tmp_path):
    edges = PAYMENTS[:600].assign(fee=2.0)
    graphad.GraphDetector(epochs=0, edge_features=edges.columns[3:]).fit(edges).save(tmp_path / "m")
    assert graphad.load_model(tmp_path / "m").edge_features == ["amount", "fee"]
    frame = pd.DataFrame(np.arange(90.0).reshape(30, 3) % 7.5, columns=[1, 2, 3])
    for rows, features in ((frame, frame.columns[:2]), (frame.to_numpy(), range(2))):
        detector = graphad.TableDetector(epochs=0, features=features).fit(rows)
        assert "column 'x2': left out (as asked)" in said(detector)
