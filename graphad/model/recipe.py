"""How a kind states its network and its score. Nothing in a recipe is special to a data set."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch

from graphad.evidence.multisphere import EVIDENCE
from graphad.model.settings import Values

Terms = dict[str, dict[str, Any]]
# Each term's weight, and the deviations that it is silent under, if any.
Weights = Mapping[str, tuple[float, float | None]]
Blueprint = dict[str, Any]
DEFAULT_METHOD = "multisphere"
# DO2HSC's score is lowest in the middle of its shell. Distances are skewed, so only a thin shell
# has its middle where most normal records lie.
_NU = {"dohsc": 0.01, "do2hsc": 0.25}
# The share of the reference set that a wide term looks across: a group of a tenth is common.
WIDE = 0.09
_SHAPE = ("hidden_dim", "layers", "projection_dim")
_EPOCHS = ("pretrain_epochs", "warmup_epochs", "epochs")
_RIDGE, _COMPACT_DIM = 0.01, 64
# The steps of DO2HSC's warm-up, and of the boundary's main stage. Many more do harm.
_BOUNDARY_STEPS = (10, 20)
_PAPER_SETTINGS = {"nu": 0.01, "boundary_weight": 10.0, "learning_rate": 1e-3}


def weighted(evidence: Terms, weights: Weights) -> Terms:
    """Make the terms that have a weight, of those for which there is evidence."""
    return {
        name: evidence[name] | {"weight": weight, "beyond": beyond}
        for name, (weight, beyond) in weights.items()
        if name in evidence
    }


@dataclass(frozen=True)
class Plan:
    """The defaults of training.

    Attributes
    ----------
    shape
        ``hidden_dim``, ``layers`` and ``projection_dim``.
    steps
        The bounds on pretraining, on the DOHSC warm-up of DO2HSC, and on the boundary's main stage.
    epochs
        The lengths of those stages instead, where the paper prints them.
    weights
        Those that the encoder starts from, if it is pretrained.
    """

    shape: tuple[int, int, int | None]
    steps: tuple[int, int, int] = (0, 0, 0)
    learning_rate: float = 3e-4
    batch_size: int = 64
    epochs: tuple[int, int, int] | None = None
    weights: Mapping[str, torch.Tensor] | None = None


def asks_for_training(settings: Values) -> bool:
    """Say whether a setting asks to train the default method's encoder, which seldom gains."""
    is_given = (settings.get(name) is not None for name in ("learning_rate", "encoder"))
    return bool(settings["epochs"] or settings["weight_decay"] or any(is_given))


def usual_steps(settings: Values, pretraining: int) -> tuple[int, int, int]:
    """Return the default steps of pretraining, of the warm-up and of the main stage.

    The paper's heads take all their stages. The default method trains only if it is asked to.
    """
    if settings["method"] != DEFAULT_METHOD:
        return pretraining, *_BOUNDARY_STEPS
    return (pretraining if asks_for_training(settings) else 0), 0, 0


@dataclass(frozen=True)
class Recipe:
    """A kind's choice of encoder, score terms and training plan.

    ``encoder`` is the encoder's part of the blueprint, and ``terms`` are the default method's.
    ``own_view`` names what the default method's ``embed`` gives, if the encoder has such a view.
    ``margin`` is how far a new record may outscore a training record and still tie with it.
    ``tail_reach`` bounds a pile's normal scores: past their 90th percentile, by so many times its
    distance from their median. ``least_limit`` is a score up to which they are normal in any case.
    ``peers`` are the options of the default method's ``Peers``, if it has them.
    """

    encoder: dict[str, Any]
    terms: Terms
    plan: Plan
    own_view: str | None = None
    margin: float = 0
    tail_reach: float | None = None
    least_limit: float | None = None
    peers: dict[str, Any] | None = None

    def completed(self, settings: Values) -> dict[str, Any]:
        """Return the settings with a default in place of each None that has one."""
        plan = self.plan
        defaults: dict[str, Any] = dict(zip(_SHAPE, plan.shape, strict=True)) | {
            "batch_size": plan.batch_size,
            "learning_rate": plan.learning_rate if any(plan.epochs or plan.steps) else None,
            "boundary_weight": 0.0 if settings["method"] == DEFAULT_METHOD else 1.0,
            "nu": _NU.get(settings["method"]),
            "pretrained": plan.weights is not None,
        }
        if plan.epochs:
            most = max(plan.epochs) if settings["epochs"] is None else settings["epochs"]
            defaults |= {name: min(n, most) for name, n in zip(_EPOCHS, plan.epochs, strict=True)}
            defaults |= _PAPER_SETTINGS
        return {name: defaults.get(name) if v is None else v for name, v in settings.items()}

    def blueprint(self, settings: Values) -> Blueprint:
        """Describe the network and the head as JSON.

        A saved model keeps this, so that later defaults cannot change what it computes.
        """
        mode, method = settings["projection"], settings["method"]
        k = None if mode == "none" else settings["projection_dim"]
        blueprint: Blueprint = {
            "encoder": self.encoder | self._shape(settings, k),
            "whitening": {"ridge": _RIDGE, "output_dim": k, "mode": mode},
            "head": {"type": method, "nu": settings["nu"]},
            "embedding": "projected",
            "only_sums": not settings["keep_reference"],
        }
        if self.tail_reach:
            blueprint["tail_reach"] = self.tail_reach
        if self.margin:
            blueprint["margin"] = self.margin
        if self.own_view is None:
            blueprint["compact"] = _COMPACT_DIM
        if settings["preset"] == "paper":
            blueprint["whitening"]["rms"] = False
            blueprint["follows"] = mode != "none"
        if method == DEFAULT_METHOD:
            blueprint["head"] = {"type": method, "terms": self._terms(settings)}
            if self.least_limit:
                blueprint["least_limit"] = self.least_limit
            if self.peers:
                blueprint["peers"] = self.peers
            # At full rank every record lies about as far from each of the others.
            if mode == "standardised" and k is None:
                blueprint["embedding"] = self.own_view or "compact"
        return blueprint

    def _shape(self, settings: Values, k: int | None) -> dict[str, Any]:
        """Fill in each part of the shape that the encoder's options leave as None."""
        shape = {name: settings[name] for name in _SHAPE} | {"projection_dim": k}
        return {name: shape[name] for name in _SHAPE if self.encoder.get(name, 0) is None}

    def _terms(self, settings: Values) -> Terms:
        if settings["keep_reference"]:
            return self.terms
        return {
            n: term for n, term in self.terms.items() if not EVIDENCE[term["type"]].has_reference
        }


def shaped(encoder: str, is_narrow: bool = False, **options: Any) -> dict[str, Any]:
    """Name an encoder that takes its width and depth from the settings.

    One that ``is_narrow`` is trained through the projection, and takes its width too.
    """
    from_settings = _SHAPE if is_narrow else ("hidden_dim", "layers")
    return {"type": encoder, **dict.fromkeys(from_settings), **options}
