"""Results replace no model, are written whole or fail, and hold no formula."""

import csv
import io
import os
import resource
import shutil
import subprocess

import pandas as pd
import pytest

import graphad
from graphad.support.spreadsheets import guarded
from helpers import GRAPHAD, SAMPLES, A, failure, run

CANDIDATES = SAMPLES / "candidates.csv"


@pytest.fixture
def other(molecule_model, tmp_path):
    """A model with no telling name, which must be unchanged at the end."""
    yield shutil.copy(molecule_model, tmp_path / "kept")
    assert (tmp_path / "kept").read_bytes() == molecule_model.read_bytes()


def test_no_command_writes_results_over_a_model(molecule_model, other):
    scored = [molecule_model, CANDIDATES]
    for command in (
        ["scan", CANDIDATES],
        ["score", *scored],
        ["pick", *scored, "-n", 1],
        ["compare", CANDIDATES, CANDIDATES],
    ):
        for flag in ("-o", "--summary"):
            assert "this is a model" in failure(*command, flag, other)
    for command in (["embed", *scored], ["evaluate", CANDIDATES]):
        assert "this is a model" in failure(*command, "-o", other)
    assert "this is a model" in failure("scan", CANDIDATES, "-o", other.with_name("new.graphad"))


def test_no_function_writes_results_over_a_model(molecule_detector, other):
    for write in (
        lambda: graphad.scan(CANDIDATES, output=other),
        lambda: graphad.screen(molecule_detector, CANDIDATES, output=other),
        lambda: graphad.pick(molecule_detector, CANDIDATES, n=1, output=other),
    ):
        with pytest.raises(graphad.GraphadError, match="this is a model"):
            write()


def test_a_model_may_replace_a_model(molecule_model, tmp_path):
    model = shutil.copy(molecule_model, tmp_path / "old.graphad")
    run("scan", SAMPLES / "new_parts.csv", "--epochs", 0, "--save-model", model)
    assert graphad.load_model(model).kind == "table"


def test_a_full_disk_fails_unbuffered_standard_output(molecule_model, tmp_path):
    with (tmp_path / "scores.csv").open("w") as output:
        done = subprocess.run(
            [*GRAPHAD, "score", molecule_model, CANDIDATES, "--workers", "1"],
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)),
        )
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1] == "Error: standard output: File too large"


def test_a_dash_is_standard_output(molecule_model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    graphad.screen(molecule_model, [A], output="-", workers=1)
    assert len(pd.read_csv(io.StringIO(capsys.readouterr().out))) == 1
    assert run("embed", molecule_model, CANDIDATES, "-o", "-").stdout_bytes.startswith(b"PK")
    assert "a file each" in failure("score", molecule_model, CANDIDATES, "--summary", "-", status=2)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
def test_a_cell_with_any_separator_is_quoted(molecule_detector, suffix, tmp_path):
    ids = ["a;=4+4", "a\t=4+4", "a,=4+4", "a\r=4+4", 'a"b', "a;-1;b"]
    output = tmp_path / f"scores.{suffix}"
    graphad.screen(molecule_detector, dict.fromkeys(ids, A), output=output, workers=1)
    text = output.read_bytes().decode()
    assert all('"{}"'.format(name.replace('"', '""')) in text for name in ids)
    rows = csv.DictReader(io.StringIO(text, newline=""), delimiter="," if suffix == "csv" else "\t")
    assert [row["id"] for row in rows] == ids


def test_a_formula_that_quotes_cannot_spoil_gets_an_apostrophe():
    for text, safe in (("a;=4+4;b", "a;'=4+4;b"), ("=1\n@x\ny", "'=1\n'@x\ny")):
        assert guarded(text) == safe


def test_the_table_of_evaluations_is_quoted(tmp_path):
    frame = pd.DataFrame({"x": [*range(40), 90, 95], "label": [0] * 40 + [1, 1]})
    output = tmp_path / "runs.csv"
    for _ in range(2):
        graphad.evaluate(
            frame, ["knn"], protocol="half", normal_label=0, seeds=1, name="a;=4+4", output=output
        )
    assert output.read_text().count('"a;=4+4"') == 1
