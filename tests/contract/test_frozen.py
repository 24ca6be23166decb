"""The two promises: old programs keep working, and old models keep opening."""

import json

import networkx as nx
import numpy as np
import pytest

import graphad
from freeze import FROZEN, documented, interface, new_records
from graphad.model.describing import describe_file
from graphad.model.file.archive import FORMAT_VERSION
from helpers import DETECTORS, assert_identical

MODELS = [
    (folder / f"{name}.graphad", rows)
    for folder in (FROZEN / f"format-{number + 1}" for number in range(FORMAT_VERSION))
    if folder.exists()
    for name, rows in json.loads((folder / "expected.json").read_text()).items()
]


@pytest.mark.parametrize(("path", "rows"), MODELS, ids=[path.stem for path, _ in MODELS])
def test_a_released_model_scores_explains_and_saves_again(path, rows, tmp_path):
    graphad.load_model(path, device="cpu").save(tmp_path / "again")
    detector = graphad.load_model(tmp_path / "again", device="cpu")
    described = describe_file(detector.model_, detector.get_params())
    assert graphad.inspect(tmp_path / "again") == described
    new = new_records(detector.kind, path.stem)
    found = detector.score_table(new)[["anomaly_score", "p_value"]]
    # Images pass through float32, which rounds differently on other processors.
    tolerance = 1e-3 if detector.kind == "image" else 1e-5
    np.testing.assert_allclose(found, np.array(rows, float), tolerance, tolerance)
    assert (
        bool(detector.explain(new if detector.kind == "case" else new[:1])[0].neighbours)
        == detector.keep_reference
    )


def test_every_frozen_model_has_its_scores():
    assert {path for path, _ in MODELS} == set(FROZEN.glob("*/*.graphad"))


def test_the_public_interface_is_as_listed():
    present = interface()
    listed, found, shown = (
        {(title, name) for title, names in table.items() for name in names}
        for table in (
            json.loads((FROZEN / "interface.json").read_text()),
            present,
            documented(present),
        )
    )
    assert not listed - found, "a released name has gone"
    assert not shown - listed, "the docs show these, so list them with python tests/freeze.py"


@pytest.mark.parametrize("name", ["dirty", "verdicts"])
@pytest.mark.parametrize("kind", [*DETECTORS, "node", "window"])
def test_a_released_model_still_learns_from_verdicts(kind, name):
    old, new = graphad.load_model(FROZEN / "format-2" / f"{kind}-{name}.graphad"), new_records(kind)
    (position, *_) = (at for at in range(len(new)) if at not in new.errors)
    record = new[[position]]
    raised, lowered = (
        old.updated(record, {record.ids[0]: v}).anomaly_score(record) for v in (True, False)
    )
    assert raised > lowered


def test_an_ego_model_cuts_up_every_graph_however_it_is_wrapped():
    detector = graphad.load_model(FROZEN / "format-2" / "graph-ego.graphad")
    graph = nx.florentine_families_graph()
    table = detector.score_table(graph)
    assert table.id.tolist() == list(graph)
    assert table.n_edges.tolist() == [nx.ego_graph(graph, node).number_of_edges() for node in graph]
    for wrapped in ([graph], graphad.read([graph])):
        assert_identical(detector.anomaly_score(wrapped), table.anomaly_score)
    assert_identical(detector.anomaly_score([graph, graph]), [*table.anomaly_score] * 2)
