"""How often the top atom or node of a flagged record is at, or next to, a planted change."""

import random
import sys
import warnings
from typing import Any

import numpy as np

import graphad
from mistakes import N_CASES, Subject, planted, with_an_odd_group, with_one_atom_changed
from molecule_tasks import to_plant_in
from planted import sparse_graph, with_a_clique
from suites import FAULT_SETS, data_folder

METHODS = ("multisphere", "dohsc", "do2hsc")


def report(title: str, detector: Any, cases: list[Subject]) -> None:
    found = detector.explain([record for record, _ in cases])
    flagged = [(e, near) for e, (_, near) in zip(found, cases, strict=True) if e.is_anomaly]
    hits = np.mean([np.nanargmax(e.node_scores) in near for e, near in flagged])
    chance = np.mean([len(near) / len(e.node_scores) for e, near in flagged])
    shares = f"{len(flagged) / len(cases):.0%} | {hits:.1%} | {chance:.0%}"
    print(f"| {title} | {detector.method} | {shares} |", flush=True)


def report_faults(method: str) -> None:
    """Here only the very jobs that were slowed count, by each set's ``node_truth.txt``."""
    flags, hits, chances = [], [], []
    for name in FAULT_SETS[1:]:
        data = graphad.read(folder := data_folder() / "tu" / name)
        truths = np.loadtxt(folder / "node_truth.txt").reshape(len(data), -1)[data.has_label(1)]
        detector = graphad.GraphDetector(method=method).fit(data.with_label(0))
        for found, truth in zip(detector.explain(data.with_label(1)), truths, strict=True):
            flags.append(found.is_anomaly)
            hits += [truth[found.node_scores.argmax()]] * found.is_anomaly
            chances += [truth.mean()] * found.is_anomaly
    shares = f"{np.mean(flags):.0%} | {np.mean(hits):.1%} | {np.mean(chances):.0%}"
    print(f"| A job slowed | {method} | {shares} |", flush=True)


def main(kinds: list[str]) -> None:
    warnings.simplefilter("ignore")
    (training, new), rng = to_plant_in(), random.Random(1)
    graphs = [sparse_graph(rng) for _ in range(1_000 + N_CASES)]
    cliques = planted(graphs[1_000:], with_a_clique)
    print("| Change | Method | Flagged | Found | By chance |\n|---|---|---:|---:|---:|")
    for method in METHODS if "molecules" in kinds else ():
        detector = graphad.MoleculeDetector(method=method).fit(training)
        report("One atom changed", detector, planted(new, with_one_atom_changed))
        report("An odd group added", detector, planted(new, with_an_odd_group))
    for method in METHODS if "graphs" in kinds else ():
        report(
            "A clique planted", graphad.GraphDetector(method=method).fit(graphs[:1_000]), cliques
        )
        report_faults(method)


if __name__ == "__main__":
    main(sys.argv[1:] or ["molecules", "graphs"])
