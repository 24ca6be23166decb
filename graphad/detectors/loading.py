"""Rebuild a detector from its model file."""

import os
from typing import Any

import torch

from graphad.calibration import Calibration
from graphad.detectors.base import Detector
from graphad.detectors.graphs import GraphDetector
from graphad.detectors.images import ImageDetector
from graphad.detectors.molecules import MoleculeDetector
from graphad.detectors.settings import check_settings
from graphad.detectors.tables import TableDetector
from graphad.errors import GraphadError, ModelFileError, SettingError, listed
from graphad.explaining.reference import Reference
from graphad.model_file import read_model
from graphad.nn.network import Network
from graphad.records import PLURALS, Kind

DETECTORS: dict[str, type[Detector]] = {
    "molecule": MoleculeDetector,
    "graph": GraphDetector,
    "table": TableDetector,
    "image": ImageDetector,
}


def load_model(path: str | os.PathLike[str], device: str = "auto") -> Any:
    """Read a model that ``save`` or ``graphad train`` wrote, on any device. No stored code runs."""
    header, arrays = read_model(path)
    try:
        return _rebuild(header, arrays, device)
    except (
        SettingError,
        KeyError,
        TypeError,
        RuntimeError,
        ValueError,
        AttributeError,
        IndexError,
    ) as error:
        if type(error) is GraphadError:
            raise
        cause = " ".join(repr(error).split())[:160]
        raise ModelFileError(
            f"{path}: the model file is damaged ({cause}); train it again"
        ) from None


def _rebuild(header: dict[str, Any], arrays: dict[str, torch.Tensor], device: str) -> Detector:
    def group(name: str) -> dict[str, torch.Tensor]:
        return {k.partition("/")[2]: v for k, v in arrays.items() if k.startswith(f"{name}/")}

    detector = DETECTORS[header["kind"]](**header["parameters"], device=device)
    check_settings(detector.get_params())
    # The adapter is the one that training made, whatever was set on the detector afterwards.
    detector.adapter_ = DETECTORS[header["kind"]](**header["settings"])._new_adapter()
    detector.adapter_.restore(header["schema"], group("adapter"))
    with torch.random.fork_rng([]):
        detector.network_ = Network(header["blueprint"])
    detector.network_.freeze()
    detector.network_.load_state_dict(group("network"))
    detector.settings_, detector.told_ = header["settings"], header["told"]
    detector.training_, detector.history_ = header["training"], header["history"]
    detector.reference_ = Reference(group("reference"), **header["reference"])
    detector.calibration_ = Calibration(group("calibration")["scores"].numpy())
    # Describing reads every part, so that a damaged one fails here rather than in a long job.
    detector.describe()
    return detector


def new_detector(kind: Kind, settings: dict[str, Any]) -> Detector:
    """An unfitted detector, with a clear error for a setting that this kind does not have."""
    known = DETECTORS[kind]().get_params()
    if unknown := [name for name in settings if name not in known]:
        hint = f"the settings are {', '.join(known)}"
        if kind == "table" and set(unknown) <= set(GraphDetector().get_params()):
            hint = "if these rows are edges, name their --source, --target and --group"
        raise SettingError(f"there is no setting {listed(unknown)} for {PLURALS[kind]}; {hint}")
    check_settings(known | settings)
    return DETECTORS[kind](**settings)
