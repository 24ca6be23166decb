"""Seeded properties of every reader: what is written is read back, and damage never crashes."""

import csv
import io
import shutil

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
from hypothesis import example, given, settings
from hypothesis import strategies as st
from rdkit import Chem

import graphad
from helpers import INPUTS, SAMPLES, A, B, C, trees

names = st.text("abzXYZ019 ,;\"'=#|é-_", min_size=1, max_size=8).map("n{}n".format)
molecules = st.lists(st.tuples(st.sampled_from([A, B, C, "CC#N", "NO"]), names), min_size=1)
edge_lists = st.lists(st.tuples(*[st.integers(0, 5)] * 2), min_size=1, max_size=8)
damage = st.lists(
    st.tuples(
        st.floats(0, 1),
        st.integers(0, 40),
        st.binary(max_size=4) | st.sampled_from([b"\n", b",", b'"', b"-1", b"9" * 12, b"\0"]),
    ),
    min_size=1,
    max_size=3,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("written")


@given(
    rows=molecules,
    delimiter=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n"]),
)
def test_a_table_of_molecules_is_read_back(folder, rows, delimiter, encoding, ending):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=ending).writerows(
        [("SMILES", "ID"), *rows]
    )
    (path := folder / "table.csv").write_bytes(text.getvalue().encode(encoding))
    assert [(record.sample, record.id) for record in graphad.read(path)] == rows


@given(rows=molecules, gap=st.sampled_from([" ", "\t"]))
def test_smiles_lines_are_read_back(folder, rows, gap):
    (path := folder / "lines.smi").write_text("\n".join(map(gap.join, rows)), "utf-8")
    assert [(record.sample, record.id) for record in graphad.read(path)] == rows


@given(rows=molecules, broken=st.sets(st.integers(0, 4)))
def test_a_broken_sdf_record_costs_only_itself(folder, rows, broken):
    blocks = [name + Chem.MolToMolBlock(Chem.MolFromSmiles(smiles)) for smiles, name in rows]
    blocks = [b[: b.index("V2000") + 6] if at in broken else b for at, b in enumerate(blocks)]
    (path := folder / "records.sdf").write_text("$$$$\n".join(blocks), "utf-8")
    data = graphad.read(path)
    assert data.ids == [name for _, name in rows]
    assert set(data.errors) == broken & set(range(len(rows)))


@given(groups=st.dictionaries(names, edge_lists, min_size=1, max_size=4), order=st.randoms())
def test_a_shuffled_edge_table_is_read_back(folder, groups, order):
    rows = [(name, f"0{u}", f"0{v}") for name, edges in groups.items() for u, v in edges]
    order.shuffle(rows)
    pd.DataFrame(rows, columns=["group", "src", "dst"]).to_csv(folder / "edges.csv", index=False)
    data = graphad.read(folder / "edges.csv")
    assert data.ids == list(dict.fromkeys(name for name, _, _ in rows))
    found = [(r.id, *ends) for r in data for ends in r.sample.node_ids[r.sample.edges].tolist()]
    assert sorted(found) == sorted(rows)


@given(graphs=st.lists(edge_lists, min_size=1, max_size=4))
def test_a_tu_folder_is_read_back(folder, graphs):
    (place := folder / "tu").mkdir(exist_ok=True)
    edges = np.concatenate([np.array(found) + 1 + 6 * at for at, found in enumerate(graphs)])
    np.savetxt(place / "G_A.txt", edges, "%d", ", ")
    np.savetxt(place / "G_graph_indicator.txt", np.arange(6 * len(graphs)) // 6 + 1, "%d")
    assert [list(map(tuple, r.sample.edges.tolist())) for r in graphad.read(place)] == graphs


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """A file of each format, in a copy that tests may damage."""
    place = tmp_path_factory.mktemp("originals")
    shutil.copytree(INPUTS, place, dirs_exist_ok=True)
    rows, (tree,) = np.arange(12.0).reshape(4, 3), trees(1)
    pd.read_csv(SAMPLES / "candidates.csv").head().to_parquet(place / "table.parquet")
    nx.write_gml(tree, place / "tree.gml")
    nx.write_edgelist(tree, place / "tree.edgelist")
    (place / "tree.json").write_text(
        '{"nodes":[{"id":1},{"id":2}],"links":[{"source":1,"target":2}]}'
    )
    np.save(place / "rows.npy", rows)
    np.savez(place / "rows.npz", X=rows, y=[0, 1, 0, 1])
    scipy.io.savemat(place / "rows.mat", {"X": rows})
    (place / "images-idx3-ubyte").write_bytes(bytes([0, 0, 8, 3, *[0, 0, 0, 2] * 3, *range(8)]))
    shutil.make_archive(place / "plain", "zip", INPUTS / "tu", "PLAIN")
    return place


@pytest.mark.parametrize(
    "name",
    [
        *(
            "smiles/names.smi",
            "smiles/cxsmiles.smi",
            "smiles/clean.smi.gz",
            "sdf/same_molecule.sdf",
        ),
        *("smiles/spreadsheet_export.csv", "smiles/utf16_export.txt", "smiles/workbook.xlsx"),
        *("edges/payments.csv", "edges/awkward_ids.csv", "edges/several_graphs.graphml"),
        *("tables/new_rows.csv", "table.parquet", "tree.gml", "tree.edgelist", "tree.json"),
        *("rows.npy", "rows.npz", "rows.mat", "images-idx3-ubyte", "plain.zip"),
        *("tu/PLAIN", "tu/ATTRS_NAN", "ogb/ogbg_moltiny", "images/mixed", "edges/per_file"),
        *(f"exports/graphs/sample.{suffix}" for suffix in ("gexf", "net", "mtx", "g6")),
        *(
            f"exports/graphs/{name}"
            for name in ("ring.adjlist", "snap.txt", "numpy_weights.edgelist")
        ),
        *("exports/graphs/edge_index.npz", "exports/graphs/links_by_name.json"),
        *("exports/molecules/inchi_only.csv", "exports/molecules/ethanol.mol2"),
        *("exports/tables/parts.arff", "exports/tables/r_write_table.txt"),
    ],
)
@settings(max_examples=40)
@given(edits=damage, choice=st.integers(0, 99))
@example(edits=[(0, 10**9, b"")], choice=0)
def test_damage_gives_records_or_a_one_line_error(originals, name, edits, choice):
    files = sorted(p for p in (originals / name).rglob("*") if p.is_file()) or [originals / name]
    path = files[choice % len(files)]
    content = path.read_bytes()
    for place, removed, added in edits:
        start = int(place * len(content))
        content = content[:start] + added + content[start + removed :]
    # Moved aside, since ext4 waits for the disk when a file is written over.
    kept = path.rename(originals / "intact")
    path.write_bytes(content)
    try:
        data = graphad.read(originals / name)
        batches = list(data.batches(device="cpu"))
        assert sum(map(len, batches)) + len(data.errors) == len(data)
        assert all(getattr(batch, "node_features", batch).isfinite().all() for batch in batches)
        assert all(cause and "\n" not in cause for cause in data.errors.values())
    except graphad.GraphadError as error:
        assert "\n" not in str(error)
        assert str(originals) in str(error) or "no column can be a feature" in str(error)
    finally:
        path.unlink()
        kept.rename(path)


@given(
    rows=st.lists(st.sampled_from([A, B, C]), min_size=30, max_size=40),
    line=st.integers(5, 25),
    junk=st.text("xyz(),;=[]19 ", min_size=1, max_size=12),
    suffix=st.sampled_from(["smi", "csv"]),
)
def test_a_damaged_line_changes_no_other_record(folder, rows, line, junk, suffix):
    records = [(smiles, f"m{number}") for number, smiles in enumerate(rows)]
    lines = [("," if suffix == "csv" else " ").join(record) for record in records]
    lines[line] = f"?{junk}{lines[line]}"
    header = ["smiles,id"] if suffix == "csv" else []
    (path := folder / f"damaged.{suffix}").write_text("\n".join([*header, *lines]))
    data = graphad.read(path)
    assert list(data.errors) == [line]
    found = [(record.sample, record.id) for record in data]
    assert found[:line] + found[line + 1 :] == records[:line] + records[line + 1 :]
