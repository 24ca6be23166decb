import json
import re
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
import pytest
from rdkit import Chem

import graphad
from graphad_cli.main import main
from helpers import (
    GRAPHAD,
    INPUTS,
    SAMPLES,
    A,
    assert_identical,
    assert_same_with_gaps,
    failure,
    results,
    run,
    score,
)

NORMAL, BAD_ROWS = INPUTS / "smiles/normal_257.smi", INPUTS / "smiles/bad_rows.smi"
CANDIDATES = SAMPLES / "candidates.csv"


def test_help_imports_nothing_heavy():
    heavy = "{'torch', 'dgl', 'numpy', 'pandas', 'rdkit'}"
    code = f"import sys, graphad_cli.main; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_inspecting_a_model_imports_no_torch(molecule_model):
    code = f"import sys, graphad; print(graphad.inspect({str(molecule_model)!r})[0], *sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert words[:2] == ["model:", "multisphere"]
    assert not {"torch", "pandas", "rdkit"} & set(words)


WITH_A_LAST_WORD = """
import atexit, sys
from graphad_cli import __main__

def main(command=__main__.main, **names):
    atexit.register(lambda: print(*sys.modules, end=""))
    command(**names)

__main__.main = main
__main__.run()
"""


@pytest.mark.parametrize("job", ["score", "scan"])
def test_a_job_on_molecules_imports_only_what_it_needs_and_tidies_up(job, molecule_model):
    arguments = [job, *[molecule_model] * (job == "score"), NORMAL]
    command = [sys.executable, "-c", WITH_A_LAST_WORD, *arguments]
    modules = subprocess.check_output(command, text=True).splitlines()[-1].split()
    assert "rdkit" in modules
    assert not {"dgl", "matplotlib", "sklearn", "networkx"} & set(modules)


def test_the_demo_scans_reviews_updates_and_writes_a_report(tmp_path):
    output = run("demo", "-o", tmp_path).stdout
    top = pd.read_csv(tmp_path / "scores.csv").nlargest(1, "anomaly_score").iloc[0]
    assert top.is_anomaly
    assert f"\n{top.id:4} " in output.partition("$ graphad score")[2]
    before, now = map(int, re.search(r"(\d+) before, (\d+) now", output).groups())
    assert now >= before + 3
    assert "toxic" in (tmp_path / "report.html").read_text()


def test_help_lists_every_command_and_option_with_a_few_first():
    overview = run("--help").stdout
    for name, command in main.commands.items():
        text = run(name, "--help").stdout
        assert f"\n  {name} " in overview
        missing = {
            p.opts[-1] for p in command.params if p.opts[-1] not in text and "-" in p.opts[-1]
        }
        assert not missing
        assert text.partition("Options:")[2].partition("\n\n")[0].count("\n  -") <= 12


def test_a_first_run_pipes_clean_csv_and_leaves_home_alone(molecule_model, tmp_path):
    done = subprocess.run(
        [*GRAPHAD, "score", molecule_model, "-"],
        input=BAD_ROWS.read_text(),
        capture_output=True,
        text=True,
        env={"HOME": str(tmp_path)},
        check=True,
    )
    assert results(done.stdout).row.tolist() == list(range(1, 10))
    assert "read 9, scored 3, failed 6" in done.stderr
    assert not list(tmp_path.iterdir())


def test_flags_beat_the_config_and_unknown_keys_fail(tmp_path):
    config, model = tmp_path / "settings.toml", tmp_path / "model"
    config.write_text('method = "dohsc"\nhidden-dim = 8\nepochs = 9\nseed = 4\n')
    run("train", NORMAL, "-o", model, "--config", config, "--epochs", 1)
    settings = graphad.load_model(model).settings_
    chosen = [settings[name] for name in ("method", "hidden_dim", "epochs", "random_state")]
    assert chosen == ["dohsc", 8, 1, 4]
    config.write_text("epoch = 3\n")
    assert "no setting 'epoch'" in failure(
        "train", NORMAL, "-o", model, "--config", config, status=2
    )


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--fdr", 0.1, "--false-alarm-rate", 0.1], "not both"),
        (["--resume"], "needs an output file"),
        (["--format", "word"], "format must be one of"),
        (["-o", "scores.xlsx"], "results are written as"),
    ],
)
def test_wrong_usage_exits_with_2(molecule_model, flags, cause):
    assert cause in failure("score", molecule_model, BAD_ROWS, *flags, status=2)


def test_an_input_is_never_overwritten(molecule_model, tmp_path):
    (path := tmp_path / "new.csv").write_text(A)
    for command in ("score", "embed", "explain"):
        assert "one of the inputs" in failure(command, molecule_model, path, "-o", path)
    assert "one of the inputs" in failure("train", path, "-o", path)
    assert path.read_text() == A


def test_a_missing_extra_names_its_install_command(molecule_model, monkeypatch):
    monkeypatch.setitem(sys.modules, "graphad.support.cluster", None)
    message = failure("score", molecule_model, BAD_ROWS, "--scheduler", "unused")
    assert 'pip install ".[cluster]"' in message


def test_every_output_format_holds_the_same_rows(molecule_model, tmp_path):
    expected = score(molecule_model, BAD_ROWS)
    for name, read in {
        "out.csv.gz": pd.read_csv,
        "out.tsv": lambda path: pd.read_csv(path, sep="\t"),
        "out.parquet": pd.read_parquet,
        "out.sdf": lambda path: pd.DataFrame(m.GetPropsAsDict() for m in Chem.SDMolSupplier(path)),
    }.items():
        run("score", molecule_model, BAD_ROWS, "-o", tmp_path / name)
        found = read(tmp_path / name)
        assert found.status.tolist() == expected.status.tolist()
        assert_same_with_gaps(found, expected.anomaly_score)
    assert len(list(tmp_path.iterdir())) == 4


def test_formulas_are_guarded_in_csv_only(molecule_model, tmp_path):
    (path := tmp_path / "in.csv").write_text(f"smiles,id,status,delta\n{A},=1+1,@cmd,-1.5\n")
    kept = ["id", "input_status", "delta"]
    flags = [molecule_model, path, "--keep", "status,delta"]
    assert score(*flags).loc[0, kept].tolist() == ["'=1+1", "'@cmd", "-1.5"]
    assert score(*flags, "--verbatim").loc[0, kept].tolist() == ["=1+1", "@cmd", "-1.5"]
    run("score", *flags, "-o", tmp_path / "out.parquet")
    assert pd.read_parquet(tmp_path / "out.parquet").id[0] == "=1+1"


def test_the_summary_agrees_with_the_rows(molecule_model, tmp_path):
    table = score(molecule_model, CANDIDATES, "--summary", tmp_path / "run.json")
    summary = json.loads((tmp_path / "run.json").read_text())
    flagged = table.is_anomaly == "true"
    assert (summary["read"], summary["flagged"]) == (100, flagged.sum())
    assert flagged.equals(table.anomaly_score > summary["threshold"])
    assert len(summary["model"]["sha256"]) == 64


def test_embed_keeps_a_row_for_each_record(molecule_model, molecule_detector, tmp_path):
    run("embed", molecule_model, BAD_ROWS, "-o", tmp_path / "out.npz")
    saved = np.load(tmp_path / "out.npz")
    assert saved["row"][np.isfinite(saved["embedding"]).all(1)].tolist() == [2, 5, 8]
    assert_identical(saved["embedding"][1], molecule_detector.embed([A])[0])


def test_inspect_describes_data_and_models(molecule_model):
    said = run("inspect", CANDIDATES).stdout
    for fact in ("100 molecules", "columns not used: 'note'", "'0' 92, '1' 8", "bad records: 0"):
        assert fact in said
    said = run("inspect", molecule_model).stdout
    for fact in ("multisphere for molecule", "calibration:", "ids and structures", "pretrained"):
        assert fact in said


def test_an_interrupt_that_a_library_hides_is_still_one_line(monkeypatch):
    def stopped(*_, **__):
        try:
            raise KeyboardInterrupt
        finally:
            raise ValueError("Can't close the ZIP file while there is an open writing handle")

    monkeypatch.setattr("graphad.jobs.inspect.data.describe_input", stopped)
    assert failure("inspect", SAMPLES / "library.smi", status=130) == "Error: interrupted"


@pytest.mark.parametrize("command", ["train", "explain"])
def test_workers_are_as_many_as_were_asked_for(command, molecule_model, tmp_path, monkeypatch):
    counts, start = [], ProcessPoolExecutor.__init__

    def counted(pool, count, *others):
        counts.append(count)
        start(pool, count, *others)

    monkeypatch.setattr(ProcessPoolExecutor, "__init__", counted)
    monkeypatch.setattr("graphad.support.parallel._FEWEST_RECORDS_TO_SHARE", 1)
    monkeypatch.setattr("graphad.model.adapter.CHUNK_RECORDS", 16)
    given = ["--epochs", 1] if command == "train" else ["--top", 1, molecule_model]
    run(command, *given, SAMPLES / "library.smi", "-o", tmp_path / "out", "--workers", 3)
    # A step that has a single item starts a single worker.
    assert set(counts) == {1, 3}
