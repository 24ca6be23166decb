"""What training makes of labels, small sets, repeated anomalies and idle settings."""

import numpy as np
import pandas as pd
import pytest

import graphad
from graphad.model.calibration import pooled
from helpers import METHODS, SAMPLES, failure, planted, run, trees


def rows(count, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(count, 4))).add_prefix("x")


@pytest.mark.parametrize(("method", "count"), [*((m, 120) for m in METHODS), ("multisphere", 30)])
def test_a_small_training_set_keeps_to_the_rate_asked(method, count):
    detectors = [
        graphad.TableDetector(method=method, epochs=3).fit(rows(count, seed)) for seed in range(8)
    ]
    assert np.mean([detector.is_anomaly(rows(500, 99)) for detector in detectors]) <= 0.015
    assert all(detector.is_anomaly([[30, 0, 0, 0]]) for detector in detectors)


def test_a_small_model_keeps_its_calibration_through_a_save_and_an_update(tmp_path):
    graphad.TableDetector(epochs=0).fit(rows(120)).save(tmp_path / "model")
    detector, new = graphad.load_model(tmp_path / "model"), rows(400, 1) * 3
    assert len(detector.updated(new, {"1": True}).model_.calibration.scores) == 120
    detector.false_alarm_rate = 0.001
    assert (detector.is_anomaly(new) == (detector.anomaly_score(new) > detector.threshold_)).all()
    assert detector.p_value(new).min() < 0.001


def test_fit_predict_gives_the_flags_of_a_scan():
    detector = graphad.MoleculeDetector(epochs=0, false_alarm_rate=0.08)
    flags = detector.fit_predict(SAMPLES / "candidates.csv") == -1
    table = graphad.scan(SAMPLES / "candidates.csv", epochs=0, false_alarm_rate=0.08)
    assert flags.tolist() == table.is_anomaly.tolist()
    assert flags.sum() >= 5
    assert not detector.dirty


@pytest.mark.parametrize(
    ("column", "normal", "anomaly", "count"),
    [
        ("is_fraud", 0, 1, 9),
        ("is_fraud", None, "Yes", 150),
        ("Outlier", False, True, 150),
        ("Class", 0, 1, 9),
        ("anomaly", 1, -1, 9),
        ("label", "normal.", "smurf.", 200),
        ("label", "pass", "fail", 9),
        ("fraud", "no", "yes", 9),
        ("is_attack", "N", "Y", 9),
        ("Fraud Flag", 0.0, 1.0, 9),
        ("is_normal", True, False, 9),
    ],
)
def test_labelled_anomalies_are_not_learned_as_normal(column, normal, anomaly, count):
    frame = rows(300).assign(**{column: [anomaly] * count + [normal] * (300 - count)})
    frame.iloc[:count, 0] += 12
    with pytest.warns(graphad.GraphadWarning, match=f"the {count} records labelled"):
        detector = graphad.TableDetector(epochs=0).fit(frame)
    assert detector.is_anomaly(rows(30, 1).assign(x0=12)).all()
    assert np.isnan(detector.training_scores_).tolist() == [at < count for at in range(300)]


def test_a_measurement_with_the_name_of_an_anomaly_is_no_label():
    assert not graphad.read(rows(50).assign(attack=range(50))).label_counts()


def test_classes_and_a_chosen_label_are_learned(tmp_path):
    with pytest.warns(graphad.GraphadWarning, match="all are taken as normal"):
        detector = graphad.TableDetector(epochs=0).fit(rows(100).assign(label=[0, 1] * 50))
    assert detector.training_["skipped"] == 0
    rows(100).assign(is_fraud=[0, 1] * 50).to_csv(path := tmp_path / "rows.csv", index=False)
    said = run("train", path, "-o", tmp_path / "model", "--epochs", 0, "--normal-label", 1).stderr
    assert "40 fitted, 10 held out, 0 skipped" in said


def test_labelled_molecules_nodes_and_windows_are_left_out():
    edges = pd.read_csv(SAMPLES / "transfers.csv")
    nodes = pd.DataFrame({"id": edges.source.unique()}).assign(is_fraud=lambda f: f.index < 3)
    marked = edges.assign(is_fraud=(edges.index == 5).astype(int))
    for detector, data, count in [
        (graphad.MoleculeDetector(epochs=0), SAMPLES / "candidates.csv", 8),
        (graphad.NodeDetector(epochs=0), (edges, nodes), 3),
        (graphad.WindowDetector(epochs=0, window="1h"), marked, 1),
        (graphad.NodeDetector(epochs=0), (edges, nodes.rename(columns={"is_fraud": "fraud"})), 3),
        (
            graphad.WindowDetector(epochs=0, window="1h"),
            marked.rename(columns={"is_fraud": "is_attack"}),
            1,
        ),
    ]:
        assert detector.fit(data).training_["skipped"] == count


@pytest.mark.parametrize("copies", [6, 100, 500])
@pytest.mark.parametrize(("shares", "width"), [([0.03, 0.07, 0.2, 0.4, 0.3], 3), ([0.5, 0.5], 2)])
def test_any_number_of_copies_of_a_wild_row_rank_first_and_are_flagged(shares, width, copies):
    ratings = np.random.default_rng(0).choice(len(shares), (3000, width), p=shares)
    table = graphad.scan(np.r_[ratings, [[99999, *ratings[0, 1:]]] * copies], epochs=0)
    assert table["rank"][3000:].max() == copies
    assert table.is_anomaly[3000:].all()
    assert table.is_anomaly[:3000].mean() < 0.02


def test_many_nodes_with_one_wild_attribute_are_flagged():
    edges = pd.DataFrame(np.arange(1100).reshape(-1, 2), columns=["source", "target"])
    ratings = np.r_[np.random.default_rng(0).integers(1, 6, 1000), [99999] * 100]
    nodes = pd.DataFrame({"id": range(1100), "rating": ratings})
    table = graphad.scan(edges, per="node", nodes=nodes, epochs=0)
    assert set(table.id[table["rank"] <= 100].astype(int)) == set(range(1000, 1100))
    assert table.is_anomaly[table["rank"] <= 100].all()


@pytest.mark.parametrize("kind", ["molecule", "graph", "image"])
def test_many_copies_of_any_wild_record_are_flagged(kind):
    normal, _, odd = planted(kind)
    table = graphad.scan(normal + odd[:1] * 20, epochs=0)
    assert table.is_anomaly[150:].all()


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ({"nu": 0.01, "warmup_epochs": 5}, "nu has no effect.*warmup_epochs has no effect"),
        ({"method": "dohsc", "warmup_epochs": 5}, "warmup_epochs has no effect"),
        ({"pretrain_epochs": 5}, "pretrain_epochs has no effect"),
        ({"projection_dim": 600}, "projection_dim must be at most 576"),
        ({"projection": "none", "projection_dim": 4}, "projection_dim has no effect"),
        ({"epochs": 0, "learning_rate": 0.1}, "learning_rate has no effect"),
        ({"mutual_information": False, "epochs": 9}, "epochs has no effect"),
        ({"encoder": lambda width: None, "layers": 2}, "layers has no effect"),
    ],
)
def test_a_setting_without_effect_is_refused(settings, fault):
    with pytest.raises(graphad.GraphadError, match=fault):
        graphad.GraphDetector(**settings).fit(trees(20))


def test_a_flag_or_a_reading_setting_without_effect_is_refused():
    assert "nu has no effect" in failure("scan", SAMPLES / "parts.csv", "--nu", 0.1, status=2)
    hours = graphad.read(SAMPLES / "transfers.csv", window="1h")
    with pytest.raises(graphad.GraphadError, match="window cannot apply"):
        graphad.WindowDetector(window="1d").fit(hours)


def test_a_saved_model_with_an_idle_setting_opens(tmp_path):
    graphad.TableDetector(epochs=0).fit(rows(20)).set_params(nu=0.1).save(tmp_path / "model")
    assert graphad.load_model(tmp_path / "model").nu == 0.1


def test_an_evaluation_gives_each_method_the_settings_that_it_takes():
    frame = rows(60).assign(label=[1] * 5 + [0] * 55)
    how = {"normal_label": 0, "seeds": 1, "settings": {"nu": 0.1, "epochs": 1}}
    assert len(graphad.evaluate(frame, ["multisphere", "dohsc"], **how)) == 2
    with pytest.raises(graphad.GraphadError, match="nu has no effect"):
        graphad.evaluate(frame, ["multisphere"], **how)


def test_nodes_refuse_a_direction_that_their_sides_give(tmp_path):
    flags = ("--per", "node", "--bipartite", "--directed", "-o", tmp_path / "model")
    assert "directed has no effect" in failure("train", SAMPLES / "transfers.csv", *flags, status=2)


def test_lifted_scores_widen_the_tail_that_a_few_held_out_ones_miss():
    fitted = np.random.default_rng(0).exponential(size=100)
    held_out = np.quantile(fitted, np.linspace(0.2, 0.8, 20)) + 10
    assert pooled(held_out, fitted, margin=1).max() > 10 + 2 * fitted.max()
