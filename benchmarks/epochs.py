"""A training epoch of one network on the same batches, fed three ways; and on CUDA, if present."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import torch

import graphad
from graphad.dgl_runtime import Adjacency, dgl
from graphad.inputs.batching import TRAINING_COST, split_batches
from graphad.inputs.packed import PackedGraphs
from graphad.nn.batches import GraphBatch
from graphad.nn.network import Network
from graphad.training import Schedule, train
from suites import data_folder

CPU = torch.device("cpu")


def as_batch(sources: Any, targets: Any, features: Any, node_counts: Any) -> GraphBatch:
    """Another loader's batch, as the network takes it. Its arcs are in target order already."""
    starts = torch.searchsorted(targets, torch.arange(len(features) + 1, dtype=targets.dtype))
    rows = torch.arange(len(features))
    return GraphBatch(
        adjacency=Adjacency(starts.int(), sources.int(), CPU),
        node_offsets=torch.nn.functional.pad(node_counts.cumsum(0), (1, 0)),
        owners=torch.repeat_interleave(node_counts.long()),
        node_table=features,
        node_rows=rows,
        node_roles=rows,
        arc_table=None,
        arc_rows=None,
        hash_environments=lambda: np.zeros(0),
        discrete=False,
    )


def feeders(packed: PackedGraphs, runs: list[Any]) -> dict[str, Callable[[], Iterator[Any]]]:
    from torch_geometric.data import Data
    from torch_geometric.loader import DataLoader

    dgl_graphs, pyg_graphs, sampler = [], [], [run.tolist() for run in runs]
    for index in range(len(packed)):
        one = packed.take(np.array([index])).batch(CPU)
        ends = one.adjacency.sources.long(), torch.repeat_interleave(one.adjacency.degrees.long())
        dgl_graphs.append(dgl.graph(ends, num_nodes=len(one.owners)))
        dgl_graphs[-1].ndata["x"] = one.node_features
        pyg_graphs.append(Data(one.node_features, torch.stack(ends)))
    return {
        "graphad": lambda: (packed.take(run).batch(CPU) for run in runs),
        "DGL's loader": lambda: (
            as_batch(*graph.edges(), graph.ndata["x"], graph.batch_num_nodes())
            for graph in dgl.dataloading.GraphDataLoader(dgl_graphs, batch_sampler=sampler)
        ),
        "PyG's loader": lambda: (
            as_batch(*batch.edge_index, batch.x, batch.ptr.diff())
            for batch in DataLoader(pyg_graphs, batch_sampler=sampler)
        ),
    }


def epoch_seconds(
    detector: Any, feed: Callable[[], Iterable[Any]], steps: int, device: Any
) -> float:
    """The best of three, after one that warms up. Training ends by reading its losses back."""
    network, times = Network(detector.network_.blueprint).to(device), []
    for _ in range(4):
        start = time.perf_counter()
        train(network, feed(), [], Schedule({"pretraining": steps}, 1e-3, 0, 0))
        times.append(time.perf_counter() - start)
    return min(times[1:])


def main(name: str) -> None:
    data = graphad.read(data_folder() / "tu" / name)
    detector = graphad.GraphDetector(epochs=1, device="cpu").fit([r.sample for r in data])
    packs = [detector.adapter_.pack_records(c)[0] for c in detector.adapter_.chunks(data.records)]
    packed, order = PackedGraphs.concatenate(packs), np.random.default_rng(0).permutation(len(data))
    runs = list(split_batches(packed.costs, order, detector.settings_["batch_size"], TRAINING_COST))
    feeds = feeders(packed, runs)
    for title, device in {"graphad, batches kept": "cpu", "graphad on CUDA": "cuda"}.items():
        if device == "cpu" or torch.cuda.is_available():
            feeds[title] = [packed.take(run).batch(torch.device(device)) for run in runs].copy
    for title, feed in feeds.items():
        device = "cuda" if "CUDA" in title else "cpu"
        print(
            f"{name}, {title}: {epoch_seconds(detector, feed, len(runs), device):.3f} s", flush=True
        )
    if torch.cuda.is_available():
        on_cpu, on_gpu = (
            detector.set_params(device=d).anomaly_score(data) for d in ("cpu", "cuda")
        )
        print(f"{name}, largest difference of a score on CUDA: {abs(on_cpu - on_gpu).max():.2g}")


if __name__ == "__main__":
    for set_name in ("NCI1", "COLLAB"):
        main(set_name)
