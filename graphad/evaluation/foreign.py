"""Run an estimator from another library on a ``Dataset``, with its sign put right."""

import inspect
from typing import Any, Self

import numpy as np
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import Pipeline

from graphad.dataset import Dataset
from graphad.errors import SettingError
from graphad.evaluation.kinds import RIVALS
from graphad.kinds.network.parts import Parts
from graphad.readers.graphs.labels import label_name
from graphad.readers.graphs.network import Network
from graphad.readers.source import ReadOptions
from graphad.support.arrays import Array

_SCORERS = ("anomaly_score", "score_samples", "decision_function")


def _innermost(estimator: Any) -> Any:
    """Find what does the scoring in a pipeline or a search."""
    if isinstance(estimator, Pipeline):
        return _innermost(estimator[-1])
    best = getattr(estimator, "best_estimator_", None)
    return estimator if best is None else _innermost(best)


class Foreign:
    """A wrapper that lets another library's estimator fit and score a ``Dataset``.

    The estimator gets SMILES, NetworkX graphs, or a matrix of standardised columns or of pixels.

    For nodes, a method with a parameter ``graph`` gets the whole network there. With ``nodes`` it
    also gets the ids that it is to fit or score, and otherwise it scores all of the graph's nodes.
    """

    def __init__(self, estimator: Any) -> None:
        if not hasattr(estimator, "fit") or not any(hasattr(estimator, name) for name in _SCORERS):
            raise SettingError(f"{estimator!r:.60} needs fit, and one of {', '.join(_SCORERS)}")
        self.estimator = estimator

    def fit(self, data: Dataset) -> Self:
        self._adapter = data.default_adapter()
        self._call("fit", data)
        return self

    def anomaly_score(self, data: Dataset) -> Array:
        name = next(name for name in _SCORERS if hasattr(self.estimator, name))
        # PyOD's mark: its decision function has the opposite sign to scikit-learn's.
        is_pyod = name != "anomaly_score" and hasattr(
            _innermost(self.estimator), "decision_scores_"
        )
        name = "decision_function" if is_pyod else name
        scores, wanted = np.asarray(self._call(name, data)), self._parameters(name, data)
        if wanted and "nodes" not in wanted:
            network, nodes = next(Parts.of(data.block.samples).runs())
            is_of_all = len(scores) == len(network) and (
                wanted[0] == "graph" or len(data) < len(network)
            )
            scores = scores[nodes] if is_of_all else scores
        if len(scores) != len(data):
            raise SettingError(f"{name} gave {len(scores):,} scores for {len(data):,} records")
        return scores if is_pyod or name == "anomaly_score" else -scores

    def pile_scores(self, pile: Dataset) -> Array:
        """Score the pile that it was fitted to, with no record among its own neighbours."""
        inner = _innermost(self.estimator)
        if hasattr(inner, "left_out_scores"):
            return inner.left_out_scores()
        if isinstance(inner, LocalOutlierFactor):
            return -inner.negative_outlier_factor_
        # PyOD keeps its training scores under this name.
        if hasattr(inner, "decision_scores_"):
            return inner.decision_scores_
        return self.anomaly_score(pile)

    def _parameters(self, method: str, data: Dataset) -> list[str]:
        """List a method's parameters, if it asks for the graph of a network's nodes."""
        if data.kind != "node":
            return []
        names = list(inspect.signature(getattr(self.estimator, method)).parameters)
        return names if "graph" in names else []

    def _call(self, method: str, data: Dataset) -> Any:
        samples, call = data.block.samples, getattr(self.estimator, method)
        if not (wanted := self._parameters(method, data)):
            return call(RIVALS[data.kind].plain(samples, self._adapter))
        network, nodes = next(Parts.of(samples).runs())
        given = {"graph": _as_networkx(network), "nodes": network.names(nodes)}
        matrix = [] if wanted[0] in given else [RIVALS[data.kind].plain(samples, self._adapter)]
        return call(*matrix, **{name: value for name, value in given.items() if name in wanted})


def _as_networkx(network: Network) -> Any:
    """Make a graph with ids and attributes, but no labels. Repeated edges make a multigraph."""
    import networkx as nx  # Slow to import, and most jobs never need it.

    def rows(columns: Any, size: int) -> list[dict[str, Any]]:
        lists = {name: cells.tolist() for name, cells in columns.items()}
        return [{name: cells[at] for name, cells in lists.items()} for at in range(size)]

    pairs = network.edges if network.directed else np.sort(network.edges, 1)
    if len(np.unique(pairs, axis=0)) < len(pairs):
        graph = nx.MultiDiGraph() if network.directed else nx.MultiGraph()
    else:
        graph = nx.DiGraph() if network.directed else nx.Graph()
    label = label_name(network.name, network.edge_columns, ReadOptions(per="node"))
    columns = dict(network.without_edge_columns(label).edge_columns)
    if network.weights is not None:
        columns[str(network.weight_name)] = network.weights
    node_rows = rows(network.node_columns, len(network))
    graph.add_nodes_from(zip(network.ids.to_pylist(), node_rows, strict=True))
    ends = map(network.names, network.edges.T)
    graph.add_edges_from(zip(*ends, rows(columns, len(pairs)), strict=True))
    return graph
