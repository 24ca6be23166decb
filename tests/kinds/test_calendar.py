"""Windows against their calendar: what is missing, what is a rhythm, and honest flags."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest

import graphad
from helpers import METHODS, SAMPLES, assert_all_identical, assert_identical
from streams import by_id

MONDAY, WEEK = pd.Timestamp("2025-01-06"), 168


def stream(hours, pairs, seed=0):
    rng = np.random.default_rng([seed, min(hours)])
    rows = [
        (3600 * hour + rng.integers(3600), *pair) for hour in hours for pair in pairs(hour, rng)
    ]
    edges = pd.DataFrame(rows, columns=["time", "source", "target"])
    return edges.assign(time=MONDAY + pd.to_timedelta(edges.time, unit="s"))


def staff(count, rng, size=40):
    return [
        (f"u{n}", f"u{(7 * n + rng.integers(3)) % 40}")
        for n in rng.integers(size, size=rng.poisson(count))
    ]


def office(hour, rng):
    return staff(50 if 9 <= hour % 24 < 17 and hour // 24 % 7 < 5 else 8, rng)


def payday(hour, rng):
    return office(hour, rng) + [("firm", f"u{n}") for n in range(40)] * (hour % (2 * WEEK) == 102)


def nightly(hour, rng):
    return office(hour, rng) + [("job", "db")] * 30 * (hour % 24 == 2) + [("mon", "web")] * 6


CLEAN = {
    "visitors": lambda _, rng: [
        (f"v{rng.integers(10**9)}", "site") for _ in range(rng.integers(1, 4))
    ],
    "heartbeat": lambda hour, _: [("mon", "web")] * 4 + [("pos", "db")] * 6 * (9 <= hour % 24 < 17),
    "thin": lambda _, rng: staff(0.6, rng),
    "growing": lambda hour, rng: staff(10 * 1.08 ** (hour / WEEK), rng),
    "newcomers": lambda hour, rng: staff(15, rng, 30 + hour // 12),
    "office": office,
    "payday": payday,
    "nightly": nightly,
}


@cache
def trained(name):
    return graphad.WindowDetector(window="1h").fit(stream(range(6 * WEEK), CLEAN[name]))


def flagged(detector, edges):
    table = detector.score_table(edges)
    return table.id[table.is_anomaly].tolist()


def causes(detector, edges, hour):
    data = graphad.read(edges, window="1h")
    (found,) = detector.explain(data[[data.ids.index(hour)]])
    assert found.is_anomaly
    return found.causes


@pytest.mark.parametrize("name", CLEAN)
def test_a_clean_stream_gets_about_the_flags_that_were_asked_for(name):
    assert trained(name).is_anomaly(stream(range(6 * WEEK, 9 * WEEK), CLEAN[name])).mean() <= 0.025


def test_an_outage_has_rows_which_are_flagged_against_their_time():
    edges = stream([h for h in range(6 * WEEK, 6 * WEEK + 24) if not 10 <= h % 24 < 16], office)
    table = trained("office").score_table(edges)
    assert len(table) == 24
    assert table.is_anomaly[10:16].all()
    assert table.n_events[10:16].tolist() == table.n_nodes[10:16].tolist() == [0] * 6
    first = causes(trained("office"), edges, "2025-02-17T14:00:00")[0]
    assert first.startswith("it has no edges; about ")
    assert first.endswith(" on Mondays at 14:00")


def test_a_weekdays_traffic_on_sunday_is_flagged():
    edges = stream(
        range(7 * WEEK - 24, 7 * WEEK), lambda h, rng: staff(50 if h % 24 == 12 else 8, rng)
    )
    assert "on Sundays at 12:00" in causes(trained("office"), edges, "2025-02-23T12:00:00")[0]


def test_a_payday_that_was_seen_before_is_normal_but_not_on_another_day():
    edges = stream(range(6 * WEEK, 7 * WEEK), payday)
    assert "2025-02-21T06:00:00" not in flagged(trained("payday"), edges)
    edges.loc[edges.source == "firm", "time"] -= pd.Timedelta(days=2)
    assert "2025-02-19T06:00:00" in flagged(trained("payday"), edges)


def test_a_regular_party_is_judged_on_both_sides():
    edges = stream(range(6 * WEEK, 6 * WEEK + 48), nightly)
    is_job = edges.source == "job"
    edges = edges[~is_job | (edges.time < "2025-02-18")]
    said = " ".join(causes(trained("nightly"), edges, "2025-02-18T02:00:00"))
    assert "no edges" in said
    assert "about 30 on Tuesdays at 02:00" in said
    assert "2025-02-17T02:00:00" not in flagged(trained("nightly"), edges)


def test_hours_and_days_stay_local_when_the_clocks_change():
    past, summer = (
        stream(hours, office).assign(time=lambda e: e.time.dt.tz_localize("Europe/Berlin"))
        for hours in (range(6 * WEEK), range(13 * WEEK, 15 * WEEK))
    )
    assert graphad.WindowDetector(window="1h").fit(past).is_anomaly(summer).mean() <= 0.03
    assert graphad.read(summer, window="1d").ids[0] == "2025-04-07T00:00:00+02:00"


def test_a_window_that_the_file_cuts_short_gets_a_note_and_no_flag():
    edges = stream(range(6 * WEEK, 6 * WEEK + 12), office)
    last = trained("office").score_table(edges[edges.time < "2025-02-17 11:04"]).iloc[-1]
    assert (last.id, last.is_anomaly) == ("2025-02-17T11:00:00", False)
    assert "incomplete" in last.message


@pytest.mark.parametrize("method", METHODS)
def test_windows_that_are_all_alike_get_one_score_and_no_flag(method):
    edges = stream(range(100), lambda *_: [("a", "b")] * 3)
    table = graphad.scan(edges.assign(time=edges.time.dt.floor("h")), window="1h", method=method)
    assert_all_identical(table.anomaly_score)
    assert not table.is_anomaly.any()


def test_a_month_of_days_can_flag_a_plain_outlier():
    month, new = stream(range(720), office), stream(range(720, 888), office)
    is_wednesday = new.time.dt.day == 5
    halved = new[~is_wednesday | (new.index % 2 == 0)]
    with pytest.warns(graphad.GraphadWarning, match="only 30"):
        assert flagged(graphad.WindowDetector(window="1d").fit(month), halved) == [
            "2025-02-05T00:00:00"
        ]
    table = graphad.scan(pd.concat([month, month[month.time.dt.day == 22]]), window="1d")
    assert table.id[table.is_anomaly].tolist() == ["2025-01-22T00:00:00"]


def test_one_stray_time_is_named_and_makes_one_row():
    edges = stream(range(48), office)
    edges.loc[0, "time"] = pd.Timestamp("1970-01-01")
    with pytest.warns(graphad.GraphadWarning, match="1970-01-01"):
        assert len(graphad.read(edges, window="1h")) == 49


def test_daily_updates_follow_a_change_and_let_the_past_fade(tmp_path):
    def busier(hour, rng):
        return office(hour, rng) + office(hour, rng) + [("new", "db")] * 9

    detector, later = trained("office"), stream(range(8 * WEEK, 9 * WEEK), busier)
    assert detector.is_anomaly(later).mean() > 0.9
    for start in range(6 * WEEK, 8 * WEEK, 24):
        with warnings.catch_warnings(action="error", category=graphad.GraphadWarning):
            warnings.filterwarnings("ignore", ".*joined the history")
            detector = detector.updated(stream(range(start, start + 24), busier))
    assert detector.is_anomaly(later).mean() <= 0.025
    assert 6 * WEEK < detector.model_.adapter.past.n_windows < 7.5 * WEEK
    detector.save(tmp_path / "model")
    assert_identical(
        graphad.load_model(tmp_path / "model").score_table(later), detector.anomaly_score(later)
    )


def test_an_incident_in_an_update_does_not_hide_the_next():
    past, new = (pd.read_csv(SAMPLES / f"{name}transfers.csv") for name in ("", "new_"))
    later = new.assign(time=pd.to_datetime(new.time) + pd.Timedelta("2D")).replace("m1", "m2")
    before = graphad.WindowDetector(window="1h").fit(past)
    with pytest.warns(graphad.GraphadWarning, match="joined the history but not what counts"):
        after = before.updated(new)
    assert after.threshold_ < 1.5 * before.threshold_
    assert after.is_anomaly(later)[before.anomaly_score(later).argmax()]
    with pytest.warns(graphad.GraphadWarning, match="has seen every record"):
        after.updated(new)


def test_a_model_without_its_windows_keeps_the_calendar(tmp_path):
    detector = graphad.WindowDetector(window="1h", keep_reference=False).fit(
        stream(range(6 * WEEK), office)
    )
    detector.save(tmp_path / "model")
    edges = stream([h for h in range(9 * WEEK, 10 * WEEK) if h != 9 * WEEK + 12], office)
    scores = by_id(graphad.load_model(tmp_path / "model").score_table(edges))
    assert scores.idxmax() == "2025-03-10T12:00:00"
    assert_identical(scores, detector.anomaly_score(edges))
