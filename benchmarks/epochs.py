"""A training epoch of one network on the same batches, fed several ways, and on CUDA if found."""

import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import SimpleConv
from torch_geometric.utils import degree

import graphad
from graphad.dataset import block_of
from graphad.graphs.batch import GraphBatch
from graphad.graphs.dgl_runtime import Adjacency, dgl
from graphad.graphs.packed import PackedGraphs
from graphad.nn.batching import TRAINING_COST, split_batches
from graphad.nn.heads import Head
from graphad.nn.network import Network
from graphad.nn.training import Schedule, train
from suites import data_folder

CPU = torch.device("cpu")
ROUNDS = 4


class LoadersGraph(NamedTuple):
    """A loader's batch with its own library's message passing, where graphad has ``Adjacency``."""

    degrees: Any
    sum_neighbours: Callable[[Any], Any]


def from_dgl(graph: Any, converted: bool) -> GraphBatch:
    adjacency = (
        in_our_layout(*graph.edges(), graph.num_nodes())
        if converted
        else LoadersGraph(graph.in_degrees(), partial(dgl.ops.copy_u_sum, graph))
    )
    return as_batch(adjacency, graph.ndata["x"], graph.batch_num_nodes())


def from_pyg(batch: Any, converted: bool) -> GraphBatch:
    arcs, size = batch.edge_index, batch.num_nodes
    adjacency = (
        in_our_layout(*arcs, size)
        if converted
        else LoadersGraph(degree(arcs[1], size), partial(SimpleConv(), edge_index=arcs))
    )
    return as_batch(adjacency, batch.x, batch.ptr.diff())


def in_our_layout(sources: Any, targets: Any, n_nodes: int) -> Adjacency:
    """The arcs are in target order already, which spares the rival a sort."""
    starts = torch.searchsorted(targets, torch.arange(n_nodes + 1, dtype=targets.dtype))
    return Adjacency(starts.int(), sources.int(), CPU)


def as_batch(adjacency: Any, features: Any, node_counts: Any) -> GraphBatch:
    rows = torch.arange(len(features))
    return GraphBatch(
        adjacency=adjacency,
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
    dgl_graphs, pyg_graphs, sampler = [], [], [run.tolist() for run in runs]
    for index in range(len(packed)):
        one = packed.take(np.array([index])).batch(CPU)
        ends = one.adjacency.sources.long(), torch.repeat_interleave(one.adjacency.degrees.long())
        dgl_graphs.append(dgl.graph(ends, num_nodes=len(one.owners)))
        dgl_graphs[-1].ndata["x"] = one.node_features
        pyg_graphs.append(Data(one.node_features, torch.stack(ends)))
    loaders = {
        "DGL's": (from_dgl, dgl.dataloading.GraphDataLoader(dgl_graphs, batch_sampler=sampler)),
        "PyG's": (from_pyg, DataLoader(pyg_graphs, batch_sampler=sampler)),
    }
    feeds = {"graphad": lambda: (packed.take(run).batch(CPU) for run in runs)}
    for name, (adapt, loader) in loaders.items():
        for converted, way in ((False, "its own"), (True, "graphad's")):
            title = f"{name} loader, {way} message passing"
            feeds[title] = partial(map, adapt, loader, repeat(converted))
    return feeds


def epoch_seconds(blueprint: Any, batches: Iterable[Any], steps: int, device: str) -> float:
    """Training ends by reading its losses back, so a GPU has finished too."""
    network, start = Network(blueprint).to(device), time.perf_counter()
    train(network, Head(), batches, [], Schedule({"pretraining": steps}, 1e-3, 0, 0))
    return time.perf_counter() - start


def main(name: str) -> None:
    data = graphad.read(data_folder() / "tu" / name)
    detector = graphad.GraphDetector(epochs=1, device="cpu").fit([r.sample for r in data])
    packs = [chunk.packed for chunk in detector.model_.adapter.pack_all(block_of(data))]
    packed, order = PackedGraphs.concatenate(packs), np.random.default_rng(0).permutation(len(data))
    runs = list(split_batches(packed.costs, order, detector.settings_["batch_size"], TRAINING_COST))
    feeds = feeders(packed, runs)
    for title, device in {"graphad, batches kept": "cpu", "graphad on CUDA": "cuda"}.items():
        if device == "cpu" or torch.cuda.is_available():
            feeds[title] = [packed.take(run).batch(torch.device(device)) for run in runs].copy
    best = dict.fromkeys(feeds, np.inf)
    # Taking turns spreads the machine's slow spells over all of them.
    for title in list(feeds) * ROUNDS:
        device = "cuda" if "CUDA" in title else "cpu"
        seconds = epoch_seconds(detector.model_.blueprint, feeds[title](), len(runs), device)
        best[title] = min(best[title], seconds)
    for title, seconds in best.items():
        print(f"{name}, {title}: {seconds:.2f} s ({seconds / best['graphad']:.2f})", flush=True)
    if torch.cuda.is_available():
        on_cpu, on_gpu = (
            detector.set_params(device=d).anomaly_score(data) for d in ("cpu", "cuda")
        )
        print(f"{name}, largest difference of a score on CUDA: {abs(on_cpu - on_gpu).max():.2g}")


if __name__ == "__main__":
    for set_name in ("NCI1", "COLLAB"):
        main(set_name)
