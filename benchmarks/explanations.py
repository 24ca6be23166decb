"""How often the top atom or node of a flagged record is at, or next to, a planted change."""

import random
import warnings
from typing import Any

import numpy as np

import graphad
from mistakes import N_CASES, Case, planted, with_an_odd_group, with_one_atom_changed
from molecule_tasks import to_plant_in
from planted import sparse_graph, with_a_clique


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
