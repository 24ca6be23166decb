"""How strongly the pretrained encoder suspects that an atom was misdrawn, in log odds."""

from typing import Any

import torch

from graphad.graphs.packed import PackedGraphs
from graphad.model.model import Model
from graphad.support.arrays import Array

# Of approved drugs, about one in twenty passes the first, and one in seventy the second.
IMPLAUSIBLE, LIKELY_SLIP = 4.0, 6.5


def can_judge_slips(model: Model[Any]) -> bool:
    return (
        bool(model.settings.get("pretrained")) and model.blueprint["encoder"]["type"] == "wide_gin"
    )


@torch.no_grad()
def slip_odds(model: Model[Any], packed: PackedGraphs) -> Array:
    """Return the log odds of each molecule's most suspect atom."""
    odds = [e.batch.pool(e["edit_logits"][:, None], "max")[:, 0] for e in model.encodings(packed)]
    return torch.cat(odds).cpu().numpy()
