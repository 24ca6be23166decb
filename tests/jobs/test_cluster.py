"""A real Dask scheduler and two workers, on loopback."""

import json
import subprocess
import sys
import threading
import time
import warnings
from contextlib import ExitStack

import pandas as pd
import pytest
from distributed import Client

import graphad
from helpers import assert_identical, failure, run, trees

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


def assert_files_are_read_as_here(detector, address):
    """With relative paths, in a folder that is not the workers' own."""
    pd.DataFrame({"node": [0, 1], "age": [30, 40]}).to_csv("nodes.csv", index=False)
    for name, tree in zip(("a.csv", "b.csv"), trees(2), strict=True):
        pd.DataFrame(tree.edges, columns=["source", "target"]).to_csv(name, index=False)

    def screened(**where):
        with warnings.catch_warnings(record=True, action="always") as caught:
            summary = graphad.screen(
                detector, "a.csv", "b.csv", nodes="nodes.csv", output="out.csv", **where
            )
        said = [str(w.message) for w in caught if w.category is graphad.GraphadWarning]
        return pd.read_csv("out.csv").round(4).to_csv(), summary["input"], said

    here = screened(workers=1)
    assert sum("nodes.csv: column 'node' lists 2 of" in message for message in here[2]) == 2
    assert screened(scheduler=address) == here


def test_results_equal_a_local_run_though_a_worker_dies(
    molecule_model, long_run, cluster, fitted, tmp_path, monkeypatch
):
    (source, expected), (client, workers, scheduler) = long_run, cluster
    flags = ["--scheduler", client.scheduler.address, "-o", tmp_path / "out.csv"]

    before = len(client.get_task_stream())
    # Only the workers may read the shards.
    monkeypatch.setattr("graphad.jobs.run.stream.open_any_for", None)
    lines = source.read_text().splitlines(keepends=True)
    shards = [tmp_path / f"shard-{start}.smi" for start in range(3)]
    for start, shard in enumerate(shards):
        shard.write_text("".join(lines[500 * start : 500 * (start + 1)]))
    run("score", molecule_model, *shards, *flags, "--summary", tmp_path / "run.json")
    assert len(client.get_task_stream()) - before == 3
    monkeypatch.undo()
    found = pd.read_csv(tmp_path / "out.csv")
    assert_identical(found, expected.anomaly_score[:1500])
    assert found.file.tolist() == [str(shard) for shard in shards for _ in range(500)]
    assert "SMILES column: 'smiles'" in json.loads((tmp_path / "run.json").read_text())["input"]

    (tmp_path / "client").mkdir()
    monkeypatch.chdir(tmp_path / "client")
    assert_files_are_read_as_here(fitted("graph"), client.scheduler.address)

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
