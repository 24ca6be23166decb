"""Time and peak memory at the usual size and at ten times that."""

import tempfile
from pathlib import Path

import numpy as np

from suites import FASHION, data_folder
from timing import GRAPHAD, Cost, measured, moses, smiles_file


def show(title: str, cost: Cost, usual: Cost | None = None) -> Cost:
    line = f"{title}: {cost.seconds:.1f} s, {cost.gigabytes:.2f} GB"
    if usual:
        line += " ({:.1f} and {:.2f} times)".format(*np.divide(cost, usual))
    print(line, flush=True)
    return cost


def main(folder: Path) -> None:
    smiles, model = moses("test") + moses("test_scaffolds"), folder / "model"

    def train(data: Path | str, *flags: object) -> Cost:
        return measured(*GRAPHAD, "train", data, "-o", model, *flags)

    def score(size: int) -> Cost:
        library = smiles_file(folder / "library.smi", smiles, size)
        return measured(*GRAPHAD, "score", model, library, "-o", folder / "out.csv", "--fdr", 0.1)

    np.save(folder / "rows.npy", np.random.default_rng(0).normal(size=(10_000, 30)))
    show("train on 10,000 rows", train(folder / "rows.npy"))
    show("train on 6,000 images", train(FASHION, "--split", "train", "--normal-label", 0))
    show("inspect COLLAB", measured(*GRAPHAD, "inspect", data_folder() / "tu" / "COLLAB"))
    usual = show("train on 100k SMILES", train(smiles_file(folder / "a.smi", smiles, 10**5)))
    short = show("score 170k SMILES with --fdr", score(170_000))
    show("score 1.7M SMILES with --fdr", score(1_700_000), short)
    show("train on 1M SMILES", train(smiles_file(folder / "a.smi", smiles, 10**6)), usual)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
