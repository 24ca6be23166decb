"""What differs on Windows and with a GPU, as far as a machine with neither can show it."""

import multiprocessing
import subprocess
import sys
import tomllib
from collections import Counter
from itertools import islice

import pytest
import torch
from packaging.requirements import Requirement
from torch.utils._python_dispatch import TorchDispatchMode

import graphad
from graphad.graphs import dgl_runtime
from graphad.jobs.run.scoring import BlockScorer
from graphad.model.model import Model
from graphad.nn import training
from graphad.support import devices
from graphad.support.parallel import Workers
from helpers import DETECTORS, ROOT, SAMPLES, assert_identical, failure, planted, score


def test_windows_has_a_dgl_wheel_and_a_limit_on_workers(monkeypatch):
    needs = map(
        Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    )
    (dgl,) = [r for r in needs if r.name == "dgl" and r.marker.evaluate({"python_version": "3.11"})]
    assert "1.1.2" in dgl.specifier
    monkeypatch.setattr(sys, "platform", "win32")
    assert Workers(128).count == 61


def test_tf32_is_off_while_scoring_and_back_afterwards(fitted):
    def switches():
        return [getattr(owner, name) for owner, name, _ in devices.precision_switches()]

    before, during, detector = switches(), [], fitted("image")
    with detector.model_.network.register_forward_hook(lambda *_: during.append(switches())):
        detector.anomaly_score(planted("image")[2])
    assert during == [[value for *_, value in devices.precision_switches()]]
    assert switches() == before != during[0]


def test_once_cuda_has_started_workers_are_spawned(molecule_model, molecule_detector, monkeypatch):
    asked, get_context = [], multiprocessing.get_context
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(
        multiprocessing, "get_context", lambda how: asked.append(how) or get_context(how)
    )
    data = SAMPLES / "candidates.csv"
    assert_identical(score(molecule_model, data), molecule_detector.anomaly_score(data))
    assert asked == ["spawn"]


def test_beside_a_gpu_workers_do_the_tanimoto_search(fitted, monkeypatch):
    model, data = fitted("graph").model_, graphad.read(planted("graph")[1])
    chunk, known = BlockScorer(model).prepare(data.block)
    expected = fitted("graph").anomaly_score(data)
    assert set(known) == {"fingerprint", "rare_neighbourhood"}
    monkeypatch.delattr("graphad.evidence.records.most_similar_on")
    assert_identical(BlockScorer(model).finish((chunk, known)).table["anomaly_score"], expected)


def test_a_script_without_a_main_guard_is_told_so(molecule_model, tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import graphad, torch\ntorch.cuda.is_initialized = lambda: True\n"
        f"graphad.screen({str(molecule_model)!r}, ['CCO'], workers=1)"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=200)
    said = done.stderr
    assert "GraphadError: the worker processes could not start" in said
    assert "__main__" in said.rpartition("GraphadError")[2]


@pytest.mark.parametrize("error", [torch.cuda.OutOfMemoryError, RuntimeError])
def test_running_out_of_gpu_memory_is_one_line(error, molecule_model, monkeypatch, tmp_path):
    def exhausted(*_):
        raise error("CUDA error: out of memory")

    monkeypatch.setattr(Model, "embed", exhausted)
    message = failure("embed", molecule_model, SAMPLES / "candidates.csv", "-o", tmp_path / "x.npz")
    assert message == "Error: out of GPU memory; try a smaller --batch-size, or --device cpu"


class HostReads(TorchDispatchMode):
    """Counts the operations whose result the host must wait for, were they on a GPU."""

    def __init__(self):
        super().__init__()
        self.found = Counter()

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        name = function.overloadpacket.__name__
        waits = name in ("_local_scalar_dense", "nonzero", "masked_select", "bincount", "_unique2")
        waits |= name == "repeat_interleave" and "output_size" not in (kwargs or {})
        waits |= name in ("index", "index_put_") and torch.bool in [
            getattr(i, "dtype", 0) for i in args[1]
        ]
        self.found[name] += waits or name in ("_linalg_eigh", "_linalg_svd")
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize("kind", [*DETECTORS, "node", "window"])
@pytest.mark.parametrize("method", ["multisphere", "do2hsc"])
def test_only_the_projections_decomposition_makes_a_training_step_wait(kind, method, monkeypatch):
    reads, steps = HostReads(), training._steps

    def watched(network, head, stream, *rest):
        batches = list(islice(stream, 2))
        network.projection.fit(network.encoder(batches[0]).embeddings.detach())
        network.projection.interval = 1000
        with reads:
            return list(islice(steps(network, head, iter(batches), *rest), 2))

    monkeypatch.setattr(training, "_steps", watched)
    monkeypatch.setattr(dgl_runtime, "dgl_runs_on", lambda _: False)
    if kind in DETECTORS:
        DETECTORS[kind](method=method, epochs=1).fit(planted(kind)[0])
    else:
        reading = {"per": "node"} if kind == "node" else {"window": "1h"}
        graphad.scan(SAMPLES / "new_transfers.csv", method=method, epochs=1, **reading)
    assert "mm" in reads.found
    assert not +reads.found
