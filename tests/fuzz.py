"""Fuzz one of graphad's own parsers. Only a ``GraphadError`` may come out. Needs ``atheris``.

python tests/fuzz.py TARGET [libFuzzer's flags, such as -max_total_time=120]

A target is smiles, sdf, table, edges, stream, verdicts, tu, archive or header.
"""

import sys
import tempfile
import warnings
import zipfile
from contextlib import suppress
from inspect import isclass, isfunction
from pathlib import Path

import atheris

import graphad
from graphad.readers.verdicts import read_verdicts
from helpers import INPUTS, ROOT, SAMPLES, A

MODEL = ROOT / "tests" / "frozen" / "format-1" / "molecule-multisphere.graphad"
TU_FILES = sorted((INPUTS / "tu" / "ATTRS_NAN").glob("*.txt"))
FILE_BREAK = b"\f"


def read(path, **options):
    data = graphad.read(path, **options)
    assert sum(map(len, data.batches(device="cpu"))) + len(data.errors) == len(data)


def smiles(folder, content):
    (folder / "input.smi").write_bytes(content)
    read(folder / "input.smi")


def sdf(folder, content):
    (folder / "input.sdf").write_bytes(content)
    read(folder / "input.sdf")


def table(folder, content):
    (folder / "input.txt").write_bytes(content)
    read(folder / "input.txt")


def edges(folder, content):
    (folder / "input.edgelist").write_bytes(content)
    read(folder / "input.edgelist")


def stream(folder, content):
    (folder / "input.csv").write_bytes(content)
    read(folder / "input.csv", per="node")
    read(folder / "input.csv", window="1h")


def verdicts(folder, content):
    (folder / "input.csv").write_bytes(content)
    read_verdicts(folder / "input.csv", ["a", "b", "b"], "the data")


def tu(folder, content):
    parts = content.split(FILE_BREAK) + [b""] * len(TU_FILES)
    for original, part in zip(TU_FILES, parts, strict=False):
        (folder / original.name).write_bytes(part)
    read(folder)


def archive(folder, content):
    (folder / "model").write_bytes(content)
    graphad.load_model(folder / "model").score_table([A])


def header(folder, content):
    """A checksum stops nearly all damage to an archive, so this packs the damage properly."""
    with zipfile.ZipFile(MODEL) as intact, zipfile.ZipFile(folder / "model", "w") as damaged:
        damaged.writestr("graphad.json", content)
        damaged.writestr(arrays := intact.namelist()[1], intact.read(arrays))
    graphad.load_model(folder / "model").score_table([A])


def instrument_parsers():
    """Only these, because numba cannot compile an instrumented function."""
    for name, module in list(sys.modules.items()):
        if name.startswith(("graphad.readers", "graphad.model.file")):
            own = [v for v in vars(module).values() if getattr(v, "__module__", None) == name]
            methods = [v for owner in filter(isclass, own) for v in vars(owner).values()]
            for function in filter(isfunction, own + methods):
                atheris.instrument_func(function)


SEEDS = {
    smiles: [path.read_bytes()[:2000] for path in INPUTS.glob("smiles/*.smi")],
    sdf: [path.read_bytes()[:4000] for path in INPUTS.glob("sdf/*.sdf")],
    table: [
        path.read_bytes()[:600]
        for path in INPUTS.glob("exports/*/*.*")
        if path.suffix not in (".parquet", ".xlsx", ".npz", ".mat", ".tif")
    ],
    edges: [path.read_bytes() for path in INPUTS.glob("**/*.edgelist")],
    stream: [(SAMPLES / "transfers.csv").read_bytes()[:300], b"t,src,dst\n1741168800,1,2\n5,2,3\n"],
    verdicts: [b"id,verdict,row\na,anomaly,\nb,0,3\n"],
    tu: [FILE_BREAK.join(path.read_bytes() for path in TU_FILES)],
    archive: [MODEL.read_bytes()],
    header: [zipfile.Path(MODEL, "graphad.json").read_bytes()],
}

if __name__ == "__main__":
    instrument_parsers()
    warnings.simplefilter("ignore", graphad.GraphadWarning)
    target = {parser.__name__: parser for parser in SEEDS}[sys.argv[1]]
    with tempfile.TemporaryDirectory() as corpus, tempfile.TemporaryDirectory() as scratch:
        for index, seed in enumerate(SEEDS[target]):
            Path(corpus, str(index)).write_bytes(seed)

        def attempt(content):
            with suppress(graphad.GraphadError):
                target(Path(scratch), content)

        atheris.Setup([sys.argv[0], corpus, *sys.argv[2:]], attempt)
        atheris.Fuzz()
