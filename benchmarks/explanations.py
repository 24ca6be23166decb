"""How often the top atom or node of a flagged record is at, or next to, a planted change."""

import random
import warnings
from collections.abc import Callable
from typing import Any

import networkx as nx
import numpy as np
from rdkit import Chem, rdBase

import graphad
from timing import moses

N_TRAINING, N_CASES = 10_000, 500
ELEMENTS = (6, 7, 8, 9, 15, 16, 17)
ODD_GROUPS = (
    "N=[N+]=[N-]",
    "B(O)O",
    "[Si](C)(C)C",
    "P(=O)(O)O",
    "OO",
    "N=C=S",
    "C=O",
    "[N+](=O)[O-]",
)
# A changed record, and the positions of the change and of its neighbours.
Case = tuple[Any, set[int]]


def _case(molecule: Chem.Mol, changed: list[int]) -> Case | None:
    if Chem.SanitizeMol(molecule, catchErrors=True):
        return None
    near = {n.GetIdx() for at in changed for n in molecule.GetAtomWithIdx(at).GetNeighbors()}
    return molecule, near.union(changed)


def with_one_atom_changed(smiles: str, rng: random.Random) -> Case | None:
    molecule = Chem.MolFromSmiles(smiles)
    atom = molecule.GetAtomWithIdx(rng.randrange(molecule.GetNumAtoms()))
    atom.SetAtomicNum(rng.choice([n for n in ELEMENTS if n != atom.GetAtomicNum()]))
    return _case(molecule, [atom.GetIdx()])


def with_an_odd_group(smiles: str, rng: random.Random) -> Case | None:
    plain, group = Chem.MolFromSmiles(smiles), Chem.MolFromSmiles(rng.choice(ODD_GROUPS))
    molecule, size = Chem.RWMol(Chem.CombineMols(plain, group)), plain.GetNumAtoms()
    molecule.GetAtomWithIdx(size).SetNoImplicit(False)
    molecule.GetAtomWithIdx(size).SetNumRadicalElectrons(0)
    molecule.AddBond(rng.randrange(size), size, Chem.BondType.SINGLE)
    return _case(molecule.GetMol(), list(range(size, molecule.GetNumAtoms())))


def sparse_graph(rng: random.Random) -> nx.Graph:
    size = rng.randint(30, 60)
    return nx.gnm_random_graph(size, 3 * size // 2, seed=rng)


def with_a_clique(graph: nx.Graph, rng: random.Random) -> Case:
    members = rng.sample(list(graph), rng.randint(4, 6))
    graph.add_edges_from(nx.complete_graph(members).edges)
    return graph, {other for member in members for other in graph[member]}


def planted(originals: list[Any], change: Callable[..., Case | None]) -> list[Case]:
    rng = random.Random(0)
    with rdBase.BlockLogs():
        return [case for item in originals if (case := change(item, rng))][:N_CASES]


def report(title: str, detector: Any, cases: list[Case]) -> None:
    found = detector.explain([record for record, _ in cases])
    flagged = [(e, near) for e, (_, near) in zip(found, cases, strict=True) if e.is_anomaly]
    hits = np.mean([np.nanargmax(e.node_scores) in near for e, near in flagged])
    chance = np.mean([len(near) / len(e.node_scores) for e, near in flagged])
    shares = f"{len(flagged) / len(cases):.0%} | {hits:.1%} | {chance:.0%}"
    print(f"| {title} | {detector.method} | {shares} |", flush=True)


def molecules() -> tuple[list[str], list[str]]:
    """Those to train on, and those to plant changes in."""
    smiles = moses("test")
    random.Random(1).shuffle(smiles)
    return smiles[:N_TRAINING], smiles[-4 * N_CASES :]


def main() -> None:
    warnings.simplefilter("ignore")
    (training, new), rng = molecules(), random.Random(1)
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
