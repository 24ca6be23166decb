"""Long runs: workers, order, ranking, and what a kill or a full disk leaves behind."""

import contextlib
import os
import resource
import signal
import sqlite3
import subprocess
import time

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control

import graphad
from graphad.jobs.run.pool import KILLED
from graphad.jobs.score.spool import Spool
from graphad.kinds.molecule.adapter import MoleculeAdapter
from graphad.model import adapter
from helpers import GRAPHAD, SAMPLES, assert_identical, error_rows, failure, results, run, score

CANDIDATES = SAMPLES / "candidates.csv"


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(adapter, "CHUNK_RECORDS", 16)


@pytest.mark.usefixtures("small_chunks")
def test_workers_change_neither_order_nor_score(molecule_model, molecule_detector):
    table = results(run("score", molecule_model, CANDIDATES, "--workers", 3).stdout)
    assert table.id.tolist() == graphad.read(CANDIDATES).ids
    assert_identical(table, molecule_detector.anomaly_score(CANDIDATES))


@pytest.mark.usefixtures("small_chunks")
def test_top_limit_and_several_files(molecule_model):
    whole = score(molecule_model, CANDIDATES)
    top = score(molecule_model, CANDIDATES, "--top", 7)
    assert top.row.tolist() == whole.nlargest(7, "anomaly_score").row.tolist()
    twice = score(molecule_model, CANDIDATES, CANDIDATES, "--limit", 130)
    assert twice.id.tolist() == [*whole.id, *whole.id[:30]]
    assert twice.row.tolist() == list(range(1, 131))
    assert set(twice.file) == {str(CANDIDATES)}


@pytest.mark.usefixtures("small_chunks")
def test_fdr_flags_what_benjamini_hochberg_does(trained):
    table = score(trained(SAMPLES / "library.smi"), CANDIDATES, "--fdr", 0.2)
    expected = false_discovery_control(table.p_value) <= 0.2 + 1e-12
    assert 0 < expected.sum() < 50
    assert (table.is_anomaly == "true").tolist() == expected.tolist()


@pytest.mark.usefixtures("small_chunks")
def test_a_record_that_kills_workers_is_one_error_row(molecule_model, monkeypatch):
    expected, pack = score(molecule_model, CANDIDATES), MoleculeAdapter.pack

    def deadly(self, samples):
        if expected.smiles[40] in list(samples):
            os.kill(os.getpid(), signal.SIGKILL)
        return pack(self, samples)

    monkeypatch.setattr(MoleculeAdapter, "pack", deadly)
    table = results(run("score", molecule_model, CANDIDATES, "--workers", 2).stdout)
    assert (error_rows(table), table.message[40]) == ([41], KILLED)
    assert_identical(table.drop(40), expected.anomaly_score.drop(40))


@pytest.mark.usefixtures("small_chunks")
def test_resume_refuses_another_model_or_input(molecule_model, trained, tmp_path, monkeypatch):
    source, output, add = tmp_path / "in.csv", tmp_path / "out.csv", Spool.add
    source.write_text(text := CANDIDATES.read_text())

    def interrupted(spool, *chunk):
        add(spool, *chunk)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Spool, "add", interrupted)
        run("score", molecule_model, source, "-o", output, status=130)
    again = [source, "-o", output, "--resume"]
    assert "add --resume" in failure("score", molecule_model, *again[:-1])
    assert "the model changed" in failure("score", trained(SAMPLES / "library.smi"), *again)
    source.write_text(text.replace("Cl", "Br", 1))
    assert "the input changed" in failure("score", molecule_model, *again)
    source.write_text(text)
    run("score", molecule_model, *again)
    assert_identical(pd.read_csv(output), score(molecule_model, source).anomaly_score)


def wait_for_a_chunk(output, process):
    """The run holds its spool's lock, but the spool's journal grows with each chunk."""
    journal = output.with_name(f"{output.name}.partial-wal")
    while not (journal.exists() and journal.stat().st_size > 100_000):
        assert process.poll() is None
        time.sleep(0.01)


@pytest.mark.parametrize("mishap", ["kill", "interrupt", "full disk"])
def test_a_stopped_run_resumes_to_the_same_result(molecule_model, long_run, tmp_path, mishap):
    source, expected = long_run
    output, arguments = tmp_path / "out.csv", ["score", molecule_model, source, "--workers", "1"]

    def prepare():
        # Tests that a shell runs in the background ignore Ctrl-C, and their children would too.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        if mishap == "full disk":
            resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    process = subprocess.Popen(
        [*GRAPHAD, *arguments, "-o", output],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=prepare,
    )
    if mishap != "full disk":
        wait_for_a_chunk(output, process)
        os.killpg(process.pid, signal.SIGKILL if mishap == "kill" else signal.SIGINT)
    said = process.communicate(timeout=120)[1]
    assert process.returncode == {"kill": -9, "interrupt": 130, "full disk": 1}[mishap]
    assert "Traceback" not in said
    assert not output.exists()
    with contextlib.closing(sqlite3.connect(f"{output}.partial")) as spool:
        assert 0 < Spool(spool).progress()[0] < len(expected)
    run(*arguments, "-o", output, "--resume")
    found = pd.read_csv(output)
    assert np.array_equal(found.id, expected.id)
    assert_identical(found, expected.anomaly_score)
    assert list(tmp_path.iterdir()) == [output]


def test_a_closed_pipe_ends_quietly(molecule_model, long_run):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*GRAPHAD, "score", molecule_model, long_run[0]], **pipes) as process:
        assert process.stdout.readline().startswith("row,id,")
        process.stdout.close()
        assert "Error" not in process.stderr.read()
    assert process.returncode == 0
