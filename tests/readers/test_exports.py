"""Files as other programs export them, and objects as other libraries hold them."""

import json
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from click.testing import CliRunner
from rdkit import Chem

import graphad
from graphad_cli.main import main
from helpers import INPUTS, A, B, C, assert_identical, error_rows, run, score, trees

EXPORTS = INPUTS / "exports"
GRAPHS, TABLES = EXPORTS / "graphs", EXPORTS / "tables"
SAMPLE, RINGS, PATH = [(6, 7)], [(4, 4), (5, 5), (6, 6)], [(4, 3)]


def sizes(detector, data):
    table = detector.score_table(data)
    return list(zip(table.n_nodes, table.n_edges, strict=True))


def features(detector):
    return [column.name for column in detector.model_.adapter.columns]


def table_model(data, **settings):
    return graphad.TableDetector(epochs=0, **settings).fit(data)


@pytest.mark.parametrize(
    "name",
    [
        *("joined_molfiles.sdf", "binary_strings.parquet", "pandas_series.csv", "inchi_only.csv"),
        *("source_and_target.csv", "id_first.smi", "blank_before_end.sdf", "r_write_table.tsv"),
    ],
)
def test_three_molecules_are_read(name, molecule_detector):
    data = graphad.read(EXPORTS / "molecules" / name)
    assert data.ids == (["0", "1", "2"] if "series" in name else ["M-1", "M-2", "M-3"])
    table = molecule_detector.score_table(data)
    assert_identical(table, molecule_detector.anomaly_score([A, B, C]))
    assert all(map(Chem.MolFromSmiles, table.smiles))


def test_joined_records_keep_their_fields_and_a_molfile_in_a_field_is_no_record(tmp_path):
    blocks = [f"m{n}{Chem.MolToMolBlock(Chem.MolFromSmiles(s))}" for n, s in enumerate((A, B))]
    (tmp_path / "a.sdf").write_text(
        f"{blocks[0]}> <lot>\n7\n\n{blocks[1]}> <lot>\n8\n\n> <old>\n{blocks[0]}\n$$$$\n"
    )
    assert [(r.id, r.fields["lot"]) for r in graphad.read(tmp_path / "a.sdf", keep="lot")] == [
        ("m0", "7"),
        ("m1", "8"),
    ]


def test_an_alias_is_an_error_unless_it_only_names_its_atom(molecule_detector, tmp_path):
    path = EXPORTS / "molecules" / "atom_alias.sdf"
    table = molecule_detector.score_table(path)
    assert error_rows(table) == [1]
    assert "alias 'NO2'" in table.message[0]
    (tmp_path / "named.sdf").write_text(path.read_text().replace("NO2", "C7"))
    assert not graphad.read(tmp_path / "named.sdf").errors


def test_mol2_is_read(molecule_detector):
    table = molecule_detector.score_table(EXPORTS / "molecules" / "ethanol.mol2")
    assert table[["id", "smiles"]].to_numpy().tolist() == [["ethanol", "CCO"]]
    assert_identical(table, molecule_detector.anomaly_score(["CCO"]))


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\r"])
def test_line_breaks_may_be_any_and_the_last_missing(line_break, molecule_detector, tmp_path):
    def resaved(path):
        (tmp_path / path.name).write_text(path.read_text().rstrip(), newline=line_break)
        return tmp_path / path.name

    table = molecule_detector.score_table(resaved(EXPORTS / "molecules" / "ethanol.mol2"))
    assert table.smiles.tolist() == ["CCO"]
    rows = graphad.read(resaved(TABLES / "parts.arff"))
    assert (len(rows), rows[0].sample.values.tolist()) == (60, [11.23, 49.5])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *((name, RINGS) for name in ("unusual_headers", "pandas_index")),
        *((name, SAMPLE) for name in ("tuple_nodes.edgelist", "snap.txt", "out.konect_sample")),
        *(
            (name, SAMPLE)
            for name in ("neo4j_relationships.csv", "edge_index.npz", "fraud_homo.mat")
        ),
        *((f"sample.{suffix}", SAMPLE) for suffix in ("gexf", "net", "mtx")),
        *(
            (name, [(5, 5)])
            for name in ("attribute_dicts.txt", "ring.adjlist", "nan_weight.edgelist")
        ),
        *((f"links_by_{way}.json", PATH) for way in ("name", "position")),
        *((f"{name}.gml", [(3, 2)]) for name in ("exponent", "repeated_edges", "nan")),
        ("sample.g6", [(6, 7), (5, 4), (7, 7)]),
    ],
)
def test_graphs_are_read_whole_with_or_without_a_model(name, expected, fitted):
    assert sizes(fitted("graph"), GRAPHS / name) == expected
    assert sizes(fitted("graph"), graphad.read(GRAPHS / name)) == expected


@pytest.mark.parametrize(
    ("name", "weights"),
    [
        ("attribute_dicts.txt", [0.5, 1.5, 2.5, 3.5, 4.5]),
        ("numpy_weights.edgelist", [1, 2, 3, 4, 5]),
        ("nan_weight.edgelist", [1, 1, np.nan, 1, 1]),
        ("exponent.gml", [1e-5, 0.5]),
        ("repeated_edges.gml", [1, 2, 0.5]),
        ("nan.gml", [np.nan, 0.5]),
    ],
)
def test_weights_are_as_written(name, weights):
    columns = graphad.read(GRAPHS / name)[0].sample.edge_columns
    np.testing.assert_array_equal(columns["weight"].astype(float), weights)
    assert set(columns) <= {"weight", "kind"}


def test_pairs_of_names_are_edges_to_a_graph_model(fitted):
    assert sizes(fitted("graph"), GRAPHS / "no_header.txt") == [(5, 5)]


def test_two_words_that_may_be_a_header_are_not_guessed_at(tmp_path):
    (tmp_path / "g.csv").write_text("giver,taker\nann,bo\nbo,cy\n")
    assert "--source and --target" in graphad.read(tmp_path).errors[0]
    assert graphad.read(tmp_path, source="giver", target="taker")[0].sample.n_nodes == 3


@pytest.mark.parametrize(
    ("name", "cause"), [("names_with_spaces.edgelist", "hold spaces"), ("nested.graphml", "nested")]
)
def test_a_graph_that_would_be_misread_is_an_error(name, cause):
    assert cause in graphad.read(GRAPHS / name).errors[0]


def test_no_node_is_invented(tmp_path):
    data = {"nodes": [{"id": "a"}, {"id": "b"}], "links": [{"source": "a", "target": "z"}]}
    (tmp_path / "g.json").write_text(json.dumps(data))
    (tmp_path / "g.graphml").write_text(
        '<graphml><graph><node id="a"/><edge source="a" target="z"/></graph></graphml>'
    )
    assert [
        e.count("'z', which are not among") for e in graphad.read(tmp_path).errors.values()
    ] == [1, 1]


def test_sides_that_share_ids_are_pointed_out_and_can_be_parted(fitted):
    path, ends = GRAPHS / "users_and_items.csv", {"source": "user", "target": "item"}
    assert any("--bipartite" in fact for fact in graphad.read(path, **ends).facts)
    assert sizes(fitted("graph"), graphad.read(path, bipartite=True, **ends)) == [(6, 6)]


def test_what_is_not_used_is_said():
    assert (
        "graph attributes in GRAPH_ATTRS_graph_attributes.txt"
        in run("inspect", GRAPHS / "GRAPH_ATTRS").stdout
    )


@pytest.mark.parametrize("named", [{}, {"label_column": "label"}])
def test_the_labels_of_nodes_are_those_of_their_records(named):
    folder = GRAPHS / "node_labels"
    for path, nodes in (
        (GRAPHS / "node_labels.graphml", None),
        (folder / "edges.csv", folder / "nodes.csv"),
        (folder / "edges.csv", pd.read_csv(folder / "nodes.csv")),
    ):
        data = graphad.read(path, nodes=nodes, per="node", **named)
        assert dict(zip(data.ids, data.labels, strict=True)) == {
            str(n): str(n // 5) for n in range(6)
        }
        assert "'label'" not in str(data.default_adapter().describe())


@pytest.mark.parametrize("name", ["fraud_network.mat", "fraud_homo.mat", "edge_index.npz"])
def test_a_network_in_arrays_has_its_labels(name):
    assert sum(graphad.read(GRAPHS / name, per="node").label_counts().values()) == 6


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("graphs/sparse_adjacency.npz", "SciPy sparse matrix"),
        ("graphs/sample.sif", "SIF"),
        ("tables/zeek_conn.log", "Zeek"),
        ("tables/w3c_access.log", "W3C"),
    ],
)
def test_a_format_that_is_not_read_is_named(name, format, fitted):
    for read in (graphad.read, fitted("graph").score_table):
        with pytest.raises(graphad.GraphadError, match=format):
            read(EXPORTS / name)


def test_other_formats_are_named_by_their_content(tmp_path):
    frame, path = pd.DataFrame({"a": [1, 2], "b": [3, 4]}), tmp_path / "data"
    writers = {
        "pickle": frame.to_pickle,
        "Feather": frame.to_feather,
        "HTML": frame.to_html,
        "orient='records'": frame.to_json,
    }
    for name, write in (
        writers | {"DOT": lambda p: p.write_text("digraph G {\n a -> b\n}")}
    ).items():
        write(path)
        with pytest.raises(graphad.GraphadError, match=name):
            graphad.read(path)


def test_a_small_file_cannot_declare_a_huge_graph(tmp_path):
    (tmp_path / "g.s6").write_bytes(b":~~~~~~~~\n")
    (tmp_path / "g.mtx").write_text(
        "%%MatrixMarket matrix coordinate real general\n2000000000 2000000000 1\n1 2 1\n"
    )
    assert [error.count("limit") for error in graphad.read(tmp_path).errors.values()] == [1, 1]


@pytest.mark.parametrize(
    ("name", "used"),
    [
        ("pandas_default.csv", "0 1 2"),
        ("pandas_two_columns.csv", "0 1"),
        *((name, "width mass") for name in ("repeated_index.csv", "parts.arff", "utc_suffix.csv")),
        *((f"{name}_index.parquet", "width mass") for name in ("repeated", "named", "two_level")),
        *((f"r_write_table{end}.txt", "width mass") for end in ("", "_labelled")),
        *((f"cell_says_{word}.csv", "width mass verdict") for word in ("outlier", "anomaly")),
        ("cell_says_sender.csv", "width mass role"),
        ("first_row_says_outlier.csv", "x0 x1 x2"),
    ],
)
def test_a_table_has_its_rows_and_its_features(name, used):
    data = graphad.read(TABLES / name)
    assert (len(data), data.errors, features(table_model(data))) == (60, {}, used.split())
    if name in ("parts.arff", "r_write_table_labelled.txt"):
        assert sorted(data.label_counts().values()) == [1, 59]


def test_an_index_gives_the_ids_and_is_a_feature_only_if_asked_for():
    path = TABLES / "named_index.parquet"
    assert graphad.read(path).ids == pd.read_parquet(path).index.astype(str).tolist()
    assert graphad.read(TABLES / "pandas_default.csv").ids[:2] == ["0", "1"]
    detector = table_model(path, features=["serial", "mass"])
    assert (features(detector), len(detector.anomaly_score(path))) == (["mass", "serial"], 60)
    assert features(
        table_model(pd.read_csv(TABLES / "utc_suffix.csv").rename_axis("n").reset_index())
    ) == ["width", "mass"]


def test_a_spreadsheet_error_is_an_error_row():
    with pytest.warns(graphad.GraphadWarning, match="skipped 1"):
        table = table_model(TABLES / "division_error.xlsx").score_table(
            TABLES / "division_error.xlsx"
        )
    assert error_rows(table) == [5]
    assert "#DIV/0!" in table.message[4]


@pytest.mark.parametrize("name", ["epoch_seconds", "epoch_milliseconds", "month_names"])
def test_later_rows_score_as_the_first(name, trained):
    model = trained(f"exports/tables/{name}.csv")
    first = score(model, TABLES / f"{name}.csv").anomaly_score[:10]
    assert_identical(score(model, TABLES / f"{name}_later.csv"), first)


@pytest.mark.parametrize(
    "form",
    [
        "%b %d, %Y",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%d%b%Y",
        "%B %Y",
        "%Y-%m",
        "%Y%m%d",
        "%s000000",
        "%d/%b/%Y:%H:%M:%S +0000",
    ],
)
def test_a_time_is_no_feature_however_it_is_written(form):
    times = pd.date_range("2024-01-01", periods=10, freq="40D").repeat(4)
    frame = pd.DataFrame(
        {"mass": np.sin(range(40)), "sold_at": [t.to_pydatetime().strftime(form) for t in times]}
    )
    assert features(table_model(frame.assign(revenue=np.geomspace(3e8, 3e9, 40)))) == [
        "mass",
        "revenue",
    ]


@pytest.mark.parametrize(("name", "time"), [("utc_suffix", "time"), ("month_names", "date")])
def test_a_time_can_be_asked_for(name, time):
    detector = table_model(TABLES / f"{name}.csv", features=[time, "width", "mass"])
    assert (detector.training_["skipped"], features(detector)[0]) == (0, time)


def test_further_pages_of_an_image_are_mentioned(fitted):
    assert (
        "3 pages" in fitted("image").score_table(EXPORTS / "images" / "three_pages.tif").message[0]
    )


class Data(SimpleNamespace):
    def __iter__(self):
        return iter(vars(self).items())


def test_graphs_come_from_sparse_matrices_and_pyg(fitted):
    graphs, detector = trees(3), fitted("graph")
    pyg = [Data(x=np.ones((len(g), 2)), edge_index=np.array(g.edges).T) for g in graphs]
    for objects in (pyg, list(map(nx.to_scipy_sparse_array, graphs))):
        assert_identical(
            detector.anomaly_score(graphad.read(objects)), detector.anomaly_score(graphs)
        )
    assert_identical(
        detector.anomaly_score(graphad.read(pyg[0])), detector.anomaly_score(graphs[:1])
    )


def test_bytes_and_other_libraries_tables_are_read():
    assert [record.sample for record in graphad.read([b"CCO", b"CCN"])] == ["CCO", "CCN"]
    frame = pd.DataFrame({"a": [1.5, 2], "b": [3.0, 4]})
    for table in (pa.table(frame), frame.to_records(index=False)):
        assert [record.sample.values.tolist() for record in graphad.read(table)] == [
            [1.5, 3],
            [2, 4],
        ]
    assert graphad.read([("a", "b"), ("b", "c")], per="node").ids == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("data", "advice"),
    [
        (scipy.sparse.eye(9).tocsr(), "toarray"),
        ([[1, 2], [3]], "differ in length"),
        ([object(), object()], "not a table"),
        (np.arange(9.0), "Reshape"),
        (7, "collection|not a table"),
    ],
)
def test_an_object_that_cannot_be_read_gets_advice(data, advice):
    for read in (graphad.read, graphad.TableDetector().fit):
        with pytest.raises(graphad.GraphadError, match=advice):
            read(data)


@pytest.mark.parametrize(
    ("top", "row", "used"),
    [
        (",price", "{n},{x}", "price"),
        (",b,c", "{x},{y},{x}", "Unnamed: 0|b|c"),
        ("a,level_1", "{x},{y}", "a|level_1"),
        ("# a b label", "{x} {y} 0", "a|b"),
        ("# a,b", "{x},{y}", "a|b"),
        ("country,2019,2020", "c{k},{x},{y}", "country|2019|2020"),
        ("Sensor readings", "s{k} {x} {y}", "x0|x1|x2"),
        ("", "{n},{x},{y}", "x1|x2"),
        ("revenue,mass", "15{k}0000000,{x}", "revenue|mass"),
    ],
)
def test_a_header_is_told_from_a_title_and_from_data(top, row, used, tmp_path):
    rows = [row.format(n=n, k=n * 7 % 10, x=n * 7 % 11 + 0.25, y=n % 5 + 0.5) for n in range(40)]
    (tmp_path / "table.txt").write_text("\n".join([top, *rows]))
    data = graphad.read(tmp_path / "table.txt")
    assert (len(data), features(table_model(data))) == (40, used.split("|"))


@pytest.mark.parametrize(
    "text", ["?,1.5\n2,2.5\n3,1\n4,1\n", "red,big\nred,small\nblue,big\nred,big\n"]
)
def test_a_first_row_of_data_is_no_header(text, tmp_path):
    (tmp_path / "table.csv").write_text(text)
    assert len(graphad.read(tmp_path / "table.csv")) == 4


@pytest.mark.parametrize("name", ["levels.csv", "levels.xlsx"])
def test_a_header_of_two_levels_is_refused(name, tmp_path):
    frame = (
        pd.DataFrame({"k": np.arange(30) % 9, "a": np.sin(range(30)), "b": 2.5})
        .groupby("k")
        .agg(["mean", "max"])
    )
    (frame.to_csv if name.endswith("csv") else frame.to_excel)(tmp_path / name)
    with pytest.raises(graphad.GraphadError, match="columns with levels"):
        graphad.read(tmp_path / name)


def test_more_dialects_of_graphs(fitted, tmp_path):
    (tmp_path / "a.net").write_text("*Vertices 4\n*Edges\n1 2\n2 3\n")
    (tmp_path / "b.edgelist").write_text("payer payee\nn1 n2\nn2 n3\n")
    assert sizes(fitted("graph"), tmp_path) == [(4, 2), (3, 2)]
    (tmp_path / "c.csv").write_text(":START_ID(User),:END_ID(Film)\n1,1\n1,2\n")
    assert any("--bipartite" in fact for fact in graphad.read(tmp_path / "c.csv").facts)
    assert sizes(fitted("graph"), nx.node_link_data(nx.path_graph(4), edges="edges")) == PATH


def test_masks_and_dictionaries_of_columns_are_heeded(fitted):
    assert (
        "missing"
        in fitted("table").score_table(np.ma.masked_equal([[0.0, 0, 0, -999]], -999)).message[0]
    )
    assert len(graphad.read({"a": [1, 2, 3], "b": [4, 5, 6]})) == 3
    frame = pd.DataFrame({"a": [1, 2], "b": [3, 4]})
    for data, advice in (
        ([frame, frame], "concat"),
        (frame.groupby("a"), "concat"),
        (["a.gml"], "folder"),
    ):
        with pytest.raises(graphad.GraphadError, match=advice):
            graphad.read(data)


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.mtx", "%%MatrixMarket matrix coordinate real symmetric\n3 3 1\n3 2 1J", "1 graph\n"),
        ("b.mtx", "%%MatrixMarket matrix coordinate real symmetric\n3 3 1\n3 2 1\0\n", "NUL"),
        ("c.edgelist", "{}\nc b {q\nb c {}\nc {}\n", "line 1: an edge needs two nodes"),
    ],
)
def test_a_damaged_file_crashes_no_reader(name, content, said, tmp_path):
    (tmp_path / name).write_text(content)
    assert said in CliRunner().invoke(main, ["inspect", str(tmp_path / name)]).output
