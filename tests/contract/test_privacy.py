"""What models and reports hold of their data, and what they say about it."""

import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import graphad
from graphad.detectors import new_detector
from graphad.model.calibration import Calibration
from graphad.model.file.archive import read_archive
from helpers import SAMPLES, discs, planted, run, saved_bytes, trees
from streams import transfers

ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["x", "y"]).assign(
    id=[f"secret-id-{row}" for row in range(200)],
    ward=["secret-ward" if row % 50 == 0 else "general" for row in range(200)],
    note=[f"secret note {row}" if row % 5 < 3 else "" for row in range(200)],
)


def edges(name):
    """With a memo that is on many edges, but all in one graph or window and from one node."""
    frame = pd.read_csv(SAMPLES / f"{name}.csv")[:1200].assign(memo="rent")
    frame = pd.concat([frame, frame[:1].assign(memo="secret-memo").iloc[[0] * 30]])
    return frame.assign(source="secret-" + frame.source, target="secret-" + frame.target)


def saved(detector, path):
    detector.save(path)
    return saved_bytes(path)


def cases():
    sent, memo = edges("transfers"), {"edge_features": ["memo"]}
    nodes = pd.DataFrame({"id": pd.unique(sent[["source", "target"]].to_numpy().ravel())})
    nodes["ward"] = ["secret-ward"] * 3 + ["general"] * (len(nodes) - 3)
    wards = pd.DataFrame(
        {"id": pd.unique(edges("payments")[["source", "target"]].to_numpy().ravel())}
    )
    wards["ward"] = ["secret-ward"] + ["general"] * (len(wards) - 1)
    grouped = graphad.read(edges("payments"), nodes=wards)
    return {
        "table": (graphad.TableDetector, {}, ROWS),
        "named": (graphad.TableDetector, {"features": ["x", "note"], "dirty": True}, ROWS),
        "graph": (graphad.GraphDetector, memo, edges("payments")),
        "ward": (graphad.GraphDetector, {"node_features": ["ward"]}, grouped),
        "node": (graphad.NodeDetector, memo, (sent, nodes)),
        "window": (graphad.WindowDetector, memo | {"window": "1h", "dirty": True}, sent),
        "image": (
            graphad.ImageDetector,
            {"image_size": 16},
            {f"secret-{number}.png": disc for number, disc in enumerate(discs(30))},
        ),
    }


@pytest.mark.parametrize("case", ["table", "named", "graph", "ward", "node", "window", "image"])
def test_without_the_reference_no_rare_text_is_saved(case, tmp_path):
    detector, settings, data = cases()[case]
    detector = detector(epochs=0, keep_reference=False, **settings).fit(data)
    assert b"secret" not in saved(detector, tmp_path / "model")
    loaded = graphad.load_model(tmp_path / "model")
    # A window that the file does not know as its own is judged as a new one would be.
    new = (
        data[600:].assign(time=pd.to_datetime(data.time[600:]) + pd.Timedelta("70D"))
        if case == "window"
        else data
    )
    pd.testing.assert_frame_equal(loaded.score_table(new), detector.score_table(new))
    if case != "image":
        graphad.write_report(loaded, data, tmp_path / "page.html", top=1, workers=1)
        assert "It shows no training record." in (tmp_path / "page.html").read_text()


def sized(kind, size):
    if kind in ("node", "window"):
        edges = transfers(hours=size, accounts=size, per_hour=8)
        return graphad.read(edges, **{"node": {"per": "node"}, "window": {"window": "1h"}}[kind])
    return graphad.read(planted(kind)[0][:size])


@pytest.mark.parametrize("dirty", [False, True])
@pytest.mark.parametrize("kind", ["molecule", "graph", "table", "image", "node", "window"])
def test_without_the_reference_no_array_has_a_row_for_each_record(kind, dirty, tmp_path):
    shapes, settings = [], {"epochs": 0, "keep_reference": False, "dirty": dirty}
    settings |= {"hidden_dim": 8}
    for size in (70, 140):
        new_detector(kind, settings).fit(sized(kind, size)).save(tmp_path / "model")
        shapes.append({name: a.shape for name, a in read_archive(tmp_path / "model")[1].items()})
    # These count fragments, and a window's pairs and nodes, of which more records bring more.
    counts = re.compile(r"fragment_|foreign_atom|adapter/.*\.(keys|sums|spans|tracked)")
    grown = [name for name in shapes[0] if shapes[0][name] != shapes[1][name]]
    # A window model has a column for each regular party, in rows for the next fortnight's hours.
    grown = [
        name
        for name in grown
        if not re.fullmatch("adapter/(dispersions|scales)", name)
        and not shapes[0][name][0] == shapes[1][name][0] == 336
    ]
    assert [name for name in grown if not counts.search(name)] == []
    assert not any(name.endswith("examples") and shape[0] for name, shape in shapes[0].items())


@pytest.mark.parametrize("keep_reference", [True, False])
def test_without_the_reference_no_fold_gives_a_value_away(keep_reference):
    values = np.random.default_rng(0).normal(size=(40, 1))
    detector = graphad.TableDetector(keep_reference=keep_reference).fit(values)
    (folds,), scaled = detector.model_.network.encoder.stack, detector.embed(values, False)[:, 0]
    planes = (folds.bias / folds.weight[:, 0]).cpu().numpy()
    is_a_value = np.abs(planes[:, None] - scaled).min(1) < 1e-6
    assert is_a_value.all() if keep_reference else not is_a_value.any()


@pytest.mark.parametrize("method", ["multisphere", "dohsc"])
def test_a_scan_without_the_reference_is_explained_and_drawn(method, tmp_path):
    how = {"keep_reference": False, "method": method, "save_model": tmp_path / "model"}
    graphad.scan(ROWS, report=tmp_path / "page.html", top=2, **how)
    loaded = graphad.load_model(tmp_path / "model")
    assert loaded.explain(ROWS[:1])[0].neighbours == []
    assert len(graphad.plot.embedding(loaded, ROWS).collections) == 1


def test_without_the_reference_a_rare_label_keeps_no_amount_of_its_own():
    graphs = trees(40)
    for graph in graphs:
        nx.set_node_attributes(graph, {n: {"job": "clerk", "pay": 10.0 + n} for n in graph})
    graphs[0].nodes[0].update(job="boss", pay=123.0)
    settings = {"node_features": ["job", "pay"], "calibration_size": 0, "keep_reference": False}
    means = graphad.GraphDetector(**settings).fit(graphs).model_.network.encoder.amounts.means
    assert means.abs().max() < 0.5


def test_a_summarised_calibration_keeps_its_p_values():
    scores = np.sort(np.random.default_rng(0).lognormal(size=5_000))
    whole, summary = Calibration(scores), Calibration(scores).summarised()
    tried = np.quantile(scores, [0.5, 0.9, 0.99, 0.999]) + 1e-4
    np.testing.assert_allclose(summary.p_values(tried), whole.p_values(tried), rtol=0.05)


def test_a_category_that_was_not_kept_counts_as_an_unseen_one():
    detector = graphad.TableDetector(epochs=0, keep_reference=False).fit(ROWS)
    wards = ["general", "secret-ward", "new"]
    table = detector.score_table(ROWS.iloc[[1, 1, 1]].assign(ward=wards).reset_index(drop=True))
    assert table.anomaly_score[0] < table.anomaly_score[1] == pytest.approx(table.anomaly_score[2])
    assert "rare or unseen in training" in table.message[1]


def test_inspect_says_what_remains(tmp_path):
    lines = {}
    for method in ("multisphere", "dohsc"):
        detector = graphad.TableDetector(method=method, epochs=0, keep_reference=False)
        assert b"general" in saved(detector.fit(ROWS), tmp_path / "model")
        lines[method] = run("inspect", tmp_path / "model").stdout
        assert "the names of categories that at least 10 records have" in lines[method]
        assert "scaled rows" not in lines[method]
    whole = graphad.TableDetector().fit(ROWS).describe()[-1]
    assert "scaled rows, from which their values can be recovered" in whole


@pytest.mark.parametrize("keep_reference", [True, False])
def test_a_page_says_whether_it_shows_training_data(keep_reference, tmp_path):
    detector = graphad.TableDetector(epochs=0, keep_reference=keep_reference).fit(ROWS)
    new = ROWS[:3].assign(id=["a", "b", "c"], ward="unknown", note="")
    graphad.write_report(detector, new, tmp_path / "page.html", workers=1)
    page = (tmp_path / "page.html").read_text()
    assert ("secret" in page) == ("It also shows training data" in page) == keep_reference


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("parts", []),
        ("new_payments", []),
        ("new_transfers", ["--per", "node"]),
        ("new_transfers", ["--window", "1h"]),
    ],
)
def test_a_report_embeds_only_the_columns_used_or_kept(name, flags, tmp_path):
    frame = pd.read_csv(SAMPLES / f"{name}.csv")[:500]
    frame = frame.assign(owner=[f"Secret Person {row}" for row in range(len(frame))])
    frame.to_csv(data := tmp_path / "data.csv", index=False)
    page, model = tmp_path / "page.html", tmp_path / "model"
    scan = ["scan", data, *flags, "--epochs", 0, "--top", 2, "--workers", 1, "--report", page]
    said = run(*scan, "--save-model", model).stderr
    assert "Secret Person" not in page.read_text()
    assert "privacy: the report holds" in said
    assert graphad.load_model(model).describe()[-1] in said
    if not flags:
        run("explain", model, data, "-o", page, "--top", 2, "--workers", 1, "--keep", "owner")
        assert "Secret Person" in page.read_text()
        run(*scan[:-1], page := tmp_path / "kept.html", "--keep", "owner")
        assert "Secret Person" in page.read_text()
