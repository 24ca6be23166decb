"""Rename the weights of an image backbone in a model of format 1."""

import re
from typing import Any

import torch

from graphad.errors import import_extra
from graphad.model.adapter import Tensors

# Format 1 holds weights under the names that its transformers used in memory. These lead back to
# the names of published checkpoints, which every version reads.
_CHECKPOINT_NAMES = {
    r"^layers\.": "encoder.layer.",
    r"attention\.q_proj": "attention.attention.query",
    r"attention\.k_proj": "attention.attention.key",
    r"attention\.v_proj": "attention.attention.value",
    r"attention\.o_proj": "attention.output.dense",
    r"attention\.relative_position_bias\.": "attention.attention.",
    r"mlp\.down_proj": "mlp.weights_out",
}
_VIT_NAMES = {r"mlp\.fc1": "intermediate.dense", r"mlp\.fc2": "output.dense"}


def published_weights(config: dict[str, Any], weights: Tensors) -> Tensors:
    """Give the weights the names of a published checkpoint, if they do not fit as they are."""
    transformers = import_extra("transformers", "backbone")
    settings = transformers.AutoConfig.for_model(**config)
    with torch.device("meta"):
        expected = transformers.AutoModel.from_config(settings, trust_remote_code=False)
    if expected.state_dict().keys() == weights.keys():
        return weights
    return _as_published(weights, settings.model_type)


def _as_published(weights: Tensors, family: str) -> Tensors:
    renamed = {}
    for name, array in weights.items():
        for old, new in (_CHECKPOINT_NAMES | ({} if "dino" in family else _VIT_NAMES)).items():
            name = re.sub(old, new, name)
        if "swin" in family:
            name = name.replace("attention.attention", "attention.self")
        renamed[name] = array
    for gate in [name for name in renamed if "gate_proj" in name]:
        halves = renamed.pop(gate), renamed.pop(gate.replace("gate_proj", "up_proj"))
        renamed[gate.replace("gate_proj", "weights_in")] = torch.cat(halves)
    return renamed
