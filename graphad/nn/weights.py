"""A pretrained encoder on disk: safetensors in half precision, with its shape as metadata."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch
from torch import Tensor

from graphad.errors import ModelFileError
from graphad.support.files import Location, replacing

SHIPPED = Path(__file__).with_name("molecules.safetensors")
_KEY = "graphad"


def _digest(tensors: dict[str, Tensor]) -> str:
    return hashlib.sha256(safetensors.torch.save(tensors)).hexdigest()


class Weights(NamedTuple):
    """The saved weights of a pretrained encoder.

    ``shape`` holds the encoder's arguments, and ``history`` says how it was trained.
    """

    shape: dict[str, Any]
    history: dict[str, Any]
    tensors: dict[str, Tensor]

    def halved(self) -> "Weights":
        tensors = {n: t.half() if t.is_floating_point() else t for n, t in self.tensors.items()}
        return self._replace(tensors=tensors)

    def save(self, path: Location) -> None:
        tensors = {name: tensor.cpu().contiguous() for name, tensor in self.tensors.items()}
        about = json.dumps(
            {"shape": self.shape, "history": self.history, "sha256": _digest(tensors)}
        )
        with replacing(path) as temporary:
            temporary.write_bytes(safetensors.torch.save(tensors, {_KEY: about}))

    @staticmethod
    def load(path: Location, remedy: str = "make them with 'graphad pretrain'") -> "Weights":
        if not os.path.isfile(path):
            raise ModelFileError(f"{path}: there is no such file of pretrained weights")
        try:
            with safetensors.safe_open(path, "pt") as file:
                about = json.loads(file.metadata()[_KEY])
                names = file.keys()
                tensors: dict[str, torch.Tensor] = {name: file.get_tensor(name) for name in names}
            if about["sha256"] != _digest(tensors):
                raise ValueError("the tensors have changed")
            return Weights(dict(about["shape"]), dict(about["history"]), tensors)
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
            raise ModelFileError(f"{path}: not pretrained weights, or damaged; {remedy}") from None
