from importlib.util import find_spec

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.base import BaseEstimator
from sklearn.ensemble import IsolationForest
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import graphad
from graphad.evaluation import runs
from graphad.evaluation.kinds import RIVALS
from graphad.evaluation.metrics import measure
from graphad.evaluation.protocols import tasks
from helpers import DETECTORS, SAMPLES, failure, planted, run


@pytest.fixture(scope="module")
def labelled():
    rng = np.random.default_rng(0)
    rows = np.concatenate([rng.normal(size=(200, 2)), rng.normal(8, size=(60, 2))])
    return graphad.read(pd.DataFrame(rows, columns=["a", "b"]).assign(label=[0] * 200 + [1] * 60))


def test_metrics_equal_values_worked_by_hand():
    truth, scores = np.array([0, 0, 1, 0, 1]), np.array([1, 2, 3, 4, 5])
    assert measure(truth, scores, scores > 2) == pytest.approx(
        {
            "auroc": 5 / 6,
            "average_precision": (1 + 2 / 3) / 2,
            "f1": 0.8,
            "precision_at_k": 0.5,
            "fpr_at_95_recall": 1 / 3,
            "false_alarm_rate": 1 / 3,
        }
    )
    with pytest.raises(graphad.GraphadError, match="libraries disagree"):
        measure(np.array([1, -1]), scores[:2], None)


@pytest.mark.parametrize(
    ("protocol", "sizes"),
    [("paper", (160, 40, 40)), ("imbalanced", (160, 40, 4)), ("half", (100, 100, 60))],
)
def test_protocols_split_as_stated_and_hide_labels(labelled, protocol, sizes):
    first, second = tasks(labelled, protocol, 0, 2, 0.0)
    assert (len(first.train), (~first.truth).sum(), first.truth.sum()) == sizes
    assert max(map(int, first.train.ids)) <= 200
    assert first.truth.tolist() == [int(name) > 200 for name in first.test.ids]
    assert not set(first.train.ids) & set(first.test.ids)
    assert first.train.ids != second.train.ids
    assert first.train.label_counts() == first.test.label_counts() == {}


def test_ubgold_uses_the_published_folds_and_the_smallest_label(labelled):
    folds = StratifiedKFold(5, shuffle=True, random_state=0).split(labelled.ids, labelled.labels)
    for task, (_, test) in zip(tasks(labelled, "ubgold", "each", 5, 0.0), folds, strict=True):
        assert task.test.ids == labelled[test].ids
        assert task.truth.tolist() == (test < 200).tolist()


@pytest.mark.parametrize("protocol", ["paper", "half"])
def test_mixed_in_anomalies_are_never_tested_on(labelled, protocol):
    (task,) = tasks(labelled, protocol, 0, 1, 0.05)
    assert np.mean([int(name) > 200 for name in task.train.ids]) == pytest.approx(0.05, abs=0.005)
    assert not set(task.train.ids) & set(task.test.ids)


@pytest.mark.parametrize("kind", DETECTORS)
def test_every_method_runs_and_has_the_right_sign(kind):
    normal, new, odd = planted(kind)
    train, test = (
        graphad.read(np.array(x) if kind == "table" else x) for x in (normal[:60], new + odd)
    )
    test = test.with_block(test.block.changed(label=["0"] * len(new) + ["1"] * len(odd)))
    methods = ["multisphere", "dohsc", "do2hsc", "untrained", *RIVALS[kind].baselines]
    if not find_spec("grakel"):
        methods = [method for method in methods if not method.endswith("-svm")]
    table = graphad.evaluate(train, methods, test=test, seeds=1, settings={"epochs": 3})
    auroc = table.set_index("method").auroc
    assert auroc.index.tolist() == methods
    assert auroc.min() > 0.5, auroc


def test_a_users_estimator_plugs_in(labelled):
    methods = {"object": IsolationForest(n_estimators=20), "named": "sklearn.svm:OneClassSVM"}
    table = graphad.evaluate(labelled, methods, seeds=2)
    assert len(table) == 8
    assert table.auroc.min() > 0.9
    summary = graphad.summarise(table)
    assert summary.loc[("mean", ""), ("object", "mean")] == pytest.approx(table.auroc[::2].mean())


class LikePyOD(BaseEstimator):
    """Its decision function is higher for an anomaly."""

    def fit(self, X, y=None):
        self.middle_ = np.median(X, 0)
        self.decision_scores_ = self.decision_function(X)
        return self

    def decision_function(self, X):
        return np.linalg.norm(X - self.middle_, axis=1)


@pytest.mark.parametrize("protocol", ["half", "pile"])
def test_an_estimator_in_a_pipeline_keeps_its_sign(labelled, protocol):
    estimators = {"pyod": LikePyOD(), "forest": IsolationForest(n_estimators=20)}
    methods = {name: make_pipeline(StandardScaler(), last) for name, last in estimators.items()}
    table = graphad.evaluate(labelled, methods, protocol=protocol, normal_label=0, seeds=1)
    assert table.auroc.min() > 0.9


def test_a_stopped_evaluation_continues(labelled, tmp_path, monkeypatch):
    how = {"methods": ["knn", "lof"], "normal_label": 0, "output": tmp_path / "runs.csv"}
    first, made, one_run = graphad.evaluate(labelled, seeds=1, **how), [], runs._run
    monkeypatch.setattr(
        runs, "_run", lambda m, task, *rest: made.append(task.seed) or one_run(m, task, *rest)
    )
    again = graphad.evaluate(labelled, seeds=2, **how)
    assert made == [1, 1]
    assert again.fit_seconds[:2].tolist() == first.fit_seconds.tolist()
    graphad.evaluate(labelled, seeds=1, contamination=0.05, **how)
    assert len(pd.read_csv(tmp_path / "runs.csv")) == 6


def test_the_command_takes_a_test_file_and_names_unknown_methods():
    flags = [SAMPLES / "library.smi", "--test", SAMPLES / "candidates.csv", "--seeds", 1]
    mean = run("evaluate", *flags, "--label-column", "label", "--methods", "tanimoto").stdout
    assert 0.8 < float(mean.split()[-1]) <= 1
    assert "'tanimoto'" in failure("evaluate", *flags, "--methods", "knn", status=2)


@pytest.mark.parametrize("change", ["node", "edge", "direction"])
def test_saved_runs_are_not_reused_after_the_graphs_change(change, tmp_path):
    def setup(graphs):
        data = [(graph, number % 2) for number, graph in enumerate(graphs)]
        return graphad.evaluate(data, ["size"], seeds=1, output=tmp_path / "runs.csv").setup[0]

    graphs = [nx.path_graph(3 + number % 5) for number in range(30)]
    for graph in graphs:
        graph.nodes[0]["age"] = graph.edges[0, 1]["sum"] = 1
    before = setup(graphs)
    assert setup([graph.copy() for graph in graphs]) == before
    if change == "direction":
        graphs[7] = nx.DiGraph(graphs[7].edges(data=True))
        graphs[7].nodes[0]["age"] = 1
    else:
        (graphs[7].nodes[0] if change == "node" else graphs[7].edges[0, 1]).update(age=2, sum=2)
    assert setup(graphs) != before


def test_saved_runs_are_not_reused_after_an_image_file_changes(tmp_path):
    for number, pixels in enumerate(planted("image")[0][:24]):
        (tmp_path / str(number % 2)).mkdir(exist_ok=True)
        Image.fromarray(pixels).save(path := tmp_path / f"{number % 2}/{number}.png")
    before = graphad.evaluate(tmp_path, ["knn"], seeds=1).setup[0]
    Image.fromarray(~pixels).save(path)
    assert graphad.evaluate(tmp_path, ["knn"], seeds=1).setup[0] != before


def test_a_resumed_run_has_only_its_own_columns(tmp_path):
    how = {"methods": ["size"], "normal_label": 0, "seeds": 1, "output": tmp_path / "runs.csv"}
    first = [graphad.evaluate(SAMPLES / "RINGS", known=known, **how) for known in (0, 3)]
    for known, expected in zip((0, 3), first, strict=True):
        again = graphad.evaluate(SAMPLES / "RINGS", known=known, **how)
        pd.testing.assert_frame_equal(again, expected, check_like=True, check_exact=True)


def test_exported_splits_are_the_records_that_each_method_gets(tmp_path, monkeypatch):
    frame = pd.DataFrame({"id": [f"=r{n}" for n in range(60)], "x": np.arange(60.0) ** 2})
    frame["label"], fitted, fit = [0] * 50 + [1] * 10, [], graphad.TableDetector.fit
    monkeypatch.setattr(graphad.TableDetector, "fit", lambda d, x: fitted.append((fit(d, x), x)))
    for name in ("a", "b", "a"):
        how = {"normal_label": 0, "seeds": 2, "name": name, "splits": tmp_path / "splits.csv"}
        graphad.evaluate(frame, ["dohsc"], **how)
    splits = pd.read_csv(tmp_path / "splits.csv")
    assert splits.groupby(["dataset", "seed", "role"]).size().tolist() == [10 + 10, 40] * 4
    assert (splits.is_anomaly == (splits.row > 50)).all()
    for seed, (detector, given) in enumerate(fitted[:2]):
        exported = splits.query(f"dataset == 'a' and seed == {seed} and role == 'train'")
        assert exported.id.tolist() == [f"'{name}" for name in given.ids]
        assert (detector.training_["fitted"], detector.training_["held_out"]) == (40, 0)


class DegreeOfEach:
    def fit(self, graph):
        assert graph.edges["hub", "n0"] == {"amount": 7}

    def anomaly_score(self, graph):
        return [degree for _, degree in graph.degree]


class DegreeOfThese:
    def fit(self, rows, graph):
        assert len(rows) <= len(graph)

    def anomaly_score(self, graph, nodes):
        return [graph.degree[node] for node in nodes]


class DegreeOfRows(DegreeOfThese):
    def anomaly_score(self, rows, graph):
        return rows[:, 0]


@pytest.mark.parametrize("protocol", ["pile", "half"])
def test_your_own_node_detector_can_ask_for_the_graph(protocol):
    pairs = [(f"n{n}", f"n{(n + 1) % 40}") for n in range(40)] + [
        ("hub", f"n{n}") for n in range(9)
    ]
    edges = pd.DataFrame(pairs, columns=["source", "target"]).assign(
        amount=7, is_fraud=[0, 1, *[0] * 47]
    )
    labels = pd.DataFrame({"id": ["hub", *(f"n{n}" for n in range(40))], "label": [1] + [0] * 40})
    data = graphad.read(edges, per="node", labels=labels)
    runs = graphad.evaluate(
        data, [DegreeOfEach(), DegreeOfThese(), DegreeOfRows()], protocol=protocol, seeds=1
    )
    assert runs.auroc.tolist() == [1, 1, 1]
