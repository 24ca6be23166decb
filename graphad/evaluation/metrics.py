"""How well scores rank known anomalies. Truth is boolean, and true for an anomaly."""

from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score, roc_curve

from graphad.errors import InputError, listed
from graphad.support.arrays import Array


def as_truth(labels: Any) -> Array:
    values = np.asarray(labels)
    if not np.isin(values, (0, 1)).all():
        raise InputError(
            f"truth must be true or 1 for an anomaly and false or 0 otherwise, not "
            f"{listed(dict.fromkeys(values.tolist()))}; libraries disagree on which of -1 and +1 "
            "is the anomaly, so pass a comparison such as y == -1"
        )
    if len(np.unique(values)) < 2:
        raise InputError("truth must have both normal records and anomalies")
    return values.astype(bool)


def auroc_scorer(detector: Any, X: Any, y: Any) -> float:
    """Return the AUROC (higher is better), for use as a ``scoring`` argument.

    ``y`` is true at the anomalies. With such labels scikit-learn's ``"roc_auc"`` is inverted.
    """
    return float(roc_auc_score(as_truth(y), detector.anomaly_score(X)))


def _precision_at_k(truth: Array, scores: Array) -> float:
    """Find the share of anomalies in the top k, for k anomalies. Ties share the last places."""
    count = int(truth.sum())
    threshold = np.sort(scores)[-count]
    above = scores > threshold
    return (
        float(truth[above].sum() + (count - above.sum()) * truth[scores == threshold].mean())
        / count
    )


def measure(truth: Array, scores: Array, flags: Array | None) -> dict[str, float]:
    """Return every metric of a method's scores and flags, by name.

    ``flags`` are the method's own, made without the truth, or None if it has no threshold.
    """
    truth = as_truth(truth)
    false_positives, recalls, _ = roc_curve(truth, scores, drop_intermediate=False)
    return {
        "auroc": float(roc_auc_score(truth, scores)),
        "average_precision": float(average_precision_score(truth, scores)),
        "f1": np.nan if flags is None else float(f1_score(truth, flags, zero_division=0)),
        # With k the number of anomalies, precision, recall and F1 are one number.
        "precision_at_k": _precision_at_k(truth, scores),
        "fpr_at_95_recall": float(false_positives[np.argmax(recalls >= 0.95)]),
        "false_alarm_rate": np.nan if flags is None else float(flags[~truth].mean()),
    }
