"""Which training records a label marks as anomalies, so that they are not learned as normal."""

import re
import warnings

import numpy as np
import pandas as pd

from graphad.dataset import Dataset
from graphad.errors import GraphadWarning, listed
from graphad.model.memory.verdicts import Judged
from graphad.support.arrays import Array
from graphad.support.text import plain_name

_ANOMALY = re.compile(
    r"anomal|abnormal|outlier|fraud|attack|malicious|intrusion|defect|(?<!de)fault|launder|fail"
)
_NORMAL = re.compile(
    r"normal|inlier|benign|legit(imate)?|genuine|good|ok|(no|non|not)(" + _ANOMALY.pattern + r").*"
)
_TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y"), "1"),
    **dict.fromkeys(("false", "f", "no", "n"), "0"),
}
# Past this share, the records labelled 1 are a class, unless the column's name says otherwise.
_MOST_ANOMALIES = 0.25


def labelled_anomalies(data: Dataset, judged: Judged) -> Array:
    """Mark the records that are labelled as anomalies and have no verdict, and warn of them."""
    labels, counts = data.labels, data.label_counts()
    # Whoever gives records of just one label has chosen them.
    if not counts or len(data) in counts.values():
        return np.zeros(len(data), bool)
    meanings = {label: _meaning(label) for label in counts}
    sizes = pd.Series(counts).groupby(meanings).sum()
    anomalous = _anomalous(sizes, _label_column(data))
    chosen = [label for label in counts if meanings[label] in anomalous]
    if sum(counts[label] for label in chosen) == len(data):
        chosen = []
    is_anomaly = pd.Series(labels).isin(chosen).to_numpy(copy=True)
    is_anomaly[list(judged)] = False
    if is_anomaly.any():
        message = (
            f"{data.name}: the {is_anomaly.sum():,} records labelled "
            f"{listed(chosen, 6)} are taken as anomalies, and left out of training; to learn from "
            "another label, choose it with --normal-label, or with Dataset.with_label"
        )
        warnings.warn(message, GraphadWarning, stacklevel=4)
    elif len(counts) > 1 and not judged:
        message = (
            f"{data.name} has {len(counts)} labels ({listed(counts, 6)}), and all are taken as "
            "normal; choose one with --normal-label, or with Dataset.with_label"
        )
        warnings.warn(message, GraphadWarning, stacklevel=4)
    return is_anomaly


def _meaning(label: str) -> str:
    """Spell numbers and truths in one way each, and words without case or punctuation."""
    try:
        return f"{float(label.replace(',', '.')):g}"
    except ValueError:
        return _TRUTHS.get(plain_name(label), plain_name(label))


def _label_column(data: Dataset) -> str:
    """Return the plain name of the column of labels, or an empty string."""
    source = data.source()
    named = source.read_options.get("label_column", source.findings.label_column)
    return plain_name(str(named or ""))


def _anomalous(sizes: pd.Series, column: str) -> set[str]:
    """Choose the labels that mean an anomaly, given how many records have each."""
    labels = set(sizes.index)
    if normal := set(filter(_NORMAL.fullmatch, labels)):
        return labels - normal
    if words := set(filter(_ANOMALY.search, labels)):
        return words
    if _NORMAL.fullmatch(column.removeprefix("is")):
        return labels & {"0", "-1"}
    if _ANOMALY.search(column):
        # Tools differ on which of -1 and 1 is the anomaly.
        return {str(sizes.idxmin())} if labels == {"-1", "1"} else labels - {"0", "-1"}
    if labels == {"0", "1"} and sizes["1"] <= _MOST_ANOMALIES * sizes.sum():
        return {"1"}
    return set()
