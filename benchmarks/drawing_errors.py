"""How well seeded drawing errors, and Wikipedia's real ones, are found, beside fragment rarity."""

import warnings
from collections import Counter

import numpy as np
import pandas as pd
from rdkit import Chem, rdBase
from rdkit.Chem import rdFingerprintGenerator
from sklearn.metrics import roc_auc_score

import graphad
from graphad.evaluation.graph_baselines import TanimotoNeighbours
from molecule_tasks import drawing_errors, wikipedia
from suites import markdown

SEEDS, TRAINING_SIZES = range(3), (3_000, 30_000)
_MORGAN = rdFingerprintGenerator.GetMorganGenerator(radius=1)


class FragmentRarity:
    """The sum of 1 / (1 + count) over a molecule's radius-1 Morgan environments."""

    @staticmethod
    def _fragments(smiles: str) -> list[int]:
        molecule = Chem.MolFromSmiles(smiles) or Chem.Mol()
        return list(_MORGAN.GetSparseCountFingerprint(molecule).GetNonzeroElements())

    def __init__(self, training: list[str]) -> None:
        self._counts = Counter(key for smiles in training for key in self._fragments(smiles))

    def anomaly_score(self, smiles: list[str]) -> np.ndarray:
        fragments = map(self._fragments, smiles)
        return np.array([sum(1 / (1 + self._counts[key]) for key in own) for own in fragments])


def seeded(size: int, seed: int) -> pd.DataFrame:
    """Fragment rarity has no threshold, so it is given the tested normal molecules' top 1%."""
    tasks = list(drawing_errors(size, seed))
    training, normal = tasks[0].training, tasks[0].normal
    ours, rarity = graphad.MoleculeDetector().fit(training), FragmentRarity(training)
    usual = ours.anomaly_score(normal), rarity.anomaly_score(normal)
    thresholds = ours.threshold_, np.quantile(usual[1], 0.99)
    rows = {"No error": {"Flagged": np.mean(usual[0] > thresholds[0])}}
    for task in tasks:
        rows[task.name] = {}
        for suffix, method, scores, threshold in zip(
            ("", ", rarity"), (ours, rarity), usual, thresholds, strict=True
        ):
            wrong = method.anomaly_score(task.unusual)
            rows[task.name][f"Flagged{suffix}"] = np.mean(wrong > threshold)
            rows[task.name][f"AUROC{suffix}"] = roc_auc_score(task.truth, [*scores, *wrong])
    table = pd.DataFrame(rows).T
    table.loc["All five"] = table.drop("No error").mean()
    return table


def real(seed: int) -> dict[str, float]:
    """The share of errors that score above their correction. A tie is a miss."""
    task = wikipedia(seed)
    training, tested = graphad.read(task.training), graphad.read(task.tested)
    training = training[[at for at in range(len(training)) if at not in training.errors]]
    scores = {
        "Tanimoto": TanimotoNeighbours().fit(training).anomaly_score(tested),
        "Fragment rarity": FragmentRarity(task.training).anomaly_score(task.tested),
    }
    for method in ("multisphere", "dohsc"):
        scores[method] = graphad.MoleculeDetector(method=method).fit(training).anomaly_score(tested)
    pairs = {name: np.split(values, 2) for name, values in scores.items()}
    return {name: np.mean(wrong > right + 1e-5) for name, (right, wrong) in pairs.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore", graphad.GraphadWarning)
    rdBase.DisableLog("rdApp.*")
    for size in TRAINING_SIZES:
        runs = pd.concat(seeded(size, seed) for seed in SEEDS)
        print(f"\n{size:,} molecules\n\n{markdown(runs.groupby(level=0, sort=False).mean())}")
    shares = pd.DataFrame(map(real, SEEDS)).mean().to_frame("Above its correction")
    print(f"\nWikipedia\n\n{markdown(shares)}")
