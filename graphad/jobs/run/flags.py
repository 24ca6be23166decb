"""Give scored rows their p-values and flags, count them, and sum them up."""

import warnings
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from graphad.errors import GraphadWarning, InputError, SettingError
from graphad.jobs.results.table import Scored, finished
from graphad.kinds.base import kind_of
from graphad.model.calibration import check_rate
from graphad.model.model import Model
from graphad.support.files import is_path

_DRIFT_HINT = "either that many are anomalies, or the records have drifted from the training data"


@dataclass
class Counts:
    read: int = 0
    scored: int = 0
    failed: int = 0
    flagged: int = 0
    trained_on: int = 0
    first_error: str = ""


def check_rates(false_alarm_rate: float | None, fdr: float | None) -> None:
    """Refuse wrong rates before a long job rather than after it."""
    if false_alarm_rate is not None and fdr is not None:
        raise SettingError("choose --false-alarm-rate or --fdr, not both")
    for name, rate in (("false_alarm_rate", false_alarm_rate), ("fdr", fdr)):
        if rate is not None:
            check_rate(name, rate)


class Flagger:
    """A flagger of rows, at a false-alarm ``rate`` or, with ``fdr``, by Benjamini-Hochberg.

    ``level`` is the largest p-value to flag. With ``fdr`` it is known after ``look_at_all``.
    """

    def __init__(self, model: Model, rate: float, fdr: float | None = None) -> None:
        self.model, self.fdr, self.counts = model, fdr, Counts()
        self.level = 0.0 if fdr else model.calibration.level(rate)

    def look_at_all(self, chunks: Iterable[Scored]) -> None:
        """Find the level that keeps to the false discovery rate, if there is one."""
        if not self.fdr:
            return
        calibration = self.model.calibration
        rank_counts = np.zeros(len(calibration.scores) + 2, np.int64)
        for chunk in chunks:
            ranks = calibration.ranks(chunk.table["anomaly_score"].drop_null().to_numpy())
            rank_counts += np.bincount(ranks, minlength=len(rank_counts))
        self.level = calibration.discovery_level(rank_counts, self.fdr)

    def flag(self, chunk: Scored) -> Scored:
        """Finish the next rows, and count them."""
        counts = self.counts
        rows = counts.read + 1 + np.arange(len(chunk))
        table = finished(chunk.table, rows, self.model.calibration, self.level)
        failed = table["anomaly_score"].null_count
        if failed and not counts.failed:
            first = table.filter(table["anomaly_score"].is_null()).slice(0, 1).to_pylist()[0]
            counts.first_error = f"record {first['row']}: {first['message']}"
        counts.read += len(table)
        counts.failed += failed
        counts.scored += len(table) - failed
        counts.trained_on += chunk.is_trained_on.true_count
        counts.flagged += int(table["is_anomaly"].drop_null().to_numpy().sum())
        return replace(chunk, table=table)

    def nothing_scored(self, data: object) -> InputError:
        """Make the error for a run in which every record was bad."""
        return InputError(
            f"{data if is_path(data) else 'the input'}: none of {self.counts.read:,} records can "
            f"be scored; {self.counts.first_error}"
        )

    def warn_of_trained_on(self) -> None:
        """Warn if the model has seen these records, which then score too low."""
        count, scored = self.counts.trained_on, self.counts.scored
        # The quiet nodes of one network look just like those of another.
        if count > (scored / 2 if self.model.kind.is_part else 0):
            warnings.warn(
                f"the model was trained on {count:,} of these {scored:,} records, so most of those "
                "score too low; to find the anomalies inside one set, use 'graphad scan'",
                GraphadWarning,
                stacklevel=3,
            )

    def warn_of_drift(self) -> bool:
        """Warn of far more flags than chance explains, and say whether drift is likely."""
        flagged, scored = self.counts.flagged, self.counts.scored
        if self.fdr or not self.model.calibration.suggests_drift(flagged, scored, self.level):
            return False
        burst_hint = kind_of(self.model).wording.burst_hint
        warnings.warn(
            f"{flagged / scored:.1%} of the records were flagged, where normal data would give "
            f"{self.level:.1%}; {burst_hint or _DRIFT_HINT}",
            GraphadWarning,
            stacklevel=3,
        )
        return not burst_hint or 2 * flagged > scored

    def summary(self, facts: list[str], digest: str | None) -> dict[str, Any]:
        """Sum up the run. ``digest`` is the SHA-256 of the model's file, if it has one."""
        model = self.model
        return asdict(self.counts) | {
            "false_alarm_rate": None if self.fdr else self.level,
            "fdr": self.fdr,
            "largest_p_value_flagged": self.level,
            "threshold": model.calibration.threshold(self.level) if self.level else None,
            "held_out": model.counts["held_out"],
            "input": facts,
            "model": {
                "sha256": digest,
                "kind": model.kind.name,
                "method": model.settings["method"],
            },
        }
