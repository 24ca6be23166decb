"""What the kinds whose encoder is a GIN have in common."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from graphad.arrays import Array
from graphad.evidence.multisphere import Multisphere
from graphad.model.explanation import Case
from graphad.model.model import Model
from graphad.model.recipe import DEFAULT_METHOD, Plan
from graphad.model.reference import Reference
from graphad.model.settings import Idle, Settings
from graphad.nn.encoder import Encoding
from graphad.nn.sphere import node_shares, squared_distances

PAPER_PLAN = Plan((16, 4, 64), (100, 25, 150))
BASELINES: dict[str, dict[str, Any]] = {
    name: {}
    for name in (
        "size",
        "wl-knn",
        "sp-svm",
        "wl-svm",
        "nh-svm",
        "rw-svm",
        "ocgin",
        "infograph-svdd",
        "glocalkd",
        "ocgtl",
    )
} | {"iforest": {"on_graphs": True}}
_TYPICAL_SAMPLE = 200
IDLE_WITH_OWN_ENCODER = Idle(
    ("hidden_dim", "layers"),
    lambda settings: settings["encoder"] is not None,
    "with your own encoder",
)
IDLE_PRETRAINING = Idle(
    ("pretrain_epochs",),
    lambda settings: not settings["mutual_information"],
    "without mutual_information, which is the only loss of pretraining",
)
IDLE_TRAINING = Idle(
    ("epochs", "learning_rate", "weight_decay"),
    lambda settings: settings["method"] == DEFAULT_METHOD and not settings["mutual_information"],
    f"without mutual_information, which is the only loss of {DEFAULT_METHOD!r} here",
)


@dataclass(kw_only=True, eq=False, repr=False)
class GINSettings(Settings):
    mutual_information: bool = True


@dataclass(kw_only=True, eq=False, repr=False)
class WholeGraphSettings(GINSettings):
    encoder: Any = None


def encoder(settings: Any, readout: str, **options: Any) -> dict[str, Any]:
    """``readout`` is the default method's. The paper's heads take the sum."""
    readout = readout if settings["method"] == DEFAULT_METHOD else "sum"
    shared = {"readout": readout, "mutual_information": settings["mutual_information"]}
    return {"type": "gin" if settings.get("encoder") is None else "given", **shared, **options}


def with_typical_node(model: Model, packed: Any, examples: Array) -> Reference:
    means = model.gather(
        packed, lambda e: e.batch.pool(e["nodes"], "mean"), examples[:_TYPICAL_SAMPLE]
    )
    return model.reference.with_arrays(typical_node=np.mean(means, 0))


def node_scores(model: Model, case: Case) -> Array:
    """Give each node of a record its part in the score.

    After a whitening that is its share of the terms, or of the squared distance. A narrow sphere
    has only an estimate: how far the score would fall were the node typical.
    """
    if model.whitens and isinstance(model.head, Multisphere):
        return model.head.node_shares(case.encoding, case.left_out).cpu().numpy()
    if model.whitens:
        squared = squared_distances(case.encoding, case.left_out.summed if case.left_out else False)
        return (squared * node_shares(case.encoding)).cpu().numpy()
    if isinstance(model.head, Multisphere):
        return model.head.node_scores(case.encoding, case.left_out).cpu().numpy()
    network, batch = model.network, case.encoding.batch
    with torch.enable_grad():
        nodes = case.encoding["nodes"].detach().requires_grad_()
        embeddings = network.encoder.read_out(batch, nodes)  # type: ignore[operator]
        traced = Encoding(batch, embeddings, {"projected": network.projection(embeddings)})
        (gradient,) = torch.autograd.grad(model.head(traced).sum(), nodes)
    offsets = nodes.detach() - model.reference.arrays["typical_node"].to(nodes.device)
    return (gradient * offsets).sum(1).cpu().numpy()
