"""The detectors: scikit-learn estimators that hold their settings and, once fitted, a model."""

import copy
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from inspect import cleandoc
from itertools import chain, islice
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.exceptions import NotFittedError
from typing_extensions import TypeVar

from graphad.dataset import Dataset
from graphad.errors import GraphadError, RecordError
from graphad.jobs.read import open_any_for, open_for, open_records
from graphad.jobs.results.table import Scored, as_frame, no_rows
from graphad.jobs.run.flags import Flagger
from graphad.jobs.run.models import OpenModel
from graphad.jobs.run.scoring import BlockScorer
from graphad.jobs.run.settings import all_settings
from graphad.jobs.train.fit import fit_dataset
from graphad.jobs.update.job import updated_model
from graphad.jobs.verdicts import judged_in
from graphad.kinds import KINDS
from graphad.kinds.base import kind_of
from graphad.kinds.explaining import explain_chunk
from graphad.kinds.graph.recipe import GraphSettings
from graphad.kinds.image.recipe import ImageSettings
from graphad.kinds.molecule.recipe import MoleculeSettings
from graphad.kinds.network.case.recipe import CaseSettings
from graphad.kinds.network.node.recipe import NodeSettings
from graphad.kinds.network.window.recipe import WindowSettings
from graphad.kinds.shared.explanation import Explanation
from graphad.kinds.table.recipe import TableSettings
from graphad.model.adapter import Chunk
from graphad.model.describing import describe
from graphad.model.file.loading import read_model_file
from graphad.model.file.saving import write_model_file
from graphad.model.model import Model
from graphad.model.settings import Settings
from graphad.nn.batching import SCORING_BATCH, Batches
from graphad.readers.blocks import Block
from graphad.readers.source import ReadOptions, Source
from graphad.support.arrays import Array
from graphad.support.files import Location
from graphad.support.parallel import ONE_PROCESS, Workers

Result = TypeVar("Result")
DetectorClass = TypeVar("DetectorClass", bound=type)
_PARAMETERS, _EXAMPLES = "Parameters\n----------\n", "\nExamples\n"
# So many blocks tell whether an input is large enough to share among workers.
_BLOCKS_LOOKED_AT = 16


def _with_shared_settings(detector: DetectorClass) -> DetectorClass:
    """Add the settings that all detectors have to the ``Parameters`` of a class's docstring."""
    note, _, shared = cleandoc(Settings.__doc__ or "").partition(_PARAMETERS)
    start, _, rest = cleandoc(detector.__doc__ or "").partition(_PARAMETERS)
    own, title, examples = rest.partition(_EXAMPLES)
    parts = [
        start.rstrip(),
        "\n\n",
        note,
        _PARAMETERS,
        own.rstrip(),
        "\n" * bool(own),
        shared,
        "\n",
    ]
    detector.__doc__ = "".join([*parts, title, examples])
    return detector


@_with_shared_settings
class Detector(Settings, OutlierMixin, BaseEstimator):
    """Learns what normal records look like, and ranks new ones by how unusual they are.

    Every method takes what ``graphad.read`` takes, or its ``Dataset``.
    """

    kind: ClassVar[str]
    model_: Model

    def __getattr__(self, name: str) -> Any:
        if name == "model_":
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first")
        return super().__getattribute__(name)

    @property
    def settings_(self) -> dict[str, Any]:
        """The settings of training, with the defaults filled in."""
        return dict(self.model_.settings)

    @property
    def training_(self) -> dict[str, int]:
        """How many records were fitted, held out and skipped."""
        return dict(self.model_.counts)

    @property
    def history_(self) -> list[dict[str, Any]]:
        """The losses during training."""
        return self.model_.history

    @property
    def center_(self) -> Array:
        """The centre, in the space of ``embed``. Under ``multisphere`` it is the mean there."""
        return self.model_.boundary()[0].copy()

    @property
    def radii_(self) -> Array:
        """The radii about ``center_``: two under ``do2hsc``, and else one. The last is the outer.

        They are for new records. Those that were fitted lie much closer in, unless left out.
        Under ``multisphere`` it holds 99% of the reference set, and no score depends on it.
        """
        return self.model_.boundary()[1].copy()

    @property
    def training_scores_(self) -> Array:
        """Each training record's score as if it had been left out, in order; NaN for a bad one.

        With ``dirty`` these are the scores of ``graphad.scan``, and after ``updated`` the 10,000 or
        fewer records that the model kept have one. Without it, none has one after ``updated``,
        and most have none in a set of more than 20,000.
        """
        if not len(scores := self.model_.memory.index.scores):
            raise GraphadError(
                "a model file of format 1, or one without the reference, holds no training scores"
            )
        return scores.copy()

    def fit(self, X: Any, y: Any = None, verdicts: Any = None) -> Self:
        """Learn from normal records. Bad ones are skipped with a warning, and ``y`` is ignored.

        Records that the input labels as anomalies are left out, unless the data is ``dirty``.
        ``verdicts`` on some of the records are as for ``updated``.
        """
        data = self._read(X)
        self.model_, _ = fit_dataset(
            data, self.get_params(), judged_in(data, verdicts), self._workers
        )
        return self

    def fit_predict(self, X: Any, y: Any = None, verdicts: Any = None) -> Array:
        """Give the flags of ``graphad.scan``: -1 for an anomaly and +1 for a normal record.

        ``X`` is taken as ``dirty``, and each record is scored as if it had been left out. In
        ``fit(X).predict(X)`` each would be its own nearest neighbour. Raises on a bad record.
        """
        data, parameters = self._read(X), self.get_params() | {"dirty": True}
        model, chunk = fit_dataset(data, parameters, judged_in(data, verdicts), self._workers)
        if errors := chunk.remarks.errors:
            raise RecordError(
                f"{data.name}: record {(first := min(errors)) + 1} (id {data.ids[first]!r}): "
                f"{errors[first]}; graphad.scan keeps a row for each bad record"
            )
        self.model_ = model
        p_values = self.model_.calibration.p_values(self.training_scores_)
        return np.where(p_values <= self._level(), -1, 1)

    def _read(self, X: Any) -> Dataset:
        kind = KINDS[self.kind]
        options = ReadOptions(
            **{name: getattr(self, name) for name in kind.read_settings}, settings=self.get_params()
        )
        return Dataset.of(*open_records(X, options, kind))

    def updated(self, X: Any, verdicts: Any = None) -> Self:
        """Make a new detector that has also learned from verdicts on some of ``X``.

        They add to earlier verdicts, and replace any on the same record. Without verdicts, ``X``
        is more normal records. For molecules the new detector is the one that fitting to all would
        give. Other kinds keep their encoder, categories and scales.

        Parameters
        ----------
        verdicts
            A mapping from id to a boolean that is true for an anomaly, or a table or its file,
            with the columns ``id``, ``verdict`` and, where ids repeat, ``row``.
        """
        better = copy.copy(self)
        better.model_ = updated_model(OpenModel.of(self, None, self.batch_size), X, verdicts)
        return better

    @property
    def _workers(self) -> Workers:
        return Workers(self.n_jobs)

    def _model(self) -> Model:
        """Return the model, ready to score on the detector's device and in its batches."""
        ready = self.model_.ready(self.device, self.batch_size)
        if ready.device != self.model_.device:
            # Kept, so that the weights cross to the device once.
            self.model_ = replace(ready, batch_size=self.model_.batch_size)
        return ready

    def _map_blocks(
        self, model: Model, source: Source, use: Callable[[int, Block], Result]
    ) -> list[Result]:
        """Apply a function to each block of an input, with the number of records before it."""
        numbered = _numbered(model.blocks(source))
        first = list(islice(numbered, _BLOCKS_LOOKED_AT))
        is_bound_here = model.adapter.needs_whole_input or model.adapter.runs_a_network
        workers = ONE_PROCESS if is_bound_here else self._workers.beside(model.device)
        size = source.total or sum(len(block) for _, block in first)
        return list(workers.map(lambda item: use(*item), chain(first, numbered), size))

    def _each(self, X: Any, use: Callable[[Model, Chunk], Result]) -> list[Result]:
        """Apply a function to each packed block of an input, and raise on its first bad record."""
        model = self._model()
        source = X if isinstance(X, Source) else open_any_for(model, X)
        if source is None:
            return []

        def of_block(start: int, block: Block) -> Result:
            chunk = replace(model.adapter.pack_block(block), start=start)
            return use(model, _without_bad_records(chunk, source.name))

        return self._map_blocks(model, source, of_block)

    def _level(self) -> float:
        return self.model_.calibration.level(self.false_alarm_rate)

    def anomaly_score(self, X: Any) -> Array:
        """Higher is more anomalous. Raises on a bad record, naming it."""
        return np.concatenate(
            self._each(X, lambda model, chunk: model.scores(chunk.require_packed()))
            or [np.zeros(0)]
        )

    def score_parts(self, X: Any) -> pd.DataFrame:
        """The terms whose sum is the score, a column each. Higher is more anomalous."""
        source = open_for(self.model_, X)
        parts = self._each(
            source, lambda model, chunk: pa.table(model.parts(chunk.require_packed()))
        )
        return as_frame(pa.concat_tables(parts), source.index)

    def score_table(self, X: Any, *, nearest: bool = False) -> pd.DataFrame:
        """The command line's columns; a higher score is more anomalous. Bad records keep a row.

        ``nearest`` adds each record's nearest training record, and their similarity.
        """
        model = self._model()
        if nearest:
            kind_of(model).prepare_search(model, self._workers)
        source, scorer = open_any_for(model, X), BlockScorer(model, nearest)
        if source is None:
            chunks = [no_rows(model.adapter)]
        else:
            chunks = self._map_blocks(model, source, lambda _, block: scorer.score(block))
        flagger = Flagger(model, self.false_alarm_rate)
        results = flagger.flag(Scored.join(chunks))
        flagger.warn_of_trained_on()
        return as_frame(results.table, source and source.index)

    def p_value(self, X: Any) -> Array:
        """Lower is more anomalous: the share of held-out normal records that score as high."""
        return self.model_.calibration.p_values(self.anomaly_score(X))

    def is_anomaly(self, X: Any) -> Array:
        """True for an anomaly: where the p-value is at most the false-alarm rate."""
        return self.p_value(X) <= self._level()

    @property
    def threshold_(self) -> float:
        """The score above which a record is flagged."""
        return self.model_.calibration.threshold(self.false_alarm_rate)

    @property
    def offset_(self) -> float:
        """The threshold in scikit-learn's sign."""
        return -self.threshold_

    def score_samples(self, X: Any) -> Array:
        """Higher is more normal, as in scikit-learn: exactly ``-anomaly_score(X)``."""
        return -self.anomaly_score(X)

    def decision_function(self, X: Any) -> Array:
        """Negative for an anomaly, as in scikit-learn."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Array:
        """-1 for an anomaly and +1 for a normal record, as in scikit-learn."""
        return np.where(self.is_anomaly(X), -1, 1)

    def embed(self, X: Any, projected: bool = True) -> Array:
        """One row a record: its embedding after the projection, or else the encoder's own."""
        return np.concatenate(
            self._each(X, lambda model, chunk: model.embed(chunk.require_packed(), projected))
        )

    def distances(self, X: Any) -> Array:
        """Each record's distance from ``center_``, in the space of ``embed``."""
        return np.linalg.norm(self.embed(X) - self.center_, axis=1)

    def batches(self, X: Any, batch_size: int = SCORING_BATCH) -> Iterator[Any]:
        """Yield the records in order, on its device, with the features that it was fitted with.

        A batch of graphs, molecules or windows has the batched DGL ``graph``, ``node_features``,
        ``edge_features`` and each node's graph in ``owners``. One of rows or images is a tensor.
        """
        model = self._model()
        source = open_for(model, X)
        for chunk in model.adapter.pack_each(model.blocks(source)):
            packed = _without_bad_records(chunk, source.name).require_packed()
            yield from Batches(packed, np.arange(len(packed)), batch_size, model.device)

    def explain(self, X: Any) -> list[Explanation]:
        """Say, for each record, what drives its score and what it is closest to."""
        chunks = self._each(
            X, lambda model, chunk: [*explain_chunk(model, chunk, self.false_alarm_rate)]
        )
        return [explanation for chunk in chunks for explanation in chunk]

    def node_scores(self, X: Any) -> list[Array]:
        """Higher is more anomalous: one array a record, in the order of its own atoms or nodes.

        An atom that was not scored, such as a counter-ion's, has NaN. A table row gets a value
        for each feature column, and an image a grid.
        """
        return [explanation.node_scores for explanation in self.explain(X)]

    def describe(self) -> list[str]:
        """Say what the model is, what it does with its input and how it was calibrated."""
        return describe(self.model_, self.false_alarm_rate)

    def save(self, path: Location) -> None:
        """Write one file that holds all that scoring needs. ``graphad.load_model`` reads it."""
        write_model_file(path, self.model_, self.get_params())


def _numbered(blocks: Iterable[Block]) -> Iterator[tuple[int, Block]]:
    start = 0
    for block in blocks:
        yield start, block
        start += len(block)


def _without_bad_records(chunk: Chunk, name: str) -> Chunk:
    if errors := chunk.remarks.errors:
        first = min(errors)
        raise RecordError(
            f"{name}: record {chunk.start + first + 1} (id {chunk.block.ids[first]!r}): "
            f"{errors[first]}; score_table keeps a row for each bad record"
        )
    return chunk


@_with_shared_settings
@dataclass(kw_only=True, eq=False, repr=False)
class MoleculeDetector(MoleculeSettings, Detector):
    """Ranks molecules, given as SMILES, RDKit molecules or files.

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
    mutual_information
        Train with InfoGraph's objective.
    encoder
        A ``torch.nn.Module`` in place of the GIN, or a function that makes one.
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


@_with_shared_settings
@dataclass(kw_only=True, eq=False, repr=False)
class GraphDetector(GraphSettings, Detector):
    """Ranks graphs, given as NetworkX or DGL graphs or as files.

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


@_with_shared_settings
@dataclass(kw_only=True, eq=False, repr=False)
class NodeDetector(NodeSettings, Detector):
    """Ranks the nodes of one network.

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
    source, target, weight
        The columns of each edge's ends, and of how many events its row stands for.
    bipartite
        Sources and targets are different things, even where their ids coincide.
    mutual_information
        Train with InfoGraph's objective.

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


@_with_shared_settings
@dataclass(kw_only=True, eq=False, repr=False)
class WindowDetector(WindowSettings, Detector):
    """Ranks the time windows of a stream of edges.

    Parameters
    ----------
    directed
        Tell an edge from its reverse.
    keep_repeats
        Count how often two nodes are linked in a window.
    edge_features
        The columns to use. By default the amounts.
    window, time
        The length of a window, such as ``1h``, and the column of the edges' times.
    source, target, weight
        The columns of each edge's ends, and of how many events its row stands for.
    bipartite
        Sources and targets are different things, even where their ids coincide.
    mutual_information
        Train with InfoGraph's objective.

    Examples
    --------
    >>> import pandas as pd
    >>> rows = [(60 * at, at % 7, 7 + at % 5) for at in range(3000)] + [(7200, 99, 7)] * 400
    >>> edges = pd.DataFrame(rows, columns=["time", "source", "target"])
    >>> int(WindowDetector(window="1h", dirty=True, epochs=5).fit(edges).training_scores_.argmax())
    2
    """

    kind = "window"


@_with_shared_settings
@dataclass(kw_only=True, eq=False, repr=False)
class CaseDetector(CaseSettings, Detector):
    """Ranks the cases of a network: connected groups of surprising edges, close in time.

    The cases of new data are found against the habits of the training data, so their number is not
    known beforehand, and may be none. ``score_table`` says who is in each.

    Parameters
    ----------
    span, time
        How close in time the edges of a case follow each other, such as ``3d``, and the column of
        the edges' times.
    directed
        Tell an edge from its reverse.
    keep_repeats
        Always true, as every edge counts.
    edge_features
        The one column of amounts. By default the first, or one that is named as an amount.
    source, target, weight
        The columns of each edge's ends, and of how many events its row stands for.
    bipartite
        Sources and targets are different things, even where their ids coincide.
    mutual_information
        Train with InfoGraph's objective.

    Examples
    --------
    >>> import networkx as nx
    >>> network = nx.gnm_random_graph(400, 1600, seed=0)
    >>> detector = CaseDetector().fit(network)
    >>> network.add_edges_from(nx.complete_graph(8).edges)
    >>> detector.score_table(network).nlargest(1, "anomaly_score").pattern.item()
    'dense_block'
    """

    kind = "case"


@_with_shared_settings
@dataclass(kw_only=True, eq=False, repr=False)
class TableDetector(TableSettings, Detector):
    """Ranks rows, given as a DataFrame, an array or a file.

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


@_with_shared_settings
@dataclass(kw_only=True, eq=False, repr=False)
class ImageDetector(ImageSettings, Detector):
    """Ranks images, given as arrays, Pillow images or files.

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
    """Make an unfitted detector, or refuse a setting that this kind does not have."""
    return _class_of(kind)(**all_settings(KINDS[kind], settings))


def load_model(path: Location, device: str = "auto", *, encoder: Any = None) -> Any:
    """Read a model that ``save`` or ``graphad train`` wrote, on any device. No stored code runs.

    A model trained with an ``encoder`` takes one like it here, and gives a copy its weights.
    """
    model, parameters = read_model_file(path, encoder)
    if encoder is not None:
        parameters["encoder"] = encoder
    detector = _class_of(model.kind.name)(**parameters, device=device)
    detector.model_ = model
    return detector
