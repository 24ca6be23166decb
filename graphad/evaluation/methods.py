"""Every method that ``evaluate`` knows by name."""

import pkgutil
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from sklearn.pipeline import Pipeline
from sklearn.svm import OneClassSVM

from graphad.dataset import Dataset
from graphad.detectors import Detector, TableDetector, new_detector
from graphad.errors import SettingError, listed
from graphad.evaluation.foreign import Foreign
from graphad.evaluation.graph_baselines import (
    DeepRival,
    KernelSVM,
    SizeNeighbours,
    SummaryForest,
    TanimotoNeighbours,
    WLNeighbours,
    left_out_distances,
)
from graphad.evaluation.kinds import RIVALS
from graphad.evaluation.network_baselines import Busiest, OddBall
from graphad.jobs.run.models import OpenModel
from graphad.kinds.base import Kind
from graphad.model.settings import refuse_idle
from graphad.support.arrays import Array

# The paper's 500 epochs would take hours on a large set.
_RIVAL_EPOCHS = 10


def _unpretrained(ours: Detector) -> Detector:
    return ours.set_params(pretrained=False) if "pretrained" in ours.get_params() else ours


def _deep_svdd(ours: Detector) -> Detector:
    """Make the paper's narrow network without its projection, which leaves Deep SVDD."""
    if ours.epochs is None and ours.preset is None:
        ours.set_params(epochs=_RIVAL_EPOCHS)
    return _unpretrained(ours).set_params(method="dohsc", preset="paper", projection="none")


def _default(ours: Detector, **settings: Any) -> Detector:
    return ours.set_params(method="multisphere", preset=None, **settings)


def _holding_nothing_out(ours: Detector) -> Detector:
    settings = ours.get_params()
    is_free = settings["calibration_size"] is None and not settings["dirty"]
    if is_free and settings.get("calibration_split", "random") == "random":
        ours.set_params(calibration_size=0)
    return ours


class _Neighbours:
    def __init__(self, k: int) -> None:
        self._k = k

    def fit(self, rows: Array) -> Self:
        self._search = NearestNeighbors(n_neighbors=min(self._k, len(rows))).fit(rows)
        return self

    def anomaly_score(self, rows: Array) -> Array:
        return self._search.kneighbors(rows)[0].mean(1)

    def left_out_scores(self) -> Array:
        return left_out_distances(self._search)


class _InfoGraphThenSVDD:
    """A two-stage baseline: embeddings from InfoGraph alone, then Deep SVDD on them."""

    def __init__(self, embedder: Detector) -> None:
        self._embedder = _deep_svdd(embedder).set_params(boundary_weight=0.0)
        self._svdd = _deep_svdd(
            TableDetector(random_state=embedder.random_state, calibration_size=0)
        )

    def fit(self, data: Dataset) -> Self:
        self._svdd.fit(self._embedder.fit(data).embed(data))
        return self

    def anomaly_score(self, data: Dataset) -> Array:
        return self._svdd.anomaly_score(self._embedder.embed(data))


# Each takes an unfitted detector with the run's kind, seed and settings, and the kind's options.
_OURS: dict[str, Callable[..., Any]] = {
    "multisphere": _default,
    "dohsc": lambda ours: ours.set_params(method="dohsc"),
    "do2hsc": lambda ours: ours.set_params(method="do2hsc"),
    "untrained": lambda ours: _default(_unpretrained(ours), epochs=0),
    "as-clean": lambda ours: _default(ours, dirty=False),
}
_MAKERS: dict[str, Callable[..., Any]] = _OURS | {
    "tanimoto": lambda _: TanimotoNeighbours(),
    "size": lambda _: SizeNeighbours(),
    "wl-knn": lambda _: WLNeighbours(),
    "sp-svm": lambda _: KernelSVM("ShortestPath"),
    "wl-svm": lambda _: KernelSVM("WeisfeilerLehman", n_iter=3),
    "nh-svm": lambda ours: KernelSVM("NeighborhoodHash", random_state=ours.random_state, bits=16),
    "rw-svm": lambda _: KernelSVM("RandomWalk", lamda=0.01),
    "ocgin": lambda ours: _deep_svdd(ours).set_params(mutual_information=False),
    "infograph-svdd": _InfoGraphThenSVDD,
    "glocalkd": lambda ours: DeepRival("glocalkd", ours.random_state, ours.epochs, ours.device),
    "ocgtl": lambda ours: DeepRival("ocgtl", ours.random_state, ours.epochs, ours.device),
    "knn": lambda _, k: Foreign(_Neighbours(k)),
    "degree": lambda _: Foreign(Busiest()),
    "count": lambda _: Foreign(Busiest()),
    "oddball": lambda _: Foreign(OddBall()),
    "lof": lambda _: Foreign(LocalOutlierFactor(novelty=True)),
    "iforest": lambda ours, on_graphs=False: (
        SummaryForest(ours.random_state)
        if on_graphs
        else Foreign(IsolationForest(random_state=ours.random_state))
    ),
    "ocsvm": lambda _: Foreign(OneClassSVM(nu=0.1)),
    "deep-svdd": _deep_svdd,
}


def new_method(method: Any, kind: Kind, seed: int, settings: dict[str, Any]) -> Any:
    """Make an estimator that takes a ``Dataset``, from a name, ``module:factory`` or estimator."""
    if isinstance(method, str) and method in (*_OURS, *RIVALS[kind.name].baselines):
        ours = new_detector(kind.name, settings | {"random_state": seed})
        made = _MAKERS[method](ours, **RIVALS[kind.name].baselines.get(method, {}))
        # The methods of one evaluation share its settings, and each takes those that apply to it.
        defaults = vars(kind.settings())
        ours.set_params(**{name: defaults[name] for name in kind.idle_settings(ours.get_params())})
        _holding_nothing_out(ours)
        return made
    estimator = clone(_imported(method, kind) if isinstance(method, str) else method, safe=False)
    if hasattr(estimator, "random_state"):
        estimator.random_state = seed
    elif isinstance(estimator, Pipeline):
        names = [name for name in estimator.get_params() if name.endswith("__random_state")]
        estimator.set_params(**dict.fromkeys(names, seed))
    if isinstance(estimator, Detector):
        return _holding_nothing_out(estimator)
    return Foreign(estimator)


def check_methods(methods: Iterable[Any], kind: Kind, settings: dict[str, Any]) -> None:
    """Refuse a method that cannot be made, and a setting that is idle in all of our detectors."""
    idle = []
    for method in methods:
        made = new_method(method, kind, 0, settings)
        if isinstance(method, str) and isinstance(made, Detector) and ":" not in method:
            ours = new_detector(kind.name, settings)
            idle.append(kind.idle_settings(_MAKERS[method](ours).get_params()))
    if idle:
        idle_in_all = set(idle[0]).intersection(*idle)
        refuse_idle({name: text for name, text in idle[0].items() if name in idle_in_all})


def pile_scores(estimator: Any, pile: Dataset) -> Array:
    """Score the pile that it was fitted to, with no record among its own neighbours."""
    if isinstance(estimator, Detector):
        scores = estimator.training_scores_
        if not np.isnan(scores).any():
            return scores
        model = OpenModel.of(estimator, None).model
        packed = model.adapter.pack_whole(pile.block)
        return model.scores(packed, packed.content_hashes())
    if isinstance(estimator, Foreign):
        return estimator.pile_scores(pile)
    if hasattr(estimator, "left_out_scores"):
        return estimator.left_out_scores()
    return estimator.anomaly_score(pile)


def _imported(name: str, kind: Kind) -> Any:
    if ":" not in name:
        choices = listed([*_OURS, *RIVALS[kind.name].baselines], 20)
        raise SettingError(
            f"there is no method {name!r} for {kind.plural}; choose from "
            f"{choices}, or name your own as module:factory"
        )
    try:
        return pkgutil.resolve_name(name)()
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise SettingError(f"the method {name!r} cannot be made: {error}") from None
