"""Choose the terms and weights of the default score for molecules, as weight_search.py says."""

import warnings
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import click
import numpy as np

import graphad
from graphad.kinds.molecule import recipe
from graphad.kinds.molecule.atoms import PLAIN_ATOM
from molecule_tasks import CLEAN_SUITES, PILE_SUITES, Task, wikipedia
from weight_search import Measured, Rules, Search, kept, report

# The counting terms of formats 1 and 2 are given their chance too.
CANDIDATES = recipe.EVIDENCE | {
    "rare_fragment": {"type": "rarity", "radius": 1, "least_spread": 0.3},
    "unexpected_atom": {"type": "surprise", "radius": 1, "mask": PLAIN_ATOM, "least_spread": 0.3},
    "large": {"type": "measure", "view": "log_nodes", "least_spread": 0.1},
}
THRESHOLDS = (0, 0.5, 1, 2, 3)
# A term that speaks sooner lifts all the normal records that a pile sets aside. They then fill the
# gap before the anomalies, which rank as well and are no longer flagged.
PILE_THRESHOLDS = (1, 2, 3)
SUITES = {"clean": CLEAN_SUITES | {"wikipedia": lambda: iter([wikipedia()])}, "dirty": PILE_SUITES}


def data_set(suite: str, task: Task) -> str:
    """Tasks that share their normal molecules' source are left out together."""
    if suite.startswith("error") or task.name.startswith("moses"):
        return "MOSES"
    return "series" if suite == "series" else task.name.split(",")[0]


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
    deviations = model.parts(packed, None if task.training else packed.content_hashes())
    return Measured(suite, data_set(suite, task), np.array(task.truth)[usable], deviations)


def measure_all(data: str) -> list[Measured]:
    fitted: dict[Any, graphad.Detector] = {}
    return [measure(name, task, fitted) for name, suite in SUITES[data].items() for task in suite()]


@click.command(help=__doc__)
@click.argument("data", nargs=-1, required=True, type=click.Choice(list(SUITES)))
@click.option("--keep", type=Path, help="A folder for the measurements, to reuse them.")
def main(data: tuple[str, ...], keep: Path | None) -> None:
    warnings.simplefilter("ignore", graphad.GraphadWarning)
    for name in data:
        tasks = kept(keep and keep / name, partial(measure_all, name))
        report(Search(tasks, Rules(PILE_THRESHOLDS if name == "dirty" else THRESHOLDS)))


if __name__ == "__main__":
    main()
