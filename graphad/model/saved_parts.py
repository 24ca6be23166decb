"""Take a model apart into JSON and arrays, and put it together again from any format."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from graphad.errors import GraphadError, ModelFileError
from graphad.evidence.likeness import Likeness
from graphad.model.archive import Location, read_model, write_model
from graphad.model.calibration import Calibration
from graphad.model.kind import Kind
from graphad.model.library import Library
from graphad.model.migration import from_format_2
from graphad.model.model import Model, new_head
from graphad.model.reference import Reference
from graphad.model.roster import Roster
from graphad.model.settings import check_settings, with_listed_names
from graphad.model.verdicts import Verdicts
from graphad.nn.network import Network

RUN_ONLY = ("device", "verbose", "encoder")
_DAMAGE = (LookupError, TypeError, RuntimeError, ValueError, AttributeError)
_FLAGS_OF_FORMAT_3 = ("identifies_by_features", "extrapolates")
_PART_TYPES = {
    **dict.fromkeys(("parameters", "settings", "blueprint", "schema", "reading"), dict),
    **{"training": dict, "reference": dict, "history": list},
    **dict.fromkeys(_FLAGS_OF_FORMAT_3, bool),
}


def save_model(path: Location, model: Model, parameters: Mapping[str, Any]) -> str:
    """``parameters`` are a detector's settings as its user gave them."""
    model = model.without_records()
    calibration: dict[str, Any] = {"scores": model.calibration.scores}
    if model.blueprint.get("only_sums"):
        calibration = {
            "knots": model.calibration.knots,
            "size": np.array(len(calibration["scores"])),
        }
    header = {
        "kind": model.kind.name,
        "parameters": {n: v for n, v in with_listed_names(parameters).items() if n not in RUN_ONLY},
        "settings": {n: v for n, v in model.settings.items() if n not in RUN_ONLY},
        "blueprint": model.blueprint,
        "schema": model.adapter.schema(),
        "identifies_by_features": model.adapter.identifies_by_features,
        "reading": model.reading,
        "training": model.counts,
        "history": model.history,
        "normal_label": model.normal_label,
        "extrapolates": model.calibration.extrapolates,
        "reference": model.reference.schema(),
    }
    if model.verdicts:
        header["verdicts"] = {"ids": model.verdicts.ids, "n_anomalies": model.verdicts.n_anomalies}
    groups: dict[str, Mapping[str, Any]] = {
        "network": model.network.state_dict(),
        "head": model.head.state_dict(),
        "adapter": model.adapter.arrays(),
        "reference": model.reference.arrays,
        "calibration": calibration,
        "roster": model.roster.arrays(),
        "library": model.library.arrays() if model.library else {},
        "held_out": model.held_out.arrays() if model.held_out else {},
        "held_out_terms": model.held_out_terms,
        "typical": model.typical.arrays() if model.typical else {},
        "verdicts": model.verdicts.packed.arrays() if model.verdicts else {},
        "likeness": model.likeness.state_dict() if model.likeness else {},
    }
    arrays = {
        f"{group}/{name}": torch.tensor(array) if isinstance(array, np.ndarray) else array
        for group, members in groups.items()
        for name, array in members.items()
    }
    return write_model(path, header, arrays)


def load_model_parts(
    path: Location, kinds: Mapping[str, Kind], encoder: Any = None
) -> tuple[Model, dict[str, Any]]:
    """Return the model, on the CPU, and the parameters that it was saved with."""
    header, arrays = read_model(path)
    try:
        if header["format_version"] == 1:
            header, arrays = _from_format_1(header, arrays)
        if header["format_version"] < 3:
            header |= dict.fromkeys(_FLAGS_OF_FORMAT_3, False)
        if (header["blueprint"]["encoder"]["type"] == "given") != (encoder is not None):
            raise GraphadError(
                f"{path}: the model has graphad's own encoder, and takes no other"
                if encoder is not None
                else f"{path}: the model holds only the weights of its encoder; in Python, pass "
                "that module to load_model as encoder"
            )
        arrays = _with_sphere_in_head(header, arrays)
        kind = kinds[header["kind"]]
        header |= {n: {**kind.earlier_settings, **header[n]} for n in ("settings", "parameters")}
        model = _rebuild(header, arrays, kind, encoder)
        return from_format_2(model) if header["format_version"] < 3 else model, header["parameters"]
    except _DAMAGE as error:
        if type(error) is GraphadError:
            raise
        cause = " ".join(repr(error).split())[:160]
        if encoder is not None:
            raise ModelFileError(f"{path}: its weights do not fit this encoder ({cause})") from None
        raise ModelFileError(
            f"{path}: the model file is damaged ({cause}); train it again"
        ) from None


def _from_format_1(
    header: dict[str, Any], arrays: dict[str, Tensor]
) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Its head was part of its network, it kept no roster, and some parts had other names."""
    arrays = {name.replace("network/head.", "head/"): array for name, array in arrays.items()}
    arrays = {
        name.replace("evidence.anchors", "evidence.examples"): a for name, a in arrays.items()
    }
    arrays |= {f"roster/{n}": torch.from_numpy(a) for n, a in Roster.empty().arrays().items()}
    for name, term in header["blueprint"]["head"].get("terms", {}).items():
        if term["type"] == "node_spheres":
            term["max_examples"] = term.pop("max_anchors")
            arrays[f"head/terms.{name}.evidence.sole_owners"] = torch.zeros(0, dtype=torch.int64)
    return header | {"reading": header["told"]}, arrays


def _with_sphere_in_head(header: dict[str, Any], arrays: dict[str, Tensor]) -> dict[str, Tensor]:
    """The paper's heads once held a centre themselves, and two radii even if they used one."""
    if "head/centre" not in arrays:
        return arrays
    others = {name: a for name, a in arrays.items() if name not in ("head/centre", "head/radii")}
    radii = arrays["head/radii"][header["blueprint"]["head"]["type"] == "dohsc" :]
    return others | {"head/sphere.center": arrays["head/centre"], "head/sphere.radii": radii}


def _rebuild(header: dict[str, Any], arrays: dict[str, Tensor], kind: Kind, encoder: Any) -> Model:
    def group(name: str) -> dict[str, Tensor]:
        return {k.partition("/")[2]: v for k, v in arrays.items() if k.startswith(f"{name}/")}

    def plain(name: str) -> dict[str, Any]:
        return {key: array.numpy() for key, array in group(name).items()}

    def records(name: str) -> Any:
        return adapter.packed_type.from_arrays(found) if (found := plain(name)) else None

    for part, wanted in _PART_TYPES.items():
        if not isinstance(header[part], wanted):
            raise TypeError(f"{part} is not a {wanted.__name__}")
    if not isinstance(header.get("normal_label"), str | None):
        raise TypeError("normal_label is not text")
    settings = vars(kind.settings(**header["settings"]))
    check_settings(settings)
    check_settings(vars(kind.settings(**header["parameters"])))
    adapter = kind.adapter(settings).restored(header["schema"], group("adapter"))
    if header["identifies_by_features"]:
        adapter = replace(adapter, identifies_by_features=True)
    with torch.random.fork_rng([]):
        network, head = (
            Network(header["blueprint"], encoder),
            new_head(header["blueprint"]).double(),
        )
    network.freeze()
    network.load_state_dict(group("network"))
    head.load_state_dict(group("head"))
    if likeness := Likeness() if "likeness" in header["blueprint"] else None:
        likeness.load_state_dict(group("likeness"))
    held = plain("calibration")
    model = Model(
        kind,
        {name: value for name, value in settings.items() if name not in RUN_ONLY},
        header["reading"],
        adapter,
        header["blueprint"],
        network=network,
        head=head,
        calibration=Calibration(
            held["scores"]
            if "scores" in held
            else Calibration.between(held["knots"], int(held["size"])),
            is_estimate=settings["dirty"],
            extrapolates=header["extrapolates"],
        ),
        reference=Reference(group("reference"), **header["reference"]),
        roster=Roster(**plain("roster")),
        library=Library.from_arrays(plain("library")) if group("library") else None,
        held_out=records("held_out"),
        held_out_terms=plain("held_out_terms"),
        typical=records("typical"),
        verdicts=Verdicts(records("verdicts"), **header["verdicts"])
        if "verdicts" in header
        else None,
        likeness=likeness,
        normal_label=header.get("normal_label"),
        history=header["history"],
        counts=header["training"],
    )
    # Describing reads every part, so that a damaged one fails here rather than in a long job.
    model.describe(settings["false_alarm_rate"])
    return model
