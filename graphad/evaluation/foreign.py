"""Run an estimator from another library on a ``Dataset``, with its sign put right."""

from typing import Any, Self

import numpy as np

from graphad.datasets.dataset import Dataset
from graphad.datasets.graph_objects import to_networkx
from graphad.errors import SettingError
from graphad.inputs.chemistry import as_smiles
from graphad.inputs.images import Features
from graphad.records import Array


class Foreign:
    """Hands over SMILES, NetworkX graphs, or a matrix of standardised columns or of pixels."""

    def __init__(self, estimator: Any) -> None:
        scorers = ("anomaly_score", "score_samples", "decision_function")
        if not hasattr(estimator, "fit") or not any(hasattr(estimator, name) for name in scorers):
            raise SettingError(f"{estimator!r:.60} needs fit, and one of {', '.join(scorers)}")
        self.estimator = estimator

    def fit(self, data: Dataset) -> Self:
        self._training = data
        self.estimator.fit(self._plain(data))
        return self

    def anomaly_score(self, data: Dataset) -> Array:
        estimator, samples = self.estimator, self._plain(data)
        if hasattr(estimator, "anomaly_score"):
            return np.asarray(estimator.anomaly_score(samples))
        if hasattr(estimator, "decision_scores_"):
            # PyOD's mark: its decision function has the opposite sign to scikit-learn's.
            return np.asarray(estimator.decision_function(samples))
        normality = getattr(estimator, "score_samples", None) or estimator.decision_function
        return -np.asarray(normality(samples))

    def _plain(self, data: Dataset) -> Any:
        samples = [record.sample for record in data]
        if data.kind == "molecule":
            return as_smiles(samples)
        if data.kind == "graph":
            return list(map(to_networkx, samples))
        if isinstance(samples[0], Features):
            return np.stack([sample.values for sample in samples])
        packed: Any = self._training._adapter.pack(samples)[0]
        return packed.values.reshape(len(packed), -1) / (255 if data.kind == "image" else 1)
