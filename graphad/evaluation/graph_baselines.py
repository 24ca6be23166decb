"""Common baselines for molecules and graphs. Each has ``fit`` and ``anomaly_score``."""

import warnings
from collections.abc import Callable
from typing import Any, Self, cast

import numpy as np
import torch
from scipy import sparse
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize
from sklearn.svm import OneClassSVM
from torch import nn

from graphad.dataset import Dataset
from graphad.errors import import_extra
from graphad.evaluation.rivals import OCGTL, GLocalKD
from graphad.evidence.tanimoto import most_similar
from graphad.graphs.packed import PackedGraphs
from graphad.kinds.molecule.similarity import fingerprints
from graphad.kinds.molecule.standard import Standard
from graphad.nn.batching import SCORING_BATCH, Batches, ShuffledBatches
from graphad.nn.encoder import Encoder
from graphad.nn.network import Network
from graphad.nn.scoring import Head
from graphad.nn.training import Schedule, train
from graphad.support.arrays import Array
from graphad.support.devices import resolve_device
from graphad.support.parallel import Workers

_HASH_COLUMNS = 2**24
_DEEP_RIVALS: dict[str, tuple[Callable[..., Encoder], dict[str, int]]] = {
    "glocalkd": (GLocalKD, {"hidden_dim": 64, "layers": 3}),
    "ocgtl": (OCGTL, {"hidden_dim": 32, "layers": 4, "views": 5}),
}
_BATCH, _STEPS = 64, 200


def left_out_distances(search: NearestNeighbors) -> Array:
    k = min(search.n_neighbors, search.n_samples_fit_ - 1)
    return search.kneighbors(n_neighbors=k)[0].mean(1)


class _OnPackedGraphs:
    def fit(self, data: Dataset) -> Self:
        self._adapter = data.default_adapter()
        self._fit(self._pack(data))
        return self

    def anomaly_score(self, data: Dataset) -> Array:
        return self._score(self._pack(data))

    def _pack(self, data: Dataset) -> PackedGraphs:
        return cast(PackedGraphs, self._adapter.pack_whole(data.block))

    def _fit(self, packed: PackedGraphs) -> None:
        raise NotImplementedError

    def _score(self, packed: PackedGraphs) -> Array:
        raise NotImplementedError


class SizeNeighbours(_OnPackedGraphs):
    """The k-NN distance (k = 10) in standardised (log nodes, log edges)."""

    @staticmethod
    def sizes(packed: PackedGraphs) -> Array:
        return np.log1p([np.diff(packed.node_offsets), np.diff(packed.arc_offsets) / 2]).T

    def _fit(self, packed: PackedGraphs) -> None:
        sizes = self.sizes(packed)
        self._scale = sizes.std(0) + 1e-9
        self._search = NearestNeighbors(n_neighbors=min(10, len(sizes))).fit(sizes / self._scale)

    def _score(self, packed: PackedGraphs) -> Array:
        return self._search.kneighbors(self.sizes(packed) / self._scale)[0].mean(1)

    def left_out_scores(self) -> Array:
        return left_out_distances(self._search)


class WLNeighbours(_OnPackedGraphs):
    """The cosine k-NN distance (k = 5) in counts of Weisfeiler-Lehman subtrees."""

    @staticmethod
    def _counts(packed: PackedGraphs) -> Any:
        hashes = packed.environments()
        graph_of_node = np.repeat(np.arange(len(packed)), np.diff(packed.node_offsets))
        owners = np.tile(graph_of_node, len(hashes))
        cells = (np.ones(hashes.size), (owners, hashes.ravel() % _HASH_COLUMNS))
        return normalize(sparse.csr_matrix(cells, (len(packed), _HASH_COLUMNS)))

    def _fit(self, packed: PackedGraphs) -> None:
        self._search = NearestNeighbors(n_neighbors=min(5, len(packed)), metric="cosine")
        self._search.fit(self._counts(packed))

    def _score(self, packed: PackedGraphs) -> Array:
        return self._search.kneighbors(self._counts(packed))[0].mean(1)

    def left_out_scores(self) -> Array:
        return left_out_distances(self._search)


class SummaryForest(_OnPackedGraphs):
    """An isolation forest on each graph's size, and the mean and maximum of its nodes' features."""

    def __init__(self, seed: int) -> None:
        self._forest = IsolationForest(random_state=seed)

    @staticmethod
    def _features(packed: PackedGraphs) -> Array:
        nodes, starts = packed.nodes.features[packed.nodes.rows], packed.node_offsets[:-1]
        means = np.add.reduceat(nodes, starts) / np.diff(packed.node_offsets)[:, None]
        return np.hstack([SizeNeighbours.sizes(packed), means, np.maximum.reduceat(nodes, starts)])

    def _fit(self, packed: PackedGraphs) -> None:
        self._forest.fit(self._features(packed))

    def _score(self, packed: PackedGraphs) -> Array:
        return -self._forest.score_samples(self._features(packed))


class KernelSVM(_OnPackedGraphs):
    """A normalised GraKeL kernel with a one-class SVM. Nodes carry their label or their degree."""

    def __init__(self, kernel: str, **options: Any) -> None:
        self._grakel = import_extra("grakel", "kernels")
        self._kernel = getattr(self._grakel, kernel)(normalize=True, **options)

    def _graphs(self, packed: PackedGraphs) -> list[Any]:
        graphs = []
        for index in range(len(packed)):
            one = packed.take(np.array([index]))
            n_nodes = len(one.starts) - 1
            arcs = (np.ones(len(one.sources)), one.sources, one.starts)
            labels = dict(enumerate(one.nodes.codes[one.nodes.rows].tolist()))
            adjacency = sparse.csr_matrix(arcs, (n_nodes, n_nodes)).toarray()
            graphs.append(self._grakel.Graph(adjacency, labels))
        return graphs

    def _similarities(self, method: Any, packed: PackedGraphs) -> Array:
        # A graph without edges has no length to be normalised by.
        with warnings.catch_warnings(action="ignore"):
            return np.nan_to_num(method(self._graphs(packed)), posinf=0, neginf=0)

    def _fit(self, packed: PackedGraphs) -> None:
        gram = self._similarities(self._kernel.fit_transform, packed)
        self._svm = OneClassSVM(kernel="precomputed", nu=0.1).fit(gram)

    def _score(self, packed: PackedGraphs) -> Array:
        return -self._svm.decision_function(self._similarities(self._kernel.transform, packed))


class DeepRival(_OnPackedGraphs):
    """GLocalKD or OCGTL in graphad's training loop, for ``epochs`` or else 200 steps."""

    def __init__(self, name: str, seed: int, epochs: int | None, device: str) -> None:
        self._name, self._seed, self._epochs = name, seed, epochs
        self._device = resolve_device(device)

    def _batches(self, packed: PackedGraphs) -> Batches:
        return Batches(packed, np.arange(len(packed)), SCORING_BATCH, self._device)

    def _fit(self, packed: PackedGraphs) -> None:
        rival, shape = _DEEP_RIVALS[self._name]
        widths = {
            "node_dim": packed.nodes.features.shape[1],
            "edge_dim": packed.arcs.features.shape[1] if packed.arcs else 0,
        }
        batches = ShuffledBatches(packed, np.arange(len(packed)), _BATCH, self._device)
        steps = _STEPS if self._epochs is None else self._epochs * batches.steps_per_epoch
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(self._seed)
            self._network = Network(rival(**widths, **shape), nn.Identity()).to(self._device)
            train(self._network, Head(), batches, [], Schedule({"pretraining": steps}, 1e-3, 0, 0))
        self._network.fit_norms(self._batches(packed))
        self._network.freeze()

    def _score(self, packed: PackedGraphs) -> Array:
        scores = [self._network(batch)["score"] for batch in self._batches(packed)]
        return torch.cat(scores).cpu().numpy()


class TanimotoNeighbours:
    """The Tanimoto k-NN distance (k = 5) in Morgan fingerprints of standardised molecules."""

    @staticmethod
    def _fingerprints(data: Dataset) -> Array:
        return fingerprints(data.block.samples, Standard(), Workers())

    def fit(self, data: Dataset) -> Self:
        self._reference = self._fingerprints(data)
        return self

    def anomaly_score(self, data: Dataset) -> Array:
        return 1 - most_similar(self._fingerprints(data), self._reference, 5)[0].mean(1)

    def left_out_scores(self) -> Array:
        return 1 - most_similar(self._reference, self._reference, 6)[0][:, 1:].mean(1)
