"""Teach a MOSES model ten anomalies of one sort, and measure it on each of the three sorts."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import graphad
from suites import data_folder, markdown
from timing import moses

SORTS = ("drugs", "edited", "natural")

if __name__ == "__main__":
    folder, new = data_folder() / "screening", moses("test_scaffolds")[::20]
    tests = {sort: graphad.read(folder / f"moses_{sort}" / "test.csv") for sort in SORTS}
    known = {sort: np.flatnonzero(test.has_label(1))[:10] for sort, test in tests.items()}
    detectors = {"nothing": graphad.MoleculeDetector().fit(folder / "moses_drugs" / "train.smi")}
    for sort, rows in known.items():
        taught = tests[sort][rows]
        detectors[sort] = detectors["nothing"].updated(taught, dict.fromkeys(taught.ids, True))
    table = pd.DataFrame(index=pd.Index(list(detectors), name="Taught"), dtype=float)
    for name, detector in detectors.items():
        for sort, test in tests.items():
            rest = test[np.delete(np.arange(len(test)), known[sort])]
            table.loc[name, sort] = roc_auc_score(rest.has_label(1), detector.anomaly_score(rest))
        table.loc[name, "false alarms"] = detector.is_anomaly(new).mean()
    print(markdown(table))
