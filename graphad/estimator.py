"""The scikit-learn face of graphad: settings go in, and a ``Model`` is held."""

import copy
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.exceptions import NotFittedError

from graphad.adding import with_more
from graphad.arrays import Array
from graphad.dataset import Dataset, as_dataset, block_of, reading_of
from graphad.devices import resolve_device
from graphad.errors import GraphadError, RecordError
from graphad.kinds import KINDS
from graphad.labels import labelled_anomalies
from graphad.model.adapter import Chunk
from graphad.model.explanation import Explanation
from graphad.model.fitting import fit_model
from graphad.model.model import SCORING_BATCH, Model
from graphad.model.results import as_frame, count_trained_on, finished, warn_of_trained_on
from graphad.model.saved_parts import RUN_ONLY, save_model
from graphad.model.settings import (
    Settings,
    check_settings,
    refuse_idle,
    seed_of,
    with_listed_names,
    with_preset_method,
)
from graphad.model.verdicts import Judged
from graphad.nn.batching import Batches
from graphad.readers.source import ReadOptions
from graphad.reading import open_for, open_records
from graphad.reviewing import judged_in, reviewed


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
        """How many records were fitted, held out, skipped, and kept as examples (``anchors``)."""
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
        Under ``multisphere`` it holds 99% of the examples, and no score depends on it.
        """
        return self.model_.boundary()[1].copy()

    @property
    def training_scores_(self) -> Array:
        """Each training record's score as if it had been left out, in order; NaN for a bad one.

        With ``dirty`` these are the scores of ``graphad.scan``, and after ``updated`` the 10,000 or
        fewer records that the model kept have one. Without it, none has one after ``updated``,
        and most have none in a set of more than 20,000.
        """
        if not len(scores := self.model_.roster.scores):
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
        fit_detector(self, data, judged_in(data, verdicts))
        return self

    def fit_predict(self, X: Any, y: Any = None, verdicts: Any = None) -> Array:
        """Give the flags of ``graphad.scan``: -1 for an anomaly and +1 for a normal record.

        ``X`` is taken as ``dirty``, and each record is scored as if it had been left out. In
        ``fit(X).predict(X)`` each would be its own nearest neighbour. Raises on a bad record.
        """
        data, scanner = self._read(X), copy.copy(self).set_params(dirty=True)
        if errors := fit_detector(scanner, data, judged_in(data, verdicts)).remarks.errors:
            raise RecordError(
                f"{data.name}: record {(first := min(errors)) + 1} (id {data.ids[first]!r}): "
                f"{errors[first]}; graphad.scan keeps a row for each bad record"
            )
        self.model_ = scanner.model_
        p_values = self.model_.calibration.p_values(self.training_scores_)
        return np.where(p_values <= self._level(), -1, 1)

    def _read(self, X: Any) -> Dataset:
        kind = KINDS[self.kind]
        options = ReadOptions(**{name: getattr(self, name) for name in kind.reading_settings})
        return as_dataset(*open_records(X, options, kind))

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
        if verdicts is not None:
            better.model_ = reviewed(model_of(self), X, verdicts)
        else:
            run_settings = {n: v for n, v in self.get_params().items() if n in RUN_ONLY}
            better.model_ = with_more(model_of(self), X, run_settings)
        return better

    def _each(self, X: Any, use: Callable[[Model, Any], Any]) -> list[Any]:
        model = model_of(self)
        return [use(model, chunk) for chunk in model.faultless_chunks(open_for(model, X))]

    def _level(self) -> float:
        return self.model_.calibration.level(self.false_alarm_rate)

    def anomaly_score(self, X: Any) -> Array:
        """Higher is more anomalous. Raises on a bad record, naming it."""
        return np.concatenate(self._each(X, lambda model, chunk: model.scores(chunk.packed)))

    def score_parts(self, X: Any) -> pd.DataFrame:
        """The terms whose sum is the score, a column each. Higher is more anomalous."""
        source = open_for(model := model_of(self), X)
        parts = [pa.table(model.parts(chunk.packed)) for chunk in model.faultless_chunks(source)]
        return as_frame(pa.concat_tables(parts), source.index)

    def score_table(self, X: Any, *, nearest: bool = False) -> pd.DataFrame:
        """The command line's columns; a higher score is more anomalous. Bad records keep a row.

        ``nearest`` adds each record's nearest training record, and their similarity.
        """
        source = open_for(model := model_of(self, nearest), X)
        table = pa.concat_tables(
            map(model.score_block, model.blocks(source)), promote_options="default"
        )
        warn_of_trained_on(model.kind, count_trained_on(table), len(table))
        rows = np.arange(1, len(table) + 1)
        return as_frame(finished(table, rows, model.calibration, self._level()), source.index)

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
            self._each(X, lambda model, chunk: model.embed(chunk.packed, projected))
        )

    def distances(self, X: Any) -> Array:
        """Each record's distance from ``center_``, in the space of ``embed``."""
        return np.linalg.norm(self.embed(X) - self.center_, axis=1)

    def batches(self, X: Any, batch_size: int = SCORING_BATCH) -> Iterator[Any]:
        """Yield the records in order, on its device, with the features that it was fitted with.

        A batch of graphs, molecules or windows has the batched DGL ``graph``, ``node_features``,
        ``edge_features`` and each node's graph in ``owners``. One of rows or images is a tensor.
        """
        model = model_of(self)
        for chunk in model.faultless_chunks(open_for(model, X)):
            yield from Batches(chunk.packed, np.arange(len(chunk.packed)), batch_size, model.device)

    def explain(self, X: Any) -> list[Explanation]:
        """Say, for each record, what drives its score and what it is closest to."""
        chunks = self._each(X, lambda model, chunk: [*model.explain(chunk, self.false_alarm_rate)])
        return [explanation for chunk in chunks for explanation in chunk]

    def node_scores(self, X: Any) -> list[Array]:
        """Higher is more anomalous: one array a record, in the order of its own atoms or nodes.

        An atom that was not scored, such as a counter-ion's, has NaN. A table row gets a value
        for each feature column, and an image a grid.
        """
        return [explanation.node_scores for explanation in self.explain(X)]

    def describe(self) -> list[str]:
        """Say what the model is, what it does with its input and how it was calibrated."""
        return self.model_.describe(self.false_alarm_rate)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file that holds all that scoring needs. ``graphad.load_model`` reads it."""
        save_detector(self, path)


def fit_detector(
    detector: Detector, data: Dataset, judged: Judged, normal_label: str | None = None
) -> Chunk:
    """Give the detector a model, and return the records as they were packed for it.

    ``normal_label`` is what the records were chosen by, if they no longer have their labels.
    """
    check_settings(settings := with_listed_names(detector.get_params()))
    settings = with_preset_method(settings) | {"random_state": seed_of(detector.random_state)}
    kind, reading = KINDS[detector.kind], reading_of(data)
    refuse_idle(kind.idle_settings(settings) | kind.unread_settings(settings, reading))
    # A pile is ranked by its records alone, so that its labels can judge the ranking.
    is_anomaly = np.zeros(len(data), bool) if detector.dirty else labelled_anomalies(data, judged)
    model, training = fit_model(
        kind, data.name, block_of(data), settings, reading, judged, is_anomaly
    )
    if len(labels := data.label_counts()) == 1 and not detector.dirty:
        (normal_label,) = labels
    # Only an update needs it, which a model without its records cannot take.
    detector.model_ = replace(model, normal_label=normal_label if detector.keep_reference else None)
    return training.chunk


def save_detector(detector: Detector, path: str | os.PathLike[str]) -> str:
    """Return the file's SHA-256."""
    seed = detector.model_.settings["random_state"]
    return save_model(path, detector.model_, detector.get_params() | {"random_state": seed})


def model_of(detector: Detector, nearest: bool = False) -> Model:
    """The detector's model, ready to score on its device and in its batches."""
    detector.model_ = detector.model_.on(resolve_device(detector.device))
    return detector.model_.ready(detector.device, detector.batch_size, nearest)
