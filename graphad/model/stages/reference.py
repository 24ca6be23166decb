"""Choose the reference set: the training records that k-NN distances are measured to."""

import numpy as np

from graphad.nn.batching import Packed
from graphad.support.arrays import Array

# It is bounded, so that the cost of scoring stops growing with the training set.
MAX_REFERENCE, _MAX_REFERENCE_COST = 10_000, 1_500_000
# How many of its records a model keeps whole.
REFERENCE_SAMPLE = 1_000
_FEWEST = 100


def choose_reference(
    packed: Packed, fitted: Array, most: int | None = None, most_cost: int = _MAX_REFERENCE_COST
) -> Array:
    """Take the first of the shuffled ``fitted`` records, up to a count and a cost."""
    affordable = np.searchsorted(np.cumsum(packed.costs[fitted]), most_cost)
    return fitted[: min(max(int(affordable), _FEWEST), most or MAX_REFERENCE)]
