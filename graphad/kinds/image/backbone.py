"""A frozen, pretrained image model from ``transformers``."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from PIL import Image

from graphad.errors import GraphadError, SettingError, import_extra, listed
from graphad.kinds.image.pictures import resized
from graphad.model.adapter import Tensors
from graphad.support.arrays import Array
from graphad.support.devices import full_precision

# Small images are enlarged to this, as these models do badly far below their training size.
_USUAL_SIDE = 224
_IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
# What each family was trained to sum an image up in. A convolutional map is always averaged.
_POOLING = {
    **dict.fromkeys(("dinov2", "dinov2_with_registers", "dinov3_vit"), "first token"),
    **dict.fromkeys(("vit", "vit_msn", "deit"), "first token"),
    **dict.fromkeys(("vit_mae", "ijepa", "beit", "swin", "swinv2"), "mean"),
    **dict.fromkeys(("clip_vision_model", "siglip_vision_model"), "pooler"),
}


def _transformers() -> Any:
    transformers = import_extra("transformers", "backbone")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def _cached(name: str, file: str) -> str | None:
    """Return the local path of one file of a hub repository or a folder, or None if it has none."""
    return _transformers().utils.cached_file(
        name, file, _raise_exceptions_for_missing_entries=False
    )


def _weights_folder(name: str) -> str:
    """Download a model's safetensors files, and return the folder that holds them."""
    # Given the name of a repository that lacks them, transformers asks a service to convert its
    # weights and to open a pull request there. So it is only ever given a folder.
    if weights := _cached(name, "model.safetensors"):
        return str(Path(weights).parent)
    if not (index := _cached(name, "model.safetensors.index.json")):
        raise SettingError(
            "it has no safetensors weights, and .bin weights are pickles, which could run code; "
            "if you trust them, convert them with save_pretrained and name that folder"
        )
    for shard in sorted(set(json.loads(Path(index).read_bytes())["weight_map"].values())):
        _cached(name, shard)
    return str(Path(index).parent)


def _load(place: str, config: Any) -> Any:
    model, loading = _transformers().AutoModel.from_pretrained(
        place,
        config=config,
        trust_remote_code=False,
        use_safetensors=True,
        output_loading_info=True,
    )
    # It fills what is missing with random numbers. A checkpoint may lack a pooler that is not used.
    missing = sorted(name for name in loading["missing_keys"] if not name.startswith("pooler."))
    if missing:
        raise GraphadError(f"this transformers finds no backbone weights for {listed(missing, 3)}")
    return model


class Backbone:
    """A pretrained model that turns pictures into unit-length feature vectors."""

    def __init__(self, model: Any, preparation: dict[str, Any]) -> None:
        self.model, self.preparation = model.float().eval(), preparation

    @staticmethod
    def named(name: str) -> "Backbone":
        """Load a model by its hub name or its folder."""
        transformers = _transformers()
        try:
            config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
            config = getattr(config, "vision_config", config)
            if config.model_type == "vit_mae":
                config.mask_ratio = 0.0
            model = _load(_weights_folder(name), config)
            # The image processors themselves need torchvision, so only their numbers are read.
            preprocessor = _cached(name, "preprocessor_config.json")
        except (OSError, ValueError, ImportError) as error:
            cause = str(error).strip().splitlines()[0]
            raise SettingError(f"backbone {name!r} cannot be loaded: {cause}") from None
        if model.main_input_name != "pixel_values":
            raise SettingError(f"backbone {name!r} is not an image model")
        stated = json.loads(Path(preprocessor).read_bytes()) if preprocessor else {}
        size = stated.get("crop_size") or stated.get("size") or _USUAL_SIDE
        side = min(size.values()) if isinstance(size, dict) else size
        scales = {key: stated.get(key, usual) for key, usual in _IMAGENET.items()}
        return Backbone(model, {"side": side, "pooling": _POOLING.get(config.model_type), **scales})

    @staticmethod
    def restored(schema: dict[str, Any], weights: Tensors) -> "Backbone":
        transformers, preparation = _transformers(), schema["preparation"]
        config = transformers.AutoConfig.for_model(**schema["config"])
        with tempfile.TemporaryDirectory(prefix="graphad-", ignore_cleanup_errors=True) as folder:
            safetensors.torch.save_file(weights, f"{folder}/model.safetensors", {"format": "pt"})
            return Backbone(_load(folder, config), preparation)

    def schema(self) -> dict[str, Any]:
        config = json.loads(self.model.config.to_json_string(use_diff=False))
        config.pop("_name_or_path", None)
        return {"config": config, "preparation": self.preparation}

    def weights(self) -> Tensors:
        """Return the weights under their checkpoint names, as those in memory vary by version."""
        with tempfile.TemporaryDirectory(prefix="graphad-") as folder:
            self.model.save_pretrained(folder)
            shards = [
                safetensors.torch.load(p.read_bytes()) for p in Path(folder).glob("*.safetensors")
            ]
        return {name: array for shard in shards for name, array in shard.items()}

    @torch.no_grad()
    def features(self, pictures: Sequence[Image.Image], device: torch.device) -> Array:
        side, pooling = self.preparation["side"], self.preparation["pooling"]
        config = self.model.config
        mean, spread = (torch.tensor(self.preparation[key])[:, None, None] for key in _IMAGENET)
        pixels = torch.from_numpy(np.stack([resized(picture, side) for picture in pictures]))
        inputs = {"pixel_values": (pixels / 255 - mean) / spread}
        if config.model_type == "vit_mae":
            # Without this it shuffles the patches, and drops those that it masks, at random.
            inputs["noise"] = torch.arange((side // config.patch_size) ** 2).repeat(len(pixels), 1)
        with full_precision():
            output = self.model.to(device)(**{name: v.to(device) for name, v in inputs.items()})
        if (states := output[0]).ndim == 4:
            pooled = states.mean((2, 3))
        elif pooling == "pooler":
            pooled = output.pooler_output
        elif pooling:
            pooled = states.mean(1) if pooling == "mean" else states[:, 0]
        else:
            raise SettingError(
                f"a {config.model_type!r} backbone is not supported; use a convolutional one, or "
                f"one of {listed(_POOLING, 20)}"
            )
        return torch.nn.functional.normalize(pooled).cpu().numpy()
