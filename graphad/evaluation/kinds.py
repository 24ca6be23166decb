"""What an evaluation needs to know about each kind of record."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from graphad.kinds.image.adapter import BackboneAdapter, Features
from graphad.kinds.molecule.parsing import as_smiles
from graphad.kinds.network.case.adapter import CaseAdapter
from graphad.kinds.network.node.adapter import NodeAdapter
from graphad.kinds.network.window.adapter import WindowAdapter
from graphad.kinds.shared.dense import PackedArrays
from graphad.model.adapter import Adapter, P
from graphad.model.settings import Values
from graphad.model.training_set import TrainingSet
from graphad.readers.blocks import Block
from graphad.readers.graphs.objects import to_networkx
from graphad.support.arrays import Array
from graphad.support.devices import resolve_device

Baselines = Mapping[str, Mapping[str, Any]]
_ATTRIBUTE_COMPONENTS = 8


def _named(*names: str, **with_options: Mapping[str, Any]) -> Baselines:
    return {name: {} for name in names} | with_options


def _packed(samples: Sequence[Any], adapter: Adapter[P]) -> P:
    return cast(P, adapter.pack(samples)[0])


def _rows(samples: Sequence[Any], adapter: Adapter[PackedArrays]) -> Array:
    return _packed(samples, adapter).values


def _pixels(samples: Sequence[Any], adapter: Adapter[PackedArrays]) -> Array:
    if isinstance(samples[0], Features):
        return np.stack([sample.values for sample in samples])
    return _rows(samples, adapter).reshape(len(samples), -1) / 255


def _node_columns(samples: Sequence[Any], adapter: NodeAdapter) -> Array:
    """Return log degree and triangles, neighbours' degree, mean amounts and attributes."""
    packed, (start, stop) = _packed(samples, adapter), adapter.views["attributes"]
    stop = min(stop, start + _ATTRIBUTE_COMPONENTS)
    columns = np.r_[:3, slice(*adapter.views["amounts"]), start:stop]
    return packed.features[packed.chosen][:, columns].astype(np.float64)


def _window_columns(samples: Sequence[Any], adapter: WindowAdapter) -> Array:
    """Return the logarithms of a window's events, pairs, sources, targets and busiest pair."""
    measures = _packed(samples, adapter).measures
    return measures[:, slice(*adapter.views["counts"])].astype(np.float64)


def _case_columns(samples: Sequence[Any], adapter: CaseAdapter) -> Array:
    """Return the logarithms of a case's members and events, and its edges' mean surprises."""
    return _packed(samples, adapter).measures[:, :4].astype(np.float64)


class Rivals(NamedTuple):
    """What graphad is compared with on one kind of record.

    Attributes
    ----------
    baselines, usual
        The baselines by name, with their options, and those that run by default.
    plain
        Turns samples, with an adapter that has learned them, into what other libraries take.
    piles_are_whole
        Whether the ``pile`` protocol takes a set at its own share of anomalies.
    """

    baselines: Baselines
    usual: tuple[str, ...]
    plain: Callable[[Sequence[Any], Any], Any]
    piles_are_whole: bool = False


_ON_GRAPHS = _named(
    *("size", "wl-knn", "sp-svm", "wl-svm", "nh-svm", "rw-svm"),
    *("ocgin", "infograph-svdd", "glocalkd", "ocgtl"),
    iforest={"on_graphs": True},
)
_ON_ARRAYS = ("knn", "lof", "iforest", "ocsvm", "deep-svdd")
RIVALS = {
    "molecule": Rivals(
        {"tanimoto": {}, **_ON_GRAPHS}, ("tanimoto", "size"), lambda samples, _: as_smiles(samples)
    ),
    "graph": Rivals(
        _ON_GRAPHS, ("wl-knn", "size"), lambda samples, _: [*map(to_networkx, samples)]
    ),
    "node": Rivals(
        _named("degree", "oddball", "iforest", "lof", knn={"k": 5}),
        ("degree", "oddball", "iforest"),
        _node_columns,
        piles_are_whole=True,
    ),
    "window": Rivals(
        _named("count", "iforest", "lof", knn={"k": 5}),
        ("count", "knn", "iforest"),
        _window_columns,
        piles_are_whole=True,
    ),
    "case": Rivals(
        _named("count", "iforest", "lof", knn={"k": 5}),
        ("count", "iforest"),
        _case_columns,
        piles_are_whole=True,
    ),
    "table": Rivals(
        _named(*_ON_ARRAYS, knn={"k": 5}), ("knn", "iforest"), _rows, piles_are_whole=True
    ),
    "image": Rivals(_named(*_ON_ARRAYS, knn={"k": 2}), ("knn",), _pixels),
}


def with_features(block: Block, settings: Values) -> Block:
    """Run the backbone once, for many detectors to share. Its results stand in for the images."""
    device = resolve_device(settings.get("device", "auto"))
    adapter = BackboneAdapter(settings["backbone"], device=device).learned([])
    packed = TrainingSet.of("the input", block, adapter, verbose=settings.get("verbose", False))
    features = dict(zip(packed.rows.tolist(), map(Features, packed.packed.values), strict=True))
    positions = range(len(block))
    ready = replace(block, samples=list(map(features.get, positions)))
    return ready.changed(error=list(map(packed.remarks.errors.get, positions)))
