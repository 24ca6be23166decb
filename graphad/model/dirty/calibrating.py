"""Estimate p-values from a pile's own scores, since no clean record can be held out."""

import numpy as np

from graphad.model.calibration import Calibration
from graphad.model.dirty.pile import estimated_calibration, normal_limit
from graphad.model.scorer import Scorer
from graphad.model.stages.calibrating import without_own_verdicts
from graphad.model.stages.left_out import left_out_scores
from graphad.model.stages.splitting import check_some_are_open
from graphad.support.arrays import Array, positions_in


def estimate_calibration(
    scorer: Scorer, left_out: Array, content_hashes: Array, is_common: Array
) -> tuple[Calibration, int]:
    """Calibrate on the ``left_out_scores`` of the records taken as normal, and count them."""
    is_open = np.ones(len(content_hashes), bool)
    if verdicts := scorer.memory.verdicts:
        normal = np.arange(verdicts.n_anomalies, len(verdicts.ids))
        unaided = left_out_scores(
            without_own_verdicts(scorer), verdicts.packed, verdicts.content_hashes, normal
        )
        places = positions_in(verdicts.content_hashes[normal], content_hashes)
        left_out = left_out.copy()
        left_out[:, places >= 0] = unaided[:, places[places >= 0]]
        is_open = ~np.isin(content_hashes, verdicts.anomalies)
        check_some_are_open(is_open)
        if verdicts.n_anomalies:
            # What they lift can fill the gap before other anomalies, which would then seem normal.
            plain = left_out[0] - left_out[1]
            is_open &= plain <= normal_limit(plain[is_open], is_common[is_open])
    scores = left_out[0, is_open]
    is_tame = is_open & ~np.isin(content_hashes, scorer.memory.index.wild)
    limit = normal_limit(left_out[0, is_tame], is_common[is_tame])
    if reach := scorer.blueprint.get("tail_reach"):
        middle, high = np.quantile(scores, [0.5, 0.9])
        limit = min(limit, high + reach * (high - middle) + 1e-6)
    limit = max(limit, scorer.blueprint.get("least_limit", -np.inf))
    calibration = estimated_calibration(scores, limit, scorer.settings["calibration_size"])
    return calibration, int((scores <= limit).sum())
