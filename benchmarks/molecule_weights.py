"""Choose the terms and weights of the default score for molecules, which the recipe then holds.

The sphere has a weight of 1. A further term joins if it raises the mean of the suites' mean AUROCs
by enough. Each figure is also given with its data set left out of the choice.
"""

import pickle
import warnings
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import click
import numpy as np
import pandas as pd
from scipy.stats import rankdata

import graphad
from graphad.kinds.molecule import recipe
from graphad.kinds.molecule.atoms import PLAIN_ATOM
from molecule_tasks import CLEAN_SUITES, PILE_SUITES, Task, wikipedia
from suites import markdown

# The counting terms of formats 1 and 2 are given their chance too.
COUNTING = {
    "rare_fragment": {"type": "rarity", "radius": 1, "least_spread": 0.3},
    "unexpected_atom": {"type": "surprise", "radius": 1, "mask": PLAIN_ATOM, "least_spread": 0.3},
    "foreign_atom": {"type": "rarity", "radius": 0, "mask": PLAIN_ATOM, "least_spread": 0.3},
    "large": {"type": "reading", "view": "log_nodes", "least_spread": 0.1},
}
WEIGHTS, THRESHOLDS = (0.5, 1, 2, 4, 8), (0, 0.5, 1, 2, 3)
# A term that speaks sooner lifts all the normal records that a pile sets aside. They then fill the
# gap before the anomalies, which rank as well and are no longer flagged.
PILE_THRESHOLDS = (1, 2, 3)
SUITES = {"clean": CLEAN_SUITES | {"wikipedia": lambda: iter([wikipedia()])}, "dirty": PILE_SUITES}
LEAST_GAIN = 0.002
Weights = dict[str, tuple[float, float]]


class Measured(NamedTuple):
    """``deviations`` has each candidate's standardised values on the tested molecules."""

    suite: str
    name: str
    truth: np.ndarray
    deviations: dict[str, np.ndarray]

    @property
    def data_set(self) -> str:
        """Tasks that share their normal molecules' source are left out together."""
        if self.suite.startswith("error") or self.name.startswith("moses"):
            return "MOSES"
        if self.suite == "series":
            return "series"
        return self.name.split(",")[0]

    def auroc(self, weights: Weights) -> float:
        """Wikipedia's errors are each set against their own correction only."""
        scores = self.deviations["sphere"].copy()
        for name, (weight, beyond) in weights.items():
            scores += weight * (self.deviations[name] - beyond).clip(min=0)
        if self.suite == "wikipedia":
            return np.mean(scores[self.truth] > scores[~self.truth] + 1e-5)
        n_unusual = self.truth.sum()
        wins = rankdata(scores)[self.truth].sum() - n_unusual * (n_unusual + 1) / 2
        return wins / n_unusual / (~self.truth).sum()


def measure(suite: str, task: Task, fitted: dict[Any, graphad.Detector]) -> Measured:
    tested = graphad.read(task.tested)
    candidates = (recipe.EVIDENCE if task.training else recipe.DIRTY_EVIDENCE) | COUNTING
    unit_terms = {name: evidence | {"weight": 1} for name, evidence in candidates.items()}
    if (key := tuple(task.training or task.tested)) not in fitted:
        fitted.clear()
        with mock.patch.object(recipe, "default_terms", return_value=unit_terms):
            fitted[key] = graphad.MoleculeDetector(dirty=not task.training).fit(list(key))
    model = fitted[key].model_
    usable = np.delete(np.arange(len(tested)), list(tested.errors))
    packed, _ = model.adapter.pack([task.tested[at] for at in usable])
    deviations = model.parts(packed, None if task.training else packed.identities())
    return Measured(suite, task.name, np.array(task.truth)[usable], deviations)


class Search:
    def __init__(self, tasks: list[Measured]) -> None:
        self.tasks, self._aurocs = tasks, {}
        is_dirty = tasks[0].suite in PILE_SUITES
        self.options = list(product(WEIGHTS, PILE_THRESHOLDS if is_dirty else THRESHOLDS))
        self.suites = np.array([task.suite for task in tasks])

    def aurocs(self, weights: Weights) -> np.ndarray:
        if (key := tuple(sorted(weights.items()))) not in self._aurocs:
            self._aurocs[key] = np.array([task.auroc(weights) for task in self.tasks])
        return self._aurocs[key]

    def merit(self, weights: Weights, is_used: np.ndarray) -> float:
        aurocs, suites = self.aurocs(weights)[is_used], self.suites[is_used]
        return float(np.mean([aurocs[suites == suite].mean() for suite in set(suites)]))

    def choose(self, is_used: np.ndarray) -> Weights:
        """Add the term that gains most, set every weight again, and repeat while that pays."""

        def best(weights: Weights, names: list[str]) -> Weights:
            trials = [weights | {name: option} for name in names for option in self.options]
            return max(trials, key=lambda trial: self.merit(trial, is_used))

        chosen: Weights = {}
        while others := [
            name for name in self.tasks[0].deviations if name not in ("sphere", *chosen)
        ]:
            larger = best(chosen, others)
            for name in list(larger):
                larger = best(larger, [name])
            if self.merit(larger, is_used) - self.merit(chosen, is_used) < LEAST_GAIN:
                break
            chosen = larger
        return chosen


def report(tasks: list[Measured]) -> None:
    search, data_sets = Search(tasks), np.array([task.data_set for task in tasks])
    chosen = search.choose(np.ones(len(tasks), bool))
    left_out = np.zeros(len(tasks))
    for data_set in set(data_sets):
        is_own = data_sets == data_set
        left_out[is_own] = search.aurocs(search.choose(~is_own))[is_own]
    rows = {"All terms": search.aurocs(chosen), "Each data set left out": left_out}
    rows["The sphere alone"] = search.aurocs({})
    for name in chosen:
        others = {other: option for other, option in chosen.items() if other != name}
        rows[f"Without `{name}`"] = search.aurocs(others)
    table = pd.DataFrame(rows).groupby(search.suites, sort=False).mean().T
    print(f"{chosen}\n\n{markdown(table)}\n", flush=True)


@click.command(help=__doc__)
@click.argument("data", nargs=-1, required=True, type=click.Choice(list(SUITES)))
@click.option("--keep", type=Path, help="A folder for the measurements, to reuse them.")
def main(data: tuple[str, ...], keep: Path | None) -> None:
    warnings.simplefilter("ignore", graphad.GraphadWarning)
    for name in data:
        if keep and (keep / name).exists():
            tasks = [Measured(*task) for task in pickle.loads((keep / name).read_bytes())]
        else:
            suites, fitted = SUITES[name], {}
            tasks = [measure(s, task, fitted) for s, suite in suites.items() for task in suite()]
        if keep:
            keep.mkdir(exist_ok=True)
            (keep / name).write_bytes(pickle.dumps(list(map(tuple, tasks))))
        report(tasks)


if __name__ == "__main__":
    main()
