"""The model that a job is given, as a detector or as its file."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from graphad.model.file.archive import model_digest
from graphad.model.file.loading import read_model_file
from graphad.model.file.saving import model_bytes
from graphad.model.model import Model
from graphad.readers.source import ReadOptions
from graphad.support.files import Location


class FittedDetector(Protocol):
    """What a job needs of a detector. Importing the class would bring in scikit-learn."""

    model_: Model

    def get_params(self) -> dict[str, Any]: ...


GivenModel = FittedDetector | Location


@dataclass(frozen=True)
class OpenModel:
    """A model on its device, with the settings that its user gave and any file that it is from."""

    model: Model
    parameters: dict[str, Any]
    device: str
    path: Path | None

    @staticmethod
    def of(given: GivenModel, device: str | None, batch_size: int | None = None) -> "OpenModel":
        """Open a model. By default a detector keeps its own device."""
        if isinstance(given, str | os.PathLike):
            (model, parameters), path = read_model_file(given), Path(given)
        else:
            model, parameters, path = given.model_, given.get_params(), None
        device = device or parameters.get("device", "auto")
        return OpenModel(model.ready(device, batch_size), parameters, str(device), path)

    def read_options(self, given: dict[str, Any]) -> ReadOptions:
        return ReadOptions(family=self.model.kind.family, **given)

    def digest(self) -> str:
        """Return the SHA-256 of the model's file, which a detector is saved to for the purpose."""
        if self.path:
            return model_digest(self.path)
        return hashlib.sha256(model_bytes(self.model, self.parameters)).hexdigest()
