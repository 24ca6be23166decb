"""How often the top atom or node of a flagged record is at, or next to, a planted change."""

import random
import warnings
from typing import Any

import networkx as nx
import numpy as np

import graphad
from mistakes import N_CASES, Case, planted, with_an_odd_group, with_one_atom_changed
from molecule_tasks import to_plant_in


def sparse_graph(rng: random.Random) -> nx.Graph:
    size = rng.randint(30, 60)
    return nx.gnm_random_graph(size, 3 * size // 2, seed=rng)


def with_a_clique(graph: nx.Graph, rng: random.Random) -> Case:
    members = rng.sample(list(graph), rng.randint(4, 6))
    graph.add_edges_from(nx.complete_graph(members).edges)
    return graph, {other for member in members for other in graph[member]}


def report(title: str, detector: Any, cases: list[Case]) -> None:
    found = detector.explain([record for record, _ in cases])
    flagged = [(e, near) for e, (_, near) in zip(found, cases, strict=True) if e.is_anomaly]
    hits = np.mean([np.nanargmax(e.node_scores) in near for e, near in flagged])
    chance = np.mean([len(near) / len(e.node_scores) for e, near in flagged])
    shares = f"{len(flagged) / len(cases):.0%} | {hits:.1%} | {chance:.0%}"
    print(f"| {title} | {detector.method} | {shares} |", flush=True)


def main() -> None:
    warnings.simplefilter("ignore")
    (training, new), rng = to_plant_in(), random.Random(1)
    graphs = [sparse_graph(rng) for _ in range(1_000 + N_CASES)]
    cliques = planted(graphs[1_000:], with_a_clique)
    print("| Change | Method | Flagged | Found | By chance |\n|---|---|---:|---:|---:|")
    for method in ("multisphere", "dohsc", "do2hsc"):
        detector = graphad.MoleculeDetector(method=method).fit(training)
        report("One atom changed", detector, planted(new, with_one_atom_changed))
        report("An odd group added", detector, planted(new, with_an_odd_group))
        report(
            "A clique planted", graphad.GraphDetector(method=method).fit(graphs[:1_000]), cliques
        )


if __name__ == "__main__":
    main()
