"""A real Dask scheduler and two workers, on loopback."""

import json
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import pandas as pd
import pytest
from distributed import Client

from support import assert_identical, failure, run

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path):
    with ExitStack() as stack:

        def start(*arguments):
            command = [*DASK, *arguments, *LOOPBACK, "--scheduler-file", tmp_path / "address.json"]
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path))
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", "0")
        workers = [start("worker", "--no-nanny", "--nthreads", "1") for _ in range(2)]
        client = stack.enter_context(Client(scheduler_file=tmp_path / "address.json", timeout=60))
        client.wait_for_workers(2, timeout=60)
        yield client, workers, scheduler


def test_results_equal_a_local_run_though_a_worker_dies(
    molecule_model, long_run, cluster, tmp_path
):
    (source, expected), (client, workers, scheduler) = long_run, cluster
    flags = ["--scheduler", client.scheduler.address, "-o", tmp_path / "out.csv"]

    lines = source.read_text().splitlines(keepends=True)
    shards = [tmp_path / f"shard-{start}.smi" for start in range(3)]
    for start, shard in enumerate(shards):
        shard.write_text("".join(lines[500 * start : 500 * (start + 1)]))
    run("score", molecule_model, *shards, *flags, "--summary", tmp_path / "run.json")
    found = pd.read_csv(tmp_path / "out.csv")
    assert_identical(found, expected.anomaly_score[:1500])
    assert found.file.tolist() == [str(shard) for shard in shards for _ in range(500)]
    # Nothing was read in this process, so it has nothing to say about the input.
    assert json.loads((tmp_path / "run.json").read_text())["input"] == []

    scans = [tmp_path / "here.csv", tmp_path / "there.csv"]
    for output, where in zip(scans, ([], flags[:2]), strict=True):
        before = len(client.get_task_stream())
        run("scan", shards[0], "--epochs", 2, "-o", output, *where)
        assert (len(client.get_task_stream()) > before) == bool(where)
    assert_identical(pd.read_csv(scans[0]), pd.read_csv(scans[1]).anomaly_score)

    def kill_one_at_work():
        while sum(map(bool, client.processing().values())) < 2:
            time.sleep(0.005)
        workers[0].kill()

    threading.Thread(target=kill_one_at_work, daemon=True).start()
    run("score", molecule_model, source, *flags)
    assert workers[0].poll() == -9
    found = pd.read_csv(tmp_path / "out.csv")
    assert found.id.tolist() == expected.id.tolist()
    assert_identical(found, expected.anomaly_score)

    def kill_the_scheduler_at_work():
        while not any(client.processing().values()):
            time.sleep(0.005)
        scheduler.kill()

    threading.Thread(target=kill_the_scheduler_at_work, daemon=True).start()
    assert "lost the Dask scheduler" in failure("score", molecule_model, source, *flags)
