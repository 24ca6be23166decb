"""Import DGL safely and pass messages with it, on any device. No other module imports DGL."""

import importlib
import importlib.metadata
import importlib.util
import os
import sys
import warnings
from functools import cache, cached_property
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor

from graphad.errors import GraphadError
from graphad.support.arrays import Array, offsets_of


def _make_dgl_importable() -> bool:
    """Say whether DGL is installed, which it is not from Python 3.13 on, and prepare its import."""
    if importlib.util.find_spec("dgl") is None:
        return False
    # Without a backend named, the first import prints to standard output and writes to $HOME.
    os.environ.setdefault("DGLBACKEND", "pytorch")
    if "dgl" not in sys.modules and not _graphbolt_can_load():
        sys.modules["dgl.graphbolt"] = ModuleType("dgl.graphbolt")
    return True


def _graphbolt_can_load() -> bool:
    """Say whether DGL can import graphbolt under this torch.

    DGL 2 imports graphbolt, which ships one compiled library for each torch that it knows.
    """
    package = importlib.metadata.distribution("dgl")
    if package.version.startswith("1."):
        return True
    release = torch.__version__.split("+")[0]
    folder = str(package.locate_file("dgl/graphbolt"))
    return any(f"graphbolt_pytorch_{release}." in name for name in os.listdir(folder))


_HAS_DGL = _make_dgl_importable()


@cache
def load_dgl() -> Any:
    """Return DGL, or None. It takes half a second to import, and some jobs pass no message."""
    if not _HAS_DGL:
        return None
    with warnings.catch_warnings(action="ignore"):
        dgl = importlib.import_module("dgl")
    dgl.utils.set_num_threads(torch.get_num_threads())
    return dgl


def require_dgl(feature: str) -> Any:
    if (dgl := load_dgl()) is None:
        raise GraphadError(
            f"{feature} needs DGL, which is not installed; it comes with graphad on Python 3.11 "
            "and 3.12, and PyPI has none for a later Python"
        )
    return dgl


@cache
def dgl_runs_on(device: torch.device) -> bool:
    """Say whether this DGL can use the device. PyPI's is built for the CPU only."""
    if (dgl := load_dgl()) is None:
        return False
    try:
        dgl.graph(([0], [0])).to(device)
    except dgl.DGLError:
        return False
    return True


class Adjacency:
    """The arcs of a batch as one DGL graph. Targets ascend.

    If it ``is_symmetric`` every arc has its reverse, which makes gradients cheaper.
    Where DGL cannot run on the device, or is missing, torch does the sums.
    ``node_offsets`` parts the nodes into the graphs of the batch.
    """

    def __init__(
        self,
        starts: Tensor,
        sources: Tensor,
        node_offsets: Tensor,
        device: torch.device,
        is_symmetric: bool = True,
    ) -> None:
        self._on_host, self._is_symmetric = (starts, sources, node_offsets), is_symmetric
        self._host_starts = starts.numpy()
        self.starts = starts.to(device, non_blocking=True)
        self.sources = sources.to(device, non_blocking=True)
        self.degrees = self.starts.diff()

    @cached_property
    def uses_dgl(self) -> bool:
        return dgl_runs_on(self.starts.device)

    @cached_property
    def graph(self) -> Any:
        """The batched ``DGLGraph``, which stays on the CPU if DGL cannot use the device."""
        starts, sources, node_offsets = self._on_host
        arcs = starts, sources, torch.arange(len(sources), dtype=sources.dtype)
        graph = require_dgl("a batch's graph").graph(("csc", arcs), num_nodes=len(starts) - 1)
        graph.set_batch_num_nodes(node_offsets.diff().to(sources.dtype))
        graph.set_batch_num_edges(starts[node_offsets].diff())
        return graph.to(self.starts.device) if self.uses_dgl else graph

    def sum_neighbours(self, values: Tensor) -> Tensor:
        """Sum, for each node, the rows of its neighbours."""
        if not self._is_symmetric:
            return self.sum_arcs(self.at_sources(values))
        return _SymmetricSum.apply(values, self)

    def at_sources(self, values: Tensor) -> Tensor:
        """Give each arc the row of the node that it leaves."""
        return values.index_select(0, self._wide_sources)

    @cached_property
    def _wide_sources(self) -> Tensor:
        # The backward pass of index_select is several times slower with 32-bit indices.
        return self.sources.long()

    def sum_arcs(self, messages: Tensor) -> Tensor:
        """Sum, for each node, the rows of the arcs that reach it."""
        if self.uses_dgl and len(messages):
            return load_dgl().ops.copy_e_sum(self.graph, messages)
        return torch.segment_reduce(messages, "sum", offsets=self.starts, unsafe=True)

    def around(self, nodes: Array) -> tuple["Hop", Tensor]:
        """Make a block of these nodes, and list the arcs that reach them."""
        # On the host, since a GPU would have to be waited for to learn the sizes.
        firsts, device = self._host_starts[nodes].astype(np.int64), self.starts.device
        counts = self._host_starts[nodes + 1] - firsts
        arcs = np.repeat(firsts - offsets_of(counts)[:-1], counts) + np.arange(counts.sum())
        hop = Hop(torch.from_numpy(counts), device)
        return hop, torch.from_numpy(arcs).to(device, non_blocking=True)

    def multiply(self, values: Tensor) -> Tensor:
        if not len(self.sources):
            return torch.zeros_like(values)
        if self.uses_dgl:
            return load_dgl().ops.copy_u_sum(self.graph, values.contiguous())
        ones, size = values.new_ones(len(self.sources)), (len(values), len(values))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse")
            return torch.sparse_csr_tensor(self.starts, self.sources, ones, size) @ values


class Hop:
    """Some nodes and their sampled neighbours, in the nodes' order, as a DGL block."""

    def __init__(self, counts: Tensor, device: torch.device) -> None:
        self.uses_dgl = dgl_runs_on(device) and bool(counts.numpy().any())
        self.counts = counts.to(device, non_blocking=True)
        if self.uses_dgl:
            starts = torch.nn.functional.pad(counts.cumsum(0), (1, 0))
            arcs = torch.arange(int(starts[-1]))
            block = load_dgl().create_block(("csc", (starts, arcs, arcs)), len(arcs), len(counts))
            self.block = block.to(device)

    def sum_neighbours(self, values: Tensor) -> Tensor:
        if self.uses_dgl:
            return load_dgl().ops.copy_u_sum(self.block, values.contiguous())
        owners = torch.repeat_interleave(self.counts, output_size=len(values))
        return values.new_zeros(len(self.counts), values.shape[1]).index_add(0, owners, values)


class _SymmetricSum(torch.autograd.Function):
    """The sum over neighbours where every arc has its reverse.

    A symmetric matrix is its own transpose, so the backward pass needs no second index.
    """

    @staticmethod
    def forward(ctx: Any, values: Tensor, adjacency: Adjacency) -> Tensor:
        ctx.adjacency = adjacency
        return adjacency.multiply(values.detach())

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return ctx.adjacency.multiply(gradients[0]), None
