"""Run an estimator from another library on a ``Dataset``, with its sign put right."""

from typing import Any, Self

import numpy as np

from graphad.arrays import Array
from graphad.dataset import Dataset, block_of, plain_adapter
from graphad.errors import SettingError
from graphad.kinds import KINDS


class Foreign:
    """Hands over SMILES, NetworkX graphs, or a matrix of standardised columns or of pixels."""

    def __init__(self, estimator: Any) -> None:
        scorers = ("anomaly_score", "score_samples", "decision_function")
        if not hasattr(estimator, "fit") or not any(hasattr(estimator, name) for name in scorers):
            raise SettingError(f"{estimator!r:.60} needs fit, and one of {', '.join(scorers)}")
        self.estimator = estimator

    def fit(self, data: Dataset) -> Self:
        self._adapter = plain_adapter(data)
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
        return KINDS[data.kind].plain(block_of(data).samples, self._adapter)
