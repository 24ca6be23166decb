"""A researcher's own module in place of the GIN's layers, under the same readout and objectives."""

import copy
import inspect
import re
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from graphad.errors import SettingError
from graphad.graphs.batch import GraphBatch
from graphad.graphs.dgl_runtime import dgl_runs_on, load_dgl, require_dgl
from graphad.nn.encoder import Encoding
from graphad.nn.paper_gin import GINEncoder
from graphad.support.devices import CPU, resolve_device

FEATURES = "feat"
_PROBE_NODES = 5
_EDGE_FEATURES = re.compile(r"e(dge)?_?(feat|attr)")


class GivenEncoder(GINEncoder):
    """An encoder whose layers are the caller's own module.

    ``given`` is a module, which is copied, or makes one from the width of the features.
    """

    def __init__(self, given: Any, node_dim: int, edge_dim: int, **options: Any) -> None:
        dgl = require_dgl("an encoder of your own")
        module = copy.deepcopy(given) if isinstance(given, nn.Module) else given(node_dim)
        if not isinstance(module, nn.Module):
            raise SettingError(f"the encoder must be a torch.nn.Module, not {module!r:.60}")
        ring = torch.arange(_PROBE_NODES, dtype=torch.int32)
        probe = dgl.to_bidirected(dgl.graph((ring, ring.roll(1))))
        nodes, edges = torch.zeros(_PROBE_NODES, node_dim), torch.zeros(probe.num_edges(), edge_dim)
        with torch.no_grad():
            output = _embedded(
                module.cpu().float().eval(), probe, nodes, edges if edge_dim else None
            )
            try:
                wide = copy.deepcopy(module).double()
                _embedded(wide, probe, nodes.double(), edges.double() if edge_dim else None)
            except SettingError as error:
                raise SettingError(
                    f"scoring is in float64, so keep the features' dtype, with no .float(); {error}"
                ) from error
        options.update(hidden_dim=output.shape[1], layers=1)
        super().__init__(node_dim, edge_dim, **options)
        del self.entry, self.layers[0]
        self.module = module
        # Its dtype is the network's, even if the module has no weights.
        self.register_buffer("unit", torch.ones(()))

    def forward(self, batch: GraphBatch) -> Encoding:
        # Nothing is known of how far it looks, so nodes with equal surroundings may yet differ.
        return super().forward(replace(batch, discrete=False))

    def layer_outputs(self, batch: GraphBatch) -> list[Tensor]:
        if not batch.adjacency.uses_dgl:
            raise SettingError(
                "this DGL was built without CUDA, so an encoder of its layers needs device='cpu'"
            )
        unit = self.get_buffer("unit")
        nodes = batch.node_features.to(unit)
        edges = None if batch.edge_features is None else batch.edge_features.to(unit)
        return [_embedded(self.module, batch.graph, nodes, edges)]


def _embedded(module: nn.Module, graph: Any, nodes: Tensor, edges: Tensor | None) -> Tensor:
    """Run the caller's module, and return a row for each node.

    It gets the graph, then any node features, and edge features if it needs or names them.
    """
    parameters = inspect.signature(module.forward).parameters.values()
    named = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    takes_edges = any(p.default is p.empty or _EDGE_FEATURES.match(p.name) for p in named[2:3])
    count = 3 if takes_edges else 2 if len(named) > 1 else 1
    with graph.local_scope():
        graph.ndata[FEATURES] = nodes
        if edges is not None:
            graph.edata[FEATURES] = edges
        try:
            output = module(*(graph, nodes, edges)[:count])
        except (RuntimeError, KeyError, TypeError, load_dgl().DGLError) as error:
            if isinstance(error, torch.cuda.OutOfMemoryError):
                raise
            per_edge = 0 if edges is None else edges.shape[1]
            widths = f"{nodes.shape[1]} features a node and {per_edge} an edge"
            raise SettingError(
                f"the encoder fails on a graph with {widths}: {' '.join(str(error).split())}"
            ) from error
    if not isinstance(output, Tensor) or output.ndim < 2 or len(output) != len(nodes):
        raise SettingError(
            f"the encoder must return a row for each of the {len(nodes)} nodes, which graphad then "
            f"pools, not {getattr(output, 'shape', type(output).__name__)}"
        )
    return output.flatten(1)


def device_for(name: str | torch.device, has_given_encoder: bool) -> torch.device:
    """Resolve a device for a network. The caller's own layers can run only where DGL can."""
    device = resolve_device(name)
    return CPU if name == "auto" and has_given_encoder and not dgl_runs_on(device) else device
