"""The time windows of a stream of edges as records."""

import numpy as np
import pandas as pd
import pytest

import graphad
from helpers import METHODS, assert_identical, failure, run, score
from streams import by_id, shuffled, transfers, with_rows

SMALL = {"accounts": 20, "per_hour": 60}
PAST, NEXT = transfers(240, start="2025-02-21", **SMALL), transfers(seed=1, **SMALL)
HOUR, IN_HOUR = "2025-03-05T10:00:00", NEXT.time.dt.floor("h") == "2025-03-05 10:00"
PAIR = tuple(NEXT[IN_HOUR].iloc[0][["source", "target"]])
PLANTS = {
    "new pair": (with_rows(NEXT, [("x", "a1")] * 200), "x sent 200 edges to a1"),
    "repeats": (with_rows(NEXT, [PAIR] * 200), f"to {PAIR[1]}"),
    "amount": (with_rows(NEXT, [PAIR], amount=1e6), "with a total amount of 1,000,"),
    "sweep": (with_rows(NEXT, [("a1", f"h{n}") for n in range(60)]), "a1 sent"),
    "other partners": (
        NEXT.assign(
            target=NEXT.target.mask(IN_HOUR, NEXT.target.map(lambda a: f"a{(int(a[1:]) + 7) % 20}"))
        ),
        "in no other window",
    ),
    "outage": (NEXT[~IN_HOUR | (IN_HOUR.cumsum() <= 2)], "it has 2 edges"),
}


def scan(data, **options):
    return graphad.scan(data, **{"window": "1h", "epochs": 1} | options)


@pytest.fixture(scope="module")
def detector():
    return graphad.WindowDetector(window="1h", epochs=2).fit(PAST)


@pytest.mark.parametrize("plant", PLANTS)
def test_a_planted_hour_is_found_with_a_reason_that_the_file_bears_out(plant, detector):
    edges, reason = PLANTS[plant]
    assert by_id(scan(edges)).idxmax() == by_id(detector.score_table(edges)).idxmax() == HOUR
    data = graphad.read(edges, window="1h")
    (found,) = detector.explain(data[[data.ids.index(HOUR)]])
    assert found.is_anomaly
    assert any(reason in text for text in found.causes)


def test_ordinary_hours_get_few_flags(detector):
    assert detector.is_anomaly(NEXT).mean() <= 0.06
    assert scan(NEXT).is_anomaly.mean() <= 0.03


@pytest.mark.parametrize("method", METHODS)
def test_a_score_depends_on_the_model_and_the_window_alone(method, tmp_path):
    detector = graphad.WindowDetector(window=pd.Timedelta(hours=1), method=method, epochs=2).fit(
        PAST
    )
    edges = PLANTS["sweep"][0]
    expected = by_id(detector.score_table(edges))
    assert expected.idxmax() == HOUR
    detector.save(tmp_path / "model")
    loaded = graphad.load_model(tmp_path / "model")
    assert_identical(by_id(loaded.score_table(shuffled(edges))), expected)
    for part in (edges[edges.time < "2025-03-04"], edges[edges.time >= "2025-03-05 10:00"]):
        found = by_id(loaded.score_table(part))
        assert_identical(found, expected[found.index])


def test_a_window_of_the_history_is_left_out_of_it():
    edges = PLANTS["new pair"][0]
    data = graphad.read(edges, window="1h")
    detector = graphad.WindowDetector(dirty=True, epochs=1).fit(data)
    (found,) = detector.explain(data[[data.ids.index(HOUR)]])
    assert "a pair in no other window of history" in repr(found)
    assert_identical(by_id(scan(shuffled(edges))), detector.training_scores_)


def test_every_form_of_time_gives_the_same_windows(tmp_path):
    edges = NEXT[:300].assign(time=lambda e: e.time.dt.tz_localize("UTC"))
    seconds = (edges.time - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    forms = [
        edges.time.dt.tz_convert("Asia/Kolkata"),
        edges.time.dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
        seconds + 0.5,
    ]
    forms += [seconds.astype(int) * size for size in (1, 10**3, 10**6, 10**9)]
    expected = edges.time.dt.strftime("%Y-%m-%dT%H:00:00Z").unique().tolist()
    for times in forms:
        frame = shuffled(edges.assign(time=times))
        frame.to_csv(tmp_path / "e.csv", index=False)
        frame.to_parquet(tmp_path / "e.parquet")
        for data in (frame, *tmp_path.iterdir()):
            assert graphad.read(data, window="1h", time_zone="UTC").ids == expected


@pytest.mark.parametrize(
    ("length", "time", "start"),
    [
        ("15min", "2025-03-05 10:44:59", "2025-03-05T10:30:00"),
        ("1d", "2025-03-05T01:00+02:00", "2025-03-05T00:00:00+02:00"),
        ("1w", "2025-03-09", "2025-03-03T00:00:00"),
        ("2 Hours", "1969-12-31 23:59", "1969-12-31T22:00:00"),
        ("1d", 20250305, "2025-03-05T00:00:00"),
    ],
)
def test_windows_align_to_the_clock(length, time, start):
    edges = pd.DataFrame({"sent on": [time], "source": "a", "target": "b"})
    assert graphad.read(edges, window=length, time="sent on").ids == [start]


@pytest.mark.parametrize("length", ["1M", "0s", "5", "hourly", "0.5s", 3600])
def test_a_length_that_is_not_fixed_is_refused(length):
    with pytest.raises(graphad.GraphadError, match="fixed length"):
        graphad.read(NEXT, window=length)


@pytest.mark.parametrize(
    ("usual", "bad"),
    [
        *(
            ("2025-03-05 10:00", bad)
            for bad in ("2025-02-30 10:00", "", "03/05/2025", "now", "2025-03-05T10:00Z")
        ),
        ("1741168800", "soon"),
        ("1741168800", "1741168800000"),
        ("1741168800000", "1741168800"),
    ],
)
def test_a_bad_time_is_named_with_its_line(usual, bad, tmp_path):
    (tmp_path / "e.csv").write_text("time,source,target\n" + f"{usual},a,b\n" * 5 + f"{bad},a,b\n")
    assert f"line 7: 'time' holds {bad!r}" in failure("scan", tmp_path / "e.csv", "--window", "1h")


def test_a_weight_stands_for_repeated_rows():
    plain = NEXT.drop(columns="amount").assign(time=NEXT.time.dt.floor("h"))
    counted = plain.groupby(list(plain), as_index=False).size()
    table = scan(counted, weight="size")
    assert_identical(table, scan(plain).anomaly_score)
    assert table.n_events.sum() == len(plain)
    with pytest.raises(graphad.GraphadError, match="line 1: 'size' holds '-1'"):
        scan(counted.assign(size=-1), weight="size")


def test_the_commands_work_and_a_burst_is_not_called_drift(tmp_path):
    past, new, model, page = (
        tmp_path / name for name in ("past.csv", "new.csv", "model", "r.html")
    )
    edges = NEXT
    for hour in range(10, 22):
        edges = with_rows(edges, [("x", "a1")] * 500, f"2025-03-05 {hour}:30")
    PAST.to_csv(past, index=False)
    edges.to_csv(new, index=False)
    run("train", past, "--window", "1h", "--epochs", 2, "-o", model)
    assert "240 time windows" in run("inspect", past, "--window", "1h").stdout
    said = run("score", model, new).stderr
    assert "burst" in said
    run("explain", model, new, "-o", page, "--top", 3)
    assert "Timeline" in (text := page.read_text())
    assert "a pair never seen before" in text
    assert "drift" not in said + text
    assert "as a whole" not in text
    assert "has seen what followed" in run("score", model, past).stderr
    assert "windows of 1h" in failure("score", model, new, "--window", "1d")
    run("embed", model, new, "-o", tmp_path / "e.npz")
    assert np.load(tmp_path / "e.npz")["id"][0] == "2025-03-03T00:00:00"
    (tmp_path / "v.csv").write_text("id,verdict\n2025-03-05 10:00,normal\n")
    run("update", model, new, "--verdicts", tmp_path / "v.csv", "-o", tmp_path / "better")
    before, after = (
        by_id(score(m, new))["2025-03-05T15:00:00"] for m in (model, tmp_path / "better")
    )
    assert after < before / 2


def test_evaluate_takes_labels_from_rows_or_a_table_and_trains_on_the_past():
    edges = with_rows(NEXT, [("x", "a1")] * 200, "2025-03-07 10:30")
    from_rows = graphad.read(edges.assign(label=edges.source == "x"), window="1h")
    assert from_rows.label_counts() == {"false": 119, "true": 1}
    labels = pd.DataFrame(
        {"hour": [name[:16] for name in from_rows.ids], "label": from_rows.labels}
    )
    data = graphad.read(edges, window="1h", labels=labels)
    assert data.labels.tolist() == from_rows.labels.tolist()
    for protocol, sizes in (("pile", [120, 120]), ("half", [60, 60])):
        runs = graphad.evaluate(
            data, ["multisphere", "count"], protocol=protocol, seeds=1, settings={"epochs": 1}
        )
        assert runs[["n_train", "n_test", "auroc"]].to_numpy().tolist() == [[*sizes, 1]] * 2


def test_ordinary_traffic_at_an_hour_that_is_always_silent_is_found():
    edges = PAST[PAST.time.dt.hour.between(8, 18) | (PAST.time.dt.floor("h") == "2025-02-25 03:00")]
    assert by_id(scan(edges)).idxmax() == "2025-02-25T03:00:00"


def test_the_history_has_every_window_but_the_known_anomalies(detector):
    assert any(line.startswith("history: 240 windows") for line in detector.describe())
    taught = graphad.WindowDetector(window="1h", epochs=1).fit(NEXT, verdicts={HOUR: True})
    assert any(line.startswith("history: 119 windows") for line in taught.describe())
    assert by_id(taught.score_table(NEXT[IN_HOUR]))[HOUR] > taught.threshold_


def test_days_beside_clock_times_and_bare_digits_are_read_whole():
    expected, spelled = graphad.read(NEXT, window="1h").ids, NEXT.time.dt.strftime
    assert (
        graphad.read(NEXT.assign(date=spelled("%Y-%m-%d"), time=spelled("%H:%M")), window="1h").ids
        == expected
    )
    for form in ("%Y%m%d%H%M", "%Y%m%d%H%M%S"):
        assert graphad.read(NEXT.assign(time=spelled(form)), window="1h").ids == expected


def test_a_zone_that_training_lacked_is_pointed_out(detector):
    with pytest.warns(graphad.GraphadWarning, match="a zone"):
        detector.anomaly_score(NEXT.assign(time=NEXT.time.dt.tz_localize("Asia/Tokyo")))


@pytest.mark.parametrize("placeholder", ["9999-12-31 23:59:59", "0001-01-01 00:00:00"])
def test_a_placeholder_date_does_not_stop_the_report(placeholder, monkeypatch, tmp_path):
    labels = []
    monkeypatch.setattr("graphad.report.charts.tidy", lambda ax, x, y: labels.append(x) or ax)
    edges = NEXT.assign(time=[placeholder, *NEXT.time[1:].astype(str)])
    graphad.scan(edges, window="1h", epochs=0, top=2, report=tmp_path / "report.html")
    assert "1 in far years are not drawn" in " ".join(labels)


def test_an_input_that_makes_one_record_is_told_what_to_change():
    for options, advice in (({}, "--per node"), ({"window": "500w"}, "shorter --window")):
        with pytest.raises(graphad.GraphadError, match=advice):
            graphad.scan(NEXT, **options)
