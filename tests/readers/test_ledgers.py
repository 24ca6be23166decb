"""Ledgers and logs as they are exported give the result of the same data written plainly."""

import json
import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphad
from helpers import INPUTS, assert_identical, failure, run

LEDGERS = INPUTS / "ledgers"
STREAM, TABLE, EDGES = (LEDGERS / "clean" / f"{name}.csv" for name in ("stream", "table", "edges"))
HOURS, NODES = {"window": "1h"}, {"per": "node"}


def scan(data, **options):
    table = graphad.scan(data, **options).dropna(subset="anomaly_score")
    return table.set_index("id").anomaly_score


@cache
def clean(path):
    return scan(path, **{STREAM: HOURS, EDGES: NODES, TABLE: {}}[path])


def cells(data, column):
    (network, _), *_ = (record.sample for record in data)
    return network.edge_columns[column].tolist()


def times_read(data, **options):
    records = graphad.read(data, **HOURS | options)
    timeline = records[0].sample.whole.timeline
    return timeline.calendar.spell(timeline.seconds)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("ledger") / "ledger.csv"


@pytest.mark.parametrize(
    "name",
    [
        path.relative_to(LEDGERS)
        for path in sorted(LEDGERS.glob("time_*/*"))
        if path.stem != "steps"
    ],
    ids=str,
)
def test_times_give_the_windows_of_the_clean_stream(name):
    hours = [time[:13] for time in times_read(LEDGERS / name)]
    assert hours == [time[:13] for time in pd.read_csv(STREAM).time]
    scores = scan(LEDGERS / name, **HOURS)
    assert scores.idxmax()[:19] == "2025-03-18T21:00:00"
    has_zone = name.stem in ("apache", "packet_capture", "filetime")
    assert scores.index.str.endswith("Z").all() == has_zone


def test_the_summary_gives_the_dialect_and_the_first_and_last_time():
    text = run("inspect", STREAM, "--window", "1h").stdout
    assert "dialect: encoding utf-8, delimiter comma, header on line 1, decimal point" in text
    assert f"times: 2025-03-12T03:28:35 to {pd.read_csv(STREAM).time.max()}" in text


def test_steps_make_windows_of_steps():
    steps = LEDGERS / "time_numbers" / "steps.csv"
    assert "--window 1step" in failure("scan", steps, "--window", "1h", "--time", "step")
    assert scan(steps, window="1step").idxmax() == "28"
    assert graphad.read(steps, window="24steps").ids == ["0", "24", "48"]


@pytest.mark.parametrize("first", [18_000_000, 2_460_746.5, 2020, 763_000])
def test_numbers_that_are_no_dates_are_refused(first):
    edges = pd.DataFrame({"time": first + np.arange(60), "source": "a", "target": "b"})
    with pytest.raises(graphad.GraphadError, match=r"'time' holds .* which are no dates"):
        graphad.read(edges, window="1s")
    assert len(graphad.read(edges, window="1s", time_format="%s")) == 60


def test_a_clock_is_never_dropped():
    edges = pd.read_csv(LEDGERS / "time_columns" / "two_dates_and_clock.csv")
    expected = times_read(STREAM)
    assert times_read(edges.assign(date=pd.to_datetime(edges.date))) == expected
    assert times_read(edges, time="time") == times_read(edges, time="date") == expected
    renamed = edges.rename(columns={"date": "booked", "time": "at"})
    with pytest.raises(graphad.GraphadError, match=r"'booked', 'value_date'.*--time"):
        times_read(renamed)
    assert times_read(renamed, time="booked,at") == expected
    with pytest.raises(graphad.GraphadError, match="no time of day"):
        times_read(edges.drop(columns="time"))


def test_day_against_month_is_asked_for_and_then_remembered(tmp_path):
    edges = pd.read_csv(STREAM, parse_dates=["time"])
    written = edges.assign(time=edges.time.dt.strftime("%d/%m/%Y %H:%M"))
    today = written[edges.time.dt.day == 12]
    with pytest.raises(graphad.GraphadError, match="--time-format %d/%m/%Y or"):
        times_read(today)
    assert times_read(today, time_format="%m/%d/%Y")[0] == "2025-12-03T03:28:00"
    graphad.WindowDetector(**HOURS).fit(written).save(tmp_path / "model")
    assert graphad.load_model(tmp_path / "model").score_table(today).id[0] == "2025-03-12T03:00:00"


def test_a_table_reads_its_dates_by_one_order(path):
    days = pd.Series(pd.date_range("2025-03-01", periods=40))
    rows = pd.DataFrame({"x": np.arange(40) % 7.5, "day": days.dt.strftime("%d.%m.%Y")})
    detector = graphad.TableDetector(features=["x", "day"]).fit(rows)
    expected = detector.anomaly_score(rows.assign(day=days))
    assert_identical(detector.anomaly_score(rows[:5]), expected[:5])
    rows[:5].to_csv(path, index=False)
    assert graphad.read(path, time_format="%d.%m.%Y")[1].sample.values[1] == "2025-03-02T00:00:00"


@given(
    seed=st.integers(0, 999),
    date=st.sampled_from(
        [
            "%Y-%m-%d",
            "%Y/%m/%d",
            "%d.%m.%Y",
            "%m/%d/%Y",
            "%d/%m/%y",
            "%d-%b-%y",
            "%a, %d %b %Y",
            "%B %d, %Y",
            "%Y%m%d",
        ]
    ),
    clock=st.sampled_from(["%H:%M:%S", "%I:%M:%S %p", "%H:%M:%S.%f", "%H:%M:%S,123", "%H%M%S"]),
    is_parted=st.booleans(),
    delimiter=st.sampled_from(",;\t"),
)
def test_times_are_read_back(path, seed, date, clock, is_parted, delimiter):
    seconds = np.random.default_rng(seed).integers(60 * 86_400, size=80)
    times = pd.Series(pd.Timestamp("2024-02-10") + pd.to_timedelta(seconds, "s"))
    columns = {"time": times.dt.strftime(f"{date} {clock}")}
    if is_parted or clock == "%H%M%S":
        columns = {"date": times.dt.strftime(date), "time": times.dt.strftime(clock)}
    pd.DataFrame({**columns, "source": "a", "target": "b"}).to_csv(path, sep=delimiter, index=False)
    assert times_read(path) == times.dt.strftime("%Y-%m-%dT%H:%M:%S").tolist()


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("Wed Mar 12 03:28:35 +0100 2025", "2025-03-12T03:28:35+01:00"),
        ("[12/Mar/2025:03:28:35 -0700]", "2025-03-12T03:28:35-07:00"),
        ("20250312T032835Z", "2025-03-12T03:28:35Z"),
        ("March 12th, 2025 at 12:28 AM", "2025-03-12T00:28:00"),
        ("2025-03-12 03:28:35 CET", "2025-03-12T03:28:35+01:00"),
        ("2025年3月12日 03:28", "2025-03-12T03:28:00"),
        (638_773_469_150_000_000, "2025-03-12T03:28:35Z"),
        (20250312032835250, "2025-03-12T03:28:35"),
    ],
)
def test_other_spellings(written, expected):
    assert times_read(pd.DataFrame({"time": [written], "source": "a", "target": "b"})) == [expected]


@pytest.mark.parametrize("name", ["rupees", "zloty", "kilograms"])
def test_amounts_with_marks_rank_as_plain_numbers(name):
    assert_identical(scan(LEDGERS / "amounts" / f"{name}.csv"), clean(TABLE))


def test_signs_and_codes_of_currencies():
    for name in ("trailing_minus", "debit_credit"):
        data = graphad.read(LEDGERS / "amounts" / f"{name}.csv")
        assert [record.sample.values[1] for record in data[:2]] == ["70.65", "-68.26"]
        assert scan(data).idxmax() == "P08"
    assert_identical(scan(LEDGERS / "amounts" / "edges_currency_code.csv", **NODES), clean(EDGES))
    ends = "--source", "id.orig_h", "--target", "id.resp_h"
    text = run("inspect", LEDGERS / "amounts" / "ports.csv", "--per", "node", *ends).stdout
    assert "edge columns used: 'orig_bytes'\n" in text


@given(
    seed=st.integers(0, 999),
    mark=st.sampled_from(
        ["{}", "₹{}", "{} zł", "R$ {}", "CHF {}", "{} SEK", "Rs. {}", "{}kg", "{} m²", "{} widgets"]
    ),
    minus=st.sampled_from(["-{}", "{}-", "({})", "{} DR"]),
    digits=st.sampled_from([".,", ",.", ", ", ".'"]),
)
def test_amounts_are_read_back(path, seed, mark, minus, digits):
    numbers = (np.random.default_rng(seed).normal(size=30) * 10.0 ** (np.arange(30) % 7)).round(2)
    texts = (mark.format(f"{abs(n):,.2f}".translate(str.maketrans(".,", digits))) for n in numbers)
    texts = [minus.format(text) if n < 0 else text for n, text in zip(numbers, texts, strict=True)]
    pd.DataFrame({"source": "a", "target": "b", "amount": texts}).to_csv(path, index=False)
    assert cells(graphad.read(path, **NODES), "amount") == numbers.tolist()


def test_codes_are_no_amounts_and_doubtful_amounts_are_named():
    rows = pd.read_csv(TABLE)
    for code in ("CAD00{}", "E1{}.9", "Room {}", "{}D", "{} Mar"):
        coded = rows.assign(sort=[code.format(2 + n % 2) for n in range(30)])
        assert graphad.read(coded)[0].sample.values[2] == code.format(2)
    with pytest.warns(graphad.GraphadWarning, match="'amount' mixes 'EUR', 'USD'"):
        graphad.read(rows.assign(amount=rows.amount.astype(str) + [" EUR", " USD"] * 15))
    with pytest.warns(graphad.GraphadWarning, match="'amount' is mostly numbers"):
        scan(rows.assign(amount="~" + rows.amount.astype(str)))


@pytest.mark.parametrize(
    ("name", "plain", "line"),
    [("total", TABLE, 32), ("edges_total", EDGES, 122), ("edges_end_mark", EDGES, 122)],
)
def test_totals_and_end_marks_are_skipped_and_named(name, plain, line):
    with pytest.warns(graphad.GraphadWarning, match=f"skipped line {line} "):
        scores = scan(LEDGERS / "extra_rows" / f"{name}.csv", **NODES if plain is EDGES else {})
    assert_identical(scores, clean(plain))


def test_a_long_table_of_edges_loses_its_total_and_nothing_else(path):
    rng, size = np.random.default_rng(0), 300_000
    edges = pd.DataFrame(rng.integers(7_000, size=(size, 3)), columns=["group", "source", "target"])
    edges["amount"] = rng.integers(1, 99, size)
    path.write_text(f"{edges.to_csv(index=False)}Total,,,{edges.amount.sum()}\n")
    with pytest.warns(graphad.GraphadWarning, match=f"skipped line {size + 2} "):
        data = graphad.read(path)
    groups, graphs = edges.groupby("group", sort=False), data.block.samples
    assert data.ids == list(map(str, groups.size().index))
    amounts = np.add.reduceat(graphs.edge_columns["amount"], graphs.edge_offsets[:-1])
    assert amounts.tolist() == groups.amount.sum().tolist()


def test_units_and_the_total_of_a_table_of_nodes_are_skipped():
    data = graphad.read(LEDGERS / "extra_rows" / "units.csv")
    assert "skipped line 2, which holds units" in data.facts
    assert_identical(scan(data), clean(TABLE))
    assert len(graphad.read(EDGES, nodes=LEDGERS / "extra_rows" / "nodes_total.csv", **NODES)) == 30


def test_subtotals_go_and_a_record_that_is_no_sum_stays(path):
    rows = pd.read_csv(TABLE)

    def total(name, part):
        return pd.DataFrame([{"id": name, "amount": part.amount.sum().round(2)}])

    top, rest = rows[:12], rows[12:]
    pieces = [top, total("Subtotal", top), rest, total("North Total", rest), total("", rows)]
    for table in (pd.concat(pieces), pd.concat([total("Total", rows), rows])):
        table.to_csv(path, index=False)
        assert graphad.read(path).ids == rows.id.tolist()
    rows.replace("P30", "Total").to_csv(path, index=False)
    assert graphad.read(path).ids[-1] == "Total"
    path.write_text(
        "source,target,amount\n" + "".join(f"a{n},mule,10\n" for n in range(9)) + "mule,boss,90\n"
    )
    assert "boss" in graphad.read(path, **NODES).ids


@pytest.mark.parametrize("name", ["no_break_space", "hex_case"])
def test_one_id_in_two_spellings_is_one_node(name):
    assert_identical(scan(LEDGERS / "ids" / f"{name}.csv", **NODES), clean(EDGES))


def test_marks_for_no_id_and_doubtful_ids_are_named():
    with pytest.warns(graphad.GraphadWarning, match="skipped 3 rows with '-'"):
        data = graphad.read(
            LEDGERS / "ids" / "dash_for_no_address.csv", source="srcaddr", target="dstaddr", **NODES
        )
    assert len(data) == 30
    with pytest.warns(graphad.GraphadWarning, match="only in letter case"):
        assert len(graphad.read([("Ann", "bob"), ("ann", "bob")], **NODES)) == 3


def test_side_tables_match_ids_that_lost_their_zeros():
    ids = LEDGERS / "ids"
    with warnings.catch_warnings(action="error", category=graphad.GraphadWarning):
        data = graphad.read(ids / "padded_edges.csv", labels=ids / "unpadded_labels.csv", **NODES)
        nodes = graphad.read(ids / "padded_edges.csv", nodes=ids / "unpadded_labels.csv", **NODES)
    assert data.label_counts() == nodes.label_counts() == {"0": 27, "1": 3}
    assert scan(data, verdicts=ids / "unpadded_verdicts.csv")["007"] > scan(data)["007"]
    with pytest.warns(graphad.GraphadWarning, match="1 of its 2 ids match no record"):
        graphad.read(EDGES, labels=pd.DataFrame({"id": ["acct01", "x"], "label": 1}), **NODES)
    judged = scan(STREAM, verdicts=ids / "window_verdicts.csv", **HOURS)
    assert judged["2025-03-18T21:00:00"] > clean(STREAM).max()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("aromatic_nitrogen", ["c1ccc2[nH]ccc2c1", "Cn1cccn1", "O=c1cccc[nH]1"]),
        ("nitro_and_guanidine", ["Cc1ccc(cc1)[N+](=O)[O-]", "CCCNC(=N)N"]),
    ],
)
def test_mol2_as_open_babel_writes_it(name, expected, molecule_detector):
    table = molecule_detector.score_table(LEDGERS / "molecules" / f"{name}.mol2")
    assert_identical(table, molecule_detector.anomaly_score(expected))
    assert not table.message.any()


def test_a_force_fields_types_and_salts_of_listed_compounds(molecule_detector):
    errors = graphad.read(LEDGERS / "molecules" / "amber_types.mol2").errors
    assert ["force field's" in cause for cause in errors.values()] == [True, True]
    scores = molecule_detector.anomaly_score(LEDGERS / "molecules" / "salt_of_a_listed_base.smi")
    assert_identical(scores, scores[[0, 0, 0, 3, 3]])


@pytest.mark.parametrize("file", sorted((LEDGERS / "graph_files").iterdir()), ids=lambda p: p.name)
def test_pajek_and_graphml(file):
    (record,) = graphad.read(file)
    assert (record.sample.n_nodes, len(record.sample.edges)) == (
        (5, 4) if file.suffix == ".net" else (3, 2)
    )


def test_links_may_name_nodes_by_their_label(tmp_path):
    text = json.dumps(
        {"nodes": [{"label": n} for n in (2, 0, 1)], "links": [{"source": 2, "target": 0}]}
    )
    for spell in (
        str,
        lambda text: text.replace("2", '"a"').replace("0", '"b"').replace("1", '"c"'),
    ):
        (tmp_path / "graph.json").write_text(spell(text))
        (record,) = graphad.read(tmp_path / "graph.json")
        assert (record.sample.edges.tolist(), record.sample.node_columns) == ([[0, 1]], {})


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("shift_jis", ["東京", "大阪"]),
        ("gbk", ["北京", "上海"]),
        ("cp1251", ["Москва", "Казань"]),
        ("cp1252", ["café", "£ ¥ €"]),
        ("utf-16", ["Łódź", "東京"]),
    ],
)
def test_text_is_decoded(encoding, names, path):
    path.write_text("id,mass\n" + "".join(f"{name},7.1\n" for name in names * 20), encoding)
    assert graphad.read(path).ids[:2] == names


def test_flags_override_the_dialect(path):
    path.write_text("a,b,c\nmade,by,hand\nid:mass\nŁódź:1,5\nKraków:2,5\n", "cp1250")
    data = graphad.read(path, encoding="cp1250", delimiter=":", header_row=3)
    assert [[record.id, *record.sample.values] for record in data] == [
        ["Łódź", "1.5"],
        ["Kraków", "2.5"],
    ]
    assert (
        data.facts[0] == "dialect: encoding cp1250, delimiter ':', header on line 3, decimal comma"
    )
    path.write_text("ash,elm\nfir,oak\n")
    assert (len(graphad.read(path)), len(graphad.read(path, header_row="none"))) == (1, 2)
    for flag in ("--encoding", "--delimiter", "--header-row"):
        assert "wrong" in failure("inspect", path, flag, "wrong", status=2)


def test_a_quoted_cell_may_run_over_the_end_of_a_run_of_lines(path, monkeypatch):
    monkeypatch.setattr("graphad.support.limits.MAX_LINE_CHARACTERS", 40)
    rows = pd.DataFrame({"id": range(400), "note": ['a "b",\nc\n\nd', "plain"] * 200})
    rows.to_csv(path, index=False)
    data = graphad.read(path, keep=["note"])
    assert [record.fields["note"] for record in data] == rows.note.tolist()
    assert [record.line for record in data][-3:] == ["996", "997", "1001"]
