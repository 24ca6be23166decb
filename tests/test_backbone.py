"""A pretrained image model, stood in for by a tiny DINOv2 with random weights."""

import shutil
import sys

import numpy as np
import pytest
import torch
import transformers

import graphad
from graphad.inputs.backbone import Backbone
from support import METHODS, assert_identical, planted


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
