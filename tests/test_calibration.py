import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

import graphad
from graphad.calibration import Calibration, split_groups
from support import SAMPLES, trees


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
def test_duplicates_stay_on_one_side_of_the_split(groups):
    groups = np.array(groups)
    fitted, held = split_groups(groups, 4, np.random.default_rng(0))
    assert sorted([*fitted, *held]) == list(range(len(groups)))
    assert len(held)
    assert not set(groups[fitted]) & set(groups[held])


def test_fifty_graphs_are_usable_and_the_warning_says_what_it_takes():
    detector = graphad.GraphDetector(epochs=2).fit(trees(50))
    with pytest.warns(graphad.GraphadWarning, match=r"rate of 0\.0909, not 0\.01.*takes 99"):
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
