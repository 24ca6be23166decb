"""Scan a million nodes and a stream beside ``pandas.read_csv``, and reddit beside DOMINANT."""

import importlib.util
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from edge_table import READ_CSV
from suites import data_folder
from timing import GRAPHAD, measured

N_HUBS, HUB_DEGREE = 5, 100_000


def large_network(path: Path, n_nodes: int, n_edges: int) -> Path:
    """Payments whose receivers are of very unequal popularity, with a few hubs."""
    rng = np.random.default_rng(0)
    targets = (n_nodes * rng.random(n_edges) ** 2).astype(int)
    targets[: N_HUBS * HUB_DEGREE] = np.repeat(np.arange(N_HUBS), HUB_DEGREE)
    columns = {"source": rng.integers(n_nodes, size=n_edges), "target": rng.permutation(targets)}
    pd.DataFrame(columns | {"amount": rng.lognormal(3, size=n_edges).round(2)}).to_csv(
        path, index=False
    )
    return path


def compare(title: str, baseline: list[object], *arguments: object) -> None:
    theirs, ours = measured(sys.executable, *baseline), measured(*GRAPHAD, "scan", *arguments)
    print(
        f"{title}: {ours.seconds:.1f} s and {ours.gigabytes:.2f} GB, against "
        f"{theirs.seconds:.1f} s: {ours.seconds / theirs.seconds:.3g} times as long",
        flush=True,
    )


def main(scratch: Path) -> None:
    output, sets = ["-o", scratch / "results.csv"], data_folder() / "networks"
    large = large_network(scratch / "edges.csv", 10**6, 10**7)
    compare(
        "a million nodes", ["-c", READ_CSV, large], large, "--per", "node", "--directed", *output
    )
    darpa = sets / "darpa" / "edges.csv"
    compare(
        "darpa",
        ["-c", READ_CSV, darpa],
        darpa,
        "--window",
        "1h",
        "--weight",
        "connections",
        *output,
    )
    if importlib.util.find_spec("pygod"):
        reddit = sets / "reddit"
        dominant = [Path(__file__).with_name("pygod_models.py"), reddit, "DOMINANT"]
        compare(
            "reddit",
            dominant,
            reddit / "edges.csv",
            "--per",
            "node",
            "--nodes",
            reddit / "nodes.csv",
            *output,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
