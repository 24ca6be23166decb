"""Print the accuracy tables of docs/benchmarks.md. A stopped run continues where it was."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click
import pandas as pd

import graphad
from suites import as_ubgold_labels_it, markdown, members, shortened

OURS = ["multisphere", "dohsc", "do2hsc"]
SHALLOW = ["knn", "lof", "iforest", "ocsvm"]
SMALL_SETS = ("MUTAG", "COX2", "ER_MD")
ABLATIONS = {
    "whole": {},
    "no projection": {"projection": "none"},
    "no standardisation": {"projection": "unscaled"},
    "no MI": {"mutual_information": False},
    "k = 8": {"projection_dim": 8},
}


@dataclass
class Table:
    """``variants`` are further arguments of ``evaluate``, by the name that their columns get."""

    suite: str
    methods: list[str]
    is_short: bool = False
    only: tuple[str, ...] = ()
    variants: dict[str, dict[str, Any]] = field(default_factory=lambda: {"": {}})
    metric: str = "auroc"


MIXED = {"clean": {}, "5% mixed in": {"contamination": 0.05}}
DIRTY = {"settings": {"dirty": True}}
MIXED |= {"dirty, clean": DIRTY, "dirty, 5% mixed in": DIRTY | {"contamination": 0.05}}
PILE: dict[str, dict[str, Any]] = {"": {"protocol": "pile"}}
KNOWN: dict[str, dict[str, Any]] = {"": {"known": 10}}
REVIEWS = {"": PILE[""] | {"reviews": 100}}
PRETRAINING = {"pretrained": {}, "--no-pretrained": {"settings": {"pretrained": False}}}
BOUNDARY = {"tuned": {}, "not moved": {"settings": {"learning_rate": 0}}}
TRAINING = {
    "0 epochs": {"settings": {"epochs": 0}},
    "trained": {"settings": {"learning_rate": 3e-4}},
}
SUMS = {"whole": {}, "--no-reference": {"settings": {"keep_reference": False}}}
PILE_RIVALS = ["multisphere", "as-clean", "iforest"]
DEEP_AND_KERNELS = ["multisphere", "ocgin", "infograph-svdd", "wl-svm", "nh-svm"]
HEADS, PEEKING = ["dohsc", "do2hsc"], {"best_test_epoch": True}
AS_PUBLISHED = {"preset": "paper"}
TABLES = {
    "paper": Table("paper", [*OURS, "size", "wl-knn"]),
    "paper-baselines": Table("paper", DEEP_AND_KERNELS, True),
    "paper-rivals": Table("paper", ["glocalkd", "ocgtl"], True),
    "paper-as-published": Table(
        "paper", HEADS, True, ("MUTAG",), {"": PEEKING | {"settings": AS_PUBLISHED}}
    ),
    "paper-kernels": Table("paper", ["multisphere", "sp-svm", "rw-svm"], True, SMALL_SETS),
    "paper-ablations": Table(
        "paper",
        ["dohsc", "do2hsc"],
        True,
        SMALL_SETS,
        {name: {"settings": settings} for name, settings in ABLATIONS.items()},
    ),
    "paper-mixed": Table("paper", ["multisphere"], True, variants=MIXED),
    "paper-training": Table("paper", OURS[:2], True, (*SMALL_SETS, "IMDB-BINARY"), TRAINING),
    "faults": Table("faults", [*OURS, "size", "wl-knn", "fault_baseline:AttributeNeighbours"]),
    "paper-sums": Table("paper", ["multisphere"], True, (*SMALL_SETS, "IMDB-BINARY"), SUMS),
    "ubgold": Table("ubgold", [*OURS, "size", "wl-knn"]),
    "ubgold-baselines": Table("ubgold", DEEP_AND_KERNELS[:3], True),
    "ubgold-rivals": Table("ubgold", ["glocalkd", "ocgtl"]),
    "ubgold-mixed": Table("ubgold", ["multisphere"], True, variants=MIXED),
    "screening": Table("screening", [*OURS, "untrained", "size", "tanimoto"], True),
    "screening-sums": Table("screening", ["multisphere"], True, variants=SUMS),
    "screening-pretraining": Table("screening", ["multisphere"], True, variants=PRETRAINING),
    "screening-boundary": Table("screening", HEADS, True, variants=BOUNDARY),
    "families": Table("families", ["multisphere", "untrained", "tanimoto"], True),
    "screening-baselines": Table("screening", [*DEEP_AND_KERNELS[:3], "wl-knn"], True),
    "screening-mixed": Table("screening", ["multisphere"], True, variants=MIXED),
    "paper-dirty": Table("paper", ["multisphere"], variants={"": MIXED["dirty, 5% mixed in"]}),
    "screening-pile": Table("screening", [*PILE_RIVALS, "tanimoto"], True, variants=PILE),
    "paper-pile": Table("paper", [*PILE_RIVALS, "size", "wl-knn"], True, variants=PILE),
    "ubgold-pile": Table("ubgold", [*PILE_RIVALS, "size", "wl-knn"], True, variants=PILE),
    "tables-pile": Table("tables", [*PILE_RIVALS, "knn", "lof"], True, variants=PILE),
    "screening-known": Table("screening", ["multisphere"], True, variants=KNOWN),
    "paper-known": Table("paper", ["multisphere"], True, variants=KNOWN),
    "ubgold-known": Table("ubgold", ["multisphere"], True, variants=KNOWN),
    "tables-known": Table("tables", ["multisphere"], True, variants=KNOWN),
    **{
        f"{suite}-reviews": Table(suite, ["multisphere"], True, variants=REVIEWS, metric="finds")
        for suite in ("screening", "paper", "ubgold", "tables")
    },
    "cifar-pile": Table("cifar", ["multisphere", "iforest", "knn"], variants=PILE),
    "tables": Table("tables", [*OURS, "deep-svdd", *SHALLOW]),
    "tables-f1": Table(
        "tables", [*OURS, "knn"], only=("thyroid", "arrhythmia"), metric="precision_at_k"
    ),
    "fashion": Table("fashion", [*OURS, "deep-svdd", "knn"]),
    "cifar": Table("cifar", [*OURS, "deep-svdd", *SHALLOW]),
    "cifar-backbone": Table("cifar-backbone", [*OURS, "deep-svdd", *SHALLOW]),
}


def run(table: Table, journal: Path) -> Iterable[pd.DataFrame]:
    for member in members(table.suite):
        if table.only and member["name"] not in table.only:
            continue
        member = shortened(member) if table.is_short else member
        member["data"] = graphad.read(member["data"])
        if table.suite == "ubgold" and table.variants in (PILE, REVIEWS):
            member |= {"data": as_ubgold_labels_it(member["data"]), "normal_label": "others"}
        for variant, arguments in table.variants.items():
            runs = graphad.evaluate(methods=table.methods, output=journal, **member | arguments)
            yield runs.assign(method=(runs["method"] + f", {variant}").str.removesuffix(", "))


@click.command(help=__doc__)
@click.argument("names", nargs=-1, required=True, type=click.Choice(list(TABLES)))
@click.option("--journals", type=Path, default="benchmark-runs", help="A folder of every run.")
def main(names: tuple[str, ...], journals: Path) -> None:
    journals.mkdir(exist_ok=True)
    for name in names:
        table = TABLES[name]
        runs = pd.concat(run(table, journals / f"{table.suite}.csv"))
        if (before := f"{table.metric}_before") in runs:
            runs = pd.concat(
                [runs.assign(method="no verdicts", **{table.metric: runs[before]}), runs]
            )
        if "auroc_best_test_epoch" in runs:
            best = runs.assign(
                method=runs["method"] + ", best", auroc=runs["auroc_best_test_epoch"]
            )
            runs = pd.concat([runs, best])
        means = graphad.summarise(runs, table.metric).xs("mean", axis=1, level=1)
        means.index = [" ".join(task).strip() for task in means.index]
        print(f"\n{name}\n\n{markdown(means)}", flush=True)


if __name__ == "__main__":
    main()
