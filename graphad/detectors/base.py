"""The estimator that every kind of data shares."""

import os
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import torch
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils import check_random_state

from graphad.calibration import Calibration, held_out_size, split_groups
from graphad.datasets.dataset import as_dataset
from graphad.datasets.source import ReadOptions
from graphad.detectors import fitting, results
from graphad.detectors.recipes import MULTISPHERE_RECIPES, NU, PAPER_RECIPES, Terms
from graphad.detectors.scoring import Scorer
from graphad.detectors.settings import check_settings
from graphad.dgl_runtime import resolve_device
from graphad.errors import InputError, SettingError
from graphad.explaining.explanation import Explanation
from graphad.explaining.reference import Reference
from graphad.inputs.adapter import Adapter
from graphad.model_file import write_model
from graphad.nn.encoder import Encoding
from graphad.nn.network import Blueprint, Network
from graphad.records import Array, Record

_SHRINKAGE = {"multisphere": 0.1, "dohsc": 0.01, "do2hsc": 0.01}
_MULTISPHERE_INTERVAL = 20


@dataclass(kw_only=True, eq=False, repr=False)
class Detector(Scorer, OutlierMixin, BaseEstimator):
    """Learns what normal records look like, and ranks new ones by how unusual they are.

    Every method takes what ``graphad.read`` takes, or its ``Dataset``.

    Attributes
    ----------
    settings_ : dict
        The settings of training, with the defaults filled in.
    history_ : list of dict
        The losses during training.
    training_ : dict
        How many records were fitted, held out, skipped and kept as anchors.
    """

    def _new_adapter(self) -> Adapter:
        raise NotImplementedError

    def _encoder(self) -> dict[str, Any]:
        """The encoder's part of the blueprint, less the settings that all encoders have."""
        raise NotImplementedError

    def _terms(self) -> Terms:
        raise NotImplementedError

    def _recipe_name(self) -> str:
        return self.kind

    def _groups(self, training: fitting.TrainingSet) -> Array:
        """A number for each record. Records that share one are held out together or not at all."""
        return training.identities

    def _remember(self, training: fitting.TrainingSet, fitted: Array, anchors: Array) -> None:
        """Add to ``reference_`` what this kind's explanations need."""

    def _explain(self, record: Record, packed: Any, encoding: Encoding, found: Explanation) -> None:
        """Fill in the node scores, statements and neighbours of one record."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from normal records. Bad ones are skipped with a warning, and ``y`` is ignored."""
        settings = self.get_params()
        check_settings(settings)
        recipes = MULTISPHERE_RECIPES if self.method == "multisphere" else PAPER_RECIPES
        recipe = recipes[self._recipe_name()]
        defaults = recipe.settings | {"nu": NU.get(self.method)}
        settings |= {name: value for name, value in defaults.items() if settings[name] is None}
        device, seed = resolve_device(self.device), self._seed()
        data = as_dataset(X, ReadOptions(kind=self.kind))
        self.__dict__.pop("calibration_", None)
        self.adapter_, self.told_ = self._new_adapter(), dict(data._told)
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            torch.manual_seed(seed)
            self.adapter_.use(device)
            training = fitting.pack_training_set(data, self.adapter_, self.verbose)
            shuffled, held = self._split(training, np.random.default_rng(seed))
            self.network_ = Network(self._blueprint(settings)).to(device)
            self.history_ = fitting.fit_network(
                self.network_, training.packed, shuffled, settings, recipe, device
            )
        anchors = fitting.choose_anchors(training.packed, shuffled)
        embeddings = self._gather(
            training.packed, lambda encoding: encoding.projected.float(), anchors
        )
        self.reference_ = Reference({"embeddings": torch.from_numpy(embeddings)})
        if self.keep_reference:
            self.reference_.ids = [training.records[index].id for index in anchors.tolist()]
        self._remember(training, shuffled, anchors)
        self.settings_ = settings | {"random_state": seed}
        self.training_ = {
            "fitted": len(shuffled),
            "held_out": len(held),
            "skipped": training.skipped,
            "anchors": len(anchors),
        }
        self.calibration_ = Calibration(
            np.sort(self._gather(training.packed, self.network_.head, held)).astype(np.float64)
        )
        return self

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer) and 0 <= self.random_state < 2**63:
            return int(self.random_state)
        if self.random_state is None:
            return int(np.random.default_rng().integers(2**31))
        if not isinstance(self.random_state, np.random.RandomState):
            raise SettingError(f"the seed must be a whole number from 0, not {self.random_state!r}")
        return int(check_random_state(self.random_state).randint(2**31))

    def _split(
        self, training: fitting.TrainingSet, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        n_records = len(training.records)
        size = self.calibration_size or held_out_size(n_records)
        if size > n_records - 3:
            raise SettingError(
                f"calibration_size {size:,} leaves too few of {n_records:,} records to train on"
            )
        shuffled, held = split_groups(self._groups(training), size, rng)
        if len(np.unique(training.identities[shuffled])) < 2:
            raise InputError("too few distinct records to train on: nearly all are the same")
        return shuffled, held

    def _blueprint(self, settings: dict[str, Any]) -> Blueprint:
        is_default = self.method == "multisphere"
        k = None if self.projection == "none" else settings["projection_dim"]
        shape = {
            "hidden_dim": settings["hidden_dim"],
            "layers": settings["layers"],
            "projection_dim": k,
        }
        projection = k and {
            "output_dim": k,
            "standardise": self.projection == "standardised",
            "shrinkage": _SHRINKAGE[self.method],
            "interval": _MULTISPHERE_INTERVAL if is_default else 1,
        }
        head = {"terms": self._terms()} if is_default else {"nu": settings["nu"]}
        return {
            "encoder": self._encoder() | shape,
            "projection": projection,
            "head": {"type": self.method, **head},
        }

    def anomaly_score(self, X: Any) -> Array:
        """Higher is more anomalous. Raises on a bad record, naming it."""
        return self._read(X, lambda encoding: self.network_.head(encoding))

    def score_parts(self, X: Any) -> pd.DataFrame:
        """The terms whose sum is the score, a column each. Higher is more anomalous."""
        names: list[str] = []

        def read(encoding: Encoding) -> torch.Tensor:
            parts = self.network_.head.parts(encoding)
            names[:] = parts
            return torch.stack(list(parts.values()), 1)

        return self._indexed_like(X, pd.DataFrame(self._read(X, read), columns=names))

    def score_table(self, X: Any) -> pd.DataFrame:
        """The command line's columns; a higher score is more anomalous. Bad records keep a row."""
        chunks = [self._score_prepared(self._prepare(c)) for c in self._chunks(self._open(X))]
        table = pa.concat_tables(chunks, promote_options="default")
        table = results.finished(
            table, np.arange(1, len(table) + 1), self.calibration_, self._level()
        )
        nullable = {pa.bool_(): pd.BooleanDtype(), pa.int32(): pd.Int64Dtype()}
        return self._indexed_like(X, table.to_pandas(types_mapper=nullable.get))

    def _indexed_like(self, X: Any, found: pd.DataFrame) -> pd.DataFrame:
        """Pandas aligns on the index, so any other would put results on the wrong rows."""
        is_edge_table = self.kind == "graph" and isinstance(X, pd.DataFrame)
        has_index = isinstance(X, pd.Series | pd.DataFrame) and not is_edge_table
        return found.set_axis(X.index) if has_index and len(X) == len(found) else found

    def p_value(self, X: Any) -> Array:
        """Lower is more anomalous: the share of held-out normal records that score as high."""
        scores = self.anomaly_score(X)
        return self.calibration_.p_values(scores)

    def is_anomaly(self, X: Any) -> Array:
        """True for an anomaly: where the p-value is at most the false-alarm rate."""
        return self.p_value(X) <= self._level()

    @property
    def threshold_(self) -> float:
        """The score above which a record is flagged."""
        self._check_fitted()
        return self.calibration_.threshold(self.false_alarm_rate)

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
        """One row a record: its projected embedding, or else the encoder's own."""
        return self._read(X, lambda found: found.projected if projected else found.embeddings)

    def explain(self, X: Any) -> list[Explanation]:
        """Say, for each record, what drives its score and what it is closest to."""
        explanations = []
        for chunk, packed, remarks in self._strictly_packed(X):
            for position, record in enumerate(chunk):
                alone = packed.take(np.array([position]))
                with torch.no_grad():
                    encoding = next(self._encodings(alone))
                    parts = {n: float(v) for n, v in self.network_.head.parts(encoding).items()}
                    score = sum(parts.values())
                    p_value = float(self.calibration_.p_values(np.array([score]))[0])
                    found = Explanation(
                        record.id,
                        score,
                        p_value,
                        score > self.threshold_,
                        parts,
                        note=remarks.notes.get(position, ""),
                    )
                    self._explain(record, alone, encoding, found)
                explanations.append(found)
        return explanations

    def node_scores(self, X: Any) -> list[Array]:
        """Higher is more anomalous: one array a record, in the order of its own atoms or nodes.

        An atom that was not scored, such as a counter-ion's, has NaN. A table row gets a value
        for each feature column, and an image a grid.
        """
        return [explanation.node_scores for explanation in self.explain(X)]

    def describe(self) -> list[str]:
        """Say what the model is, what it does with its input and how it was calibrated."""
        self._check_fitted()
        counts = ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in self.training_.items())
        rate = self.calibration_.attainable(self.false_alarm_rate)
        return [
            f"model: {self.settings_['method']} for {self.kind} input",
            f"training records: {counts}",
            *(
                f"read with --{name.replace('_', '-')} {value}"
                for name, value in self.told_.items()
            ),
            *self.adapter_.describe(),
            f"calibration: scores above {self.threshold_:.4g} are flagged, at a false-alarm rate "
            f"of {rate:.3g}; the smallest p-value is {self.calibration_.smallest_p_value:.3g}",
            f"privacy: the model holds {self.reference_.describe()}",
        ]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file that holds all that scoring needs. ``graphad.load_model`` reads it."""
        self._check_fitted()
        parameters = self.get_params() | {"random_state": self.settings_["random_state"]}
        header = {
            "kind": self.kind,
            "parameters": {n: v for n, v in parameters.items() if n not in ("device", "verbose")},
            "settings": {n: v for n, v in self.settings_.items() if n not in ("device", "verbose")},
            "blueprint": self.network_.blueprint,
            "schema": self.adapter_.schema(),
            "told": self.told_,
            "training": self.training_,
            "history": self.history_,
            "reference": self.reference_.schema(),
        }
        groups = {
            "network": self.network_.state_dict(),
            "adapter": self.adapter_.arrays(),
            "reference": self.reference_.arrays,
            "calibration": {"scores": torch.from_numpy(self.calibration_.scores)},
        }
        write_model(
            path, header, {f"{g}/{n}": a for g, arrays in groups.items() for n, a in arrays.items()}
        )
