"""What pandas and NetworkX write, with their usual options, is read back as it was or refused."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st

import graphad

WORDS = ["normal", "outlier", "anomaly", "sender", "source", "group", "ash", "two words"]
TABLE_WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path),
    "plain.csv": lambda frame, path: frame.to_csv(path, index=False),
    "de.csv": lambda frame, path: frame.to_csv(path, sep=";", decimal=","),
    "quoted.csv": lambda frame, path: frame.to_csv(path, quoting=2),
    "r.tsv": lambda frame, path: frame.rename(lambda n: n + 1).to_csv(
        path, sep="\t", index_label=False
    ),
    "txt": lambda frame, path: frame.to_csv(path, sep=" ", index=False),
    "xlsx": lambda frame, path: frame.to_excel(path),
    "parquet": lambda frame, path: frame.rename(columns=str).to_parquet(path, index=True),
    "json": lambda frame, path: frame.to_json(path, orient="records"),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
}


def as_json(convert, **options):
    return lambda graph, path: path.write_text(json.dumps(convert(graph, **options)))


def as_table(**options):
    return lambda graph, path: nx.to_pandas_edgelist(graph).to_csv(path, **options)


# By suffix: the writer, and whether it keeps lone nodes, names and weights.
GRAPH_WRITERS = {
    "graphml": (nx.write_graphml, "lone names weights"),
    "gml": (lambda graph, path: nx.write_gml(graph, path, str), "lone names"),
    "gexf": (nx.write_gexf, "lone names weights"),
    "net": (nx.write_pajek, "lone names weights"),
    "g6": (nx.write_graph6, "lone"),
    "s6": (nx.write_sparse6, "lone"),
    "mtx": (lambda graph, path: scipy.io.mmwrite(path, nx.to_scipy_sparse_array(graph)), "lone"),
    "tab.adjlist": (
        lambda graph, path: nx.write_adjlist(graph, path, delimiter="\t"),
        "lone names",
    ),
    "json": (as_json(nx.node_link_data, edges="edges"), "lone names weights"),
    "adjacency.json": (as_json(nx.adjacency_data), "lone names weights"),
    "cyjs": (as_json(nx.cytoscape_data), "lone names weights"),
    "edgelist": (nx.write_edgelist, "names weights"),
    "txt": (nx.write_edgelist, "names weights"),
    "bare.edgelist": (lambda graph, path: nx.write_edgelist(graph, path, data=False), "names"),
    "comma.edgelist": (
        lambda graph, path: nx.write_edgelist(graph, path, delimiter=","),
        "names weights",
    ),
    "weighted.edgelist": (nx.write_weighted_edgelist, "names weights"),
    "csv": (as_table(), "names weights"),
    "tsv": (as_table(sep="\t", index=False), "names weights"),
}
NAMINGS = {"numbers": int, "words": lambda n: f"n{n}x", "spaced": lambda n: f"old {'abcdefghi'[n]}"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("written")


@pytest.mark.parametrize("suffix", TABLE_WRITERS)
@settings(max_examples=25)
@given(
    seed=st.integers(0, 999),
    sorts=st.lists(st.sampled_from("fiw"), min_size=1, max_size=4),
    is_named=st.booleans(),
)
def test_a_table_is_read_back(folder, suffix, seed, sorts, is_named):
    rng, size = np.random.default_rng(seed), 3 + seed % 12
    draws = {
        "f": lambda: rng.normal(size=size).round(2) + 0.0005,
        "i": lambda: rng.integers(2, 60, size),
        "w": lambda: rng.choice(WORDS, size),
    }
    frame = pd.DataFrame({at: draws[sort]() for at, sort in enumerate(["f", *sorts])})
    frame = frame.add_prefix("measure_") if is_named or suffix == "r.tsv" else frame
    TABLE_WRITERS[suffix](frame, path := folder / f"table.{suffix}")
    rows = [record.sample for record in graphad.read(path)]
    assert rows[0].columns == tuple(map(str, frame.columns))
    found = pd.DataFrame([list(row.values) for row in rows], columns=frame.columns)
    pd.testing.assert_frame_equal(found.astype(frame.dtypes), frame)


@pytest.mark.parametrize("suffix", GRAPH_WRITERS)
@settings(max_examples=20)
@given(seed=st.integers(0, 999), naming=st.sampled_from(list(NAMINGS)))
def test_a_graph_is_read_back_or_refused(folder, suffix, seed, naming):
    graph, (write, kept) = (
        nx.gnm_random_graph(4 + seed % 6, 3 + seed % 7, seed),
        GRAPH_WRITERS[suffix],
    )
    nx.set_edge_attributes(
        graph, {edge: 10.0 ** -(sum(edge) % 7) for edge in graph.edges}, "weight"
    )
    graph = nx.relabel_nodes(graph, NAMINGS[naming]) if "names" in kept else graph
    write(graph, path := folder / f"graph.{suffix}")
    data = graphad.read(
        path, **{"format": "edgelist"} if (suffix, naming) == ("txt", "spaced") else {}
    )
    if data.errors:
        assert naming == "spaced"
        assert "hold spaces" in data.errors[0]
        return
    found = data[0].sample
    names = np.array(range(found.n_nodes) if found.node_ids is None else found.node_ids).astype(str)
    edges = [frozenset(ends) for ends in names[found.edges].tolist()]
    expected = {frozenset(map(str, ends)): weight for *ends, weight in graph.edges(data="weight")}
    assert set(edges) == set(expected)
    assert found.n_nodes == len(graph) - ("lone" not in kept) * nx.number_of_isolates(graph)
    if "weights" in kept:
        assert dict(zip(edges, map(float, found.edge_columns["weight"]), strict=True)) == expected
