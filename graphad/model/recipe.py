"""How a kind states its network and its score. Nothing in a recipe is special to a data set."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch

from graphad.errors import SettingError
from graphad.model.settings import Values
from graphad.nn.network import Network

Terms = dict[str, dict[str, Any]]
Blueprint = dict[str, Any]
DEFAULT_METHOD = "multisphere"
# DO2HSC's score is lowest in the middle of its shell. Distances are skewed, so only a thin shell
# has its middle where typical records lie.
_NU = {"dohsc": 0.01, "do2hsc": 0.25}
# The share of the examples that a wide term looks across: a group of a tenth is common.
WIDE = 0.09
_SHAPE = ("hidden_dim", "layers", "projection_dim")


def term(type: str, weight: float, **options: Any) -> dict[str, Any]:
    return {"type": type, "weight": weight, **options}


@dataclass(frozen=True)
class Plan:
    """The defaults of training.

    Attributes
    ----------
    shape
        ``hidden_dim``, ``layers`` and ``projection_dim``.
    steps
        The bounds on pretraining, on the DOHSC warm-up of DO2HSC, and on the boundary's main stage.
    weights
        Those that the encoder starts from, if it is pretrained.
    """

    shape: tuple[int, int, int | None]
    steps: tuple[int, int, int]
    batch_size: int = 64
    learning_rate: float | None = None
    weights: Mapping[str, torch.Tensor] | None = None


@dataclass(frozen=True)
class Recipe:
    """``encoder`` is its part of the blueprint, and ``terms`` are those of the default method.

    ``suspect_share`` is how much of a dirty training set is too unusual to serve as examples.
    With a ``ridge`` the projection is a whitening of every direction.
    """

    encoder: dict[str, Any]
    terms: Terms
    default: Plan
    paper: Plan
    suspect_share: float = 0.2
    ridge: float | None = None

    def plan(self, method: str) -> Plan:
        return self.default if method == DEFAULT_METHOD else self.paper

    def completed(self, settings: Values) -> dict[str, Any]:
        """The settings with a default in place of each None that has one."""
        plan, is_default = self.plan(settings["method"]), settings["method"] == DEFAULT_METHOD
        rate = plan.learning_rate or (3e-3 if is_default else 1e-3)
        defaults = dict(zip(_SHAPE, plan.shape, strict=True)) | {
            "batch_size": plan.batch_size,
            "learning_rate": rate if any(plan.steps) else None,
            "boundary_weight": 0.0 if is_default else 1.0,
            "nu": _NU.get(settings["method"]),
            "pretrained": plan.weights is not None,
        }
        return {name: defaults.get(name) if v is None else v for name, v in settings.items()}

    def check_projection(self, settings: Values) -> None:
        """Refuse a ``projection_dim`` that was given, and is more than the embedding's width."""
        if (wanted := settings["projection_dim"]) is None:
            return
        with torch.random.fork_rng([]):
            network = Network(self.blueprint(self.completed(settings)), settings.get("encoder"))
        if wanted > (width := network.encoder.embedding_dim):
            raise SettingError(
                f"projection_dim must be at most {width:,}, the width of this encoder's embedding, "
                f"not {wanted:,}"
            )

    def blueprint(self, settings: Values) -> Blueprint:
        """A saved model keeps this, so that later defaults cannot change what it computes."""
        if self.ridge is not None:
            return self._whitened_blueprint(settings)
        is_default = settings["method"] == DEFAULT_METHOD
        k = None if settings["projection"] == "none" else settings["projection_dim"]
        projection = k and {
            "output_dim": k,
            "standardise": settings["projection"] == "standardised",
            "shrinkage": 0.1 if is_default else 0.01,
            "interval": 20 if is_default else 1,
        }
        head = {"terms": self.terms} if is_default else {"nu": settings["nu"]}
        return {
            "encoder": self.encoder | {n: settings[n] for n in _SHAPE} | {"projection_dim": k},
            "projection": projection,
            "head": {"type": settings["method"], **head},
        }

    def _whitened_blueprint(self, settings: Values) -> Blueprint:
        mode, k = settings["projection"], settings["projection_dim"]
        head: dict[str, Any] = {"nu": settings["nu"], "leaves_out": True}
        embedding = "projected"
        if settings["method"] == DEFAULT_METHOD:
            head = {"terms": self.terms}
            # At full rank every record lies about as far from each of the others.
            embedding = "descriptive" if mode == "standardised" and k is None else "projected"
        return {
            "encoder": self.encoder,
            "whitening": {"ridge": self.ridge, "output_dim": k, "mode": mode},
            "head": {"type": settings["method"], **head},
            "embedding": embedding,
        }
