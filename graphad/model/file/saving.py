"""Take a model apart into JSON and arrays."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from torch import Tensor

from graphad.model.describing import describe_file
from graphad.model.file.archive import archive_bytes
from graphad.model.memory.index import HashIndex
from graphad.model.model import Model
from graphad.model.settings import Values, with_listed_names, without_run_settings
from graphad.support.arrays import Array
from graphad.support.files import Location, replacing


def write_model_file(path: Location, model: Model, parameters: Values) -> str:
    """Write a model with the settings that its user gave, and return the file's SHA-256."""
    content = model_bytes(model, parameters)
    with replacing(path) as temporary:
        temporary.write_bytes(content)
    return hashlib.sha256(content).hexdigest()


def model_bytes(model: Model, parameters: Values) -> bytes:
    """Return the content of a model's file."""
    parameters = {**parameters, "random_state": model.settings["random_state"]}
    memory, adapter = model.memory, model.adapter
    index, calibration = memory.index, {"scores": model.calibration.scores}
    as_loaded = model.calibration
    if model.blueprint.get("only_sums"):
        index, adapter = HashIndex(anomalies=index.anomalies), adapter.without_records()
        size = np.array(len(model.calibration.scores))
        calibration = {"knots": model.calibration.knots, "size": size}
        as_loaded = replace(as_loaded, scores=as_loaded.between(as_loaded.knots, int(size)))
    header = {
        "kind": model.kind.name,
        "parameters": without_run_settings(with_listed_names(parameters)),
        "settings": without_run_settings(model.settings),
        "blueprint": model.blueprint,
        "schema": adapter.schema(),
        "identifies_by_features": adapter.identifies_by_features,
        "read_options": model.read_options,
        "training": model.counts,
        "history": model.history,
        "normal_label": model.normal_label,
        "extrapolates": model.calibration.extrapolates,
        "overview": memory.overview.schema(),
    }
    header["description"] = describe_file(
        replace(model, adapter=adapter, calibration=as_loaded), parameters
    )
    if verdicts := memory.verdicts:
        header["verdicts"] = {"ids": verdicts.ids, "n_anomalies": verdicts.n_anomalies}
    groups: dict[str, Mapping[str, Array | Tensor]] = {
        "network": model.network.state_dict(),
        "head": model.head.state_dict(),
        "adapter": adapter.arrays(),
        "overview": memory.overview.arrays,
        "calibration": calibration,
        "index": index.arrays(),
        "library": memory.library.arrays() if memory.library else {},
        "held_out": memory.held_out.arrays() if memory.held_out else {},
        "held_out_terms": memory.held_out_terms,
        "reference_sample": memory.reference_sample.arrays() if memory.reference_sample else {},
        "verdicts": verdicts.packed.arrays() if verdicts else {},
        "peers": model.peers.state_dict() if model.peers else {},
        "likeness": model.likeness.state_dict() if model.likeness else {},
    }
    arrays = {
        f"{group}/{name}": array.numpy(force=True) if isinstance(array, Tensor) else array
        for group, members in groups.items()
        for name, array in members.items()
    }
    return archive_bytes(header, arrays)
