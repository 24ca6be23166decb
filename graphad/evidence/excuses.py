"""What normal verdicts take off the score of the records that are just like the judged ones."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

_SURELY_TYPICAL = 0.9
# A record is close to a judged one within the first share of its distance to any other, and within
# the second a normal verdict excuses it wholly.
_CLOSE, _VERY_CLOSE = 0.88, 0.64
# A normal verdict excuses a score this many times its own record's, and nothing of the second.
_AS_ODD, _FAR_ODDER = 1.15, 1.6
_NO_DISTANCE, _FAR = 0.01, 3


class Distances(NamedTuple):
    """From some records to each known anomaly, each record judged normal and each typical one."""

    anomalies: Tensor
    normal: Tensor
    typical: Tensor

    def are_close(self, to_judged: Tensor) -> Tensor:
        return _ratio(to_judged, _to_typical(self.typical)) < _CLOSE


def excused(
    deviations: Tensor, distances: Distances, normal_deviations: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the deviations less what the nearest normal verdict excuses, and how fully."""
    if not distances.normal.shape[1]:
        return deviations, deviations.new_zeros(())
    other = torch.cat([_to_typical(distances.typical)[:, None], distances.anomalies], 1).amin(1)
    nearest = distances.normal.min(1)
    closeness = (_CLOSE - _ratio(nearest.values, other)) / (_CLOSE - _VERY_CLOSE)
    judged = normal_deviations[nearest.indices] + 1
    modesty = (_FAR_ODDER - deviations / judged) / (_FAR_ODDER - _AS_ODD)
    share, excess = (
        closeness.clamp(0, 1) * modesty.clamp(0, 1),
        deviations.relu().minimum(_AS_ODD * judged),
    )
    # Under one deviation of it stays, so that excused records keep their order.
    return deviations - share * (excess - excess / (1 + excess)), share


def _to_typical(distances: Tensor) -> Tensor:
    """Return each record's k-NN distance to the typical records.

    The highest scoring come last and do not count, as they may be of a judged family.
    """
    distances = distances[:, : math.ceil(_SURELY_TYPICAL * distances.shape[1])]
    return distances.topk(min(3, distances.shape[1]), largest=False).values.mean(1)


def _ratio(to_judged: Tensor, to_others: Tensor) -> Tensor:
    """Return the distance to a judged record as a share of that to the others.

    Far out, any two oddities are nearer each other than the rest, so they must be nearer.
    """
    return to_judged / (to_others - (to_others - _FAR).relu() / 2 + _NO_DISTANCE)
