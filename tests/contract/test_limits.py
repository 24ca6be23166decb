"""Input past a stated limit is refused by name, and its neighbours are unaffected."""

import gzip
import os
import zipfile

import networkx as nx
import numpy as np
import pytest
from PIL import Image

import graphad
from graphad.nn.batching import SCORING_COST
from graphad.readers.molecules.sdf import MAX_RECORD_LINES
from graphad.readers.records import Graph
from graphad.readers.streams import InputFile
from graphad.support import limits
from helpers import INPUTS, SAMPLES, A, error_rows, failure, score, trees

CUBANE_LINK = "C12C3C4C1C5C2C3C45"


@pytest.mark.parametrize(
    ("smiles", "limit"),
    [
        pytest.param("C" * (limits.MAX_LINE_CHARACTERS + 1), "1,000,000 characters", id="line"),
        pytest.param("C" * (limits.MAX_SMILES_CHARACTERS + 1), "limit is 20,000", id="smiles"),
        pytest.param("C" * (limits.MAX_ATOMS + 1), "limit is 2,000", id="atoms"),
        pytest.param(CUBANE_LINK * 51, "limit is 250", id="rings"),
    ],
)
@pytest.mark.parametrize("layout", ["{} name\n", "{},name\n"])
def test_a_molecule_past_a_limit_is_one_error_row(molecule_model, tmp_path, smiles, limit, layout):
    path = tmp_path / ("big.csv" if "," in layout else "big.smi")
    path.write_text("".join(map(layout.format, ["smiles", A, smiles, A])))
    table = score(molecule_model, path)
    assert (len(table), error_rows(table)) == (3, [2])
    assert "limit" in table.message[1]
    assert limit in table.message[1]


def test_molecules_at_the_limits_score(molecule_detector):
    largest = ["C" * limits.MAX_ATOMS, CUBANE_LINK * 50]
    assert np.isfinite(molecule_detector.anomaly_score(largest)).all()


def test_an_endless_sdf_record_is_one_error_row(molecule_model, tmp_path):
    clean = (INPUTS / "sdf/clean.sdf").read_text()
    (path := tmp_path / "big.sdf").write_text(
        clean + "x\n" * (MAX_RECORD_LINES + 1) + "$$$$\n" + clean
    )
    assert error_rows(score(molecule_model, path)) == [4]


def test_a_graph_past_a_limit_is_one_error_row(fitted):
    many_nodes = Graph(limits.MAX_NODES + 1, np.zeros((0, 2), int))
    many_edges = Graph(2, np.broadcast_to([0, 1], (limits.MAX_EDGES + 1, 2)))
    table = fitted("graph").score_table([many_nodes, *trees(1), many_edges])
    assert error_rows(table) == [1, 3]
    assert "nodes; the limit is 1,000,000" in table.message[0]
    assert "edges; the limit is 5,000,000" in table.message[2]


def test_a_huge_graph_is_batched_alone():
    data = graphad.read([*trees(3), nx.path_graph(SCORING_COST + 1), *trees(3)])
    assert [len(batch) for batch in data.batches(device="cpu")] == [3, 1, 3]


def test_an_image_past_the_limit_is_one_error_row(fitted, tmp_path):
    Image.new("1", (8001, 8000)).save(tmp_path / "huge.png")
    Image.new("L", (16, 16)).save(tmp_path / "small.png")
    table = fitted("image").score_table(tmp_path)
    assert error_rows(table) == [1]
    assert "64,000,000 pixels" in table.message[0]


def test_archives_that_unpack_too_far_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNCHECKED_STREAM_BYTES", 2**20)
    lines = b"CCO\n" * 2**19
    (tmp_path / "bomb.smi.gz").write_bytes(gzip.compress(lines))
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.smi", lines)
        archive.writestr("b.smi", lines)
    for name in ("bomb.smi.gz", "bomb.zip"):
        assert "over 200 times its size" in failure("inspect", tmp_path / name)
    monkeypatch.setattr(limits, "MAX_COMPRESSION_RATIO", 10**6)
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 2**20)
    assert "more than the limit" in failure("inspect", tmp_path / "bomb.zip")


def test_a_json_file_past_the_limit_is_refused_before_it_is_read(tmp_path, monkeypatch):
    (path := tmp_path / "graph.json").write_text('{"nodes": [' + '{"id": 1},' * 2**17)
    os.truncate(path, limits.MAX_IN_MEMORY_BYTES + 1)
    counts = []
    monkeypatch.setattr(InputFile, "_check", lambda _, count: counts.append(count))
    assert "limit of 2 GiB" in failure("inspect", path)
    assert max(counts) <= 2**22


def test_a_pajek_network_has_the_limit_of_a_network(tmp_path, monkeypatch):
    monkeypatch.setattr("graphad.readers.graphs.network_files.MAX_NODES", 10)
    (path := tmp_path / "ring.net").write_text("*Vertices 12\n*Edges\n1 2\n2 3\n")
    assert "the limit is 10" in failure("inspect", path)
    assert len(graphad.read(path, per="node")) == 12
    path.write_text(f"*Vertices {limits.MAX_NETWORK_NODES + 1}\n")
    assert "the limit is 20,000,000" in failure("inspect", path, "--per", "node")


@pytest.mark.parametrize("text", ["a = " + "[" * 5000, "epochs" + ".a" * 5000 + " = 1"])
def test_a_deeply_nested_config_is_one_line(text, tmp_path):
    (config := tmp_path / "deep.toml").write_text(text)
    arguments = "train", SAMPLES / "parts.csv", "-o", tmp_path / "model", "--config", config
    assert "deep.toml" in failure(*arguments, status=2)
