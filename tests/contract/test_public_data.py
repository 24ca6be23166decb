"""Published counts, and floors on accuracy, for the public data sets under GRAPHAD_DATA."""

import os
import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import graphad
from helpers import ROOT, assert_identical

# Graphs, mean nodes, mean edges, and the graphs with each label.
TU_COUNTS = {
    "MUTAG": (188, 17.93, 19.79, [63, 125]),
    "COX2": (467, 41.22, 43.45, [365, 102]),
    "ER_MD": (446, 21.33, 234.85, [265, 181]),
    "DD": (1178, 284.32, 715.66, [691, 487]),
    "IMDB-BINARY": (1000, 19.77, 96.53, [500, 500]),
    "COLLAB": (5000, 74.49, 2457.78, [2600, 775, 1625]),
    "AIDS": (2000, 15.69, 16.20, [400, 1600]),
    "BZR": (405, 35.75, 38.36, [319, 86]),
    "DHFR": (756, 42.43, 44.54, [295, 461]),
    "ENZYMES": (600, 32.63, 62.14, [100] * 6),
    "PROTEINS": (1113, 39.06, 72.82, [663, 450]),
    "NCI1": (4110, 29.87, 32.30, [2053, 2057]),
    "REDDIT-BINARY": (2000, 429.63, 497.75, [1000, 1000]),
}


def distinct_edges(graph):
    return len(np.unique(np.sort(graph.edges, axis=1) @ [graph.n_nodes, 1]))


def counts_of(data):
    means = np.mean([(r.sample.n_nodes, distinct_edges(r.sample)) for r in data], 0).round(2)
    return (len(data), *means.tolist(), list(data.label_counts().values()))


@pytest.mark.parametrize("name", [name for name in TU_COUNTS if name != "COLLAB"])
def test_tu_counts(public_data, name):
    assert counts_of(graphad.read(public_data / "tu" / name)) == TU_COUNTS[name]


@pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")
def test_collab_has_its_counts_and_is_read_in_under_one_and_a_half_gigabytes(public_data):
    code = (
        "import graphad, sys; data = graphad.read(sys.argv[1]); "
        "print(open('/proc/self/status').read()); "
        "from test_public_data import counts_of; print(counts_of(data))"
    )
    command = [sys.executable, "-c", code, (public_data / "tu" / "COLLAB").absolute()]
    said = subprocess.check_output(
        command,
        text=True,
        cwd=ROOT / "tests",
        env=os.environ | {"PYTHONPATH": str(ROOT / "tests" / "contract")},
    )
    assert int(said.partition("VmHWM:")[2].split()[0]) * 1024 < 1.5e9
    assert said.splitlines()[-1] == str(TU_COUNTS["COLLAB"])


def test_ogb_bace_has_its_splits_and_scores_as_its_smiles(public_data, molecule_detector):
    data = graphad.read(folder := public_data / "ogb" / "ogbg_molbace")
    assert [len(data.splits[name]) for name in ("train", "valid", "test")] == [1210, 151, 152]
    assert data.has_label(1).sum() == 691
    as_smiles = graphad.read(folder / "mapping" / "mol.csv.gz")[:200]
    assert_identical(*map(molecule_detector.anomaly_score, (data[:200], as_smiles)))
    graphs = graphad.read(folder, format="ogb-graphs")
    assert np.mean([record.sample.n_nodes for record in graphs]).round(1) == 34.1


@pytest.mark.parametrize(
    ("name", "size"),
    [("BBBP.csv", 2050), ("tox21.csv", 7831), ("chembl_approved_drugs.csv", 2628)],
)
def test_published_tables_of_molecules_need_no_options(public_data, name, size):
    data = graphad.read(public_data / "smiles" / name)
    assert (data.kind, len(data)) == ("molecule", size)
    assert len(data.errors) < size / 100


def test_each_term_for_molecules_sees_a_changed_atom(public_data):
    task = public_data / "screening" / "moses_edited"
    detector = graphad.MoleculeDetector().fit(graphad.read(task / "train.smi")[:3000])
    test = graphad.read(task / "test.csv")
    parts = detector.score_parts(test).assign(all=lambda frame: frame.sum(axis=1))
    found = parts.apply(lambda term: roc_auc_score(test.has_label(1), term))
    floors = {"all": 0.83, "sphere": 0.8, "misplaced_atom": 0.65, "embedding": 0.65}
    assert all(found[name] >= floor for name, floor in floors.items()), found


def test_the_pretrained_sphere_beats_a_random_one_on_another_library(public_data):
    task = public_data / "screening" / "esol_muv"
    test, found = graphad.read(task / "test.csv"), []
    for pretrained in (True, False):
        detector = graphad.MoleculeDetector(pretrained=pretrained, epochs=0).fit(task / "train.smi")
        found.append(roc_auc_score(test.has_label(1), detector.anomaly_score(test)))
    assert found[0] > max(found[1], 0.96)
