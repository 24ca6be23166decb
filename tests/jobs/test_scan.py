"""One pile with the anomalies inside: ``scan``, ``--dirty`` and ``training_scores_``."""

import hashlib
import json
from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from rdkit import Chem

import graphad
from graphad.evaluation.methods import pile_scores
from graphad.kinds.explaining import explain_chunk
from graphad.model.dirty.pile import estimated_calibration, normal_limit
from helpers import (
    DETECTORS,
    INPUTS,
    METHODS,
    OWN_SIZE,
    SAMPLES,
    assert_identical,
    discs,
    failure,
    planted,
    results,
    run,
    trees,
)

every_kind = pytest.mark.parametrize("kind", DETECTORS)
LIBRARY = [line.split()[0] for line in (SAMPLES / "library.smi").read_text().splitlines()]


@cache
def pile(kind):
    """380 normal records, and then 20 anomalies that are much alike."""
    if kind == "molecule":
        ends = ("C(=O)O", "S(=O)(=O)O", "CCO", "C(=O)N")
        return LIBRARY[:380] + [f"F{'C(F)(F)' * n}{end}" for n in range(6, 11) for end in ends]
    if kind == "graph":
        return trees(380) + [nx.gnm_random_graph(10, 30, seed) for seed in range(20)]
    if kind == "table":
        rows = np.random.default_rng(0).normal(size=(400, 6))
        return [*rows[:380], *(3.5 + rows[380:] / 10)]
    return [*discs(380), *(255 - discs(20, 1))]


@cache
def scanned(kind, count=400, seed=0):
    return graphad.scan(pile(kind)[:count], epochs=4, random_state=seed, **OWN_SIZE[kind])


@every_kind
class TestEveryKind:
    def test_anomalies_that_resemble_each_other_rank_first_and_are_flagged(self, kind):
        table = scanned(kind)
        assert (table["rank"][380:] <= 20).sum() >= 18
        assert table.is_anomaly[380:].sum() >= 18
        assert table.is_anomaly[:380].mean() <= 0.03

    def test_a_clean_pile_gets_few_flags(self, kind):
        assert scanned(kind, 380).is_anomaly.mean() <= 0.02

    def test_the_order_of_the_rows_changes_no_score(self, kind):
        order = np.random.default_rng(1).permutation(400)
        table = graphad.scan([pile(kind)[at] for at in order], epochs=4, **OWN_SIZE[kind])
        assert_identical(table, scanned(kind).anomaly_score[order])
        assert_identical(table.p_value, scanned(kind).p_value[order])

    def test_two_seeds_share_most_of_the_top(self, kind):
        first, second = (set(scanned(kind, seed=s).nsmallest(50, "rank").row) for s in (0, 1))
        assert len(first & second) >= 40

    def test_a_dirty_detector_has_the_scans_scores_and_explains_them(self, kind, tmp_path):
        DETECTORS[kind](dirty=True, epochs=4, **OWN_SIZE[kind]).fit(pile(kind)).save(
            tmp_path / "model"
        )
        detector = graphad.load_model(tmp_path / "model")
        assert_identical(detector.training_scores_, scanned(kind).anomaly_score)
        model, rows = detector.model_, [0, 1, 2, 399]
        chunk = model.adapter.pack_block(graphad.read(pile(kind))[rows].block)
        found = list(explain_chunk(model, chunk, 0.01, left_out=True))
        assert_identical([e.anomaly_score for e in found], detector.training_scores_[rows])
        assert all(e.neighbours and e.id not in [n.id for n in e.neighbours] for e in found)

    def test_a_few_copies_do_not_hide_and_a_quarter_is_common(self, kind):
        normal, odd = pile(kind)[:180], planted(kind)[2][0]
        odd = np.full(6, 5.0) if kind == "table" else odd
        few, many = (
            graphad.scan(normal + [odd] * count, epochs=1, **OWN_SIZE[kind]) for count in (8, 60)
        )
        assert sorted(few["rank"][180:]) == list(range(1, 9))
        assert few.is_anomaly[180:].all()
        assert not many.is_anomaly[180:].any()


def test_copies_that_are_written_differently_leave_the_order_without_effect():
    respelled = [Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(s), 1, 1)[0] for s in LIBRARY[:20]]
    renumbered = [nx.Graph(list(graph.edges)[::-1]) for graph in trees(20)]
    for records in (LIBRARY[:60] + respelled, trees(40) + renumbered):
        forward, backward = (graphad.scan(r, epochs=6) for r in (records, records[::-1]))
        assert_identical(backward[::-1], forward.anomaly_score)


def test_records_past_the_examples_are_scored_like_the_others(monkeypatch):
    monkeypatch.setattr("graphad.model.stages.reference.MAX_REFERENCE", 150)
    table = graphad.scan(pile("molecule"), epochs=1)
    assert (table["rank"][380:] <= 20).sum() >= 18


@pytest.mark.parametrize("method", METHODS[1:])
def test_the_papers_heads_scan_too(method):
    train, _, odd = planted("table")
    assert set(graphad.scan(train + odd, method=method, epochs=8, top=2).row) == {151, 152}


def test_a_category_of_one_row_counts_as_unseen():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=300), "metal": rng.choice(["tin", "zinc"], 300)})
    frame.loc[7] = 0.0, "wood"
    assert graphad.scan(frame, epochs=1, top=1).row.tolist() == [8]


def test_where_every_row_repeats_the_one_that_does_not_ranks_first():
    grid = [[x, y] for x in range(6) for y in range(6) if (x, y) != (2, 2)]
    table = graphad.scan(np.array(grid * 15 + [[2, 2]], float), epochs=1)
    assert table.row[table.is_anomaly].tolist() == [526]


@pytest.mark.parametrize("draw", ["normal", "exponential", "gumbel"])
@pytest.mark.parametrize("size", [300, 5000])
def test_the_share_flagged_follows_the_share_of_anomalies(draw, size):
    rng = np.random.default_rng(0)
    for share in (0, 0.03, 0.05, 0.15):
        scores, count = getattr(rng, draw)(size=size), int(share * size)
        scores[:count] += 30
        limit = normal_limit(scores, np.zeros(size, bool))
        flags = estimated_calibration(scores, limit, None).p_values(scores) <= 0.01
        assert flags[:count].all()
        assert flags[count:].mean() <= 0.02


def test_a_p_value_is_the_rank_among_the_other_records():
    scores = np.arange(200.0)
    found = estimated_calibration(scores, 300, None).p_values(scores)
    np.testing.assert_allclose(found, (200 - scores) / 200, atol=1e-4)


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scan")
    frame = pd.DataFrame({"smiles": [*LIBRARY[:60], "C1CC", "I[Pt](I)(I)I"], "rank": "own"})
    frame.rename(index="m{}".format).to_csv(path := folder / "pile.csv", index_label="id")
    files = {"report": "page.html", "save-model": "model", "summary": "run.json"}
    flags = [part for flag, name in files.items() for part in (f"--{flag}", folder / name)]
    return path, run("scan", path, "--epochs", 2, "--keep", "rank", *flags)


def test_the_command_writes_scores_columns_and_a_rank(job):
    table, model = results(job[1].stdout), job[0].with_name("model")
    scored = results(run("score", model, job[0]).stdout)
    assert list(table) == [*scored, "parent_smiles", "issues", "input_rank", "rank"]
    assert table.loc[60:, ["id", "status", "rank"]].to_numpy().tolist() == [
        ["m60", "error", ""],
        ["m61", "ok", "1"],
    ]
    assert sorted(table["rank"].drop(60).astype(int)) == list(range(1, 62))
    assert_identical(graphad.scan(job[0], epochs=2).drop(60), table.anomaly_score.drop(60))
    assert "read 62, scored 61, failed 1" in job[1].stderr
    summary = json.loads(job[0].with_name("run.json").read_text())
    assert summary["failed"] == 1
    assert summary["model"]["sha256"] == hashlib.sha256(model.read_bytes()).hexdigest()
    assert "unlike the rest of this set" in job[0].with_name("page.html").read_text()


def test_a_bare_report_flag_top_and_limit(job, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("scan", job[0], "--epochs", 0, "--top", 3, "--limit", 40, "-o", "top.sdf", "--report")
    found = list(Chem.SDMolSupplier("top.sdf"))
    assert [molecule.GetProp("rank") for molecule in found] == ["1", "2", "3"]
    assert (tmp_path / "report.html").read_text().count("<article") == 3


def test_scoring_the_training_records_says_so(molecule_model, tmp_path):
    trained = (INPUTS / "smiles/normal_257.smi").read_text().splitlines()[:7]
    (path := tmp_path / "mixed.smi").write_text("\n".join([*trained, "I[Pt]I other"]))
    said = run("score", molecule_model, path).stderr
    assert "trained on 7 of these 8 records" in said
    assert "graphad scan" in said
    path.write_text("I[Pt]I other")
    assert "trained on" not in run("score", molecule_model, path).stderr


@pytest.mark.parametrize(
    ("lines", "cause"),
    [(LIBRARY[:9], "too few records to rank"), (["CCO"] * 30, "all the records are the same")],
)
def test_a_pile_that_cannot_be_ranked_is_refused(lines, cause, tmp_path):
    (path := tmp_path / "pile.smi").write_text("\n".join(lines))
    assert f"pile.smi: {cause}" in failure("scan", path)


@pytest.mark.parametrize("flag", ["-o", "--report", "--save-model", "--summary"])
def test_no_output_replaces_the_pile(job, flag):
    assert "one of the inputs" in failure("scan", job[0], flag, job[0])


def test_the_pile_protocol_hides_a_twentieth_and_leaves_each_record_out():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(np.r_[rng.normal(size=(190, 3)), rng.normal(9, 3, (40, 3))]).add_prefix(
        "x"
    )
    frame["label"] = [0] * 190 + [1] * 40
    how = {"protocol": "pile", "normal_label": 0, "seeds": 1, "settings": {"epochs": 1}}
    runs = graphad.evaluate(
        frame, ["multisphere", "knn", "lof", "iforest"], contamination=0.05, **how
    )
    assert runs[["n_test", "n_anomalies"]].to_numpy().tolist() == [[200, 10]] * 4
    assert runs.precision_at_k.min() >= 0.9
    assert graphad.evaluate(frame, ["knn"], **how).n_anomalies.tolist() == [40]
    graphs = graphad.evaluate(SAMPLES / "RINGS", ["size", "wl-knn", "iforest", "as-clean"], **how)
    assert (graphs.n_anomalies / graphs.n_test).between(0.04, 0.06).all()


def test_a_tight_group_just_past_a_long_tail_is_not_taken_for_more_of_it():
    rng = np.random.default_rng(0)
    scores = np.r_[-np.log(np.linspace(0.002, 1, 475)), rng.normal(6.8, 0.1, 25)]
    assert (scores > normal_limit(scores, np.zeros(500, bool))).sum() in (25, 26)


def test_a_large_clean_model_scores_only_its_examples_unless_it_is_evaluated(monkeypatch):
    rows, how = graphad.read(pile("table")), {"epochs": 1}
    monkeypatch.setattr("graphad.model.stages.reference.MAX_REFERENCE", 100)
    whole = graphad.TableDetector(**how).fit(rows).training_scores_
    monkeypatch.setattr("graphad.model.fitting.MOST_CLEAN_RECORDS_SCORED", 200)
    detector = graphad.TableDetector(**how).fit(rows)
    assert np.isfinite(detector.training_scores_).sum() == 100
    assert_identical(pile_scores(detector, rows), whole)
