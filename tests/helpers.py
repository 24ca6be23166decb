"""Paths, data and assertions that several test modules share."""

import io
import json
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import graphad
from graphad.graphs.dgl_runtime import load_dgl
from graphad.model.file.archive import read_archive
from graphad_cli.main import main
from streams import planted_nodes, planted_windows

ROOT = Path(__file__).parent.parent
INPUTS, SAMPLES = ROOT / "tests" / "inputs", ROOT / "datasets"
GRAPHAD = [sys.executable, "-m", "graphad_cli"]
dgl = load_dgl()
needs_dgl = pytest.mark.skipif(dgl is None, reason="DGL is not installed")
METHODS = ("multisphere", "dohsc", "do2hsc")
DETECTORS = {
    "molecule": graphad.MoleculeDetector,
    "graph": graphad.GraphDetector,
    "table": graphad.TableDetector,
    "image": graphad.ImageDetector,
}
NETWORK_DETECTORS = {"node": graphad.NodeDetector, "window": graphad.WindowDetector}
ALL_DETECTORS = DETECTORS | NETWORK_DETECTORS
# The discs are this small, and enlarging them would only cost time.
OWN_SIZE = {kind: {"image_size": 16} if kind == "image" else {} for kind in ALL_DETECTORS}
A, B, C = "CC(=O)Nc1ccc(O)cc1", "O=C(c1ccccc1)N1CCOCC1", "CCNS(=O)(=O)c1ccccc1"


def run(*arguments, status=0, **options):
    """Run the command line in this process. An unexpected exception is raised as it is."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)
    assert status in (result.exit_code, None), result.stderr
    return result


def saved_bytes(path):
    """All that a model file holds, unpacked."""
    header, arrays = read_archive(path)
    return json.dumps(header).encode() + b"".join(array.tobytes() for array in arrays.values())


def failure(*arguments, status=1):
    """The one line with which a command fails."""
    (line,) = [
        line for line in run(*arguments, status=status).stderr.splitlines() if "Error: " in line
    ]
    return line


def results(text):
    frame = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)
    numbers = {name: pd.to_numeric(frame[name]) for name in ("row", "anomaly_score", "p_value")}
    return frame.assign(**numbers)


def score(model, *arguments, **options):
    return results(run("score", model, *arguments, "--workers", 1, **options).stdout)


def assert_identical(found, expected):
    """No score may be missing: NaN equals NaN for NumPy, and would hide a run that failed."""
    found = np.array(getattr(found, "anomaly_score", found), float)
    assert found.size
    np.testing.assert_allclose(found, np.array(expected, float), 1e-5, 1e-5, equal_nan=False)


def assert_same_with_gaps(found, expected):
    """For results with error rows: the gaps are in the same places, and the rest is identical."""
    found, expected = np.array(getattr(found, "anomaly_score", found)), np.array(expected, float)
    gaps = np.isnan(expected)
    assert np.isnan(found).tolist() == gaps.tolist()
    assert_identical(found[~gaps], expected[~gaps])


def assert_all_identical(scores):
    scores = np.array(scores, float)
    assert len(scores) > 1
    assert np.isfinite(scores).all()
    assert_identical(scores, scores[0])


def error_rows(table):
    return table.row[table.status == "error"].tolist()


def trees(count, seed=0):
    return [nx.random_labeled_tree(8 + index % 6, seed=seed + index) for index in range(count)]


def discs(count, seed=0):
    rng, (down, across) = np.random.default_rng(seed), np.mgrid[:16, :16]
    centres = rng.normal(7.5, 0.6, (count, 2, 1, 1))
    inside = np.hypot(down - centres[:, 0], across - centres[:, 1]) < 4
    return (inside * 180 + rng.integers(30, size=(count, 16, 16))).astype(np.uint8)


def planted(kind):
    """Normal records to train on, 20 more, and two anomalies."""
    if kind in NETWORK_DETECTORS:
        normal, odd = planted_nodes() if kind == "node" else planted_windows()
    elif kind == "molecule":
        normal = [line.split()[0] for line in (SAMPLES / "library.smi").read_text().splitlines()]
        odd = ["BrC(Br)(Br)C(Br)(Br)C(Br)(Br)C(Br)(Br)P(I)I", "OC" + "C(O)" * 30 + "CO"]
    elif kind == "graph":
        normal, odd = trees(170), [nx.complete_graph(10), nx.star_graph(40)]
    elif kind == "table":
        normal = list(np.random.default_rng(0).normal(size=(170, 4)))
        odd = list(np.array([[12.0, 0, 0, 0], [-7, 7, -7, 7]]))
    else:
        stripes = np.tile(np.uint8([255, 255, 0, 0]), (16, 4))
        normal, odd = list(discs(170)), [stripes, 255 - discs(1)[0]]
    return normal[:150], normal[150:170], odd
