"""Adding normal records to a model of any kind but molecules, which test_sphere.py covers."""

import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import graphad
from helpers import METHODS, SAMPLES, assert_identical, discs, failure, run, score, trees
from streams import ring, transfers, with_rows


def rows(count, seed, shift=0):
    return np.random.default_rng(seed).normal(size=(count, 4)) + np.array([shift, 0, 0, 0])


def dense_graphs(count, seed):
    return [nx.gnm_random_graph(10, 22, seed=seed + at) for at in range(count)]


def two_sorts(kind):
    """A detector, records of a first and a second sort, new ones of the second, and an anomaly."""
    if kind == "table":
        odd = np.array([[4.0, 9, 0, 0]])
        return graphad.TableDetector, rows(400, 0), rows(400, 1, 8), rows(100, 2, 8), odd
    if kind == "graph":
        odd = [nx.star_graph(30)]
        return graphad.GraphDetector, trees(200), dense_graphs(200, 0), dense_graphs(50, 900), odd

    def detector(**settings):
        return graphad.ImageDetector(image_size=16, epochs=2, hidden_dim=4, **settings)

    odd = [np.tile(np.uint8([255, 255, 0, 0]), (16, 4))]
    return detector, discs(100), 255 - discs(100, 1), 255 - discs(40, 2), odd


@pytest.mark.parametrize("method", METHODS[:2])
@pytest.mark.parametrize("kind", ["table", "graph", "image"])
def test_a_second_sort_becomes_normal_and_an_anomaly_does_not(kind, method, tmp_path):
    make, first, second, new, odd = two_sorts(kind)
    detector = make(method=method).fit(first)
    before = detector.anomaly_score(new)
    detector.updated(second).save(tmp_path / "model")
    better = graphad.load_model(tmp_path / "model")
    assert detector.is_anomaly(new).mean() > 0.9
    assert better.is_anomaly(new).mean() <= 0.1
    assert better.is_anomaly(odd).all()
    assert_identical(detector.anomaly_score(new), before)
    assert all(int(n.id) > len(first) for n in better.explain(new[:1])[0].neighbours)
    assert int(better.score_table(new[:1], nearest=True).nearest_id[0]) > len(first)


@pytest.mark.parametrize(
    "settings", [{}, {"dirty": True}, {"calibration_size": 0}, {"method": "do2hsc"}], ids=str
)
def test_many_small_updates_agree_with_training_on_all(settings):
    detector, new = graphad.TableDetector(**settings).fit(rows(300, 0)), rows(3_000, 99)
    for seed in range(1, 6):
        detector = detector.updated(rows(300, seed))
    whole = graphad.TableDetector(**settings).fit(np.vstack([rows(300, n) for n in range(6)]))
    scores = [found.anomaly_score(new[:500] * 1.5) for found in (detector, whole)]
    assert spearmanr(*scores)[0] > 0.9
    assert 0.002 < detector.is_anomaly(new).mean() < 0.025
    assert detector.training_["fitted"] + detector.training_["held_out"] == 1_800


def test_records_that_it_has_seen_change_nothing():
    detector, new = graphad.TableDetector().fit(rows(200, 0)), rows(20, 1)
    with pytest.warns(graphad.GraphadWarning, match="has seen every record"):
        same = detector.updated(rows(200, 0))
    assert_identical(same.p_value(new), detector.p_value(new))
    assert detector.updated(rows(1, 5)).training_["fitted"] == detector.training_["fitted"] + 1


def test_records_that_come_one_at_a_time_are_held_out_too():
    detector = graphad.TableDetector(hidden_dim=16).fit(rows(100, 0))
    for row in rows(40, 1):
        detector = detector.updated(row[None])
    assert 23 <= detector.training_["held_out"] == 140 - detector.training_["fitted"] <= 34


def test_values_that_recur_count_again_unless_the_file_has_only_grown():
    counts = np.random.default_rng(0).poisson(1, (1_200, 2))
    detector = graphad.TableDetector(hidden_dim=16).fit(counts[:600])
    fresh, grown = (detector.updated(more).training_ for more in (counts[600:], counts))
    assert (
        1_180 < fresh["fitted"] + fresh["held_out"] <= grown["fitted"] + grown["held_out"] == 1_200
    )


def test_a_window_that_has_grown_counts_once():
    better = graphad.WindowDetector(window="1h").fit(transfers()[:-110]).updated(transfers())
    assert any("history: 120 windows" in line for line in better.describe())


@pytest.mark.parametrize("method", METHODS[:2])
def test_a_dirty_model_does_not_learn_the_anomalies_among_more_records(method):
    def pile(seed):
        return np.vstack([rows(300, seed), rows(9, seed + 50, shift=45) / 5])

    better = graphad.TableDetector(dirty=True, method=method).fit(pile(0)).updated(pile(1))
    assert better.is_anomaly(pile(2)[300:]).all()
    assert better.updated(pile(3)[-1:]).is_anomaly(pile(2)[300:]).all()


def test_a_new_category_is_named_and_excuses_no_other():
    def frame(seed, sort):
        return pd.DataFrame(rows(200, seed), columns=[*"abcd"]).assign(sort=sort)

    detector = graphad.TableDetector().fit(frame(0, ["red", "green"] * 100))
    with pytest.warns(graphad.GraphadWarning, match="skipped 100 of 200.*new value 'blue'"):
        better = detector.updated(frame(1, ["red", "blue"] * 100))
    assert better.is_anomaly(frame(2, "black")).mean() > 0.9


def test_verdicts_outlast_an_update():
    odd = rows(5, 1, shift=2.5) * [1, 0.1, 0.1, 0.1]
    taught = graphad.TableDetector().fit(rows(400, 0)).updated(odd, dict.fromkeys("12345", True))
    better = taught.updated(np.vstack([rows(400, 2), odd]))
    assert better.is_anomaly(odd).all()
    assert "verdicts: 5 anomaly, 0 normal" in better.describe()


def test_more_history_makes_a_new_pair_usual():
    def with_new_pair(edges):
        hours = edges.time.dt.floor("h").unique()
        added = pd.DataFrame({"time": hours.repeat(30), "source": "x", "target": "y", "amount": 55})
        return pd.concat([edges, added]).sort_values("time")

    detector = graphad.WindowDetector(window="1h").fit(transfers())
    better = detector.updated(with_new_pair(transfers(seed=1, start="2025-03-08")))
    later = with_new_pair(transfers(40, seed=2, start="2025-03-13"))
    assert detector.is_anomaly(later).mean() > 0.9
    assert better.is_anomaly(later).mean() <= 0.1
    strangers = later.replace({"x": "evil", "y": "mule"})
    assert better.is_anomaly(strangers).mean() > 0.9
    # Of 240, as the older ones have begun to fade.
    assert 220 < int(re.search(r"history: (\d+) windows", "".join(better.describe()))[1]) < 240


def test_more_nodes_make_their_shape_usual():
    def with_rings(seed, count):
        pairs = [(f"{a}.{n}", f"{b}.{n}") for n in range(count) for a, b in ring(6)]
        return with_rows(transfers(seed=seed), pairs)

    detector = graphad.NodeDetector().fit(transfers())
    better, later = detector.updated(with_rings(1, 15)), with_rings(2, 1)
    shares = [
        found.score_table(later).query("id.str.startswith('r')").is_anomaly.mean()
        for found in (detector, better)
    ]
    assert shares == [1, 0]


def test_the_command_adds_rows_and_refuses_a_model_that_kept_none(tmp_path):
    data, old, new = SAMPLES / "parts.csv", tmp_path / "old", tmp_path / "new"
    frame = pd.read_csv(data)
    frame[::2].to_csv(tmp_path / "first.csv", index=False)
    run("train", tmp_path / "first.csv", "-o", old)
    run("update", old, data, "-o", new)
    counts = graphad.load_model(new).training_
    assert counts["fitted"] + counts["held_out"] == len(frame)
    assert score(new, SAMPLES / "new_parts.csv").anomaly_score.notna().any()
    run("train", data, "-o", old, "--no-reference")
    assert "kept no records" in failure("update", old, data, "-o", new)
