"""Time and peak memory of whole jobs; for molecules, at two sizes and beside RDKit's parsing."""

import sys
import tempfile
from pathlib import Path

import numpy as np

from suites import FASHION, data_folder
from timing import GRAPHAD, PARSE, Cost, distinct_smiles, measured, smiles_file


def show(title: str, cost: Cost, usual: Cost | None = None) -> Cost:
    line = f"{title}: {cost.seconds:.1f} s, {cost.gigabytes:.2f} GB"
    if usual:
        line += " ({:.1f} and {:.2f} times)".format(*np.divide(cost, usual))
    print(line, flush=True)
    return cost


def molecules(folder: Path, size: int) -> dict[str, Cost]:
    smiles, model, results = distinct_smiles(), folder / "model", folder / "results.csv"
    data, verdicts = smiles_file(folder / "data.smi", smiles, size), folder / "verdicts.csv"
    more = smiles_file(
        folder / "more.smi", ["Br" + text for text in smiles if text[:2] == "Cc"], 1000
    )
    verdicts.write_text("id,verdict\n" + "".join(f"{n * 7},{n % 4 == 0}\n" for n in range(1, 101)))
    update = ["update", model, more, "-o", folder / "updated"]
    jobs = {
        "train": ["train", data, "-o", model],
        "score": ["score", model, data, "-o", results, "--fdr", 0.1],
        "scan": ["scan", data, "-o", results],
        "update with 1,000 more": update,
        "update with 100 verdicts": [*update, "--verdicts", verdicts],
    }
    costs = {"RDKit's parsing": measured(*PARSE, data)}
    return costs | {name: measured(*GRAPHAD, *job) for name, job in jobs.items()}


def main(folder: Path) -> None:
    def train(data: Path | str, *flags: object) -> Cost:
        return measured(*GRAPHAD, "train", data, "-o", folder / "model", *flags)

    show(
        "start-up",
        measured(sys.executable, "-c", "import os, graphad; graphad.update; os._exit(0)"),
    )
    usual, large = molecules(folder, 10**5), molecules(folder, 10**6)
    for name, cost in usual.items():
        show(f"{name}, 100k SMILES", cost)
        show(f"{name}, 1M SMILES", large[name], cost)
    np.save(folder / "rows.npy", np.random.default_rng(0).normal(size=(10_000, 30)))
    show("train on 10,000 rows", train(folder / "rows.npy"))
    show("train on 6,000 images", train(FASHION, "--split", "train", "--normal-label", 0))
    show("inspect COLLAB", measured(*GRAPHAD, "inspect", data_folder() / "tu" / "COLLAB"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
