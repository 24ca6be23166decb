"""Run methods on the same splits, and keep one row for each run."""

import hashlib
import json
import os
import pickle
import time
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from graphad.dataset import Dataset
from graphad.detectors import Detector
from graphad.errors import GraphadWarning, InputError, SettingError
from graphad.evaluation import best_epoch
from graphad.evaluation.journal import Journal, export_splits
from graphad.evaluation.kinds import RIVALS, with_features
from graphad.evaluation.methods import check_methods, new_method, pile_scores
from graphad.evaluation.metrics import measure
from graphad.evaluation.protocols import Task, default_protocol, joined, tasks, without_amounts
from graphad.evaluation.reviews import finds_in, finds_while_learning, teach
from graphad.jobs.read import open_records
from graphad.jobs.run.outputs import check_outputs
from graphad.jobs.run.settings import split_options, with_config
from graphad.kinds import KINDS
from graphad.model.recipe import DEFAULT_METHOD
from graphad.readers.source import ReadOptions
from graphad.support.files import Location
from graphad.support.progress import progress_bar


def evaluate(
    data: Any,
    methods: Sequence[Any] | Mapping[str, Any] | None = None,
    *,
    test: Any = None,
    protocol: str | None = None,
    normal_label: Any = "each",
    seeds: int = 5,
    contamination: float = 0.0,
    known: int = 0,
    reviews: int = 0,
    best_test_epoch: bool = False,
    settings: Mapping[str, Any] | None = None,
    name: str | None = None,
    output: Location | None = None,
    splits: Location | None = None,
    verbose: bool = False,
    config: Location | None = None,
    **read_options: Any,
) -> pd.DataFrame:
    """Return one row for each method, normal class and seed.

    Parameters
    ----------
    data, test
        Labelled records, as ``graphad.read`` takes or gives them. With ``test``, ``data`` is only
        trained on and needs no labels.
    methods
        Names of graphad's methods and baselines, or estimators of your own, optionally by name.
    protocol : {"paper", "imbalanced", "ubgold", "half", "given", "pile"}
        By default the data's own splits if it has them, else ``pile`` for nodes and windows, and
        else ``paper``.
    seeds
        How many. Under ``ubgold`` each seed takes the next of five folds.
    contamination
        The share of each training set, or pile, to make up of anomalies.
    known
        Teach graphad's detectors this many anomalies, which no method is then tested on. The
        column ``auroc_before`` is the same model's without them.
    reviews
        Under ``pile``, count the true ``finds`` in this many reviews. graphad's detectors learn
        after every ten, and ``finds_before`` is without that.
    best_test_epoch
        A diagnostic for ``dohsc`` and ``do2hsc``: add the column ``auroc_best_test_epoch``, the
        best that any epoch does on the test labels, as papers report. No real use can match it.
    settings
        For graphad's own detectors, as their constructors take them. They are fitted to every
        training record, as the other methods are, unless ``calibration_size`` holds some out.
    name
        What the ``dataset`` column says; by default the file's name.
    output
        A CSV file, saved after every run. Runs that it already holds are not repeated.
    splits
        A CSV file for the records that each run trains and tests on, so that another program can
        use the same ones.
    config
        A TOML file of settings, under those in ``settings``.
    read_options
        As for ``graphad.read``, for ``data`` and ``test``.

    Examples
    --------
    >>> frame = pd.DataFrame({"x": [*range(40), 90, 95], "label": [0] * 40 + [1, 1]})
    >>> float(evaluate(frame, ["knn"], protocol="half", normal_label=0).auroc.mean())
    1.0
    """
    if not 0 <= contamination < 0.5 or not isinstance(seeds, Integral) or seeds < 1:
        raise SettingError("seeds must be a count from 1, and contamination from 0 to under 0.5")
    if min(known, reviews) < 0:
        raise SettingError("known and reviews are counts, and cannot be negative")
    if test is not None and protocol not in (None, "given", "pile"):
        raise SettingError(f"a test file gives the split, so the protocol cannot be {protocol!r}")
    settings, options = with_config(config, settings or {}), ReadOptions(**read_options)
    dataset = _read(data, test, options)
    kind, inputs = KINDS[dataset.kind], [data, test, config, settings.get("pretrained")]
    check_outputs([output, splits], inputs, replace(options, family=kind.family))
    protocol = protocol or default_protocol(dataset)
    if (known and protocol == "pile") or (reviews and protocol != "pile"):
        raise SettingError("reviews goes with the pile protocol, and known with the others")
    dataset = without_amounts(dataset) if protocol == "ubgold" else dataset
    settings = {"dirty": True} | settings if protocol == "pile" else settings
    if methods is None or not len(methods):
        ours = ("dohsc", "do2hsc") if settings.get("preset") else (DEFAULT_METHOD,)
        methods = (*ours, *RIVALS[kind.name].usual)
    named = _by_name(methods)
    check_methods(named.values(), kind, settings)
    if dataset.errors:
        message = f"{dataset.name}: {len(dataset.errors):,} bad records are left out"
        warnings.warn(message, GraphadWarning, stacklevel=2)
    shared = {"dataset": name or Path(dataset.name).absolute().name, "protocol": protocol}
    setup = [_digest(dataset), contamination, settings, known, reviews, best_test_epoch]
    journal, rows, bad = Journal(output), [], dataset.errors
    if settings.get("backbone"):
        block = with_features(dataset.block, settings | {"verbose": verbose})
        dataset, bad = dataset.with_block(block, dataset.splits), bad | block.errors
    each_task = partial(tasks, dataset, protocol, normal_label, seeds, contamination, known, bad)
    if splits is not None:
        export_splits(splits, shared["dataset"], protocol, dataset.ids, each_task())
    with progress_bar(shared["dataset"], "runs", verbose) as bar:
        for task in each_task():
            for title, method in named.items():
                row = shared | {"method": title, "normal": task.normal, "seed": task.seed}
                row["setup"] = _short_hash([*setup, method])
                run = journal.find(row)
                if not run:
                    estimator = new_method(method, kind, task.seed, settings)
                    run = row | _run(estimator, task, reviews, best_test_epoch)
                    journal.add(run)
                rows.append(run | row)
                bar.update()
    return pd.DataFrame(rows)


def evaluate_all(inputs: Sequence[Any], **arguments: Any) -> pd.DataFrame:
    """Do what ``graphad evaluate`` does: ``evaluate`` each input, and return all of the rows."""
    read_options, _ = split_options(arguments)
    read = [*inputs, arguments.get("test"), arguments.get("config")]
    check_outputs([arguments.get("output"), arguments.get("splits"), "-"], read, read_options)
    return pd.concat([evaluate(data, **arguments) for data in inputs])


def _read(data: Any, test: Any, options: ReadOptions) -> Dataset:
    """Read the data, joined to any test set as its two splits."""
    try:
        kind, source = open_records(data, options)
    except InputError:
        if test is None or (options.label_column is None and options.labels is None):
            raise
        # A file that is only trained on need not have the test file's label column.
        kind, source = open_records(data, replace(options, label_column=None, labels=None))
    dataset = Dataset.of(kind, source)
    if test is None:
        return dataset
    testing = open_records(test, replace(options, remembered=source.read_options), kind)
    return joined(dataset, Dataset.of(*testing))


def summarise(results: pd.DataFrame, metric: str = "auroc") -> pd.DataFrame:
    """Return a row for each data set and class, with each method's mean and spread over seeds."""
    runs = results.groupby(["dataset", "normal", "method"], sort=False)[metric]
    table = runs.agg(["mean", "std"]).unstack("method").swaplevel(axis=1)
    table = table[list(results["method"].unique())]
    table.loc[("mean", ""), :] = table.mean().mask(table.columns.get_level_values(1) == "std")
    return table


def _run(estimator: Any, task: Task, reviews: int, peeks: bool) -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore", category=GraphadWarning):
        start = time.perf_counter()
        by_epoch = []
        if peeks and isinstance(estimator, Detector):
            by_epoch = best_epoch.fit_and_peek(estimator, task)
        else:
            estimator.fit(task.train)
        fitted = time.perf_counter()
        if task.is_pile:
            scores = pile_scores(estimator, task.test)
        else:
            scores = estimator.anomaly_score(task.test)
        scored, learning = time.perf_counter(), dict[str, Any]()
        is_ours = isinstance(estimator, Detector)
        if task.known:
            learning = {
                "n_known": len(task.known),
                "auroc_before": measure(task.truth, scores, None)["auroc"],
            }
            if is_ours:
                teach(estimator, task.known)
                scores = estimator.anomaly_score(task.test)
        if reviews:
            finds = finds_in(scores, task.truth, reviews)
            learning = {"finds_before": finds, "finds": finds}
            if is_ours:
                learning["finds"] = finds_while_learning(estimator, task.test, task.truth, reviews)
    truth, scores = task.truth[task.labelled], scores[task.labelled]
    if by_epoch:
        learning[best_epoch.COLUMN] = max(*by_epoch, measure(truth, scores, None)["auroc"])
    flags = scores > estimator.threshold_ if is_ours else None
    sizes_and_times = {
        "n_train": len(task.train),
        "n_mixed_in": task.mixed_in,
        "n_test": len(truth),
        "n_anomalies": int(task.truth.sum()),
        "fit_seconds": round(fitted - start, 3),
        "score_seconds": round(scored - fitted, 3),
    }
    return measure(truth, scores, flags) | learning | sizes_and_times


def _by_name(methods: Sequence[Any] | Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(methods, Mapping):
        return dict(methods)
    methods = methods.split(",") if isinstance(methods, str) else methods
    named = {m if isinstance(m, str) else type(m).__name__: m for m in methods}
    if len(named) < len(methods):
        raise SettingError("two methods share a name; pass a dict that gives each its own")
    return named


def _short_hash(values: list[Any]) -> str:
    def spelled(value: Any) -> Any:
        if isinstance(value, torch.nn.Module):
            return repr(value)
        return [type(value).__qualname__, getattr(value, "__dict__", None) or repr(value)]

    text = json.dumps(values, default=spelled, sort_keys=True)
    return "s" + hashlib.sha256(text.encode()).hexdigest()[:10]


def _digest(data: Dataset) -> str:
    """Hash a data set's contents, so that a file of results never mixes up two of one name."""
    digest, block = hashlib.sha256(), data.block

    def add(value: Any) -> None:
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            digest.update(f"{value.dtype}{value.shape}".encode() + value.tobytes())
        elif isinstance(value, np.ndarray | pa.Array):
            digest.update(ascii(value.tolist()).encode())
        elif isinstance(value, Mapping):
            add(list(value.items()))
        elif is_dataclass(value):
            add([getattr(value, field.name) for field in fields(value)])
        elif isinstance(value, list | tuple | frozenset):
            for item in sorted(value) if isinstance(value, frozenset) else value:
                add(item)
        elif isinstance(value, str | os.PathLike) and names_files and os.path.isfile(value):
            digest.update(Path(value).read_bytes())
        else:
            is_plain = value is None or isinstance(value, str | int | float)
            digest.update(ascii(value).encode() if is_plain else pickle.dumps(value))

    names_files = KINDS[data.kind].family == "images"
    add([block.about.drop_columns("line").to_pydict(), block.samples, data.splits])
    return digest.hexdigest()
