"""The settings that every detector shares, and their checks."""

import os
from collections.abc import Callable, Iterable, Mapping, Sized
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from pandas.api.types import is_list_like

from graphad.errors import SettingError, listed
from graphad.model.calibration import check_rate
from graphad.support.text import as_names

# Settings by name.
Values = Mapping[str, Any]
# The settings that say how to compute, and that a model file does not hold.
RUN_SETTINGS = ("device", "n_jobs", "verbose", "encoder")
METHODS = ("multisphere", "dohsc", "do2hsc")
PROJECTIONS = ("standardised", "unscaled", "none")
_WHOLE_NUMBERS = {
    "hidden_dim": (1, 4096),
    "layers": (1, 64),
    "projection_dim": (1, 65_536),
    "epochs": (0, 10**6),
    "pretrain_epochs": (0, 10**6),
    "warmup_epochs": (0, 10**6),
    "batch_size": (1, 10**9),
    "calibration_size": (0, 10**9),
    "image_size": (8, 256),
}
_AMOUNTS = ("boundary_weight", "weight_decay", "learning_rate")
_SWITCHES = (
    "dirty",
    "mutual_information",
    "keep_salts",
    "directed",
    "bipartite",
    "keep_repeats",
    "keep_reference",
)
_NAME_LISTS = ("node_features", "edge_features", "features", "ignore")


@dataclass(kw_only=True, eq=False, repr=False)
class Settings:
    """None stands for the default of the method and the kind of data.

    A setting that would have no effect, given the others, is refused.

    Parameters
    ----------
    method : {"multisphere", "dohsc", "do2hsc"}
        The sphere with a few further terms, or the paper's one or two spheres alone.
    preset : {None, "paper"}
        The paper's printed architecture and settings, on the raw node labels. Other settings win.
        The method is then ``dohsc``, unless it is ``do2hsc``.
    false_alarm_rate
        The share of normal records to flag. It can be changed after fitting.
    dirty
        The training data may hold anomalies. Nothing is held out, and p-values are estimates.
    hidden_dim, layers
        The encoder's width and depth.
    projection : {"standardised", "unscaled", "none"}
        The orthogonal projection, the same without dividing by the singular values, or none.
    projection_dim
        The number of leading directions that the projection keeps, ``k``. By default it keeps all.
    nu
        The share of training records left outside each radius of ``dohsc`` and ``do2hsc``.
    boundary_weight
        The weight of their boundary loss against the encoder's own.
    learning_rate, weight_decay
        For AdamW.
    epochs
        The length of the main stage, which is otherwise bounded by steps. 0 trains nothing, as
        ``multisphere`` does by default on all but images.
    pretrain_epochs, warmup_epochs
        The stages before it: pretraining, and for ``do2hsc`` the epochs of DOHSC.
    batch_size
        The most records in a batch, which is also bounded by its nodes and edges.
    calibration_size
        The normal records held out for p-values: by default a tenth to a fifth, up to 10,000.
        With 0 all are fitted, and p-values come from left-out scores, which may run a little low.
        With ``dirty``, the steps in which p-values are estimated.
    keep_reference
        Keep training ids, structures, thumbnails and the held-out records, so that explanations can
        show neighbours, and the model can be updated. Without it the score uses only sums.
    device : {"auto", "cpu", "cuda"}
        Where to compute. ``auto`` takes a GPU if there is one that works.
    n_jobs
        The processes that share a large input. None or -1 is one for each core, and -2 one fewer.
    random_state
        The seed of the weights and of the split.
    verbose
        Show progress on standard error.
    """

    method: str = "multisphere"
    preset: str | None = None
    false_alarm_rate: float = 0.01
    dirty: bool = False
    hidden_dim: int | None = None
    layers: int | None = None
    projection: str = "standardised"
    projection_dim: int | None = None
    nu: float | None = None
    boundary_weight: float | None = None
    learning_rate: float | None = None
    weight_decay: float = 0.0
    epochs: int | None = None
    pretrain_epochs: int | None = None
    warmup_epochs: int | None = None
    batch_size: int | None = None
    calibration_size: int | None = None
    keep_reference: bool = True
    device: str = "auto"
    n_jobs: int | None = None
    random_state: Any = 0
    verbose: bool = False


def check_settings(settings: Values) -> None:
    choices = {
        "method": METHODS,
        "preset": (None, "paper"),
        "projection": PROJECTIONS,
        "calibration_split": ("random", "scaffold"),
        "tautomers": ("merge", "keep"),
    }
    check_rate("false_alarm_rate", settings["false_alarm_rate"])
    for name, value in settings.items():
        wanted = None
        if name in choices and value not in list(choices[name]):
            wanted = f"one of {listed(filter(None, choices[name]))}"
        elif name in _SWITCHES and value not in (True, False):
            wanted = "true or false"
        elif value is None:
            continue
        elif name == "encoder" and not callable(value):
            wanted = "a torch.nn.Module, or a function that makes one, given in Python"
        elif name == "pretrained" and not isinstance(value, bool | str | os.PathLike):
            wanted = "true, false or a file of weights"
        elif name == "nu" and not (isinstance(value, Real) and 0 <= float(value) < 0.5):
            wanted = "at least 0 and under 0.5"
        elif name == "n_jobs" and not (isinstance(value, Integral) and int(value) != 0):
            wanted = "a whole number other than 0"
        elif name in _WHOLE_NUMBERS:
            low, high = _WHOLE_NUMBERS[name]
            if not (isinstance(value, Integral) and low <= int(value) <= high):
                wanted = f"a whole number from {low} to {high:,}"
        elif name in _AMOUNTS and not (isinstance(value, Real) and 0 <= float(value) < 1e12):
            wanted = "a number that is not negative"
        elif name in _NAME_LISTS and not _holds_names(value):
            wanted = "a list of names"
        if wanted:
            raise SettingError(f"{name} must be {wanted}, not {value!r}")


def without_run_settings(settings: Values) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name not in RUN_SETTINGS}


def with_preset_method(settings: Values) -> dict[str, Any]:
    """Return the settings with ``dohsc`` in place of ``multisphere``, if a preset is chosen.

    The paper has no ``multisphere``, so its preset takes its first method instead.
    """
    is_replaced = settings["preset"] is not None and settings["method"] == "multisphere"
    return dict(settings) | ({"method": "dohsc"} if is_replaced else {})


def with_listed_names(settings: Values) -> dict[str, Any]:
    """Return the settings with each collection of names turned into a list of strings."""
    return {
        name: as_names(value) if name in _NAME_LISTS and _holds_names(value) else value
        for name, value in settings.items()
    }


def _holds_names(value: Any) -> bool:
    return isinstance(value, Sized) and is_list_like(value) and getattr(value, "ndim", 1) == 1


class Idle(NamedTuple):
    """A rule that the named settings have no effect ``when`` a condition holds.

    ``reason`` ends the message that refuses them.
    """

    names: tuple[str, ...]
    when: Callable[[Values], bool]
    reason: str


def _trains_nothing(settings: Values) -> bool:
    has_early_stage = settings["pretrain_epochs"] or settings["warmup_epochs"]
    return settings["epochs"] == 0 and not has_early_stage


IDLE_SETTINGS = (
    Idle(
        ("nu", "boundary_weight", "pretrain_epochs"),
        lambda settings: settings["method"] == "multisphere",
        "unless method is 'dohsc' or 'do2hsc'",
    ),
    Idle(
        ("warmup_epochs",),
        lambda settings: settings["method"] != "do2hsc",
        "unless method is 'do2hsc'",
    ),
    Idle(
        ("projection_dim",),
        lambda settings: settings["projection"] == "none",
        "with projection 'none'",
    ),
    Idle(
        ("learning_rate", "weight_decay"), _trains_nothing, "with 0 epochs, as nothing is trained"
    ),
    Idle(
        ("boundary_weight",),
        lambda settings: settings["epochs"] == 0 and not settings["warmup_epochs"],
        "with 0 epochs, as no boundary is trained",
    ),
)


def idle_settings(settings: Values, defaults: Values, rules: Iterable[Idle]) -> dict[str, str]:
    """Give the reason for each setting that was changed from its default and has no effect."""
    # Zero epochs or zero weight for a stage that does not run is harmless, so it is accepted.
    return {
        name: rule.reason
        for rule in rules
        if rule.when(settings)
        for name in rule.names
        if settings[name] != defaults[name] and (name == "nu" or settings[name] != 0)
    }


def refuse_idle(reasons: Mapping[str, str]) -> None:
    if reasons:
        faults = "; ".join(f"{name} has no effect {reason}" for name, reason in reasons.items())
        raise SettingError(f"{faults}; leave {'it' if len(reasons) == 1 else 'them'} out")


def seed_of(random_state: Any) -> int:
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**63:
        return int(random_state)
    if random_state is not None and not isinstance(random_state, np.random.RandomState):
        raise SettingError(f"the seed must be a whole number from 0, not {random_state!r}")
    return int((random_state or np.random.RandomState()).randint(2**31))
