"""Each term of the default score against a plain, slow reference that shares no code with it."""

from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from rdkit import Chem
from scipy.spatial.distance import cdist

import graphad
from support import DETECTORS, planted


def examples_of(detector, normal):
    names = detector.model_.reference.ids[: detector.training_["fitted"]]
    return [normal[int(name) - 1] for name in names]


def standardised(new, left_out, weight):
    return weight * (np.array(new) - np.mean(left_out)) / max(np.std(left_out), 0.01)


def neighbour_term(distances, examples, new, k, weight):
    among, to_new = (np.sort(distances(records, examples)) for records in (examples, new))
    return standardised(to_new[:, :k].mean(1), among[:, 1 : k + 1].mean(1), weight)


def rarity_term(surroundings, examples, new, weight):
    counts = Counter(found for record in examples for found in set(surroundings(record)))

    def rarest(record, own):
        return -np.log1p(min(counts[found] - own for found in surroundings(record)))

    return standardised([rarest(r, 0) for r in new], [rarest(r, 1) for r in examples], weight)


def colours(graph, radius, label=None):
    found = [{node: label(node) if label else graph.degree(node) for node in graph}]
    for _ in range(radius):
        last = found[-1]
        around = {
            n: sorted((last[m], edge.get("order")) for m, edge in graph[n].items()) for n in graph
        }
        found.append({node: hash((last[node], *around[node])) for node in graph})
    return [list(level.values()) for level in found]


def tanimoto(features):
    def distances(some, others):
        some, others = ([features(record) for record in part] for part in (some, others))
        return np.array([[1 - len(a & b) / len(a | b) for b in others] for a in some])

    return distances


def test_table_terms(fitted):
    detector, (normal, new, odd) = fitted("table"), planted("table")
    examples, new = np.array(examples_of(detector, normal)), np.array(new + odd)
    parts = detector.score_parts(new)
    ordered = np.sort(examples, 0)
    low, high = (ordered[int(share * (len(examples) - 1))] for share in (0.1, 0.9))
    scaled = (rows / (high - low) for rows in (examples, new))
    np.testing.assert_allclose(parts["columns"], neighbour_term(cdist, *scaled, 2, 4), 1e-4, 1e-4)
    embedded = map(detector.embed, (examples, new))
    np.testing.assert_allclose(
        parts["embedding"], neighbour_term(cdist, *embedded, 2, 0.5), 1e-4, 1e-4
    )
    np.testing.assert_allclose(parts.sum(axis=1), detector.anomaly_score(new))


def test_graph_terms():
    graphs = [nx.gnm_random_graph(7 + n % 3, 7 + n % 4, seed=n) for n in range(100)]
    normal, new = graphs[:80], graphs[80:]
    detector = graphad.GraphDetector(epochs=1).fit(normal + normal[:30])
    examples, parts = examples_of(detector, normal + normal[:30]), detector.score_parts(new)
    rarity = rarity_term(lambda graph: colours(graph, 3)[-1], examples, new, 3)
    np.testing.assert_allclose(parts["rare_neighbourhood"], rarity, atol=1e-6)

    def counted(graph):
        levels = enumerate(map(Counter, colours(graph, 2)))
        steps = (1, 2, 3, 4, 6, 8)
        return {(r, c, s) for r, level in levels for c, n in level.items() for s in steps if s <= n}

    # A few substructures share a bit.
    fingerprint = neighbour_term(tanimoto(counted), examples, new, 1, 4)
    assert np.median(np.abs(parts["fingerprint"] - fingerprint)) < 0.1

    points, to_new = (
        cdist(detector.embed(part), detector.embed(examples)) for part in (examples, new)
    )
    radii = np.sort(points)[:, 1:11].mean(1)

    def measured(distances, skipped):
        closest, slack = np.argsort(distances)[:, skipped : skipped + 3], 0.3 * radii.mean() + 1e-4
        return np.log(
            (np.take_along_axis(distances, closest, 1) + slack) / (radii[closest] + slack)
        ).mean(1)

    embedding = standardised(measured(to_new, 0), measured(points, 1), 1)
    np.testing.assert_allclose(parts["embedding"], embedding, atol=1e-3)


def test_molecule_terms(fitted):
    detector, (normal, new, odd) = fitted("molecule"), planted("molecule")
    examples, parts = examples_of(detector, normal), detector.score_parts(new := new + odd)

    def environments(smiles, radius, is_plain=False):
        molecule = Chem.MolFromSmiles(smiles)
        orders = Chem.GetAdjacencyMatrix(molecule, useBO=True)

        def label(index):
            atom, ring = (
                molecule.GetAtomWithIdx(index),
                molecule.GetRingInfo().MinAtomRingSize(index),
            )
            extra = sum(order - 1 for order in orders[index] if order >= 2)
            traits = atom.GetDegree(), atom.GetTotalNumHs(), atom.GetIsAromatic(), extra, ring
            return hash((atom.GetAtomicNum(), *(traits[2:3] if is_plain else traits)))

        return colours(nx.from_numpy_array(orders, edge_attr="order"), radius, label)

    rarity = rarity_term(lambda smiles: environments(smiles, 1)[-1], examples, new, 1)
    np.testing.assert_allclose(parts["rare_fragment"], 9 * (rarity - 1.5).clip(min=0), atol=1e-6)
    rarity = rarity_term(lambda smiles: environments(smiles, 0, True)[0], examples, new, 1)
    np.testing.assert_allclose(parts["foreign_atom"], 2 * (rarity - 2).clip(min=0), atol=1e-6)
    sizes = [np.log([len(environments(s, 0)[0]) for s in part]) for part in (new, examples)]
    np.testing.assert_allclose(parts["large"], standardised(*sizes, 1.9).clip(min=0), atol=1e-6)

    def atoms(smiles):
        return list(zip(environments(smiles, 0)[0], environments(smiles, 1, True)[1], strict=True))

    every_atom = [atom for smiles in examples for atom in atoms(smiles)]
    holders = Counter(around for smiles in examples for around in {a for _, a in atoms(smiles)})
    sorts = Counter(sort for sort, _ in every_atom)
    unique = Counter(sort for sort, around in every_atom if holders[around] == 1)

    def surprise(smiles, own):
        def of(sort, around):
            count = sorts[sort] - own + 1 + (sorts[sort] - own < 3) * len(every_atom) / 1000
            return np.log(count / (unique[sort] + 0.5)) / (1 + holders[around] - own) ** 0.7

        return max(of(*atom) for atom in atoms(smiles))

    left_out = [surprise(smiles, 1) for smiles in examples]
    deviations = (np.array([surprise(s, 0) for s in new]) - np.mean(left_out)) / max(
        np.std(left_out), 0.3
    )
    np.testing.assert_allclose(
        parts["unexpected_atom"], 2.5 * (deviations - 3).clip(min=0), atol=1e-6
    )
    similar = tanimoto(
        lambda smiles: {found for level in environments(smiles, 2, True) for found in level}
    )
    fingerprint = neighbour_term(similar, examples, new, 3, 4)
    assert np.median(np.abs(parts["fingerprint"] - fingerprint)) < 0.6

    def directions(smiles):
        return (points := detector.embed(smiles)) / np.linalg.norm(points, axis=1, keepdims=True)

    embedding = neighbour_term(cdist, directions(examples), directions(new), 5, 0.2)
    np.testing.assert_allclose(parts["embedding"], embedding, atol=1e-4)


TERMS = {
    "molecule": "embedding odd_atom fingerprint large rare_fragment unexpected_atom foreign_atom "
    "misplaced_atom incoherence",
    "graph": "embedding odd_node fingerprint rare_neighbourhood size",
    "table": "embedding columns relations",
    "image": "embedding edges pixels pose",
}


@pytest.mark.parametrize("kind", DETECTORS)
def test_every_term_is_there_and_rises_for_an_anomaly(kind, fitted):
    _, new, odd = planted(kind)
    odd += ["OC(c1ccccc1)N1CCOCC1", "O=C(c1ccccc1)N1CNOCC1"] * (kind == "molecule")
    usual, unusual = map(fitted(kind).score_parts, (new, odd))
    assert list(usual) == TERMS[kind].split()
    assert (pd.concat([usual, unusual]).std() > 0.05).all()
    # These two mean something only after real training, which test_public_data.py gives them.
    rises = (unusual.max() - usual.mean()).drop(["misplaced_atom", "incoherence"], errors="ignore")
    assert (rises > 0.1).all()
