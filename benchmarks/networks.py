"""Rank the nodes of seven networks and the windows of two streams, beside baselines and PyGOD.

PyGOD is no dependency of graphad. Its two columns appear where it and PyG are installed.
"""

import importlib.util

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import graphad
from pygod_models import MODELS, pygod_scores
from suites import data_folder, markdown

SEEDS = 3
OURS = ["multisphere", "dohsc", "do2hsc"]
ATTRIBUTED = ("books", "disney", "reddit", "inj_cora")
RATED = ("bitcoin_otc", "bitcoin_alpha")
NODE_SETS = (*RATED, *ATTRIBUTED, "weibo")
STREAMS = {"darpa": {"window": "1h", "weight": "connections"}, "nyc_flights": {"window": "1d"}}


def read_set(name: str, **options: object) -> graphad.Dataset:
    folder = data_folder() / "networks" / name
    return graphad.read(folder / "edges.csv", labels=folder / "labels.csv", **options)


def read_nodes(name: str) -> tuple[graphad.Dataset, dict[str, bool]]:
    """Also return the settings that the sort of network calls for."""
    options: dict[str, object] = {}
    if name in ATTRIBUTED:
        options = {"nodes": data_folder() / "networks" / name / "nodes.csv"}
    elif name == "weibo":
        options = {"bipartite": True, "weight": "weight"}
    return read_set(name, per="node", **options), {"directed": name in RATED}


def one_line_auroc(name: str) -> float:
    """Score what an expert would try: a low sum of ratings received, or much posting."""
    folder = data_folder() / "networks" / name
    edges, labels = pd.read_csv(folder / "edges.csv"), pd.read_csv(folder / "labels.csv")
    if name in RATED:
        scores = -edges.groupby("target")["rating"].sum()
    else:
        scores = edges.groupby("source")["weight"].sum()
    return roc_auc_score(labels["label"], labels["id"].map(scores).fillna(0))


def node_row(name: str) -> pd.Series:
    folder, is_rated = data_folder() / "networks" / name, name in RATED
    (data, settings), methods = read_nodes(name), [*OURS, "degree", "oddball", "iforest"]
    runs = graphad.evaluate(data, methods, seeds=SEEDS, settings=settings)
    row = runs.groupby("method", sort=False)["auroc"].mean()
    if name not in ATTRIBUTED:
        print(f"{name}: one line of pandas scores {one_line_auroc(name):.3f}")
    if is_rated:
        tops = [
            graphad.scan(data, random_state=seed, top=50, **settings)["row"] - 1
            for seed in range(SEEDS)
        ]
        print(
            f"{name}: fraudsters in the top 50:",
            [int((data.labels[top] == "1").sum()) for top in tops],
        )
    if importlib.util.find_spec("pygod"):
        labels = pd.read_csv(folder / "labels.csv", index_col="id")["label"]
        for model in MODELS:
            found = (pygod_scores(folder, model, seed)[labels.index] for seed in range(SEEDS))
            row[model] = np.mean([roc_auc_score(labels, scores) for scores in found])
    return row


def weekday_auroc(name: str) -> float:
    """Score the distance of a window's log count from the median at that time of the week."""
    data = read_set(name, **STREAMS[name])
    table = graphad.scan(data).sort_values("row").assign(label=data.labels).dropna(subset="label")
    times, counts = pd.to_datetime(table["id"]), np.log1p(table["n_events"])
    usual = counts.groupby([times.dt.weekday, times.dt.hour]).transform("median")
    return roc_auc_score(table["label"] == "1", (counts - usual).abs())


def window_table(name: str) -> pd.DataFrame:
    data = read_set(name, **STREAMS[name])
    methods = [*OURS, "count", "knn", "iforest"]
    rows = {
        protocol: graphad.evaluate(data, methods, protocol=protocol, seeds=SEEDS)
        .groupby("method", sort=False)["auroc"]
        .mean()
        for protocol in ("pile", "half")
    }
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    for name in STREAMS:
        print(f"{name}: the count against its weekday scores {weekday_auroc(name):.3f}")
        print(markdown(window_table(name)), flush=True)
    nodes = pd.DataFrame({name: node_row(name) for name in NODE_SETS}).T
    nodes.loc["mean"] = nodes.mean()
    print(markdown(nodes))
