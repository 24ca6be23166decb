"""What an encoder takes and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import pad

from graphad.errors import InputError
from graphad.graphs.dgl_runtime import Adjacency
from graphad.support.arrays import Array

_FEW_ARCS_A_NODE = 3


def _no_environments(*_: Any, **__: Any) -> Array:
    raise InputError("only graphs that graphad has read have codes to hash")


@dataclass
class GraphBatch:
    """Several graphs as one DGL graph, with their features on ``device``.

    Features are a table of rows and an index into it, as most nodes share their row with others.
    ``owners`` gives the graph of each node, and ``measures`` any numbers about each whole graph.
    """

    adjacency: Adjacency
    node_offsets: Tensor
    owners: Tensor
    node_table: Tensor
    node_rows: Tensor
    arc_table: Tensor | None
    arc_rows: Tensor | None
    hash_environments: Callable[..., Array]
    discrete: bool
    measures: Tensor | None = None
    _distinct: dict[int, tuple[Array, Array]] = field(default_factory=dict, repr=False)

    _masked: dict[int, Array] = field(default_factory=dict, repr=False)

    @staticmethod
    def of(graph: Any, node_features: Tensor, edge_features: Tensor | None) -> "GraphBatch":
        """Take any batched DGL graph, whose edges need not come in pairs."""
        device, (sources, targets) = node_features.device, graph.cpu().edges()
        for features, count, noun in (
            (node_features, graph.num_nodes(), "node"),
            (edge_features, graph.num_edges(), "edge"),
        ):
            if features is not None and (features.ndim != 2 or len(features) != count):
                raise InputError(
                    f"the {noun} features must be ({count}, width), not {tuple(features.shape)}"
                )
        order, counts = targets.argsort(stable=True), graph.batch_num_nodes().long().cpu()
        node_offsets = pad(counts.cumsum(0), (1, 0))
        starts = pad(targets.bincount(minlength=graph.num_nodes()).cumsum(0), (1, 0))
        return GraphBatch(
            adjacency=Adjacency(
                starts, sources[order].long(), node_offsets, device, is_symmetric=False
            ),
            node_offsets=node_offsets.to(device),
            owners=torch.repeat_interleave(counts).to(device),
            node_table=node_features,
            node_rows=torch.arange(len(node_features), device=device),
            arc_table=edge_features,
            arc_rows=None if edge_features is None else order.to(device),
            hash_environments=_no_environments,
            discrete=False,
        )

    def __len__(self) -> int:
        return len(self.node_offsets) - 1

    @property
    def graph(self) -> Any:
        """The batched ``DGLGraph``. It stays on the CPU if DGL was built without CUDA."""
        return self.adjacency.graph

    @property
    def device(self) -> torch.device:
        return self.owners.device

    @property
    def node_features(self) -> Tensor:
        return self.node_table.index_select(0, self.node_rows)

    @property
    def edge_features(self) -> Tensor | None:
        if self.arc_table is None or self.arc_rows is None:
            return None
        return self.arc_table.index_select(0, self.arc_rows)

    @cached_property
    def environments(self) -> Array:
        """The hashes of each node's surroundings. Row r reaches out to r edges."""
        return self.hash_environments()

    def environments_to(self, radius: int) -> Array:
        """Return the ``environments``, with rows out to at least this radius."""
        if radius >= len(self.environments):
            self.environments = self.hash_environments(radius=radius)
        return self.environments

    def environments_by(self, mask: int | None) -> Array:
        """Return the ``environments``. With a mask, hash only those code bits, out to two edges."""
        if mask is None:
            return self.environments
        if mask not in self._masked:
            self._masked[mask] = self.hash_environments(mask, 2)
        return self._masked[mask]

    def distinct_on_host(self, radius: int) -> tuple[Array, Array]:
        """Find one node for each distinct surrounding, and which of those every node equals."""
        if radius not in self._distinct:
            kinds, distinct = pd.factorize(self.environments_to(radius)[radius])
            firsts = np.empty(len(distinct), np.int64)
            firsts[kinds] = np.arange(len(kinds))
            self._distinct[radius] = firsts, kinds
        return self._distinct[radius]

    def distinct_nodes(self, radius: int) -> tuple[Tensor, Tensor]:
        """Return ``distinct_on_host`` as tensors on the device."""
        firsts, kinds = self.distinct_on_host(radius)
        return self.on_device(firsts), self.on_device(kinds)

    def on_device(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device, non_blocking=True)

    def repeats(self, radius: int) -> bool:
        """Say whether sharing work between equal surroundings pays, as it does for molecules."""
        is_sparse = len(self.adjacency.sources) <= _FEW_ARCS_A_NODE * len(self.owners)
        if not self.discrete or not is_sparse or self.device.type != "cpu":
            return False
        if radius >= len(self.environments):
            return False
        return 2 * len(self.distinct_nodes(min(radius, 2))[0]) < len(self.owners)

    @property
    def node_counts(self) -> Tensor:
        return self.node_offsets.diff()

    @property
    def edge_counts(self) -> Tensor:
        return self.adjacency.starts[self.node_offsets].diff() // 2

    def pool(self, values: Tensor, reduction: str) -> Tensor:
        """Reduce node rows to graph rows by ``sum``, ``mean`` or ``max``."""
        return torch.segment_reduce(values, reduction, offsets=self.node_offsets, unsafe=True)
