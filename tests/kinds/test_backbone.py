"""A pretrained image model, stood in for by a tiny DINOv2 with random weights."""

import shutil
import sys

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers

import graphad
from graphad.kinds.image.backbone import Backbone
from graphad.model.file.migrations.backbones import _as_published
from helpers import METHODS, assert_identical, planted


@pytest.fixture
def backbone(tmp_path):
    torch.manual_seed(0)
    config = transformers.Dinov2Config(
        hidden_size=24, num_hidden_layers=1, num_attention_heads=2, image_size=28
    )
    transformers.Dinov2Model(config).save_pretrained(folder := tmp_path / "tiny")
    (folder / "preprocessor_config.json").write_text('{"crop_size": {"height": 28, "width": 28}}')
    return str(folder)


@pytest.mark.parametrize("method", METHODS)
def test_the_model_file_holds_the_backbone(backbone, method, tmp_path):
    train, _, odd = planted("image")
    detector = graphad.ImageDetector(backbone=backbone, method=method, epochs=3).fit(train)
    detector.save(tmp_path / "model")
    shutil.rmtree(backbone)
    loaded = graphad.load_model(tmp_path / "model")
    assert_identical(loaded.anomaly_score(odd), detector.anomaly_score(odd))
    assert loaded.is_anomaly(odd).all()
    assert loaded.explain(odd)[0].node_scores.shape == (4, 4)


def test_evaluation_runs_the_backbone_once(backbone, monkeypatch):
    seen, features = [], Backbone.features
    monkeypatch.setattr(Backbone, "features", lambda *a: seen.append(len(a[1])) or features(*a))
    discs = planted("image")[0][:60]
    data = [(image, 0) for image in discs[:30]] + [(np.rot90(~image), 1) for image in discs[30:]]
    runs = graphad.evaluate(data, seeds=2, settings={"backbone": backbone, "epochs": 1})
    assert (runs.auroc > 0.9).all()
    assert 60 <= sum(seen) < 70


def test_a_missing_extra_names_its_install_command(backbone, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(graphad.GraphadError, match=r'pip install "\.\[backbone\]"'):
        graphad.ImageDetector(backbone=backbone).fit(planted("image")[0])


TINY = {
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 16,
}
PATCHES = {"image_size": 16, "patch_size": 4}
PAIR = {"vision_config": TINY | PATCHES, "text_config": TINY}
# Each family's configuration, and where its own output sums an image up.
FAMILIES = {
    "dinov2": (TINY | PATCHES | {"use_swiglu_ffn": True}, lambda out: out[0][:, 0]),
    "vit": (TINY | PATCHES, lambda out: out[0][:, 0]),
    "vit_mae": (TINY | PATCHES, lambda out: out[0].mean(1)),
    "swin": (
        PATCHES | {"embed_dim": 8, "depths": [1], "num_heads": [2], "window_size": 2},
        lambda out: out.pooler_output,
    ),
    "clip": (PAIR, lambda out: out.pooler_output),
    "siglip": (PAIR, lambda out: out.pooler_output),
    "resnet": (
        {"embedding_size": 4, "hidden_sizes": [8], "depths": [1]},
        lambda out: out.pooler_output.flatten(1),
    ),
}


def saved(folder, family, options):
    model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(family, **options))
    model.eval().save_pretrained(folder)
    scales = '"image_mean": [0, 0, 0], "image_std": [1, 1, 1]'
    (folder / "preprocessor_config.json").write_text(f'{{"size": 16, {scales}}}')
    return getattr(model, "vision_model", model)


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_is_pooled_as_it_was_trained_to_be(family, tmp_path):
    options, summary = FAMILIES[family]
    original, images = saved(tmp_path, family, options), planted("image")[0][:20]
    original.config.mask_ratio = 0.0
    pixels = torch.from_numpy(np.array(images))[:, None].repeat(1, 3, 1, 1) / 255
    expected = torch.nn.functional.normalize(summary(original(pixel_values=pixels))).detach()
    detector = graphad.ImageDetector(backbone=str(tmp_path), epochs=0).fit(images)
    detector.save(tmp_path / "model")
    for found in (detector, graphad.load_model(tmp_path / "model")):
        np.testing.assert_allclose(found.model_.adapter.pack(images)[0].values, expected, atol=1e-5)


def test_an_unknown_family_is_refused_by_name(tmp_path):
    saved(tmp_path, "yolos", TINY | {"image_size": [16, 16], "patch_size": 4})
    with pytest.raises(graphad.GraphadError, match="'yolos' backbone is not supported"):
        graphad.ImageDetector(backbone=str(tmp_path)).fit(planted("image")[0])


@pytest.mark.parametrize("family", ["dinov2", "vit", "swin"])
def test_weights_are_saved_under_their_published_names(family, tmp_path):
    in_memory = saved(tmp_path, family, FAMILIES[family][0]).state_dict()
    published = safetensors.torch.load_file(tmp_path / "model.safetensors")
    for weights in (Backbone.named(str(tmp_path)).weights(), _as_published(in_memory, family)):
        assert weights.keys() == published.keys()
        assert all(published[name].equal(array) for name, array in weights.items())


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Stand in for the hub with one repository, ``someone/tiny``. Yield its folder."""
    folder, conversions = tmp_path / "repository", []
    real = transformers.utils.hub.cached_files

    def cached_files(path_or_repo_id, filenames, **options):
        if path_or_repo_id != "someone/tiny":
            return real(path_or_repo_id, filenames, **options)
        return [str(folder / name) for name in filenames if (folder / name).exists()] or None

    monkeypatch.setattr(transformers.utils.hub, "cached_files", cached_files)
    # Any other call to the hub fails here, and never leaves the process.
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("transformers.modeling_utils.is_offline_mode", lambda: False)
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    monkeypatch.setattr(
        "transformers.modeling_utils.auto_conversion",
        lambda name, **_: conversions.append(name) or (None, "main", False),
    )
    yield folder
    assert conversions == []


def test_no_service_is_asked_to_convert_pickled_weights(backbone, hub):
    shutil.copytree(backbone, hub)
    (hub / "model.safetensors").rename(hub / "pytorch_model.bin")
    with pytest.raises(graphad.GraphadError, match="no safetensors weights"):
        Backbone.named("someone/tiny")


@pytest.mark.parametrize("shard_size", ["1GB", "20KB"])
def test_a_repository_is_loaded_from_its_safetensors(backbone, hub, shard_size):
    original = transformers.AutoModel.from_pretrained(backbone)
    original.save_pretrained(hub, max_shard_size=shard_size)
    loaded = Backbone.named("someone/tiny").model.state_dict()
    assert all(loaded[name].equal(array) for name, array in original.state_dict().items())
