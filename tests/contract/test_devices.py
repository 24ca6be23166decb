"""Every kind and method on a GPU: a real one where there is one, and else a pretend one."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
import torch

import graphad
from graphad.graphs.dgl_runtime import dgl_runs_on
from graphad.nn.projection import OrthogonalProjection
from graphad.support import devices
from helpers import ALL_DETECTORS, METHODS, OWN_SIZE, SAMPLES, needs_dgl, planted, run
from pretend_gpu import pretend_gpu

CASES = {"case": graphad.CaseDetector}
PARTS = {"node": {"per": "node"}, "window": {"window": "1h"}, "case": {"span": "6h"}}


@pytest.fixture(autouse=True)
def card():
    with nullcontext() if torch.cuda.is_available() else pretend_gpu():
        yield


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, 1e-4, 1e-4, equal_nan=False)


def devices_of(detector):
    model = detector.model_
    modules = [module for module in (model.network, model.head, model.likeness) if module]
    values = [v for m in modules for part in m.modules() for v in vars(part).values()]
    tensors = [t for module in modules for t in (*module.parameters(), *module.buffers())]
    return {t.device.type for t in tensors + values if isinstance(t, torch.Tensor)}


def records(kind):
    if kind in PARTS:
        past, new = (pd.read_csv(SAMPLES / f"{name}transfers.csv") for name in ("", "new_"))
        return [graphad.read(edges, **PARTS[kind]) for edges in (past[-len(new) :], new)]
    normal, new, odd = planted(kind)
    return graphad.read(normal[:60]), graphad.read(new + odd)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ALL_DETECTORS | CASES)
def test_a_whole_life_on_the_card(kind, method, tmp_path):
    normal, new = records(kind)
    settings = {"epochs": 1, "hidden_dim": 4, **OWN_SIZE.get(kind, {})}
    if kind == "molecule" and method == "multisphere":
        settings = {}
    elif method != "multisphere":
        settings["pretrain_epochs"] = 1
    detector = (ALL_DETECTORS | CASES)[kind](method=method, **settings).fit(normal)
    assert devices_of(detector) == {"cuda"}
    assert np.isfinite(detector.embed(new)).all()
    assert len(detector.score_table(new, nearest=True)) == len(new)
    detector = detector.updated(new).updated(new, {new.ids[-1]: True, new.ids[0]: False})
    scores = detector.anomaly_score(new)
    assert_close(detector.explain(new[-1:])[0].anomaly_score, scores[-1])
    detector.save(tmp_path / "model")
    for device in ("cuda", "cpu"):
        loaded = graphad.load_model(tmp_path / "model", device)
        assert_close(loaded.anomaly_score(new), scores)
        assert devices_of(loaded) == {device}
    assert_close(detector.set_params(device="cpu").anomaly_score(new), scores)
    assert devices_of(detector) == {"cpu"}


@pytest.mark.parametrize(
    ("name", "reading"),
    [
        ("candidates.csv", {}),
        ("new_payments.csv", {}),
        ("new_payments.csv", {"preset": "paper", "epochs": 1}),
        ("new_parts.csv", {}),
        ("new_transfers.csv", {"per": "node"}),
        ("new_transfers.csv", {"window": "1h"}),
        ("new_transfers.csv", {"per": "case"}),
    ],
)
def test_a_scan_ranks_alike_on_both_devices(name, reading, tmp_path, monkeypatch):
    monkeypatch.setattr("graphad.jobs.scan.report.USUAL_CARDS", 3)
    on_card = graphad.scan(SAMPLES / name, report=tmp_path / "report.html", **reading)
    on_cpu = graphad.scan(SAMPLES / name, device="cpu", **reading)
    assert_close(on_card.anomaly_score.dropna(), on_cpu.anomaly_score.dropna())


def test_batches_arrive_on_the_card():
    assert next(graphad.read(SAMPLES / "RINGS").batches(device="cuda")).node_features.is_cuda


def test_new_workers_parse_while_the_card_scores(molecule_model, long_run, tmp_path):
    (source, expected), part = long_run, tmp_path / "part.smi"
    part.write_text("".join(source.read_text().splitlines(keepends=True)[:3000]))
    run("score", molecule_model, part, "--workers", 1, "-o", tmp_path / "out.csv")
    assert_close(pd.read_csv(tmp_path / "out.csv").anomaly_score, expected.anomaly_score[:3000])


def test_an_encoder_pretrained_on_the_card_serves_a_scan(tmp_path):
    weights, (normal, _, odd) = tmp_path / "weights", planted("molecule")
    graphad.pretrain(SAMPLES / "library.smi", weights, steps=3, hidden_dim=16, device="cuda")
    assert graphad.scan(normal + odd, pretrained=weights).anomaly_score.argmax() >= len(normal)


def test_a_tensor_that_is_left_on_the_host_is_caught(monkeypatch):
    invert = OrthogonalProjection._invert

    def forgetful(projection, moments):
        invert(projection, moments)
        projection.pull = projection.pull.cpu()

    monkeypatch.setattr(OrthogonalProjection, "_invert", forgetful)
    with pytest.raises(RuntimeError, match="cuda:0"):
        graphad.TableDetector().fit(planted("table")[0])


def test_auto_passes_over_a_card_that_torch_has_no_kernels_for(monkeypatch):
    def too_old(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nand much advice")

    devices._fault_in_use.cache_clear()
    with monkeypatch.context() as patched:
        patched.setattr(torch, "ones", too_old)
        assert devices.resolve_device("auto") == devices.CPU
        with pytest.raises(graphad.GraphadError, match=r"no kernel image is available\); use"):
            devices.resolve_device("cuda")
    devices._fault_in_use.cache_clear()


@needs_dgl
def test_auto_keeps_an_own_encoder_where_dgl_can_run_it():
    class Own(torch.nn.Linear):
        def forward(self, graph, features):
            return super().forward(features)

    normal, new, _ = planted("graph")
    detector = graphad.GraphDetector(encoder=lambda width: Own(width, 4), epochs=1).fit(normal)
    assert np.isfinite(detector.anomaly_score(new)).all()
    assert devices_of(detector) == {"cuda" if dgl_runs_on(devices.CUDA) else "cpu"}
