"""Put a model together again from a file of any format."""

from dataclasses import replace
from typing import Any

import torch

from graphad.errors import GraphadError, ModelFileError
from graphad.evidence.peers import Peers
from graphad.model.adapter import Adapter, Tensors
from graphad.model.calibration import Calibration
from graphad.model.describing import describe
from graphad.model.file.archive import group_of, read_archive
from graphad.model.file.migrations import (
    is_narrow_engine,
    kind_in,
    likeness_for,
    narrow_engine,
    upgrade_model,
)
from graphad.model.file.migrations.names import upgrade_file
from graphad.model.memory import Memory
from graphad.model.memory.index import HashIndex
from graphad.model.memory.library import Library
from graphad.model.memory.overview import Overview
from graphad.model.memory.verdicts import Verdicts
from graphad.model.model import Model
from graphad.model.recipe import Blueprint
from graphad.model.scorer import new_head
from graphad.model.settings import check_settings, without_run_settings
from graphad.nn.batching import Packed
from graphad.nn.network import Network
from graphad.support.arrays import Array
from graphad.support.files import Location

_DAMAGE = (LookupError, TypeError, RuntimeError, ValueError, AttributeError)
_PART_TYPES: dict[str, Any] = {
    **dict.fromkeys(("parameters", "settings", "blueprint", "schema", "read_options"), dict),
    **dict.fromkeys(("identifies_by_features", "extrapolates"), bool),
    **{"training": dict, "overview": dict, "history": list, "normal_label": str | None},
}


def read_model_file(path: Location, encoder: object = None) -> tuple[Model, dict[str, Any]]:
    """Return the model, on the CPU, and the settings that its user gave."""
    header, saved = read_archive(path)
    arrays = {name: torch.from_numpy(array) for name, array in saved.items()}
    try:
        header, arrays = upgrade_file(header, arrays)
        _check_encoder(path, header["blueprint"], encoder)
        model = upgrade_model(_rebuild(header, arrays, encoder), header)
        # Describing reads every part, so that a damaged one fails here rather than in a long job.
        describe(model, model.settings["false_alarm_rate"])
        return model, header["parameters"]
    except _DAMAGE as error:
        if type(error) is GraphadError:
            raise
        cause = " ".join(repr(error).split())[:160]
        if encoder is not None:
            raise ModelFileError(f"{path}: its weights do not fit this encoder ({cause})") from None
        raise ModelFileError(
            f"{path}: the model file is damaged ({cause}); train it again"
        ) from None


def _check_encoder(path: Location, blueprint: Blueprint, encoder: object) -> None:
    needs_one = blueprint["encoder"]["type"] == "given"
    if needs_one and encoder is None:
        raise GraphadError(
            f"{path}: the model holds only the weights of its encoder; in Python, pass that "
            "module to load_model as encoder"
        )
    if encoder is not None and not needs_one:
        raise GraphadError(f"{path}: the model has graphad's own encoder, and takes no other")


def _rebuild(header: dict[str, Any], arrays: Tensors, encoder: object) -> Model:
    for part, wanted in _PART_TYPES.items():
        if not isinstance(header[part], wanted):
            raise TypeError(f"{part} has the wrong type")
    kind, blueprint = kind_in(header), header["blueprint"]
    settings = vars(kind.settings(**header["settings"]))
    check_settings(settings)
    check_settings(vars(kind.settings(**header["parameters"])))
    adapter = kind.adapter(settings).restored(header["schema"], group_of(arrays, "adapter"))
    if header["identifies_by_features"]:
        adapter = replace(adapter, identifies_by_features=True)
    with torch.random.fork_rng([]):
        if is_narrow_engine(blueprint):
            network, head = narrow_engine(header, arrays, encoder)
        else:
            network, head = Network.of(blueprint, encoder), new_head(blueprint)
    network.freeze()
    network.load_state_dict(group_of(arrays, "network"))
    head.double().load_state_dict(group_of(arrays, "head"))
    peers = likeness = None
    if "peers" in blueprint:
        peers = Peers(**blueprint["peers"])
        peers.load_state_dict(group_of(arrays, "peers"))
    if "likeness" in blueprint:
        likeness = likeness_for(group_of(arrays, "likeness"))
        likeness.load_state_dict(group_of(arrays, "likeness"))
    return Model(
        kind=kind,
        settings=without_run_settings(settings),
        read_options=header["read_options"],
        adapter=adapter,
        blueprint=blueprint,
        network=network,
        head=head,
        peers=peers,
        likeness=likeness,
        calibration=Calibration(_normal_scores(arrays), settings["dirty"], header["extrapolates"]),
        memory=_memory(header, arrays, adapter),
        normal_label=header["normal_label"],
        history=header["history"],
        counts=header["training"],
    )


def _plain(arrays: Tensors, group: str) -> dict[str, Array]:
    return {name: array.numpy() for name, array in group_of(arrays, group).items()}


def _normal_scores(arrays: Tensors) -> Array:
    held = _plain(arrays, "calibration")
    if "scores" in held:
        return held["scores"]
    return Calibration.between(held["knots"], int(held["size"]))


def _memory(header: dict[str, Any], arrays: Tensors, adapter: Adapter) -> Memory:
    def records(group: str) -> Packed | None:
        held = _plain(arrays, group)
        return adapter.packed_type.from_arrays(held) if held else None

    library, judged = _plain(arrays, "library"), records("verdicts")
    return Memory(
        index=HashIndex(**_plain(arrays, "index")),
        overview=Overview(group_of(arrays, "overview"), **header["overview"]),
        library=Library.from_arrays(library) if library else None,
        reference_sample=records("reference_sample"),
        held_out=records("held_out"),
        held_out_terms=_plain(arrays, "held_out_terms"),
        verdicts=Verdicts(judged, **header["verdicts"]) if judged else None,
    )
