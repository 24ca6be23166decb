"""Each term of the default score against a plain, slow reference that shares no code with it."""

from collections import Counter

import networkx as nx
import numpy as np
from scipy.spatial.distance import cdist

import graphad
from helpers import planted


def examples_of(detector, normal):
    names = detector.model_.memory.overview.ids[: detector.training_["fitted"]]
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
    np.testing.assert_allclose(parts["columns"], neighbour_term(cdist, *scaled, 2, 1), 1e-4, 1e-4)
    np.testing.assert_allclose(parts.sum(axis=1), detector.anomaly_score(new))


def test_graph_terms():
    graphs = [nx.gnm_random_graph(7 + n % 3, 7 + n % 4, seed=n) for n in range(100)]
    normal, new = graphs[:80], graphs[80:]
    detector = graphad.GraphDetector(epochs=1).fit(normal + normal[:30])
    examples, parts = examples_of(detector, normal + normal[:30]), detector.score_parts(new)
    rarity = rarity_term(lambda graph: colours(graph, 3)[-1], examples, new, 1)
    np.testing.assert_allclose(parts["rare_neighbourhood"], rarity, atol=1e-6)

    def counted(graph):
        levels = enumerate(map(Counter, colours(graph, 2)))
        steps = (1, 2, 3, 4, 6, 8)
        return {(r, c, s) for r, level in levels for c, n in level.items() for s in steps if s <= n}

    # A few substructures share a bit.
    fingerprint = neighbour_term(tanimoto(counted), examples, new, 1, 1)
    assert np.median(np.abs(parts["fingerprint"] - fingerprint)) < 0.025

    new = [*new, nx.complete_graph(8)]
    nearest = neighbour_term(cdist, *map(detector.embed, (examples, new)), 3, 1)
    embedding = detector.score_parts(new)["embedding"]
    np.testing.assert_allclose(embedding, 2 * (nearest - 2).clip(min=0), atol=1e-3)
    assert embedding.iloc[-1] > 0


def test_the_sphere_of_a_table_is_its_left_out_distance():
    rows = np.random.default_rng(0).normal(size=(60, 3))
    detector = graphad.TableDetector(hidden_dim=20, calibration_size=0).fit(rows[:50])
    known, new = (detector.embed(part, projected=False) for part in (rows[:50], rows[50:]))
    ridge = 0.01 * known.var(0).mean() * len(known) * np.eye(23)

    def log_distances(fitted, points):
        centred, offsets = fitted - fitted.mean(0), points - fitted.mean(0)
        squared = (offsets @ np.linalg.inv(centred.T @ centred + ridge) * offsets).sum(1)
        return np.log(squared * len(known) / 23 + 1e-4)

    left_out = [log_distances(np.delete(known, at, 0), known[[at]]) for at in range(50)]
    expected = standardised(log_distances(known, new), left_out, 1)
    np.testing.assert_allclose(detector.score_parts(rows[50:])["sphere"], expected, atol=0.05)


def test_molecule_terms(fitted):
    detector, (normal, new, odd) = fitted("molecule"), planted("molecule")
    parts, terms = (
        detector.score_parts(new := new + odd),
        detector.model_.blueprint["head"]["terms"],
    )
    known, embedded = (detector.embed(smiles, projected=False) for smiles in (normal, new))
    ridge = 0.01 * known.var(0).mean() * len(known)

    def log_distances(rows, points):
        """By the rows' own products, which is another road to the same ridge."""
        rows, points = rows - rows.mean(0), points - rows.mean(0)
        products = rows @ points.T
        solved = np.linalg.solve(rows @ rows.T + ridge * np.eye(len(rows)), products)
        squared = (np.square(points).sum(1) - (products * solved).sum(0)) / ridge
        return np.log(squared * len(rows) / rows.shape[1] + 1e-4)

    left_out = [log_distances(np.delete(known, at, 0), known[[at]]) for at in range(len(known))]
    sphere = standardised(log_distances(known, embedded), left_out, 1)
    np.testing.assert_allclose(parts["sphere"], sphere, atol=1e-3)

    def gated(name, deviations):
        return terms[name]["weight"] * (deviations - terms[name]["beyond"]).clip(min=0)

    compact = (detector.embed(smiles) / ([1] * 256 + [2] * 5) for smiles in (normal, new))
    nearest = neighbour_term(cdist, *compact, 3, 1)
    np.testing.assert_allclose(parts["embedding"], gated("embedding", nearest), atol=1e-3)
