"""Learning from a reviewer: the verdict file, ``update``, ``--verdicts`` and ``updated``."""

from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import graphad
from freeze import FROZEN, SCORED
from graphad.readers.verdicts import read_verdicts
from graphad.support.spreadsheets import guarded
from helpers import (
    DETECTORS,
    INPUTS,
    METHODS,
    SAMPLES,
    assert_identical,
    discs,
    failure,
    planted,
    results,
    run,
    score,
    trees,
)
from streams import transfers

every_kind = pytest.mark.parametrize("kind", DETECTORS)


IDS = ["a", "b", "twin", "twin", "=sum", "7", "Zoé 2"]


@cache
def families(kind):
    """Two families of twelve oddities, which have nothing in common."""
    rng = np.random.default_rng(0)
    if kind == "molecule":
        ends = ("C(=O)O", "CO", "C(=O)N")
        return (
            [f"F{'C(F)(F)' * n}{end}" for n in range(6, 10) for end in ends],
            [f"{'C' * n}[Si](C)(C)O[Si](C)(C){end}" for n in range(3, 7) for end in ends],
        )
    if kind == "graph":
        return [nx.gnm_random_graph(12, 55, seed) for seed in range(12)], list(
            map(nx.star_graph, range(40, 52))
        )
    if kind == "table":
        return tuple(
            list(rng.normal(centre, 0.3, (12, 4))) for centre in ([6, 0, 0, 0], [0, -4, 4, 0])
        )
    stripes = np.tile(np.uint8([220, 220, 0, 0]), (16, 4)) + rng.integers(
        30, size=(12, 16, 16), dtype=np.uint8
    )
    return list(stripes), list(discs(12, 3) // 8)


def first(count, verdict):
    return dict.fromkeys(range(1, count + 1), verdict)


@every_kind
class TestEveryKind:
    def test_a_family_judged_normal_falls_and_another_stays(self, kind, fitted):
        (alarms, others), old = families(kind), fitted(kind)
        new, usual = (
            old.updated(alarms[::3], first(4, False)),
            np.median(old.anomaly_score(planted(kind)[1])),
        )
        before, after = (d.anomaly_score(alarms) - usual for d in (old, new))
        assert np.median(after / before) < 0.3
        assert (new.anomaly_score(others) - usual > 0.8 * (old.anomaly_score(others) - usual)).all()
        assert "which was judged normal" in repr(new.explain(alarms[1:2])[0])

    def test_known_anomalies_lift_their_like_and_are_cited(self, kind, fitted, tmp_path):
        (known, others), old, normal = families(kind), fitted(kind), planted(kind)[1]
        before = old.anomaly_score(known)
        new = old.updated(known, dict.fromkeys((1, 4, 7, 10), True))
        assert_identical(old.anomaly_score(known), before)
        assert new.is_anomaly(known + others).all()
        assert np.median(new.p_value(normal)) > 0.2
        (found,) = new.explain(known[3:4])
        assert "like the known anomaly 4" in repr(found)
        assert "like the known anomaly" not in repr(new.explain(others[:1])[0])
        assert_identical([found.anomaly_score], new.score_parts(known[3:4]).sum(axis=1))
        new.save(tmp_path / "model")
        loaded = graphad.load_model(tmp_path / "model").set_params(batch_size=3)
        assert_identical(loaded.anomaly_score(normal[::-1])[::-1], new.anomaly_score(normal))


@pytest.fixture(scope="module")
def subtle():
    """Anomalies of two sorts, the first of which lies well within the normal rows' spread."""
    rng = np.random.default_rng(0)
    normal, known, other = (
        rng.normal(size=(8000, 8)),
        rng.normal(size=(300, 8)) / 2,
        rng.normal(size=(300, 8)),
    )
    known[:, :2] += 1.5
    other[:, 5] -= 4
    return normal, known, other


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dirty", [False, True])
def test_ten_anomalies_teach_a_sort_and_keep_other_sorts_and_the_false_alarm_rate(
    subtle, method, dirty
):
    normal, known, other = subtle
    old = graphad.TableDetector(
        method=method, dirty=dirty, epochs=2, calibration_size=1000, false_alarm_rate=0.05
    )
    new = old.fit(normal[:3000]).updated(known, first(10, True))

    def auroc(detector, odd):
        scores = detector.anomaly_score(np.r_[normal[3000:4000], odd])
        return roc_auc_score(np.arange(len(scores)) >= 1000, scores)

    # A shell about a trimmed pile gives normal records a long tail, which a lesson must pass.
    least = 0.78 if dirty and method == "do2hsc" else 0.85
    assert auroc(new, known[10:]) > max(auroc(old, known[10:]) + 0.2, least)
    if method == "multisphere":
        assert auroc(new, other) > auroc(old, other) - 0.03
    assert 0.03 < new.is_anomaly(normal[3000:]).mean() < 0.07


def test_verdicts_add_up_and_a_later_one_wins(fitted, tmp_path):
    old, data = fitted("table"), [*families("table")[0], *families("table")[1]]
    old.updated(data, {1: True, 13: True}).save(tmp_path / "model")
    twice = graphad.load_model(tmp_path / "model").updated(data, {13: False, 14: False})
    once = old.updated(data, {14: False, 1: True, 13: False})
    assert "verdicts: 1 anomaly, 2 normal" in twice.describe()
    assert_identical(twice.anomaly_score(data), once.anomaly_score(data))


def test_a_known_anomaly_is_not_calibrated_on(fitted):
    old, train = fitted("table"), planted("table")[0]
    new = old.updated(train, first(100, True))
    assert 0 < len(new.model_.calibration.scores) < len(old.model_.calibration.scores)


@pytest.mark.parametrize("dirty", [False, True])
@pytest.mark.parametrize("count", [30, 1000])
def test_normal_verdicts_on_the_training_records_keep_the_false_alarm_rate(subtle, dirty, count):
    train, new = subtle[0][:1000], subtle[0][1000:]
    old = graphad.TableDetector(
        dirty=dirty, epochs=1, false_alarm_rate=0.05, calibration_size=500
    ).fit(train)
    verdicts = dict.fromkeys(np.argsort(-old.training_scores_)[:count] + 1, False)
    assert 0.025 < old.updated(train, verdicts).is_anomaly(new).mean() < 0.075


@pytest.mark.parametrize("dirty", [False, True])
def test_a_normal_verdict_does_not_excuse_a_far_wilder_record(subtle, dirty):
    rows = np.eye(8)[:1] * [[10], [10.2], [100]]
    detector = graphad.TableDetector(dirty=dirty, epochs=1).fit(subtle[0][:600])
    assert detector.updated(rows, {1: False}).is_anomaly(rows).tolist() == [False, False, True]


def test_a_known_anomaly_is_flagged_however_usual_and_others_stay_flagged(subtle):
    pile = np.r_[subtle[0][:500], subtle[0][500:520] + 9 * np.eye(8)[np.arange(20) % 8]]
    before = graphad.scan(pile, epochs=1)
    plain = int(before.row[before["rank"] == 400].item())
    after = graphad.scan(pile, epochs=1, verdicts={plain: True})
    assert after.is_anomaly[[plain - 1, *range(500, 520)]].all()


def test_a_known_anomaly_is_not_learned_as_normal():
    train, (odd, _) = planted("table")[0], families("table")
    verdicts = dict.fromkeys(range(151, 161), True)
    detector = graphad.TableDetector(epochs=1).fit(train + odd[:10], verdicts=verdicts)
    assert detector.training_["fitted"] + detector.training_["held_out"] == 150
    assert detector.score_parts(odd[10:])["columns"].min() > 5


def test_a_scan_with_verdicts_ranks_again():
    pile = [*trees(200), *families("graph")[0], *families("graph")[1]]
    verdicts = {201: True, 202: True, 214: False, 218: False, 222: False}
    table = graphad.scan(pile, epochs=1, verdicts=verdicts)
    assert sorted(table["rank"][200:212]) == list(range(1, 13))
    assert table.is_anomaly[200:212].all()
    before = graphad.scan(pile, epochs=1).anomaly_score
    assert (table.anomaly_score / before)[212:].median() < 0.3
    updated = graphad.GraphDetector(dirty=True, epochs=1).fit(pile).updated(pile, verdicts)
    assert_identical(updated.training_scores_, table.anomaly_score)


def test_update_writes_a_new_model_and_leaves_the_old_one(molecule_model, tmp_path):
    data, verdicts, new = tmp_path / "new.smi", tmp_path / "v.csv", tmp_path / "better"
    data.write_text(
        "".join(f"{s} m{at}\n" for at, s in enumerate([*families("molecule")[0], "C1C"]))
    )
    verdicts.write_text("id,verdict\nm0,normal\nm4,Normal\nm8,no\nm12,anomaly\nm1,\n")
    before, flags = molecule_model.read_bytes(), ["--verdicts", verdicts, "-o"]
    said = run("update", molecule_model, data, *flags, new).stderr
    assert "verdicts: 0 anomaly, 3 normal" in said
    assert "the verdict on 'm12' is not used: not valid SMILES" in said
    assert score(new, data).anomaly_score.median() < score(molecule_model, data).anomaly_score.min()
    for target in (molecule_model, verdicts):
        assert "one of the inputs" in failure("update", molecule_model, data, *flags, target)
    assert molecule_model.read_bytes() == before


def test_train_and_scan_take_verdicts(tmp_path):
    data = graphad.read(SAMPLES / "RINGS")
    odd = data.with_label(1).ids[:2]
    (path := tmp_path / "v.csv").write_text("id,verdict\n" + "".join(f"{i},1\n" for i in odd))
    flags = [SAMPLES / "RINGS", "--verdicts", path, "--epochs", 1]
    assert (
        "verdicts: 2 anomaly"
        in run("train", *flags, "--normal-label", 0, "-o", tmp_path / "m").stderr
    )
    assert (results(run("scan", *flags).stdout).set_index("id").is_anomaly[odd] == "true").all()


def test_a_model_that_kept_no_records_says_to_train_again(trained, tmp_path):
    (path := tmp_path / "v.csv").write_text("id,verdict\n1,normal\n")
    flags = [INPUTS / SCORED["table"], "--verdicts", path, "-o", tmp_path / "new"]
    for model, cause in (
        (FROZEN / "format-1" / "table-multisphere.graphad", "earlier release"),
        (trained("tables/normal.csv", "--no-reference"), "--no-reference"),
    ):
        said = failure("update", model, *flags)
        assert cause in said
        assert "train it again" in said


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id,verdict\na,anomaly\nb,normal\n", {0: True, 1: False}),
        ("Verdict;note;ID\r\n YES ;x;a\r\n;;7\r\nFALSE;;b\r\n", {0: True, 1: False}),
        ("id\tverdict\na\t1.0\nb\n7.0\t0\n", {0: True, 5: False}),
        (
            "row,id,verdict\n4,twin,anomaly\n3,twin,normal\n99,a,true\n",
            {0: True, 2: False, 3: True},
        ),
        ("id,verdict\nZoe\u0301\u00a02,anomaly\n", {6: True}),
        ("id,verdict\n'=sum,normal\n=sum,normal\n", {4: False}),
    ],
)
def test_verdict_files_as_people_write_them(text, expected, tmp_path):
    (path := tmp_path / "v.csv").write_text(text, "utf-8", newline="")
    assert read_verdicts(path, IDS, "data") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,verdict\na,anomaly\nb,no\na,normal", "line 4: the verdict on 'a' contradicts line 2"),
        (
            "id,verdict\na,maybe\nzz,normal",
            "line 2: 'maybe' is no verdict.*line 3: the id 'zz' is not in data",
        ),
        ("id,verdict\ntwin,normal", "line 2: the id 'twin' is in rows 3, 4 of data"),
        ("id,verdict\na,normal\n,normal", "line 3: the id '' is not in"),
        ("id,verdict\na,normal\nb,normal,anomaly\n7,no", "line 3: it has 3 fields"),
        ("id,verdict\na,", "there are no verdicts"),
        ("id,label\na,1", "there is no column 'verdict'"),
        ("id,verdict\n" + "a,1\n" * 5001, "more verdicts than the limit of 5,000"),
    ],
    ids=range(8),
)
def test_a_faulty_verdict_file_is_refused_with_its_lines(text, message, tmp_path):
    (path := tmp_path / "v.csv").write_text(text)
    with pytest.raises(graphad.GraphadError, match=f"v.csv: .*{message}"):
        read_verdicts(path, IDS, "data")


def test_verdicts_as_python_objects():
    frame = pd.DataFrame({"id": ["a", "b", 7], "verdict": [True, None, False]})
    for verdicts in (frame, frame.set_index("id").verdict, {"a": np.True_, 7: 0}):
        assert read_verdicts(verdicts, IDS, "data") == {0: True, 5: False}


@given(
    st.dictionaries(
        st.text("ab1 ,;'\"=-é", min_size=1).filter(str.strip), st.booleans(), min_size=1
    )
)
def test_any_id_comes_back_from_the_file_that_the_report_writes(tmp_path_factory, verdicts):
    rows = [
        (at + 1, guarded(i), "anomaly" if v else "normal")
        for at, (i, v) in enumerate(verdicts.items())
    ]
    frame, path = (
        pd.DataFrame(rows, columns=["row", "id", "verdict"]),
        tmp_path_factory.mktemp("v") / "v.csv",
    )
    frame.to_csv(path, index=False, quoting=1, encoding="utf-8-sig")
    assert read_verdicts(path, list(verdicts), "data") == dict(enumerate(verdicts.values()))


def test_evaluate_measures_known_anomalies_and_reviews(subtle):
    normal = subtle[0]
    frame = pd.DataFrame(np.r_[normal[:950], normal[950:1000] + 2.5 * np.eye(8)[0]]).add_prefix("x")
    frame["label"] = [0] * 950 + [1] * 50
    how = {
        "normal_label": 0,
        "seeds": 1,
        "settings": {"epochs": 1},
        "methods": ["multisphere", "knn"],
    }
    ours, rival = graphad.evaluate(frame, protocol="half", known=10, **how).to_dict("records")
    assert (ours["n_known"], ours["n_anomalies"], rival["n_anomalies"]) == (10, 40, 40)
    assert ours["auroc"] > ours["auroc_before"] + 0.05
    assert rival["auroc"] == rival["auroc_before"]
    ours, _ = graphad.evaluate(frame, protocol="pile", reviews=100, **how).to_dict("records")
    assert ours["finds"] > 1.5 * ours["finds_before"]


@pytest.mark.filterwarnings("error:cov")
def test_a_pile_may_be_judged_down_to_its_last_record():
    normal, _, odd = planted("table")
    pile = graphad.read(np.array([*odd, *normal[:58]]))
    verdicts = {name: at < 2 for at, name in enumerate(pile.ids[:-1])}
    detector = graphad.TableDetector(dirty=True, epochs=0).fit(pile, verdicts=verdicts)
    assert set(detector.anomaly_score(pile).argsort()[-2:]) == {0, 1}


def test_verdicts_that_teach_nothing_get_no_weight_and_the_run_says_so(subtle):
    normal = subtle[0]
    old = graphad.TableDetector().fit(normal[:2000])
    # The most ordinary rows, on opposite sides: each is unlike the other anomaly.
    rows = np.array([0.8 * np.ones(8), -0.8 * np.ones(8)])
    new = old.updated(rows, first(2, True))
    assert any(line.startswith("lesson:") and line.endswith("no weight") for line in new.describe())
    assert_identical(new.anomaly_score(normal[2000:2200]), old.anomaly_score(normal[2000:2200]))
    assert new.is_anomaly(rows).all()


def test_a_confirmed_account_stays_marked_in_a_later_file_until_it_is_cleared(tmp_path):
    first_month, second_month = transfers(), transfers(seed=1)
    graphad.NodeDetector().fit(transfers(seed=2)).updated(first_month, {"a7": True}).save(
        tmp_path / "model"
    )
    taught = graphad.load_model(tmp_path / "model")
    assert taught.score_table(second_month).set_index("id").is_anomaly["a7"]
    cleared = taught.updated(second_month, {"a7": False})
    assert "verdicts: 0 anomaly, 1 normal" in cleared.describe()


def test_an_anomaly_that_looks_like_many_normal_rows_does_not_condemn_them(subtle):
    normal, known, _ = subtle
    rows = np.r_[normal[:700], np.zeros((300, 8))]
    old = graphad.TableDetector().fit(rows)
    with pytest.warns(graphad.GraphadWarning, match="cannot be told from 300"):
        new = old.updated(np.r_[known[:9], rows[-1:]], first(10, True))
    assert new.is_anomaly(known[:9]).all()
    assert not new.is_anomaly(rows[-1:]).any()
