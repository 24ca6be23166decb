"""Which records each run trains on and is tested on. No split depends on the method."""

import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold

from graphad.dataset import Dataset
from graphad.errors import GraphadWarning, InputError, SettingError, listed
from graphad.evaluation.kinds import RIVALS
from graphad.kinds import KINDS
from graphad.readers.blocks import Block
from graphad.readers.graphs.collection import Graphs
from graphad.support.arrays import Array

PROTOCOLS = ("paper", "imbalanced", "ubgold", "half", "given", "pile")
_PILE_SHARE = 0.05
_FOLDS = 5
_MOST_CLASSES = 100


@dataclass
class Task:
    """The training and test records for one normal class and one seed.

    ``truth`` is true at the anomalies of ``test``; ``mixed_in`` counts those of ``train``.
    A pile is its own test. ``known`` are anomalies in neither, for a method to learn from.
    The pile of a network holds its unlabelled parts too, and ``labelled`` marks the others.
    ``rows`` gives the positions in the whole data set of each role's records, and ``row_truth``
    is true at its anomalies, and None where it has no label.
    """

    normal: str
    seed: int
    train: Dataset
    test: Dataset
    truth: Array
    mixed_in: int
    rows: dict[str, Array]
    row_truth: Array
    known: Dataset | None = None
    labelled: Array | slice = field(default_factory=lambda: slice(None))

    @property
    def is_pile(self) -> bool:
        return self.train is self.test


def default_protocol(data: Dataset) -> str:
    if {"train", "test"} <= set(data.splits):
        return "given"
    return "pile" if KINDS[data.kind].is_part else "paper"


def joined(train: Dataset, test: Dataset) -> Dataset:
    """Join two inputs into one data set, whose splits say which is which."""
    splits = {"train": np.arange(len(train)), "test": len(train) + np.arange(len(test))}
    if not test.label_counts():
        raise InputError(f"{test.name}: there are no labels; name them with --label-column")
    return train.with_block(Block.join([train.block, test.block]), splits)


def without_amounts(data: Dataset) -> Dataset:
    """Drop the numeric attributes of graphs, as the ``ubgold`` protocol uses only their labels."""
    if data.kind != "graph":
        return data
    graphs = Graphs.of(data.block.samples)
    nodes, edges = (
        {name: values for name, values in columns.items() if name in graphs.categorical}
        for columns in (graphs.node_columns, graphs.edge_columns)
    )
    graphs = replace(graphs, node_columns=nodes, edge_columns=edges)
    return data.with_block(replace(data.block, samples=graphs), data.splits)


def tasks(
    data: Dataset,
    protocol: str,
    normal_label: Any,
    seeds: int,
    contamination: float,
    known: int = 0,
    bad: Collection[int] | None = None,
) -> Iterator[Task]:
    """Yield a task for each normal class and seed, leaving out the ``bad`` records."""
    bad = data.errors if bad is None else bad
    if protocol not in PROTOCOLS:
        raise SettingError(f"protocol must be one of {listed(PROTOCOLS)}, not {protocol!r}")
    if protocol == "ubgold" and KINDS[data.kind].is_timed:
        raise SettingError("the folds of ubgold would let a window see its future; use half")
    if protocol == "given" and default_protocol(data) != "given":
        raise InputError(f"{data.name} has no train and test splits; name a file with --test")
    usable = np.array([label is not None for label in data.labels])
    # Unlabelled training records are normal only where none of them has a label at all.
    has_splits = protocol in ("given", "pile") and default_protocol(data) == "given"
    trusted = has_splits and not usable[data.splits["train"]].any()
    if trusted:
        usable[data.splits["train"]] = True
    usable[list(bad)] = False
    kind = KINDS[data.kind]
    share = contamination or (1 if RIVALS[data.kind].piles_are_whole else _PILE_SHARE)
    for name, is_normal in _classes(data, protocol, normal_label, trusted or kind.is_part):
        if trusted:
            is_normal[data.splits["train"]] = True
        row_truth = np.where(usable, ~is_normal, None)  # type: ignore[call-overload]
        for seed in range(seeds):
            rng = np.random.default_rng(seed)
            if protocol == "pile":
                chosen = _pile(usable & is_normal, usable & ~is_normal, share, rng)
                if len(set(is_normal[chosen])) < 2:
                    raise InputError(
                        f"{data.name}: with {name!r} as normal, a pile lacks one of the classes"
                    )
                if kind.is_part and share == 1:
                    chosen = np.delete(np.arange(len(data)), list(bad))
                pile, truth = data[chosen].without_labels(), (usable & ~is_normal)[chosen]
                yield Task(
                    name,
                    seed,
                    train=pile,
                    test=pile,
                    truth=truth,
                    mixed_in=int(truth.sum()),
                    rows={"pile": chosen},
                    row_truth=row_truth,
                    labelled=usable[chosen],
                )
                continue
            train, test, spare = _split(data, protocol, usable, is_normal, seed, rng)
            wanted = round(contamination * len(train) / (1 - contamination))
            mixed = _contaminants(wanted, spare, test[~is_normal[test]], rng)
            test = np.setdiff1d(test, mixed)
            shown = _contaminants(known, np.setdiff1d(spare, mixed), test[~is_normal[test]], rng)
            test = np.setdiff1d(test, shown)
            if len(shown) < known and not seed:
                message = f"{data.name}: only {len(shown)} anomalies can be spared to be known"
                warnings.warn(message, GraphadWarning, stacklevel=3)
            if len(set(is_normal[test])) < 2:
                raise InputError(
                    f"{data.name}: with {name!r} as normal, too few records are left to test on "
                    "both normal ones and anomalies"
                )
            rows = {"train": np.sort(np.concatenate([train, mixed])), "test": test, "known": shown}
            training = data[rows["train"]].without_labels()
            taught = data[shown] if len(shown) else None
            tested, truth = data[test].without_labels(), ~is_normal[test]
            yield Task(name, seed, training, tested, truth, len(mixed), rows, row_truth, taught)


def _classes(data: Dataset, protocol: str, wanted: Any, trusted: bool) -> list[tuple[str, Array]]:
    labels = list(data.label_counts())
    if wanted != "each" or not labels:
        return [(data.find_label(wanted), data.has_label(wanted))]
    if protocol == "ubgold":
        return [(f"not {labels[0]}", ~data.has_label(labels[0]))]
    if trusted:
        for negative, positive in (("0", "1"), ("false", "true")):
            if {label.lower().removesuffix(".0") for label in labels} == {negative, positive}:
                return [(negative, data.has_label(negative))]
        raise InputError(f"say which of the labels {listed(labels)} is normal, with --normal-label")
    if len(labels) > _MOST_CLASSES:
        raise InputError(f"{data.name}: {len(labels):,} labels are too many to take each as normal")
    distinct = {data.has_label(label).argmax(): label for label in reversed(labels)}
    return [(label, data.has_label(label)) for label in reversed(distinct.values())]


def _split(
    data: Dataset,
    protocol: str,
    usable: Array,
    is_normal: Array,
    seed: int,
    rng: np.random.Generator,
) -> tuple[Array, Array, Array]:
    """Return the normal records to train on, the records to test on, and anomalies in neither."""
    if protocol in ("given", "ubgold"):
        parts = _fold(data, usable, seed) if protocol == "ubgold" else data.splits
        train, test = (parts[name][usable[parts[name]]] for name in ("train", "test"))
        return train[is_normal[train]], test, train[~is_normal[train]]
    if KINDS[data.kind].is_timed:
        positions = np.flatnonzero(usable)
        past_share = 0.5 if protocol == "half" else 0.8
        past, test = np.split(positions, [int(len(positions) * past_share)])
        return past[is_normal[past]], test, past[~is_normal[past]]
    normal, others = (rng.permutation(np.flatnonzero(usable & m)) for m in (is_normal, ~is_normal))
    n_train = len(normal) // 2 if protocol == "half" else int(0.8 * len(normal))
    n_tested = len(normal) - n_train
    n_others = {"paper": n_tested, "imbalanced": max(n_tested // 10, 1), "half": len(others)}
    test = np.concatenate([normal[n_train:], others[: n_others[protocol]]])
    return normal[:n_train], test, others[n_others[protocol] :]


def _pile(is_normal: Array, is_anomaly: Array, share: float, rng: np.random.Generator) -> Array:
    """Draw a shuffled pile with this share of anomalies. A share of 1 takes every record.

    The pile has all the normal records, or fewer if anomalies run short.
    """
    normal, others = (rng.permutation(np.flatnonzero(mask)) for mask in (is_normal, is_anomaly))
    if share < 1:
        others = others[: max(round(share * len(normal) / (1 - share)), 1)]
        if len(others) == is_anomaly.sum():
            normal = normal[: round(len(others) * (1 - share) / share)]
    return rng.permutation(np.concatenate([normal, others]))


def _fold(data: Dataset, usable: Array, seed: int) -> dict[str, Array]:
    positions = np.flatnonzero(usable)
    labels = data.labels[positions].astype(str)
    if np.unique(labels, return_counts=True)[1].min() < _FOLDS:
        raise InputError(f"{data.name}: ubgold needs at least {_FOLDS} records of each label")
    folds = StratifiedKFold(_FOLDS, shuffle=True, random_state=0).split(positions, labels)
    train, test = list(folds)[seed % _FOLDS]
    return {"train": positions[train], "test": positions[test]}


def _contaminants(wanted: int, spare: Array, tested: Array, rng: np.random.Generator) -> Array:
    """Draw ``wanted`` anomalies: the spare ones first, then up to half of the tested ones."""
    pool = [rng.permutation(spare), rng.permutation(tested)[: len(tested) // 2]]
    return np.concatenate(pool)[:wanted]
