"""Every term of every default score is needed: with a weight of zero, its test fails."""

import networkx as nx
import pandas as pd
import pytest

from helpers import ALL_DETECTORS, OWN_SIZE, planted

TERMS = {
    ("molecule", False): "sphere embedding foreign_atom misplaced_atom",
    ("graph", False): "sphere fingerprint rare_neighbourhood embedding",
    ("table", False): "sphere columns",
    ("image", False): "sphere pose embedding edges",
    ("node", False): "sphere amounts total repeats contrast affinity shape cohesion",
    ("window", False): "sphere volume lull surge new_source busy_pair busy_target fan amounts",
    ("molecule", True): "sphere fingerprint foreign_atom misplaced_atom",
    ("graph", True): "sphere fingerprint embedding",
    ("table", True): "sphere columns isolation",
    ("image", True): "sphere pose edges",
}
FURTHER_ANOMALIES = {
    "molecule": ["OC(c1ccccc1)N1CCOCC1", "O=C(c1ccccc1)N1CNOCC1"],
    "graph": [nx.cycle_graph(30)],
}


@pytest.mark.parametrize(("kind", "dirty"), TERMS)
def test_every_term_is_there_and_rises_for_an_anomaly(kind, dirty, fitted):
    train, new, odd = planted(kind)
    detector = fitted(kind)
    if dirty:
        epochs = {"epochs": 8} if kind == "image" else {}
        detector = ALL_DETECTORS[kind](dirty=True, **epochs, **OWN_SIZE[kind]).fit(train)
    usual, unusual = map(detector.score_parts, (new, odd + FURTHER_ANOMALIES.get(kind, [])))
    usual, unusual = (parts.drop(columns="peers", errors="ignore") for parts in (usual, unusual))
    assert list(usual) == TERMS[kind, dirty].split()
    assert (pd.concat([usual, unusual]).std() > 0.05).all()
    assert (unusual.max() - usual.mean() > 0.1).all()
