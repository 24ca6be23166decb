"""What a finished run says of itself."""

import warnings
from dataclasses import asdict
from typing import Any

from graphad.errors import GraphadWarning
from graphad.model.model import Model
from graphad.screening import ranking


def warn_of_drift(model: Model, counts: ranking.Counts, level: float) -> bool:
    is_many = model.calibration.suggests_drift(counts.flagged, counts.scored, level)
    if is_many:
        cause = model.kind.burst_hint or "they may have drifted from the training data"
        warnings.warn(
            f"{counts.flagged / counts.scored:.1%} of the records were flagged, where normal data "
            f"would give {level:.1%}; {cause}",
            GraphadWarning,
            stacklevel=3,
        )
    return is_many and (not model.kind.burst_hint or 2 * counts.flagged > counts.scored)


def summary_of(
    model: Model, counts: ranking.Counts, level: float, fdr: float | None
) -> dict[str, Any]:
    return asdict(counts) | {
        "false_alarm_rate": None if fdr else level,
        "fdr": fdr,
        "largest_p_value_flagged": level,
        "threshold": model.calibration.threshold(level) if level else None,
        "held_out": model.counts["held_out"],
    }
