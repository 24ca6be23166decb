"""The molecule suites that ``accuracy.py`` lacks, and how well embeddings predict properties."""

import warnings
from collections.abc import Callable

import click
import numpy as np
import pandas as pd
from rdkit import Chem
from rdkit.Chem import rdFingerprintGenerator
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor

import graphad
from graphad.evaluation.graph_baselines import TanimotoNeighbours
from molecule_tasks import CLEAN_SUITES, PILE_SUITES, Task, measured_properties
from suites import markdown

SUITES = CLEAN_SUITES | PILE_SUITES
_MORGAN = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)


def _usable(smiles: list[str]) -> tuple[graphad.Dataset, np.ndarray]:
    data = graphad.read(smiles)
    positions = np.delete(np.arange(len(data)), list(data.errors))
    return data[positions], positions


def aurocs(task: Task, settings: dict[str, str]) -> dict[str, float]:
    tested, positions = _usable(task.tested)
    ours, tanimoto = graphad.MoleculeDetector(dirty=not task.training), TanimotoNeighbours()
    ours.set_params(**settings)
    if task.training:
        training, _ = _usable(task.training)
        scores = [method.fit(training).anomaly_score(tested) for method in (ours, tanimoto)]
    else:
        scores = [ours.fit(tested).training_scores_, tanimoto.fit(tested).left_out_scores()]
    truth, names = np.array(task.truth)[positions], ("multisphere", "tanimoto")
    return {name: roc_auc_score(truth, s) for name, s in zip(names, scores, strict=True)}


def neighbour_r2(table: pd.DataFrame, settings: dict[str, str]) -> dict[str, float]:
    """Five folds. The detector sees a fold's training molecules, and never a value."""
    smiles, values = table.smiles.to_numpy(object), table.value.to_numpy()
    molecules = [Chem.MolFromSmiles(text) for text in smiles]
    bits = np.array([_MORGAN.GetFingerprintAsNumPy(m) for m in molecules], bool)
    counts = np.array([_MORGAN.GetCountFingerprintAsNumPy(m) for m in molecules], float)

    def embedded(training: np.ndarray) -> np.ndarray:
        return graphad.MoleculeDetector(**settings).fit(list(smiles[training])).embed(list(smiles))

    spaces: dict[str, tuple[Callable[[np.ndarray], np.ndarray], str]] = {
        "embed": (embedded, "euclidean"),
        "Morgan bits, Tanimoto": (lambda _: bits, "jaccard"),
        "Morgan counts, Bray-Curtis": (lambda _: counts, "braycurtis"),
    }
    results = {}
    for name, (space, metric) in spaces.items():
        predicted = np.zeros(len(values))
        for training, tested in KFold(5, shuffle=True, random_state=0).split(smiles):
            points, model = (
                space(training),
                KNeighborsRegressor(5, metric=metric, algorithm="brute"),
            )
            predicted[tested] = model.fit(points[training], values[training]).predict(
                points[tested]
            )
        results[name] = r2_score(values, predicted)
    return results


@click.command(help=__doc__)
@click.argument("names", nargs=-1, required=True, type=click.Choice([*SUITES, "embeddings"]))
@click.option("--pretrained", help="A file of weights, in place of the shipped ones.")
def main(names: tuple[str, ...], pretrained: str | None) -> None:
    warnings.simplefilter("ignore", graphad.GraphadWarning)
    settings = {"pretrained": pretrained} if pretrained else {}
    for name in names:
        if name == "embeddings":
            rows = {n: neighbour_r2(table, settings) for n, table in measured_properties().items()}
            table = pd.DataFrame(rows).T
        else:
            table = pd.DataFrame({task.name: aurocs(task, settings) for task in SUITES[name]()}).T
            table.loc["Mean"], table.loc["Worst"] = table.mean(), table.min()
        print(f"\n{name}\n\n{markdown(table)}", flush=True)


if __name__ == "__main__":
    main()
