import numpy as np
import pandas as pd
import pytest
import torch

import graphad
from helpers import DETECTORS, METHODS, SAMPLES, planted, run

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


@pytest.mark.parametrize("kind", DETECTORS)
@pytest.mark.parametrize("method", METHODS)
def test_a_model_trained_on_cuda_scores_alike_on_the_cpu(kind, method, tmp_path):
    normal, new, odd = planted(kind)
    detector = DETECTORS[kind](method=method, epochs=8, device="cuda").fit(normal)
    assert next(detector.model_.network.parameters()).is_cuda
    scores = detector.anomaly_score(new + odd)
    assert scores.argmax() >= len(new)
    assert detector.explain(odd)[0].statements
    detector.save(tmp_path / "model")
    on_cpu = graphad.load_model(tmp_path / "model", device="cpu").anomaly_score(new + odd)
    np.testing.assert_allclose(scores, on_cpu, 1e-3, 1e-3)


@pytest.mark.parametrize("reading", [{"per": "node"}, {"window": "1h"}])
def test_a_network_scores_alike_on_cuda_and_the_cpu(reading, tmp_path):
    graphad.scan(SAMPLES / "transfers.csv", device="cuda", save_model=tmp_path / "model", **reading)
    on_cuda, on_cpu = (
        graphad.load_model(tmp_path / "model", device).anomaly_score(SAMPLES / "new_transfers.csv")
        for device in ("cuda", "cpu")
    )
    np.testing.assert_allclose(on_cuda, on_cpu, 1e-3, 1e-3)


def test_batches_arrive_on_the_device():
    assert next(graphad.read(SAMPLES / "RINGS").batches(device="cuda")).node_features.is_cuda


def test_workers_parse_while_the_gpu_scores(molecule_model, long_run, tmp_path):
    source, expected = long_run
    run("score", molecule_model, source, "--device", "cuda", "-o", tmp_path / "out.csv")
    found = pd.read_csv(tmp_path / "out.csv").anomaly_score
    np.testing.assert_allclose(found, expected.anomaly_score, 1e-3, 1e-3)


def test_the_pretrained_default_is_the_same_on_cuda_and_the_cpu():
    normal, new, odd = planted("molecule")
    on_cuda, on_cpu = (
        graphad.MoleculeDetector(device=device).fit(normal).updated(new).anomaly_score(new + odd)
        for device in ("cuda", "cpu")
    )
    np.testing.assert_allclose(on_cuda, on_cpu, 1e-4, 1e-4)


def test_an_encoder_pretrained_on_cuda_serves_a_scan(tmp_path):
    graphad.pretrain(SAMPLES / "library.smi", tmp_path / "weights", steps=50, device="cuda")
    normal, _, odd = planted("molecule")
    table = graphad.scan(normal + odd, pretrained=tmp_path / "weights", device="cuda")
    assert table.anomaly_score.argmax() >= len(normal)
