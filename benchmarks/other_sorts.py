"""Teach a model ten anomalies of one sort, and measure it on each of three sorts."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import graphad
from suites import data_folder, markdown
from timing import moses

N_KNOWN = 10


def table_of(
    untaught: graphad.Detector, new: list[str], sorts: dict[str, list[str]]
) -> pd.DataFrame:
    """Make a row for each sort that is taught. ``new`` are unseen normal molecules."""
    verdicts, rows = dict.fromkeys(range(1, N_KNOWN + 1), True), {}
    for taught in ("nothing", *sorts):
        known = sorts.get(taught, [])[:N_KNOWN]
        detector = untaught.updated(known, verdicts) if known else untaught
        usual = detector.score_table(new).dropna(subset="anomaly_score")
        rows[taught] = {}
        for sort, smiles in sorts.items():
            odd = detector.score_table(smiles[N_KNOWN:])["anomaly_score"].dropna()
            scores = np.r_[usual["anomaly_score"], odd]
            rows[taught][sort] = roc_auc_score(np.arange(len(scores)) >= len(usual), scores)
        rows[taught]["false alarms"] = usual["is_anomaly"].mean()
    return pd.DataFrame(rows).T.rename_axis("Taught")


def of_moses() -> pd.DataFrame:
    folder = data_folder() / "screening"
    sorts = {
        sort: pd.read_csv(folder / f"moses_{sort}" / "test.csv")
        .query("label == 1")["smiles"]
        .tolist()
        for sort in ("drugs", "edited", "natural")
    }
    detector = graphad.MoleculeDetector().fit(folder / "moses_drugs" / "train.smi")
    return table_of(detector, moses("test_scaffolds")[::60], sorts)


def of_alkaloids() -> pd.DataFrame:
    products = pd.read_csv(data_folder() / "smiles" / "npclassifier.csv.gz").sample(
        frac=1, random_state=0
    )
    families = products.groupby("Pathway")["smiles"].agg(list)
    sorts = {
        "peptides": families["Amino acids and Peptides"][:1000],
        "terpenoids": families["Terpenoids"][:1000],
        "synthetic": moses("test_scaffolds")[::170],
    }
    alkaloids = families["Alkaloids"]
    return table_of(graphad.MoleculeDetector().fit(alkaloids[:3000]), alkaloids[3000:5000], sorts)


if __name__ == "__main__":
    print(markdown(of_moses()), markdown(of_alkaloids()), sep="\n\n")
