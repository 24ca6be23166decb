"""The paper's other baselines that a maintained library has, on arrhythmia or the tables named."""

import sys
from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler

import graphad
from suites import markdown, members


class Deep:
    """A library's model at its defaults, on standardised columns."""

    def __init__(self, name: str) -> None:
        self.name = name

    def fit(self, rows: Any) -> None:
        from deepod.models.tabular import GOAD
        from pyod.models.deep_svdd import DeepSVDD

        self._scaler = StandardScaler().fit(rows)
        if self.name == "goad":
            self._model = GOAD(device="cpu", verbose=0)
        else:
            self._model = DeepSVDD(rows.shape[1], random_state=0, verbose=0)
        self._model.fit(self._scaler.transform(rows).astype(np.float32))

    def anomaly_score(self, rows: Any) -> Any:
        return self._model.decision_function(self._scaler.transform(rows).astype(np.float32))


if __name__ == "__main__":
    methods = {"multisphere": "multisphere"} | {name: Deep(name) for name in ("goad", "pyod-svdd")}
    for member in members("tables"):
        if member["name"] in (sys.argv[1:] or ["arrhythmia"]):
            runs = graphad.evaluate(methods=methods, **member | {"seeds": 2})
            means = runs.groupby("method")[["auroc", "precision_at_k"]].mean()
            print(f"{member['name']}\n{markdown(means)}", flush=True)
