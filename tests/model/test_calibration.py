import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

import graphad
from graphad.model.calibration import Calibration
from graphad.model.stages.splitting import split_records
from helpers import DETECTORS, INPUTS, SAMPLES, discs, planted, trees

TABLES = INPUTS / "tables"


def test_a_p_value_is_the_rank_among_held_out_scores():
    found = Calibration(np.array([1.0, 2, 3, 4])).p_values(np.array([0, 2, 2.5, 4, 5]))
    assert found.tolist() == [1, 0.8, 0.6, 0.4, 0.2]


@given(st.lists(st.integers(0, 9), min_size=1, max_size=40), st.floats(0.001, 0.99))
def test_the_threshold_and_the_p_value_flag_the_same_scores(held_out, rate):
    calibration, scores = Calibration(np.sort(np.array(held_out, float))), np.arange(-1, 11, 0.5)
    by_p_value = calibration.p_values(scores) <= calibration.attainable(rate)
    assert (by_p_value == (scores > calibration.threshold(rate))).all()


@given(st.integers(0, 1000), st.sampled_from([0.05, 0.2]))
def test_the_false_discovery_cut_is_benjamini_hochbergs(seed, fdr):
    rng = np.random.default_rng(seed)
    calibration = Calibration(np.sort(rng.normal(size=500)))
    scores = rng.normal(size=100) + 3 * (rng.random(100) < 0.2)
    level = calibration.discovery_level(np.bincount(calibration.ranks(scores), minlength=502), fdr)
    p_values = calibration.p_values(scores)
    assert ((p_values <= level) == (false_discovery_control(p_values) <= fdr + 1e-12)).all()


@given(st.lists(st.integers(0, 15), min_size=8, max_size=60))
def test_groups_stay_on_one_side_of_the_split(groups):
    groups = np.array(groups)
    fitted, held = split_records(
        groups, np.arange(len(groups)), groups[:0], 4, np.random.default_rng(0)
    )
    assert sorted([*fitted, *held]) == list(range(len(groups)))
    assert len(held)
    assert not set(groups[fitted]) & set(groups[held])


def test_fifty_graphs_are_usable_and_the_warning_says_what_it_takes():
    detector = graphad.GraphDetector(epochs=2).fit(trees(50))
    with pytest.warns(graphad.GraphadWarning, match=r"only 50 normal.*rate of 0\.01.*takes 99"):
        assert len(detector.is_anomaly(trees(3))) == 3


def test_about_the_asked_share_of_new_normal_records_is_flagged():
    rows = np.random.default_rng(0).normal(size=(8000, 5))
    detector = graphad.TableDetector(epochs=2, calibration_size=2000).fit(rows[:4000])
    for rate in (0.01, 0.1):
        detector.false_alarm_rate = rate
        assert detector.is_anomaly(rows[4000:]).mean() == pytest.approx(rate, rel=0.5)


def test_held_out_scaffolds_set_a_higher_threshold_than_held_out_molecules():
    random, scaffold = (
        graphad.MoleculeDetector(epochs=2, calibration_split=split, false_alarm_rate=0.5)
        .fit(SAMPLES / "library.smi")
        .threshold_
        for split in ("random", "scaffold")
    )
    assert scaffold > random


def long_tailed(kind, rng, size):
    """Records whose categories, amounts or sizes follow a power law, so that many are repeats."""
    rank = rng.zipf(1.5, size).clip(max=10**6)
    if kind == "table":
        amounts = rng.lognormal(0, 2, size).round(1)
        return pd.DataFrame({"site": [f"k{n}" for n in rank], "amount": amounts})
    if kind == "molecule":
        library = planted("molecule")[0]
        stems = [text for text in library if text.startswith("CC")]
        return ["C" * (n // len(stems) % 30) + stems[n % len(stems)] for n in rank]
    if kind == "image":
        return [discs(1, seed=n)[0] for n in rank]
    graphs = [nx.random_labeled_tree(5 + n % 7, seed=int(n)) for n in rank]
    for graph, n in zip(graphs, rank, strict=True):
        nx.set_node_attributes(graph, f"k{n}", "site")
    return graphs


@pytest.mark.parametrize("kind", DETECTORS)
def test_the_false_alarm_rate_holds_with_long_tails_and_repeats(kind):
    own = {"graph": {"node_features": ["site"]}, "image": {"image_size": 8}}.get(kind, {})
    rates = []
    for seed in range(3):
        train, new = (long_tailed(kind, np.random.default_rng([seed, n]), 500) for n in range(2))
        detector = DETECTORS[kind](epochs=1, false_alarm_rate=0.05, calibration_size=200, **own)
        rates.append(detector.fit(train).is_anomaly(new).mean())
    assert 0.01 < np.mean(rates) < 0.075


def test_no_category_is_learned_from_a_held_out_row():
    detector = graphad.TableDetector(epochs=5).fit(TABLES / "long_tail.csv")
    assert detector.is_anomaly(TABLES / "long_tail_new.csv").mean() <= 0.025
    rows = pd.read_csv(TABLES / "long_tail.csv")
    examples = detector.model_.memory.overview.ids[: detector.training_["fitted"]]
    fitted = rows.iloc[[int(name) - 1 for name in examples]]
    width, site = detector.model_.adapter.columns
    assert (site.n_distinct, width.centre) == (
        fitted.site.nunique(),
        pytest.approx(fitted.width.mean()),
    )


@pytest.mark.parametrize("seed", range(6))
def test_one_wild_value_does_not_blind_its_column(seed):
    with pytest.warns(graphad.GraphadWarning, match="'width' holds 9999"):
        detector = graphad.TableDetector(epochs=2, random_state=seed).fit(TABLES / "wild_value.csv")
    assert detector.is_anomaly(TABLES / "wild_value_new.csv").all()


def test_a_column_that_is_mostly_zero_is_measured_by_its_other_values():
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.normal(size=600), (rng.random(600) < 0.08) * rng.normal(5, 1, 600)])
    rows[0, 1] = 9999
    detector = graphad.TableDetector(epochs=2).fit(rows)
    assert detector.is_anomaly([[0, 0], [0, 5], [0, 20]]).tolist() == [False, False, True]


@pytest.mark.parametrize("seed", range(4, 10))
def test_a_common_row_is_ordinary_at_every_seed(seed):
    detector = graphad.TableDetector(epochs=2, random_state=seed).fit(TABLES / "common_row.csv")
    assert detector.p_value([[0, 0]])[0] > 0.2
