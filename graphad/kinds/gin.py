"""What the kinds whose encoder is a GIN have in common."""

from dataclasses import dataclass
from typing import Any

import torch

from graphad.arrays import Array
from graphad.evidence.multisphere import Multisphere
from graphad.model.explanation import Case
from graphad.model.model import Model
from graphad.model.recipe import DEFAULT_METHOD, Plan, shaped
from graphad.model.settings import Idle, Settings, Values
from graphad.nn.encoder import Encoding
from graphad.nn.sphere import node_shares, squared_distances

PAPER_PLAN = Plan((16, 4, 8), epochs=(1, 5, 500))
INFOGRAPH_STEPS = 100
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


def narrow_encoder(settings: Values, label_columns: list[int], **options: Any) -> dict[str, Any]:
    """Name the caller's own module, or else the paper's GIN, which reads only the node labels."""
    readout = "mean_max" if settings["method"] == DEFAULT_METHOD else "sum"
    options |= {"readout": readout, "mutual_information": settings["mutual_information"]}
    if settings["encoder"] is not None:
        return shaped("given", is_narrow=True, **options)
    return shaped("gin", is_narrow=True, label_columns=label_columns, **options | {"edge_dim": 0})


def node_scores(model: Model, case: Case) -> Array:
    """Give each node of a record its part in the score.

    That is its share of the terms, or of the squared distance. The paper's heads of formats 1 and 2
    have only an estimate: how far the score would fall were the node typical.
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
        (gradient,) = torch.autograd.grad(model.head.parts(traced)["distance"].sum(), nodes)
    offsets = nodes.detach() - model.reference.arrays["typical_node"].to(nodes.device)
    return (gradient * offsets).sum(1).cpu().numpy()
