"""What the kinds whose encoder is a GIN have in common."""

from dataclasses import dataclass
from typing import Any

from graphad.model.recipe import DEFAULT_METHOD, Plan, shaped
from graphad.model.settings import Idle, Settings, Values

PAPER_PLAN = Plan((16, 4, 8), epochs=(1, 5, 500))
INFOGRAPH_STEPS = 100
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
