"""A frozen, pretrained image model from ``transformers``."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image

from graphad.errors import SettingError, import_extra
from graphad.inputs.pictures import resized
from graphad.records import Array

# Small images are enlarged to this, as these models do badly far below their training size.
_USUAL_SIDE = 224
_IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}


def _transformers() -> Any:
    transformers = import_extra("transformers", "backbone")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


class Backbone:
    """Turns pictures into unit-length feature vectors."""

    def __init__(self, model: Any, preparation: dict[str, Any]) -> None:
        self.model, self.preparation = model.float().eval(), preparation

    @staticmethod
    def named(name: str) -> "Backbone":
        """Load a model by its hub name or its folder."""
        transformers = _transformers()
        try:
            model = transformers.AutoModel.from_pretrained(
                name, trust_remote_code=False, use_safetensors=True
            )
            # The image processors themselves need torchvision, so only their numbers are read.
            found = transformers.utils.cached_file(
                name, "preprocessor_config.json", _raise_exceptions_for_missing_entries=False
            )
        except (OSError, ValueError, ImportError) as error:
            cause = str(error).strip().splitlines()[0]
            raise SettingError(f"backbone {name!r} cannot be loaded: {cause}") from None
        model = getattr(model, "vision_model", model)
        if model.main_input_name != "pixel_values":
            raise SettingError(f"backbone {name!r} is not an image model")
        stated: dict[str, Any] = {}
        if found:
            with open(found, encoding="utf-8") as stream:
                stated = json.load(stream)
        size = stated.get("crop_size") or stated.get("size") or _USUAL_SIDE
        side = min(size.values()) if isinstance(size, dict) else size
        return Backbone(model, {"side": side} | {k: stated.get(k, v) for k, v in _IMAGENET.items()})

    @staticmethod
    def restored(schema: dict[str, Any], weights: dict[str, torch.Tensor]) -> "Backbone":
        transformers = _transformers()
        config = transformers.AutoConfig.for_model(**schema["config"])
        model = transformers.AutoModel.from_config(config, trust_remote_code=False)
        model.load_state_dict(weights)
        return Backbone(model, schema["preparation"])

    def schema(self) -> dict[str, Any]:
        config = json.loads(self.model.config.to_json_string(use_diff=False))
        config.pop("_name_or_path", None)
        return {"config": config, "preparation": self.preparation}

    @torch.no_grad()
    def features(self, pictures: Sequence[Image.Image]) -> Array:
        side, device = self.preparation["side"], self.model.device
        mean, spread = (torch.tensor(self.preparation[key])[:, None, None] for key in _IMAGENET)
        pixels = torch.from_numpy(np.stack([resized(picture, side) for picture in pictures]))
        states = self.model(pixel_values=((pixels / 255 - mean) / spread).to(device))[0]
        # A transformer's first token stands for the image; a convolutional map is averaged.
        pooled = states[:, 0] if states.ndim == 3 else states.mean((2, 3))
        return torch.nn.functional.normalize(pooled).cpu().numpy()
