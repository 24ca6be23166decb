"""Write the molecules that the shipped encoder is pretrained on. No suite tests any of them."""

import random
from collections.abc import Iterator
from pathlib import Path

import click
import pandas as pd

import drawing_errors
import false_alarms
import molecule_tasks
from graphad.errors import RecordError
from graphad.kinds.molecule.standard import Standard
from graphad.support.parallel import Workers
from suites import data_folder, natural_products
from timing import moses

_MOSES, _MOST_OF_A_PATHWAY, _RUN = 60_000, 12_000, 2_000
_STANDARD = Standard(merges_tautomers=True)


def tested() -> Iterator[str]:
    """Every molecule whose score or embedding some benchmark judges."""
    for suite in (molecule_tasks.CLEAN_SUITES | molecule_tasks.PILE_SUITES).values():
        for task in suite():
            yield from task.tested
    # The pile protocol draws from a screening task's training molecules too.
    for task in molecule_tasks.screening():
        yield from task.training
    for seed in drawing_errors.SEEDS:
        for size in drawing_errors.TRAINING_SIZES:
            for task in molecule_tasks.drawing_errors(size, seed):
                yield from task.tested
    for table in molecule_tasks.measured_properties().values():
        yield from table.smiles
    yield from molecule_tasks.wikipedia().tested
    for seed in false_alarms.SEEDS:
        for sample in false_alarms.samples(seed)[1:]:
            yield from sample


def _canonical(smiles: str) -> str:
    try:
        return _STANDARD.smiles(smiles)
    except RecordError:
        return ""


def canonical(smiles: set[str]) -> set[str]:
    """Without salts or stereo, and in one tautomer, as the encoder sees them."""
    listed = list(smiles)
    runs = (listed[start : start + _RUN] for start in range(0, len(listed), _RUN))
    names = Workers().map(lambda run: list(map(_canonical, run)), runs, len(listed))
    return {name for run in names for name in run} - {""}


@click.command(help=__doc__)
@click.argument("folder", type=Path)
def main(folder: Path) -> None:
    barred = set(tested())
    sources = {
        "ChEMBL": pd.read_csv(data_folder() / "smiles" / "chembl_sample.csv.gz").smiles.dropna(),
        "MOSES": random.Random(9).sample(moses("test"), _MOSES),
        "NPClassifier": natural_products().groupby("Pathway").head(_MOST_OF_A_PATHWAY).smiles,
    }
    barred_names, pool = canonical(barred), set()
    for source, smiles in sources.items():
        added = canonical(set(smiles) - barred) - barred_names - pool
        print(f"{source}: {len(added):,} of {len(smiles):,}", flush=True)
        pool |= added
    folder.mkdir(parents=True, exist_ok=True)
    # Pretraining makes edited copies, and must be told what those may not be.
    for name, names in (("pool", pool), ("tested", barred_names)):
        (folder / f"{name}.smi").write_text("".join(f"{smiles}\n" for smiles in sorted(names)))
    print(f"{len(pool):,} molecules, none of them among the {len(barred_names):,} that are tested")


if __name__ == "__main__":
    main()
