"""PyGOD's DOMINANT and CoLA at their defaults. As a script: a network's folder, and a model."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

MODELS = ("DOMINANT", "CoLA")


def _rating_features(edges: pd.DataFrame, ids: pd.Index) -> pd.DataFrame:
    """Both models need attributes, so a network without any is given what its ratings say."""
    sides = [edges.groupby(end)["rating"].agg(["size", "mean"]) for end in ("source", "target")]
    features = pd.concat([side.assign(size=np.log1p(side["size"])) for side in sides], axis=1)
    features = features.reindex(ids).fillna(0)
    return (features - features.mean()) / features.std()


def _whole_graph(data: Any, *_: object, **__: object) -> list[Any]:
    """At its defaults PyGOD's one batch is the whole graph, which needs no compiled sampler."""
    batch = data.clone()
    batch.n_id, batch.batch_size = torch.arange(data.num_nodes), data.num_nodes
    return [batch]


def pygod_scores(folder: Path, model: str, seed: int) -> pd.Series:
    import pygod.detector
    from torch_geometric import seed_everything
    from torch_geometric.data import Data
    from torch_geometric.utils import to_undirected

    edges = pd.read_csv(folder / "edges.csv")
    if (folder / "nodes.csv").exists():
        nodes = pd.read_csv(folder / "nodes.csv", index_col="id")
    else:
        nodes = _rating_features(edges, pd.Index(np.unique(edges[["source", "target"]])))
    ends = np.stack([nodes.index.get_indexer(edges[end]) for end in ("source", "target")])
    data = Data(torch.tensor(nodes.to_numpy(np.float32)), to_undirected(torch.tensor(ends)))
    seed_everything(seed)
    pygod.detector.base.NeighborLoader = _whole_graph
    detector = getattr(pygod.detector, model)().fit(data)
    return pd.Series(detector.decision_score_.numpy(), nodes.index)


if __name__ == "__main__":
    pygod_scores(Path(sys.argv[1]), sys.argv[2], 0)
