"""What differs on Windows and with a GPU, as far as a machine with neither can show it."""

import os
import re
import subprocess
import sys
import tomllib
from collections import Counter
from itertools import islice

import numba
import pandas as pd
import pytest
import torch
from packaging.requirements import Requirement
from torch.utils._python_dispatch import TorchDispatchMode

import graphad
from graphad.graphs import dgl_runtime
from graphad.jobs.run.scoring import BlockScorer
from graphad.model.model import Model
from graphad.nn import training
from graphad.support import devices, parallel
from graphad.support.compiling import compiled
from graphad.support.parallel import Workers
from graphad.support.saved_state import SavedState
from helpers import DETECTORS, ROOT, SAMPLES, assert_identical, failure, planted


def test_windows_has_a_dgl_wheel_and_a_limit_on_workers(monkeypatch):
    needs = map(
        Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    )
    (dgl,) = [r for r in needs if r.name == "dgl" and r.marker.evaluate({"python_version": "3.11"})]
    assert "1.1.2" in dgl.specifier
    (pin,) = re.findall(r"(?m)^dgl=.*", (ROOT / "constraints.txt").read_text())
    assert not Requirement(pin).marker.evaluate({"python_version": "3.11", "sys_platform": "win32"})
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


def test_beside_a_gpu_workers_do_the_tanimoto_search(fitted, monkeypatch):
    model, data = fitted("graph").model_, graphad.read(planted("graph")[1])
    chunk, known = BlockScorer(model).prepare(data.block)
    expected = fitted("graph").anomaly_score(data)
    assert set(known) == {"fingerprint", "rare_neighbourhood"}
    monkeypatch.delattr("graphad.evidence.records.most_similar_on")
    assert_identical(BlockScorer(model).finish((chunk, known)).table["anomaly_score"], expected)


SCRIPT = """
import os, sys
import graphad
from graphad.support import parallel

parallel.can_fork, parallel._FEWEST_RECORDS_TO_SHARE = lambda: False, 0
print("started")
(other,) = parallel.Workers(2).map(lambda _: os.getpid(), [0], n_records=1)
assert other != os.getpid()
"""


def test_workers_that_cannot_fork_need_no_main_guard(tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=200)
    assert (done.stdout, done.stderr, done.returncode) == ("started\n", "", 0)


def test_all_of_a_scans_work_can_be_sent_to_workers_that_cannot_fork(monkeypatch, tmp_path):
    """The state goes through the same files, but to threads, which start at once."""
    sent = []

    def pool(state, count, fork):
        sent.append(fork)
        (folder := tmp_path / str(len(sent))).mkdir()
        return parallel.ThreadPool(SavedState.of(state, folder).load())

    data = SAMPLES / "candidates.csv"
    expected = graphad.scan(data, nearest=True)
    monkeypatch.setattr(parallel, "can_fork", lambda: False)
    monkeypatch.setattr(parallel, "_FEWEST_RECORDS_TO_SHARE", 0)
    monkeypatch.setattr(parallel, "ProcessPool", pool)
    monkeypatch.setattr("graphad.support.saved_state._SMALLEST_SHARED", 1000)
    pd.testing.assert_frame_equal(graphad.scan(data, nearest=True, workers=2), expected)
    assert sent.count(False) >= 4
    detector = graphad.MoleculeDetector(n_jobs=2).fit(SAMPLES / "library.smi")
    assert len(detector.score_table(data)) == len(expected)
    assert len(graphad.pick(detector, data, 3, workers=2)) == 3
    assert graphad.compare(SAMPLES / "library.smi", data, workers=2)["overlap"]["only_a"]


def test_a_loop_compiles_where_nothing_can_be_written(monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(os, "makedirs", refuse)
    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.njit(cache=True)(lambda number: 2 * number)
    assert compiled()(lambda number: 2 * number)(21) == 42


WITHOUT_DGL = """
import sys
sys.modules["dgl"] = None
import graphad

print(*graphad.scan(sys.argv[1]).anomaly_score)
next(graphad.read(sys.argv[1]).batches()).graph
"""


def test_without_dgl_scores_are_the_same_and_a_dgl_graph_is_refused():
    data = SAMPLES / "new_payments.csv"
    done = subprocess.run([sys.executable, "-c", WITHOUT_DGL, data], capture_output=True, text=True)
    assert_identical(done.stdout.split(), graphad.scan(data).anomaly_score)
    assert "GraphadError: a batch's graph needs DGL" in done.stderr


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
