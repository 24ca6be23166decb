"""A detector class for each kind of record, and the making of one by kind or from a file."""

import os
from dataclasses import dataclass
from typing import Any

from graphad.errors import SettingError, listed
from graphad.estimator import Detector
from graphad.kinds import KINDS
from graphad.kinds.graph.recipe import GraphSettings
from graphad.kinds.image.recipe import ImageSettings
from graphad.kinds.molecule.recipe import MoleculeSettings
from graphad.kinds.node.recipe import NodeSettings
from graphad.kinds.table.recipe import TableSettings
from graphad.kinds.window.recipe import WindowSettings
from graphad.model.saved_parts import load_model_parts
from graphad.model.settings import check_settings, with_listed_names


@dataclass(kw_only=True, eq=False, repr=False)
class MoleculeDetector(MoleculeSettings, Detector):
    """Ranks molecules, given as SMILES, RDKit molecules or files. See ``Detector`` for the rest.

    Parameters
    ----------
    keep_salts
        Leave counter-ions, solvents and charges as they are drawn.
    tautomers : {"merge", "keep"}
        Give the tautomers of a compound one score, or score each as it is drawn.
    pretrained
        True for the encoder that graphad ships, a file from ``graphad.pretrain``, or false for
        random weights. By default the shipped one, unless ``hidden_dim``, ``layers`` or ``encoder``
        asks for another, or ``mutual_information`` is off.
    mutual_information, encoder
        As for ``GraphDetector``.
    calibration_split : {"random", "scaffold"}
        With ``scaffold`` whole scaffolds are held out, so that the false-alarm rate holds for
        normal molecules of new series.

    Examples
    --------
    >>> normal = [f"{'C' * a}C(=O)N{'C' * b}" for a in range(1, 8) for b in range(1, 8)]
    >>> detector = MoleculeDetector().fit(normal)
    >>> int(detector.anomaly_score(["CCC(=O)NCC", "Brc1ccccc1"]).argmax())
    1
    """

    kind = "molecule"


@dataclass(kw_only=True, eq=False, repr=False)
class GraphDetector(GraphSettings, Detector):
    """Ranks graphs, given as NetworkX or DGL graphs or as files. See ``Detector`` for the rest.

    Parameters
    ----------
    mutual_information
        Train with InfoGraph's objective.
    encoder
        A ``torch.nn.Module`` in place of the GIN, from a ``DGLGraph`` and its node features to a
        row for each node; or a function that makes one from the width of those features.
    directed
        Tell an edge from its reverse.
    keep_repeats
        Count repeated edges rather than merge them.
    node_features, edge_features
        The attributes to use. By default those of TU, OGB and DGL graphs, and of others the
        amounts: numbers and durations, but no times, ids, codes, labels or marks of 0 and 1.

    Examples
    --------
    >>> import networkx as nx
    >>> trees = [nx.random_labeled_tree(10, seed=seed) for seed in range(50)]
    >>> detector = GraphDetector(epochs=5).fit(trees)
    >>> int(detector.anomaly_score([nx.path_graph(10), nx.complete_graph(10)]).argmax())
    1
    """

    kind = "graph"


@dataclass(kw_only=True, eq=False, repr=False)
class NodeDetector(NodeSettings, Detector):
    """Ranks the nodes of one network. See ``Detector`` for the rest.

    A network is a table of edges, a NetworkX, DGL or PyG graph, a SciPy sparse matrix or a file.
    A pair ``(network, nodes)`` adds a table of node attributes.

    Parameters
    ----------
    directed
        Tell what a node sends from what it receives.
    keep_repeats
        Count how often two nodes are linked.
    node_features, edge_features
        The columns to use. By default all of the nodes', and the edges' amounts.
    bipartite, weight, source, target
        As for ``graphad.read``.

    Examples
    --------
    >>> import networkx as nx
    >>> network = nx.random_regular_graph(3, 80, seed=0)
    >>> detector = NodeDetector(epochs=5).fit(network)
    >>> network.add_edges_from(("hub", node) for node in range(40))
    >>> detector.score_table(network).nlargest(1, "anomaly_score").id.item()
    'hub'
    """

    kind = "node"


@dataclass(kw_only=True, eq=False, repr=False)
class WindowDetector(WindowSettings, Detector):
    """Ranks the time windows of a stream of edges. See ``Detector`` for the rest.

    Parameters
    ----------
    directed
        Tell an edge from its reverse.
    keep_repeats
        Count how often two nodes are linked in a window.
    edge_features
        The columns to use. By default the amounts.
    window, time, bipartite, weight, source, target
        As for ``graphad.read``.

    Examples
    --------
    >>> import pandas as pd
    >>> rows = [(60 * at, at % 7, 7 + at % 5) for at in range(3000)] + [(7200, 99, 7)] * 400
    >>> edges = pd.DataFrame(rows, columns=["time", "source", "target"])
    >>> int(WindowDetector(window="1h", dirty=True, epochs=5).fit(edges).training_scores_.argmax())
    2
    """

    kind = "window"


@dataclass(kw_only=True, eq=False, repr=False)
class TableDetector(TableSettings, Detector):
    """Ranks rows, given as a DataFrame, an array or a file. See ``Detector`` for the rest.

    Parameters
    ----------
    features
        The columns to use. By default all but dates, ids and free text.
    ignore
        Columns to leave out.

    Examples
    --------
    >>> import numpy as np
    >>> rows = np.random.default_rng(0).normal(size=(200, 3))
    >>> detector = TableDetector(epochs=5).fit(rows)
    >>> int(detector.anomaly_score([[0, 0, 0], [0, 9, 0]]).argmax())
    1
    """

    kind = "table"

    @property
    def n_features_in_(self) -> int:
        """The number of columns in training, those left out included."""
        return len(self.model_.adapter.schema()["names"])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class ImageDetector(ImageSettings, Detector):
    """Ranks images, given as arrays, Pillow images or files. See ``Detector`` for the rest.

    Parameters
    ----------
    image_size
        The side of the square that images are resized to, without a backbone.
    backbone
        A pretrained ``transformers`` image model, by hub name or folder, to use frozen.

    Examples
    --------
    >>> import numpy as np
    >>> dark = np.random.default_rng(0).integers(60, size=(40, 16, 16), dtype=np.uint8)
    >>> detector = ImageDetector(epochs=3).fit(dark)
    >>> int(detector.anomaly_score([dark[0], 255 * np.eye(16)]).argmax())
    1
    """

    kind = "image"


def _class_of(kind: str) -> type[Detector]:
    """A kind without a class of its own gets a plain one."""
    own = [found for found in Detector.__subclasses__() if vars(found).get("kind") == kind]
    settings = type("Settings", (KINDS[kind].settings,), {})
    return own[0] if own else type("Detector", (settings, Detector), {"kind": kind})


def new_detector(kind: str, settings: dict[str, Any]) -> Detector:
    """An unfitted detector, with a clear error for a setting that this kind does not have."""
    known, settings = vars(KINDS[kind].settings()), with_listed_names(settings)
    if unknown := [name for name in settings if name not in known]:
        is_elsewhere = any(set(unknown) <= set(vars(k.settings())) for k in KINDS.values())
        hint = (is_elsewhere and KINDS[kind].setting_hint) or f"the settings are {', '.join(known)}"
        raise SettingError(
            f"there is no setting {listed(unknown)} for {KINDS[kind].plural}; {hint}"
        )
    check_settings(known | settings)
    return _class_of(kind)(**settings)


def load_model(path: str | os.PathLike[str], device: str = "auto", *, encoder: Any = None) -> Any:
    """Read a model that ``save`` or ``graphad train`` wrote, on any device. No stored code runs.

    A model trained with an ``encoder`` takes one like it here, and gives a copy its weights.
    """
    model, parameters = load_model_parts(path, KINDS, encoder)
    parameters |= {} if encoder is None else {"encoder": encoder}
    detector = _class_of(model.kind.name)(**parameters, device=device)
    detector.model_ = model
    return detector
