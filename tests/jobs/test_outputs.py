"""No output replaces an input or becomes one, and a failed run leaves nothing in the way."""

import os
import resource
import shutil
import signal
import subprocess
import time

import pytest

import graphad
from helpers import GRAPHAD, INPUTS, SAMPLES, failure, run

ROWS = "smiles,id\nCCO,a\nCCN,b\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    (folder := tmp_path / "dir").mkdir()
    for name in ("a.csv", "b.csv"):
        (folder / name).write_text(ROWS)
    (tmp_path / "link.csv").symlink_to(folder / "a.csv")
    (tmp_path / "hard.csv").hardlink_to(folder / "a.csv")
    (tmp_path / "alias").symlink_to(folder)
    yield folder
    assert {path.name: path.read_text() for path in folder.iterdir()} == {
        "a.csv": ROWS,
        "b.csv": ROWS,
    }


@pytest.mark.parametrize(
    ("data", "output"),
    [
        ("dir", "dir/a.csv"),
        ("dir/a.csv", "link.csv"),
        ("~/dir/a.csv", "alias/a.csv"),
        ("alias", "hard.csv"),
    ],
)
def test_no_command_writes_over_an_input(folder, molecule_model, data, output):
    for command in ("score", "explain", "embed"):
        assert "one of the inputs" in failure(command, molecule_model, data, "-o", output)
    for command in ("train", "evaluate"):
        assert "one of the inputs" in failure(command, data, "-o", output)
    assert "one of the inputs" in failure("score", molecule_model, data, "--summary", output)


@pytest.mark.parametrize("output", ["dir/scores.csv", "alias/scores.sdf"])
def test_an_output_that_the_next_run_would_read_is_refused(folder, molecule_model, output):
    assert "would be read as one of the inputs" in failure(
        "score", molecule_model, "dir", "-o", output
    )


def test_other_inputs_are_protected_too(folder, molecule_model, molecule_detector):
    edges, own = SAMPLES / "payments.csv", ["-o", "dir/a.csv"]
    for arguments in (
        ["train", edges, "--nodes", "dir/a.csv"],
        ["evaluate", edges, "--test", "dir/a.csv"],
        ["embed", molecule_model, "dir/b.csv", "--nodes", "dir/a.csv"],
        ["explain", molecule_model, "dir/b.csv", "--results", "dir/a.csv"],
    ):
        assert "one of the inputs" in failure(*arguments, *own)
    # A config is parsed first, so only a valid one reaches the guard.
    with open("own.toml", "w") as config:
        config.write("epochs = 1\n")
    assert "one of the inputs" in failure("train", edges, "--config", "own.toml", "-o", "own.toml")
    with pytest.raises(graphad.GraphadError, match="one of the inputs"):
        graphad.screen(molecule_detector, graphad.read("dir/a.csv"), output="dir/a.csv")


def test_redirected_streams_count(folder, molecule_model):
    command = [*GRAPHAD, "score", molecule_model]
    with open("dir/a.csv", "a") as appended, open("dir/a.csv") as read:
        for arguments, streams in (
            (["dir"], {"stdout": appended}),
            (["-", "-o", "link.csv"], {"stdin": read}),
        ):
            done = subprocess.run(command + arguments, stderr=subprocess.PIPE, text=True, **streams)
            assert (done.returncode, "one of the inputs" in done.stderr) == (1, True)


def test_an_output_that_is_never_read_may_stand_among_the_inputs(trained, tmp_path):
    model, data = trained(SAMPLES / "RINGS"), shutil.copytree(SAMPLES / "RINGS", tmp_path / "RINGS")
    for _ in range(2):
        assert "read 100," in run("score", model, data, "-o", data / "scores.csv").stderr


@pytest.mark.parametrize("command", ["train", "embed", "explain"])
def test_a_full_disk_names_the_file(command, molecule_model, tmp_path):
    data, output = INPUTS / "smiles/normal_257.smi", tmp_path / "too-large"
    arguments = [data, "--epochs", "0"] if command == "train" else [molecule_model, data]
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    run(command, *arguments, "-o", tmp_path / "fits")
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, before[1]))
    try:
        message = failure(command, *arguments, "-o", output)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert message == f"Error: {output}: File too large"
    assert not list(tmp_path.glob("*too-large"))


def test_a_terminated_run_leaves_no_temporary_folder(molecule_model, long_run, tmp_path):
    command = [*GRAPHAD, "score", molecule_model, long_run[0], "--keep", "*"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, env=os.environ | {"TMPDIR": str(tmp_path)}
    ) as process:
        while not list(tmp_path.glob("graphad-*")):
            assert process.poll() is None
            time.sleep(0.01)
        process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        process.stdout.read()
    assert process.returncode == 143
    assert not list(tmp_path.glob("graphad-*"))


def test_a_run_replaces_all_of_its_outputs_or_none(tmp_path):
    outputs = {"-o": "out.csv", "--report": "out.html", "--save-model": "out.graphad"}
    flags = [part for flag, name in outputs.items() for part in (flag, tmp_path / name)]
    for name in outputs.values():
        (tmp_path / name).write_text("earlier")
    scan = ["scan", SAMPLES / "candidates.csv", "--epochs", 0, "--top", 2, *flags]
    assert failure(*scan, "--summary", "/dev/full").endswith("/dev/full: No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"] * 3


def test_a_page_never_replaces_a_model(molecule_model, tmp_path):
    other, data = shutil.copy(molecule_model, tmp_path / "other"), SAMPLES / "candidates.csv"
    for command in (
        ["scan", data, "--report"],
        ["explain", molecule_model, data, "-o"],
        ["compare", data, data, "-o"],
    ):
        assert "this is a model" in failure(*command, other)
