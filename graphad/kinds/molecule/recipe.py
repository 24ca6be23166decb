"""The settings, network and score for molecules."""

from dataclasses import dataclass
from typing import Any

from graphad.errors import ModelFileError
from graphad.kinds.molecule.adapter import MoleculeAdapter
from graphad.kinds.molecule.atoms import (
    ELEMENT_COLUMNS,
    N_ATOM_FEATURES,
    N_BOND_FEATURES,
    PLAIN_ATOM,
)
from graphad.kinds.shared import gin
from graphad.model.recipe import DEFAULT_METHOD, Plan, Recipe, Terms, usual_steps, weighted
from graphad.model.recipe import Weights as TermWeights
from graphad.model.settings import Idle, Values
from graphad.nn.weights import SHIPPED, Weights

_HIDDEN_DIM, _LAYERS, _CUT = 128, 3, 2.0
_STEPS_FROM_RANDOM, _RATE_FROM_RANDOM, _RATE_WITH_BOUNDARY = 200, 3e-3, 1e-3
# Faster, the boundary losses undo what pretraining taught.
_TUNING_RATE = 1e-4

EVIDENCE: Terms = {
    "sphere": {"type": "sphere"},
    "embedding": {"type": "knn", "view": "compact", "k": 3, "max_reference": 4096},
    "fingerprint": {"type": "fingerprints", "radius": 2, "k": 3, "bits": 1024, "mask": PLAIN_ATOM},
    "foreign_atom": {"type": "rarity", "radius": 0, "mask": PLAIN_ATOM, "least_spread": 0.3},
    "misplaced_atom": {"type": "node_measure", "view": "edit_logits", "least_spread": 0.5},
}
# Each term's weight and the deviations that it is silent under, by benchmarks/molecule_weights.py.
CLEAN_WEIGHTS: TermWeights = {
    "sphere": (1, None),
    "embedding": (2, 0.5),
    "foreign_atom": (2, 3),
    "misplaced_atom": (0.5, 0),
}
DIRTY_WEIGHTS: TermWeights = {
    "sphere": (1, None),
    "fingerprint": (2, 2),
    "foreign_atom": (2, 2),
    "misplaced_atom": (1, 3),
}


@dataclass(kw_only=True, eq=False, repr=False)
class MoleculeSettings(gin.WholeGraphSettings):
    keep_salts: bool = False
    tautomers: str = "merge"
    calibration_split: str = "random"
    pretrained: Any = None


def is_pretrained(settings: Values) -> bool:
    """Say whether to start from pretrained weights: by default, wherever the settings allow."""
    if settings["pretrained"] is not None:
        return settings["pretrained"] is not False
    shape = settings["hidden_dim"], settings["layers"], settings.get("encoder"), settings["preset"]
    return settings["mutual_information"] and all(part is None for part in shape)


def _is_frozen(settings: Values) -> bool:
    """Say whether the encoder takes no step on the training records."""
    if settings["pretrain_epochs"] or settings["warmup_epochs"]:
        return False
    if settings["method"] != DEFAULT_METHOD:
        return settings["epochs"] == 0
    if settings["epochs"] is None and is_pretrained(settings):
        return settings["learning_rate"] is None and not settings["weight_decay"]
    return settings["epochs"] == 0 or not settings["mutual_information"]


def calibrates_left_out(settings: Values) -> bool:
    is_full = settings["projection"] == "standardised" and settings["projection_dim"] is None
    is_exact = is_full and _is_frozen(settings) and not settings["preset"]
    return settings["calibration_size"] == 0 or (
        is_exact and settings["calibration_split"] == "random"
    )


IDLE_RULES = (
    gin.IDLE_WITH_OWN_ENCODER,
    gin.IDLE_PRETRAINING,
    gin.IDLE_TRAINING,
    Idle(
        ("calibration_split",),
        lambda settings: settings["dirty"] or settings["calibration_size"] == 0,
        "on dirty data or with a calibration_size of 0, as nothing is held out",
    ),
    Idle(
        ("hidden_dim", "layers", "encoder", "preset"),
        lambda settings: settings["pretrained"] not in (None, False),
        "with pretrained weights, which fix the encoder",
    ),
)


def encoder_shape(hidden_dim: int | None, layers: int | None) -> dict[str, Any]:
    """Give the arguments of a wide encoder, which has twelve units for each hidden one.

    A whitening costs the square of the units, so they stop at those of the shipped encoder.
    """
    hidden_dim, layers = hidden_dim or _HIDDEN_DIM, layers or _LAYERS
    n_units = 12 * min(hidden_dim, _HIDDEN_DIM)
    # There are few sorts of atom, and many more of their surroundings.
    shares = [1, *range(5, 4 + layers)]
    return {
        "node_dim": N_ATOM_FEATURES,
        "edge_dim": 0,
        "hidden_dim": hidden_dim,
        "units": [max(n_units * share // sum(shares), 1) for share in shares],
        "cut": _CUT,
    }


def default_terms(settings: Values) -> Terms:
    terms = weighted(EVIDENCE, DIRTY_WEIGHTS if settings["dirty"] else CLEAN_WEIGHTS)
    return {
        n: term for n, term in terms.items() if n != "misplaced_atom" or is_pretrained(settings)
    }


def recipe(settings: Values, adapter: MoleculeAdapter) -> Recipe:
    shape, tensors = encoder_shape(settings["hidden_dim"], settings["layers"]), None
    if is_pretrained(settings):
        path = SHIPPED if settings["pretrained"] in (None, True) else settings["pretrained"]
        shape, _, tensors = Weights.load(path)
        if shape.get("node_dim") != N_ATOM_FEATURES or "step" in tensors:
            raise ModelFileError(f"{path}: not the finished weights of a molecule encoder")
    encoder = {"type": "wide_gin", "mutual_information": settings["mutual_information"], **shape}
    sizes = (shape["hidden_dim"], len(shape["units"]), None)
    is_default = settings["method"] == DEFAULT_METHOD
    if settings["preset"] or settings.get("encoder") is not None:
        widths = {"node_dim": N_ATOM_FEATURES, "edge_dim": N_BOND_FEATURES}
        encoder = gin.narrow_encoder(settings, ELEMENT_COLUMNS, **widths)
    if settings["preset"]:
        plan = gin.PAPER_PLAN
    elif tensors is not None:
        steps = usual_steps(settings, gin.INFOGRAPH_STEPS if is_default else 0)
        plan = Plan(sizes, steps, _TUNING_RATE, weights=tensors)
    elif is_default:
        plan = Plan(sizes, (_STEPS_FROM_RANDOM, 0, 0), _RATE_FROM_RANDOM)
    else:
        plan = Plan(sizes, usual_steps(settings, _STEPS_FROM_RANDOM), _RATE_WITH_BOUNDARY)
    return Recipe(encoder, default_terms(settings), plan, own_view="descriptive")
