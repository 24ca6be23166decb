"""What an engineer would try first on the runs of a workflow."""

from typing import Self

import networkx as nx
import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors


class AttributeNeighbours:
    """The mean distance to the 3 nearest graphs, in each node label's log attributes."""

    @staticmethod
    def _rows(graphs: list[nx.Graph]) -> pd.DataFrame:
        nodes = pd.DataFrame(
            {"graph": at, **attributes}
            for at, graph in enumerate(graphs)
            for _, attributes in graph.nodes(data=True)
        )
        return np.log1p(nodes.groupby(["graph", "label"]).sum().unstack(fill_value=0))

    def fit(self, graphs: list[nx.Graph]) -> Self:
        self._training = self._rows(graphs)
        return self

    def anomaly_score(self, graphs: list[nx.Graph]) -> np.ndarray:
        training, new = self._training.align(self._rows(graphs), axis=1, fill_value=0)
        search = NearestNeighbors(n_neighbors=3).fit(training.to_numpy())
        return search.kneighbors(new.to_numpy())[0].mean(1)
