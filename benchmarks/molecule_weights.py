"""Choose the terms and weights of the default score for molecules, which the recipe then holds.

The sphere has a weight of 1. The merit of a choice is its AUROC and, with a quarter of that weight,
the share of anomalies that it flags at 1% false alarms, each as a mean of the suites' means. Up to
three terms join, each only if it raises the merit by enough. AUROC is also given with each data set
left out of the choice.
"""

import pickle
import warnings
from itertools import combinations, product
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import click
import numpy as np
import pandas as pd

import graphad
from graphad.kinds.molecule import recipe
from graphad.kinds.molecule.atoms import PLAIN_ATOM
from molecule_tasks import CLEAN_SUITES, PILE_SUITES, Task, wikipedia
from suites import markdown

# The counting terms of formats 1 and 2 are given their chance too.
CANDIDATES = recipe.EVIDENCE | {
    "rare_fragment": {"type": "rarity", "radius": 1, "least_spread": 0.3},
    "unexpected_atom": {"type": "surprise", "radius": 1, "mask": PLAIN_ATOM, "least_spread": 0.3},
    "large": {"type": "reading", "view": "log_nodes", "least_spread": 0.1},
}
# Larger weights gain less than a tie, and would leave the sphere little say.
WEIGHTS, THRESHOLDS = (0.5, 1, 2), (0, 0.5, 1, 2, 3)
# A term that speaks sooner lifts all the normal records that a pile sets aside. They then fill the
# gap before the anomalies, which rank as well and are no longer flagged.
PILE_THRESHOLDS = (1, 2, 3)
SUITES = {"clean": CLEAN_SUITES | {"wikipedia": lambda: iter([wikipedia()])}, "dirty": PILE_SUITES}
MOST_TERMS, LEAST_GAIN, TIE, FLAG_SHARE = 3, 0.005, 0.002, 0.2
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

    def figures(self, weights: Weights) -> tuple[float, float]:
        """AUROC and the share flagged. Wikipedia's errors need only beat their own correction."""
        scores = self.deviations["sphere"].copy()
        for name, (weight, beyond) in weights.items():
            scores += weight * (self.deviations[name] - beyond).clip(min=0)
        normal, unusual = scores[~self.truth], scores[self.truth]
        if self.suite == "wikipedia":
            return (np.mean(unusual > normal + 1e-5),) * 2
        normal.sort()
        beaten = (normal.searchsorted(unusual) + normal.searchsorted(unusual, "right")) / 2
        return beaten.mean() / len(normal), np.mean(beaten >= 0.99 * len(normal))


def measure(suite: str, task: Task, fitted: dict[Any, graphad.Detector]) -> Measured:
    tested = graphad.read(task.tested)
    unit_terms = {name: evidence | {"weight": 1} for name, evidence in CANDIDATES.items()}
    if (key := tuple(task.training or task.tested)) not in fitted:
        fitted.clear()
        with mock.patch.object(recipe, "default_terms", return_value=unit_terms):
            fitted[key] = graphad.MoleculeDetector(dirty=not task.training).fit(list(key))
    model = fitted[key].model_
    usable = np.delete(np.arange(len(tested)), list(tested.errors))
    packed, _ = model.adapter.pack([task.tested[at] for at in usable])
    deviations = model.parts(packed, None if task.training else packed.identities())
    return Measured(suite, task.name, np.array(task.truth)[usable], deviations)


def _without(weights: Weights, name: str) -> Weights:
    return {other: option for other, option in weights.items() if other != name}


class Search:
    def __init__(self, tasks: list[Measured]) -> None:
        self.tasks, self._figures = tasks, {}
        is_dirty = tasks[0].suite in PILE_SUITES
        self.options = list(product(WEIGHTS, PILE_THRESHOLDS if is_dirty else THRESHOLDS))
        self.suites = np.array([task.suite for task in tasks])

    def figures(self, weights: Weights) -> np.ndarray:
        """A row for each task."""
        if (key := tuple(sorted(weights.items()))) not in self._figures:
            self._figures[key] = np.array([task.figures(weights) for task in self.tasks])
        return self._figures[key]

    def aurocs(self, weights: Weights) -> np.ndarray:
        return self.figures(weights)[:, 0]

    def choose(self, is_used: np.ndarray) -> Weights:
        """Add terms and then drop them, and after each step replace every term by the best."""
        shares = is_used / np.array(
            [(is_used & (self.suites == s)).sum() or 1 for s in self.suites]
        )

        def merit(weights: Weights) -> float:
            return shares @ self.figures(weights) @ [1 - FLAG_SHARE, FLAG_SHARE] / shares.sum()

        def with_best(weights: Weights) -> Weights:
            others = [name for name in self.tasks[0].deviations if name not in ("sphere", *weights)]
            trials = [weights | {name: option} for name in others for option in self.options]
            return max(trials, key=merit, default=weights)

        def settled(weights: Weights) -> Weights:
            before = None
            while weights != before:
                before = weights
                for name in before:
                    weights = max(weights, with_best(_without(weights, name)), key=merit)
            return weights

        # Going past the limit and back finds terms that pay only together.
        chosen: Weights = {}
        for _ in range(MOST_TERMS + 2):
            chosen = settled(with_best(chosen))
        while chosen:
            fewer = max((settled(_without(chosen, name)) for name in chosen), key=merit)
            if len(chosen) <= MOST_TERMS and merit(chosen) - merit(fewer) >= LEAST_GAIN:
                break
            chosen = fewer

        # Many choices are about as good. Of those, take one that is best on drawing errors.
        floor, is_error = merit(chosen) - TIE, is_used & (self.suites == "errors")
        pairs = list(product(self.options, repeat=2)) if is_error.any() else []
        for names in combinations(chosen, 2):
            trials = [chosen | dict(zip(names, pair, strict=True)) for pair in pairs]
            tied = [chosen, *(trial for trial in trials if merit(trial) >= floor)]
            chosen = max(tied, key=lambda trial: self.aurocs(trial)[is_error].sum())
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
        rows[f"Without `{name}`"] = search.aurocs(_without(chosen, name))
    rows["All terms, flagged"] = search.figures(chosen)[:, 1]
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
