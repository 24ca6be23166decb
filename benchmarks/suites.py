"""The accuracy suites: which files, which protocol and how many seeds."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

import graphad
from graphad.evaluation.protocols import without_amounts

PAPER_SETS = ("MUTAG", "COX2", "ER_MD", "DD", "IMDB-BINARY", "COLLAB")
UBGOLD_SETS = (
    *("AIDS", "BZR", "COX2", "DHFR", "ENZYMES"),
    *("NCI1", "PROTEINS", "IMDB-BINARY", "REDDIT-BINARY"),
)
FAULT_SETS = (
    "HDFS",
    "Flow_eht_difmap",
    "Flow_eht_imaging",
    "Flow_eht_smili",
    "Flow_pycbc_inference",
)
SUITES = (
    "paper",
    "ubgold",
    "faults",
    "screening",
    "families",
    "tables",
    "fashion",
    "cifar",
    "cifar-backbone",
)
FASHION = os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist")


def data_folder() -> Path:
    if not (folder := os.environ.get("GRAPHAD_DATA")):
        raise SystemExit("set GRAPHAD_DATA to the folder that docs/benchmarks.md describes")
    return Path(folder)


def members(suite: str) -> Iterator[dict[str, Any]]:
    """The arguments of ``graphad.evaluate`` for each data set of a suite."""
    folder = data_folder()
    if suite == "paper":
        for name in PAPER_SETS:
            seeds = 3 if name in ("DD", "COLLAB") else 10
            yield {"name": name, "data": folder / "tu" / name, "protocol": suite, "seeds": seeds}
    elif suite == "ubgold":
        for name in UBGOLD_SETS:
            yield {"name": name, "data": folder / "tu" / name, "protocol": suite, "seeds": 5}
    elif suite == "faults":
        for name in FAULT_SETS:
            how = {"protocol": "paper", "normal_label": 0, "seeds": 5}
            yield {"name": name, "data": folder / "tu" / name, **how}
    elif suite == "screening":
        for task in sorted(path for path in (folder / "screening").iterdir() if path.is_dir()):
            files = {"data": task / "train.smi", "test": task / "test.csv"}
            yield {"name": task.name, "seeds": 3, **files}
    elif suite == "families":
        yield from _families()
    elif suite == "tables":
        for path in sorted((folder / "tabular").iterdir()):
            name = path.stem.rpartition("_")[2].lower()
            yield {"name": name, "data": path, "protocol": "half", "normal_label": 0, "seeds": 5}
    elif suite == "fashion":
        yield {"name": "Fashion-MNIST", "data": FASHION, "seeds": 1}
    else:
        settings = {"backbone": "facebook/dinov2-small"} if suite == "cifar-backbone" else {}
        data = folder / "images" / "cifar10_subset.npz"
        yield {"name": "CIFAR-10", "data": data, "seeds": 1, "settings": settings}


def natural_products() -> pd.DataFrame:
    """Those that have one pathway, shuffled."""
    table = pd.read_csv(data_folder() / "smiles" / "npclassifier.csv.gz")
    table = table.dropna(subset=["smiles", "Pathway"]).drop_duplicates("smiles", keep=False)
    return table.sample(frac=1, random_state=0)


def _families() -> Iterator[dict[str, Any]]:
    """Each pathway in turn is normal, and as many of the others are unusual."""
    table = natural_products()
    for pathway, own in table.groupby("Pathway"):
        n_training = min(3_000, int(0.8 * len(own)))
        normal = own[n_training:][:1_000].assign(label=0)
        others = table[table["Pathway"] != pathway][: len(normal)].assign(label=1)
        test = pd.concat([normal, others])[["smiles", "label"]]
        yield {"name": pathway, "data": own[:n_training][["smiles"]], "test": test, "seeds": 3}


def as_ubgold_labels_it(data: graphad.Dataset) -> graphad.Dataset:
    """The smallest label is the anomaly, and all the others are one class."""
    data = without_amounts(data)
    anomalous = next(iter(data.label_counts()))
    labels = [label if label == anomalous else "others" for label in data.labels]
    return data.with_block(data.block.changed(label=labels), data.splits)


def shortened(member: dict[str, Any]) -> dict[str, Any]:
    """The same data set with about a third of its seeds."""
    return member | {"seeds": round(member["seeds"] / 3) or 1}


def markdown(table: Any) -> str:
    rows = [[table.index.name or "", *table.columns], ["---"] + ["---:"] * table.shape[1]]
    rows += [[name, *(f"{value:.3f}" for value in row)] for name, row in table.iterrows()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
