"""``pick`` beside MaxMin from the owned set, and its time on a million beside ``score``'s."""

import random
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from rdkit import Chem, DataStructs
from rdkit.Chem import rdFingerprintGenerator
from rdkit.SimDivFilters import MaxMinPicker

import graphad
from graphad.kinds.molecule.standard import Standard
from suites import data_folder, markdown
from timing import GRAPHAD, distinct_smiles, measured, moses, smiles_file

N_PICKS, STANDARD = 100, Standard()


def _fingerprints(smiles: pd.Series) -> list[object]:
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    return [generator.GetFingerprint(Chem.MolFromSmiles(text)) for text in smiles]


def _described(picks: pd.DataFrame) -> dict[str, float]:
    prints = _fingerprints(picks["smiles"])
    pairs = [
        DataStructs.BulkTanimotoSimilarity(prints[at], prints[:at]) for at in range(1, len(prints))
    ]
    return {
        "Mean score": picks["anomaly_score"].mean(),
        "Similarity to the nearest owned": picks["nearest_similarity"].mean(),
        "Closest pair": np.concatenate(pairs).max(),
    }


def against_maxmin(detector: graphad.Detector, owned: pd.Series) -> pd.DataFrame:
    drugs, natural = (
        pd.read_csv(data_folder() / "smiles" / name)["smiles"].dropna()
        for name in ("chembl_approved_drugs.csv", "npclassifier.csv.gz")
    )
    vendors = {
        "MOSES": random.Random(0).sample(moses("test_scaffolds"), 30_000),
        "Approved drugs": drugs.tolist(),
        "Natural products": natural.sample(20_000, random_state=0).tolist(),
    }
    rows = {}
    for name, vendor in vendors.items():
        with tempfile.TemporaryDirectory() as folder:
            picks = graphad.pick(
                detector, vendor, N_PICKS, nearest=True, rejects=Path(folder, "rejects.csv")
            )
            rejects = pd.read_csv(Path(folder, "rejects.csv"))
        # MaxMin gets the filters that a chemist would write, and so all but the encoder's veto.
        removed = rejects["row"][~rejects["reason"].str.contains("encoder")]
        scored = detector.score_table(vendor, nearest=True).dropna(subset="anomaly_score")
        filtered = scored[~scored["row"].isin(removed)]
        prints = _fingerprints(pd.concat([owned, filtered["smiles"].map(STANDARD.smiles)]))
        theirs = MaxMinPicker().LazyBitVectorPick(
            prints, len(prints), len(owned) + N_PICKS, range(len(owned))
        )
        rows[f"{name}, pick"] = _described(picks)
        rows[f"{name}, MaxMin"] = _described(
            filtered.iloc[np.array(theirs)[len(owned) :] - len(owned)]
        )
    return pd.DataFrame(rows).T


def speed(detector: graphad.Detector, folder: Path) -> None:
    detector.save(model := folder / "model")
    vendor = smiles_file(folder / "vendor.smi", distinct_smiles(), 1_000_000)
    scoring = measured(*GRAPHAD, "score", model, vendor, "-o", folder / "scores.csv")
    picking = measured(*GRAPHAD, "pick", model, vendor, "-n", 20_000, "-o", folder / "picks.csv")
    print(
        f"pick 20,000 of a million: {picking.seconds:.0f} s, "
        f"{picking.seconds / scoring.seconds:.2f} times score's, {picking.gigabytes:.2f} GB"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", graphad.GraphadWarning)
    library = pd.Series(random.Random(0).sample(moses("test"), 3_000))
    owned = graphad.MoleculeDetector().fit(library)
    print(markdown(against_maxmin(owned, library)), flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        speed(owned, Path(scratch))
