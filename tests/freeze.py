"""Record the public interface, and save any test model that this model format lacks."""

import contextlib
import inspect
import json
import re
import tempfile
from pathlib import Path

import click
import networkx as nx
import pandas as pd

import graphad
from graphad.model.file.archive import FORMAT_VERSION
from graphad_cli.main import main
from helpers import ALL_DETECTORS, DETECTORS, INPUTS, METHODS, ROOT, SAMPLES, discs

FROZEN = ROOT / "tests" / "frozen"
SCORED = {
    "molecule": "smiles/unusual_atoms.smi",
    "graph": "edges/payments.csv",
    "table": "tables/new_rows.csv",
    "image": "images/mixed",
}
# The torch modules have further members, which only the detectors use.
MODULE_MEMBERS = ("forward", "fit", "loss", "contraction_loss", "distances", "center", "radii")
PARTS = {"node": {"per": "node"}, "window": {"window": "1h"}, "case": {"per": "case"}}


def transfers(name, kind):
    """With an attribute for each node, so that those terms are frozen too."""
    edges = pd.read_csv(SAMPLES / name)
    ids = sorted({*edges.source, *edges.target})
    nodes = pd.DataFrame(
        {"id": ids, "digit": [int(n[-1]) for n in ids], "sort": [n[:2] for n in ids]}
    )
    return graphad.read(edges, nodes=nodes if kind == "node" else None, **PARTS[kind])


def new_records(kind, model=""):
    if model == "graph-ego":
        return [nx.florentine_families_graph()]
    if model == "molecule-merged":
        return graphad.read(INPUTS / "smiles" / "drawings.smi")
    if kind == "case":
        return pd.read_csv(SAMPLES / "new_transfers.csv")
    if model == "node-checked-verdicts":
        return transfers("transfers.csv", kind)[::-8]
    if kind in PARTS:
        return transfers("new_transfers.csv", kind)[::-8]
    columns = {"group": "case", "source": "payer", "target": "payee"} if kind == "graph" else {}
    return graphad.read(INPUTS / SCORED[kind], **columns)


def _arguments(function):
    """Each argument, with the position at which it may be given."""
    parameters = inspect.signature(function).parameters.values()
    return [
        f"{p.name} at {at}" if p.kind is p.POSITIONAL_OR_KEYWORD else p.name
        for at, p in enumerate(parameters)
        if p.name != "self" and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    ]


def _members(title, value):
    if inspect.isfunction(value):
        yield title, _arguments(value)
    elif issubclass(value, Exception):
        yield title, [base.__name__ for base in value.__bases__]
    else:
        ours = [base for base in value.__mro__ if base.__module__.startswith("graphad")]
        fields = [n for base in ours for n in inspect.get_annotations(base) if n[-1] != "_"]
        names = {*fields, *(name for base in ours for name in vars(base))}
        names = sorted(name for name in names if not name.startswith("_"))
        if title.startswith("graphad.nn."):
            names = [name for name in names if name in MODULE_MEMBERS]
        yield title, names
        for name in names:
            if inspect.isfunction(method := vars(value).get(name)):
                yield f"{title}.{name}", _arguments(method)


def interface():
    """Every public name, argument, flag and output column."""
    found = {}
    for module in (graphad, graphad.plot, graphad.nn):
        for name in module.__all__:
            if not inspect.ismodule(value := getattr(module, name)):
                found |= _members(f"{module.__name__}.{name}", value)
    for name, command in main.commands.items():
        found[f"graphad {name}"] = flags = []
        for option in command.params:
            flags += option.opts + option.secondary_opts
            if isinstance(option.type, click.Choice):
                flags += [f"{option.opts[-1]} {choice}" for choice in option.type.choices]
    for kind in DETECTORS:
        detector = graphad.load_model(FROZEN / "format-1" / f"{kind}-dohsc.graphad")
        found[f"{kind} columns"] = list(detector.score_table(new_records(kind)))
    for name in PARTS:
        found[f"{name} columns"] = list(graphad.scan(transfers("transfers.csv", name), epochs=0))
    merged, drawings = (
        FROZEN / "format-2" / "molecule-merged.graphad",
        new_records("", "molecule-merged"),
    )
    picked = graphad.pick(merged, drawings, 1, nearest=True)
    found |= {"pick columns": list(picked), "pick keys": list(picked.attrs["summary"])}
    compared = graphad.compare(
        ["C" * n + "O" for n in range(3, 30)], ["C" * n + "N" for n in range(3, 30)]
    )
    found["compare keys"] = [*compared, *(f"a feature's {key}" for key in compared["only_in_b"][0])]
    found["fitted attributes"] = [
        n
        for n in ("settings_", "training_", "history_", "training_scores_", "center_", "radii_")
        if hasattr(type(detector), n)
    ]
    with tempfile.TemporaryDirectory() as folder:
        summary = graphad.screen(detector, new_records(kind), output=Path(folder, "scores.csv"))
    found["scan columns"] = list(graphad.scan(SAMPLES / "parts.csv", epochs=0))
    runs = graphad.evaluate(SAMPLES / "RINGS", ["size"], seeds=1)
    return found | {"summary keys": list(summary), "evaluation columns": list(runs)}


def documented(names):
    """Keep the names that the user docs show as code."""
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    texts = [page.read_text() for page in pages if page.stem != "architecture"]
    code = [span for text in texts for span in re.findall(r"(?s)```.*?```|`[^`\n]+`", text)]
    for notebook in (ROOT / "notebooks").glob("*.ipynb"):
        cells = json.loads(notebook.read_text())["cells"]
        code += ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    words = set(re.findall(r"[\w-]+", " ".join(code)))

    def is_shown(name):
        return words.issuperset(name.partition(" at ")[0].split())

    shown = {
        title: list(filter(is_shown, members))
        for title, members in names.items()
        if not title.startswith("graphad.") or is_shown(title.rpartition(".")[2])
    }
    return {title: members for title, members in shown.items() if members}


def save_models(folder):
    from transformers import Dinov2Config, Dinov2Model

    training = {
        "molecule": graphad.read(SAMPLES / "library.smi")[:30],
        "graph": graphad.read(SAMPLES / "payments.csv")[:30],
        "table": graphad.read(INPUTS / "tables/normal.csv")[:30],
        "image": discs(12),
    } | {kind: transfers("transfers.csv", kind)[:30] for kind in PARTS}
    own = {
        "graph": {"directed": True, "keep_repeats": True, "edge_features": ["amount"]},
        "image": {"image_size": 16, "hidden_dim": 2},
        "node": {"directed": True},
    }
    classes = ALL_DETECTORS
    small = {"hidden_dim": 8, "layers": 2, "projection_dim": 4, "epochs": 3}
    detectors = {
        f"{kind}-{method}": classes[kind](method=method, **small | own.get(kind, {}))
        for kind in classes
        for method in METHODS
    }
    # Without an ablation the sphere keeps every direction.
    for method in METHODS[1:]:
        name = f"molecule-whitened-{method}"
        detectors[name] = graphad.MoleculeDetector(method=method, hidden_dim=8, epochs=3)
    for kind, detector in classes.items():
        detectors[f"{kind}-dirty"] = detector(dirty=True, **small | own.get(kind, {}))
        detectors[f"{kind}-verdicts"] = detector(**small | own.get(kind, {}))
    for name in ("calendar", "calendar-sums", "calendar-dirty-verdicts"):
        options = {"keep_reference": "sums" not in name, "dirty": "dirty" in name}
        detectors[f"window-{name}"] = graphad.WindowDetector(hidden_dim=4, **options)
    detectors["node-peers"] = graphad.NodeDetector(hidden_dim=4, directed=True)
    detectors["case-multisphere"] = graphad.CaseDetector(hidden_dim=4)
    detectors["case-periods"] = graphad.CaseDetector(hidden_dim=4)
    for method in METHODS[1:]:
        detectors[f"case-{method}"] = graphad.CaseDetector(method=method, hidden_dim=4, epochs=2)
    for kind in ("molecule", "table", "node"):
        detectors[f"{kind}-checked-verdicts"] = classes[kind](hidden_dim=4, epochs=0)
    detectors["case-dirty-verdicts"] = graphad.CaseDetector(hidden_dim=4, dirty=True)
    # The models above were frozen before these kinds had the wide encoders.
    for kind in [*classes][1:]:
        wide = {"hidden_dim": 4} | own.get(kind, {}) | {"epochs": 2}
        detectors[f"{kind}-wide"] = classes[kind](**wide)
        if kind in ("graph", "table"):
            detectors[f"{kind}-wide-do2hsc"] = classes[kind](method="do2hsc", **wide)
            detectors[f"{kind}-wide-dirty-verdicts"] = classes[kind](dirty=True, **wide)
    for kind in classes:
        detectors[f"{kind}-reference"] = classes[kind](
            **own.get(kind, {}) | {"hidden_dim": 4, "epochs": 2}
        )
    detectors["table-sums"] = graphad.TableDetector(keep_reference=False, hidden_dim=8)
    # The models above were frozen with their arrays deflated by the archive.
    detectors["table-zstandard"] = graphad.TableDetector(hidden_dim=4)
    detectors["molecule-zstandard"] = graphad.MoleculeDetector(hidden_dim=4, epochs=2)
    detectors["graph-preset"] = graphad.GraphDetector(preset="paper", epochs=2)
    detectors["molecule-merged"] = graphad.MoleculeDetector(**small)
    detectors["molecule-pretrained"] = graphad.MoleculeDetector()
    detectors["image-backbone"] = graphad.ImageDetector(backbone="tiny", **small)
    shape = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "image_size": 28}
    folder.mkdir(exist_ok=True)
    listed = folder / "expected.json"
    expected = json.loads(listed.read_text()) if listed.exists() else {}
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        Dinov2Model(Dinov2Config(**shape)).save_pretrained("tiny")
        for name, detector in detectors.items():
            if name in expected:
                continue
            if not (path := folder / f"{name}.graphad").exists():
                data = graphad.read(training[detector.kind])
                if name == "node-peers":
                    data = transfers("transfers.csv", "node")
                verdicts = {data.ids[0]: True, data.ids[1]: False} if "verdicts" in name else None
                detector.fit(data, verdicts=verdicts).save(path)
            table = graphad.load_model(path).score_table(new_records(detector.kind, name))
            expected[name] = json.loads(
                table[["anomaly_score", "p_value"]].to_json(orient="values")
            )
    lines = [f" {json.dumps(name)}: {json.dumps(rows)}" for name, rows in expected.items()]
    listed.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    save_models(FROZEN / f"format-{FORMAT_VERSION}")
    path = FROZEN / "interface.json"
    listed = json.loads(path.read_text()) if path.exists() else {}
    for title, names in documented(interface()).items():
        listed[title] = list(dict.fromkeys(listed.get(title, []) + names))
    path.write_text(json.dumps(listed, indent=1) + "\n")
