"""Choose a default score's terms and weights from measurements of each candidate.

The sphere has a weight of 1. The merit of a choice is its AUROC and, with a quarter of that weight,
the share of anomalies that it flags at 1% false alarms, each as a mean of means. A term
joins only if it raises the merit by enough. AUROC is also given with each data set left out of the
choice.
"""

import pickle
from collections.abc import Callable, Iterable
from itertools import combinations, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from suites import markdown

TIE, FLAG_SHARE = 0.002, 0.2
# Each term's weight, and the deviations that it is silent under, if any.
Weights = dict[str, tuple[float, float | None]]


class Measured(NamedTuple):
    """``deviations`` has each candidate's standardised values on the tested records.

    Tasks of one ``data_set`` are left out of the choice together.
    """

    suite: str
    data_set: str
    truth: np.ndarray
    deviations: dict[str, np.ndarray]

    def figures(self, weights: Weights) -> tuple[float, float]:
        """AUROC and the share flagged. Wikipedia's errors need only beat their own correction."""
        scores = self.deviations["sphere"].copy()
        for name, (weight, beyond) in weights.items():
            if (values := self.deviations.get(name)) is not None:
                scores += weight * (values if beyond is None else (values - beyond).clip(min=0))
        normal, unusual = scores[~self.truth], scores[self.truth]
        if self.suite == "wikipedia":
            return (np.mean(unusual > normal + 1e-5),) * 2
        normal.sort()
        beaten = (normal.searchsorted(unusual) + normal.searchsorted(unusual, "right")) / 2
        return beaten.mean() / len(normal), np.mean(beaten >= 0.99 * len(normal))


def kept(path: Path | None, measure: Callable[[], Iterable[Measured]]) -> list[Measured]:
    """Take the measurements from this file, or else make them and keep them there."""
    if path and path.exists():
        return [Measured(*task) for task in pickle.loads(path.read_bytes())]
    tasks = list(measure())
    if path:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(pickle.dumps(list(map(tuple, tasks))))
    return tasks


def _without(weights: Weights, name: str) -> Weights:
    return {other: option for other, option in weights.items() if other != name}


class Rules(NamedTuple):
    """What a search may try. ``by_data_set`` weighs data sets alike, and not suites."""

    thresholds: tuple[float | None, ...]
    weights: tuple[float, ...] = (0.5, 1, 2)
    most_terms: int = 3
    least_gain: float = 0.005
    by_data_set: bool = False


class Search:
    def __init__(self, tasks: list[Measured], rules: Rules) -> None:
        self.tasks, self.rules, self._figures = tasks, rules, {}
        self.options = list(product(rules.weights, rules.thresholds))
        self.candidates = list(dict.fromkeys(name for task in tasks for name in task.deviations))
        self.suites = np.array([task.suite for task in tasks])
        self.groups = np.array([task.suite + task.data_set * rules.by_data_set for task in tasks])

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
            [(is_used & (self.groups == g)).sum() or 1 for g in self.groups]
        )

        def merit(weights: Weights) -> float:
            return shares @ self.figures(weights) @ [1 - FLAG_SHARE, FLAG_SHARE] / shares.sum()

        def with_best(weights: Weights) -> Weights:
            others = [name for name in self.candidates if name not in ("sphere", *weights)]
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
        for _ in range(self.rules.most_terms + 2):
            chosen = settled(with_best(chosen))
        while chosen:
            fewer = max((settled(_without(chosen, name)) for name in chosen), key=merit)
            if (
                len(chosen) <= self.rules.most_terms
                and merit(chosen) - merit(fewer) >= self.rules.least_gain
            ):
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


def report(search: Search) -> None:
    tasks = search.tasks
    data_sets = np.array([task.data_set for task in tasks])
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
