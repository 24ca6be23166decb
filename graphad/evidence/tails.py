"""Put any measure on one scale: how few of the training records measure as much."""

import math

import torch
from torch import Tensor

from graphad.nn.encoder import Fitted

_STEPS = 256
_SHOULDER, _START_OF_TAIL = 0.8, 0.95
# Past the start of the tail a level rises in proportion, and from about this much more, slowly.
_KNEE = 5


class Tail(Fitted):
    """A level for each value: ``-log`` of the share of training records that measure as much.

    It is less 1, so that its mean is 0. Long tails then swamp no other term.
    Too few records lie in the last twentieth to count them, so the curve is continued there.
    ``least_spread`` is the smallest change in the measure that may raise the level by 1.
    ``marks`` holds the least value, the median, the start of the tail and the spread past it.
    """

    levels: Tensor
    marks: Tensor

    def __init__(self, least_spread: float) -> None:
        super().__init__()
        self.least_spread = least_spread
        self.register_buffer("levels", torch.zeros(0))
        self.register_buffer("marks", torch.zeros(0))

    def fit(self, values: Tensor) -> None:
        ascending = values.sort().values
        low, middle, shoulder, start = ascending.quantile(
            values.new_tensor([0, 0.5, _SHOULDER, _START_OF_TAIL])
        ).tolist()
        start = max(start, low + 1e-3 * self.least_spread)
        # Half a step early, so that rounding moves no tie to the other side.
        grid = low + (start - low) * (torch.arange(_STEPS + 1).to(values) - 0.5) / _STEPS
        above = len(values) - torch.searchsorted(ascending, grid)
        levels = -(above.to(values) / len(values)).clamp(min=1 - _START_OF_TAIL).log()
        # Many equal values would make a cliff, which a hair's difference could fall over.
        slope = grid / self.least_spread
        self.levels = (levels - slope).cummin(0).values + slope
        spread = (start - shoulder) / math.log((1 - _SHOULDER) / (1 - _START_OF_TAIL))
        spread = max(spread, (start - middle) / 6, self.least_spread)
        self.marks = values.new_tensor([low, middle, start, spread])

    def forward(self, values: Tensor) -> Tensor:
        low, middle, start, spread = self.marks
        places = ((values - low) / (start - low)).nan_to_num().clamp(0, 1) * _STEPS
        steps = places.long().clamp(max=_STEPS - 1)
        levels = self.levels[steps].lerp(self.levels[steps + 1], places - steps)
        levels = levels.minimum(
            math.log(2) + (values.minimum(start) - middle).relu() / self.least_spread
        )
        return levels + _KNEE * ((values - start).relu() / spread / _KNEE).asinh() - 1
