"""Cases: connected groups of surprising edges."""

import json
import re
from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import graphad
from helpers import METHODS, assert_identical, failure, results, run
from streams import by_id, shuffled, transfers

PAST = transfers(24 * 30, start="2025-02-01", accounts=1500, per_hour=15)
CLEAN = transfers(24 * 30, seed=1, accounts=1500, per_hour=15)


def rows(pairs, amounts, day, hours):
    times = pd.Timestamp("2025-03-03") + pd.to_timedelta(
        24 * day + np.linspace(0, hours, len(pairs)), "h"
    )
    ends = pd.DataFrame([(f"a{a}", f"a{b}") for a, b in pairs], columns=["source", "target"])
    return ends.assign(time=times.floor("s"), amount=amounts)


RING = [(n, (n + 1) % 6) for n in range(6)]
PLANTS = {
    "cycle": pd.concat(rows(RING, 1940 * 0.98 ** np.arange(6), day, 11) for day in (5, 12, 20)),
    "fan_in": rows([(n, 10) for n in range(11, 31)], 400.0, 8, 20),
    "fan_out": rows([(40, n) for n in range(41, 61)], 1.0, 14, 1),
    "pass_through": pd.concat(
        [
            rows([(70, n) for n in range(71, 78)], 800.0, 17, 2),
            rows([(n, 78) for n in range(71, 78)], 780.0, 17.2, 2),
        ]
    ),
    "dense_block": rows([(a, b) for a in range(100, 112) for b in range(120, 128)], 55.0, 23, 40),
    "burst": rows([(130, 131)] * 40, 55.0, 26, 1),
    "single": rows([(140, 141)], 90_000.0, 2, 0),
}
PLANTED = pd.concat([CLEAN, *PLANTS.values()], ignore_index=True)


@cache
def scanned():
    return graphad.scan(PLANTED, per="case")


@cache
def trained():
    return graphad.CaseDetector().fit(PAST)


def case_of(table, pattern):
    """The row of the case that holds most of a planted group, and how well it matches."""
    group = set(PLANTS[pattern][["source", "target"]].to_numpy().ravel())
    members = table.members.map(json.loads).map(set)
    matches = members.map(lambda found: len(found & group) / len(found | group))
    return table.loc[matches.idxmax()], matches.max()


@pytest.mark.parametrize("pattern", PLANTS)
def test_a_planted_group_is_one_flagged_case_with_its_pattern(pattern):
    for table in (scanned(), trained().score_table(PLANTED)):
        case, match = case_of(table, pattern)
        assert match >= 0.75
        assert (case.pattern, case.is_anomaly) == (pattern, True)


def test_a_network_with_nothing_planted_gets_few_flags():
    assert graphad.scan(CLEAN, per="case").is_anomaly.mean() <= 0.04
    assert trained().is_anomaly(CLEAN).sum() <= 6


def test_the_reasons_can_be_checked_against_the_file():
    found = {each.id: each.causes for each in trained().explain(PLANTED)}
    table = trained().score_table(PLANTED)
    cycle, fan, passed = (
        found[case_of(table, name)[0].id] for name in ("cycle", "fan_in", "pass_through")
    )
    assert (
        cycle[0]
        == "1,940 from a0 went round 6 accounts in 11 hours, and it went round 3 times in all"
    )
    assert "a10 received 20 edges from 20 accounts in 20 hours, with a total amount of 8,000" in fan
    assert any(text.startswith("7 accounts received 5,600 and passed on 5,460") for text in passed)


def test_neither_the_order_of_rows_nor_saving_changes_a_case(tmp_path):
    again = graphad.scan(shuffled(PLANTED), per="case")
    assert again.id.tolist() == scanned().id.tolist()
    assert_identical(again, scanned().anomaly_score)
    trained().save(tmp_path / "model")
    loaded = graphad.load_model(tmp_path / "model")
    pd.testing.assert_frame_equal(
        loaded.score_table(shuffled(PLANTED)), trained().score_table(PLANTED)
    )


def test_what_happens_later_changes_no_earlier_case():
    early = trained().score_table(PLANTED[PLANTED.time < "2025-03-15"])
    whole = by_id(trained().score_table(PLANTED))
    for pattern in ("single", "fan_in"):
        case = case_of(early, pattern)[0]
        assert_identical([case.anomaly_score], [whole[case.id]])


def test_a_hub_and_a_payroll_are_dull_and_join_no_cases():
    rng = np.random.default_rng(0)
    sales = rows(
        [(n, 9000) for n in rng.integers(1500, size=6000)], rng.lognormal(4, 0.5, 6000), 0, 720
    )
    payroll = [
        rows([(9001, n) for n in range(200, 600)], 1500.0 + np.arange(400), day, 1)
        for day in (4, 11, 18, 25)
    ]
    table = graphad.scan(pd.concat([PLANTED, sales, *payroll]), per="case")
    assert not table.members[table.is_anomaly].str.contains('"a9001"').any()
    assert table.n_nodes.max() < 30


@pytest.mark.parametrize("method", METHODS[1:])
def test_the_papers_heads_rank_cases_too(method):
    table = graphad.scan(PLANTED, per="case", method=method)
    assert case_of(table, "dense_block")[0]["rank"] <= 20


def test_it_works_without_amounts_and_without_times():
    assert (
        case_of(graphad.scan(PLANTED.drop(columns="amount"), per="case"), "dense_block")[0]["rank"]
        == 1
    )
    network = nx.gnm_random_graph(1000, 4000, seed=0)
    network.add_edges_from(nx.complete_graph(9).edges)
    first = graphad.scan(network, per="case", top=1).iloc[0]
    assert len(set(json.loads(first.members)) & set(map(str, range(9)))) >= 7
    assert (first.pattern, first.is_anomaly) == ("dense_block", True)
    assert pd.isna(first.start)


def test_update_makes_a_new_habit_ordinary():
    def month(start, seed):
        edges = transfers(24 * 30, seed=seed, start=start, accounts=1500, per_hour=15)
        habit = edges[::40].assign(source="a1", target="a2", amount=900.0)
        return pd.concat([edges, habit])

    first, second = month("2025-03-03", 1), month("2025-04-02", 2)
    before, after = (
        detector.score_table(second) for detector in (trained(), trained().updated(first))
    )
    assert before.members[before.is_anomaly].str.contains('"a1", "a2"').any()
    assert not after.members[after.is_anomaly].str.contains('"a1", "a2"').any()


def test_the_commands_work_and_export_the_inputs_own_rows(tmp_path):
    past, new, model, edges, page = (
        tmp_path / name for name in ("past.csv", "new.csv", "model", "edges.csv", "r.html")
    )
    names = {"source": "Payer", "target": "Payee"}
    PAST.rename(columns=names).to_csv(past, index=False)
    PLANTED.assign(note="=1+1").rename(columns=names).to_csv(new, index=False)
    table = results(
        run("scan", new, "--per", "case", "--span", "3d", "--edges", edges, "--report", page).stdout
    )
    exported, fan = pd.read_csv(edges, parse_dates=["time"]), case_of(table, "fan_in")[0]
    assert list(exported) == ["case", "Payer", "Payee", "time", "amount", "note"]
    assert exported.groupby("case").size()[table.id].tolist() == table.n_edges.astype(int).tolist()
    assert (
        len(exported[exported.case == fan.id].merge(PLANTS["fan_in"].rename(columns=names))) == 20
    )
    assert (exported.note == "'=1+1").all()
    assert "when each edge happened" in page.read_text()
    run("train", past, "--per", "case", "-o", model)
    assert "within a span of" in run("inspect", model).stdout
    table = results(run("score", model, new, "--edges", edges).stdout)
    assert set(pd.read_csv(edges).case) == set(table.id)
    run("explain", model, new, "-o", page, "--top", 3)
    burst = case_of(table, "burst")[0]
    (tmp_path / "v.csv").write_text(f"id,verdict\n{burst.id},normal\n")
    run("update", model, new, "--verdicts", tmp_path / "v.csv", "-o", tmp_path / "better")
    assert (
        by_id(results(run("score", tmp_path / "better", new).stdout))[burst.id]
        < burst.anomaly_score / 2
    )
    assert "--per case" in failure("scan", new, "--per", "node", "--edges", edges, status=2)


def test_evaluate_labels_a_case_by_its_edges():
    data = graphad.read(PLANTED.assign(label=PLANTED.index >= len(CLEAN)), per="case")
    runs = graphad.evaluate(data, ["multisphere", "count"], seeds=1).set_index("method")
    assert runs.auroc["multisphere"] > 0.97


def test_a_network_with_no_case_says_so_and_succeeds(tmp_path):
    quiet, model = tmp_path / "quiet.csv", tmp_path / "model"
    PAST[:3].assign(time=PAST.time[:3] + pd.Timedelta(days=40), amount=55).to_csv(
        quiet, index=False
    )
    trained().save(model)
    for command in (["scan", quiet, "--per", "case"], ["score", model, quiet]):
        ran = run(*command)
        assert "there is no case" in ran.stderr
        assert ran.stdout.startswith("row,id,anomaly_score")
        assert ran.stdout.count("\n") == 1
    assert "no case" in run("explain", model, quiet, "-o", tmp_path / "r.html").stderr
    run("update", model, quiet, "-o", tmp_path / "later")
    with pytest.warns(graphad.GraphadWarning, match="no case"):
        assert trained().score_table(quiet).empty


def history_of(detector):
    return detector.model_.adapter.habits


def test_a_stray_time_neither_wipes_nor_freezes_the_history():
    def with_stray(edges):
        return pd.concat([edges, edges[:1].assign(time=pd.Timestamp("2027-01-01"))])

    first, second = CLEAN[:4000], CLEAN[4000:8000]
    expected = history_of(trained().updated(first).updated(second))
    found = history_of(trained().updated(with_stray(first)).updated(second))
    assert found.end == expected.end
    assert found.pair_events.sum() == pytest.approx(expected.pair_events.sum(), rel=0.01)
    assert history_of(graphad.CaseDetector().fit(with_stray(PAST))).end == history_of(trained()).end


@pytest.mark.parametrize("is_update", [False, True])
def test_a_known_anomaly_does_not_become_a_habit(is_update):
    edges = pd.concat([CLEAN.assign(is_fraud=0), PLANTS["fan_out"].assign(is_fraud=1)])
    fit = trained().updated if is_update else graphad.CaseDetector().fit
    with_label, without = (len(history_of(fit(e)).pairs) for e in (edges, edges.iloc[:, :-1]))
    assert without - with_label >= 18


def test_a_grown_network_without_times_adds_only_what_is_new():
    edges = CLEAN.drop(columns="time")
    better = graphad.CaseDetector().fit(edges[:5000]).updated(edges)
    assert 0.95 * len(edges) < history_of(better).pair_events.sum() <= len(edges) + 1


def test_an_undirected_hub_is_given_all_of_its_partners():
    edges = pd.concat([CLEAN, PLANTS["fan_out"]])
    detector = graphad.CaseDetector(directed=False, dirty=True).fit(edges)
    found = detector.explain(edges)
    assert re.search(
        r"a40 had 2\d \w+ with 2\d accounts", repr(max(found, key=lambda e: e.anomaly_score))
    )


def test_copies_of_a_row_make_no_two_cases_with_one_id():
    edges = CLEAN[:400].drop(columns="time")
    assert graphad.scan(pd.concat([edges, edges]), per="case").id.is_unique


def test_the_span_goes_by_the_column_of_times_and_no_other_dates():
    day = transfers(24, per_hour=60)
    opened = pd.Timestamp("2015-01-01") + pd.to_timedelta(np.arange(len(day)), "D")
    detector = graphad.CaseDetector(time="time").fit(day.assign(opened=opened)[["opened", *day]])
    assert "within a span of 1h" in "".join(detector.describe())


def test_a_network_without_amounts_keeps_near_the_false_alarm_rate():
    assert graphad.scan(CLEAN.drop(columns="amount"), per="case").is_anomaly.sum() <= 5


def test_blank_amounts_are_counted_in_a_warning():
    with pytest.warns(graphad.GraphadWarning, match="'amount' is blank on 100 of"):
        trained().score_table(CLEAN.assign(amount=CLEAN.amount.mask(CLEAN.index < 100)))


def test_no_flagged_case_is_cited_as_typical():
    detector = graphad.CaseDetector(dirty=True).fit(PLANTED)
    explanations = detector.explain(PLANTED)
    flagged = set(scanned().id[scanned().is_anomaly])
    assert not flagged & {cited.id for found in explanations for cited in found.neighbours}


def test_an_incident_in_an_update_does_not_hide_the_next():
    with pytest.warns(graphad.GraphadWarning, match="joined the history but not what counts"):
        detector = trained().updated(PLANTED)
    assert detector.threshold_ < 1.5 * trained().threshold_
    ring = rows([(200 + a, 200 + b) for a, b in RING], 1940 * 0.98 ** np.arange(6), 33, 11)
    later = transfers(24 * 7, seed=2, start="2025-04-02", accounts=1500, per_hour=15)
    table = detector.score_table(pd.concat([later, ring]))
    assert "cycle" in set(table.pattern[table.is_anomaly])


def test_a_late_week_joins_the_history_and_a_repeated_one_does_not():
    first, second = CLEAN[: 15 * 24 * 7], CLEAN[15 * 24 * 7 : 15 * 24 * 14]
    in_order, late = (
        trained().updated(a).updated(b) for a, b in ((first, second), (second, first))
    )
    assert np.array_equal(*(d.model_.adapter.habits.pairs for d in (in_order, late)))
    with pytest.warns(graphad.GraphadWarning, match="has seen every record"):
        assert late.updated(first).training_ == late.training_
