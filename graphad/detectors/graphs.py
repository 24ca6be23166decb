"""The detector for graphs, and what it shares with the one for molecules."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import torch

from graphad.detectors.base import Detector
from graphad.detectors.fitting import TrainingSet
from graphad.detectors.recipes import Terms, graph_terms
from graphad.explaining.attribution import node_influence
from graphad.explaining.explanation import Explanation
from graphad.explaining.graphs import explain_graph, training_extremes
from graphad.inputs.graphs import GraphAdapter
from graphad.nn.encoder import Encoding
from graphad.nn.multisphere import Multisphere
from graphad.records import Array, Kind, Record

_TYPICAL_SAMPLE = 200


def size_column(n_records: int, usable: Array, sizes: Any) -> pa.Array:
    values = np.full(n_records, -1, np.int32)
    values[usable] = sizes
    return pa.array(values, mask=values < 0)


@dataclass(kw_only=True, eq=False, repr=False)
class GINDetector(Detector):
    mutual_information: bool = True
    _multisphere_readout: ClassVar[str] = "mean"

    def _encoder(self) -> dict[str, Any]:
        readout = self._multisphere_readout if self.method == "multisphere" else "sum"
        return {"type": "gin", "readout": readout, "mutual_information": self.mutual_information}

    def _remember(self, training: TrainingSet, fitted: Array, anchors: Array) -> None:
        means = self._gather(
            training.packed, lambda e: e.batch.pool(e["nodes"], "mean"), anchors[:_TYPICAL_SAMPLE]
        )
        self.reference_.arrays["typical_node"] = torch.from_numpy(means.mean(0))

    def _node_scores(self, encoding: Encoding) -> Array:
        if isinstance(self.network_.head, Multisphere):
            return self.network_.head.node_scores(encoding).cpu().numpy()
        return node_influence(self.network_, encoding, self.reference_.arrays["typical_node"])


@dataclass(kw_only=True, eq=False, repr=False)
class GraphDetector(GINDetector):
    """Ranks graphs, given as NetworkX or DGL graphs or as files. See ``Detector`` for the rest.

    Parameters
    ----------
    mutual_information
        Train with InfoGraph's objective.
    directed
        Tell an edge from its reverse.
    keep_repeats
        Count repeated edges rather than merge them.
    node_features, edge_features
        The attributes to use. By default those of TU, OGB and DGL graphs, and no others.

    Examples
    --------
    >>> import networkx as nx
    >>> trees = [nx.random_labeled_tree(10, seed=seed) for seed in range(50)]
    >>> detector = GraphDetector(epochs=5).fit(trees)
    >>> int(detector.anomaly_score([nx.path_graph(10), nx.complete_graph(10)]).argmax())
    1
    """

    kind: ClassVar[Kind] = "graph"
    directed: bool = False
    keep_repeats: bool = False
    node_features: Sequence[str] | None = None
    edge_features: Sequence[str] | None = None

    @property
    def _adapter(self) -> Any:
        return self.adapter_

    def _new_adapter(self) -> GraphAdapter:
        return GraphAdapter(
            self.directed, self.keep_repeats, self.node_features, self.edge_features
        )

    def _encoder(self) -> dict[str, Any]:
        names = ("node_dim", "edge_dim", "amount_columns")
        return super()._encoder() | {name: getattr(self._adapter, name) for name in names}

    def _terms(self) -> Terms:
        return graph_terms(bool(self._adapter.amount_columns))

    def _remember(self, training: TrainingSet, fitted: Array, anchors: Array) -> None:
        super()._remember(training, fitted, anchors)
        self.reference_.extremes = training_extremes(training.packed, self._adapter)

    def _columns(
        self, records: Sequence[Record], packed: Any, usable: Array
    ) -> dict[str, pa.Array]:
        nodes, arcs = (
            (np.diff(packed.node_offsets), np.diff(packed.arc_offsets))
            if packed
            else (usable, usable)
        )
        return {
            "n_nodes": size_column(len(records), usable, nodes),
            "n_edges": size_column(len(records), usable, arcs // 2),
        }

    def _explain(self, record: Record, packed: Any, encoding: Encoding, found: Explanation) -> None:
        found.node_scores = self._node_scores(encoding)
        explain_graph(found, record.sample, packed, self.reference_, self._adapter)
        found._add_neighbours(self.reference_, encoding)
