"""Add more normal records to a model."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from graphad.dataset import Dataset
from graphad.errors import GraphadError, GraphadWarning, InputError, listed
from graphad.jobs.train.labels import labelled_anomalies
from graphad.kinds.base import kind_of
from graphad.model.dirty.pile import normal_limit
from graphad.model.extending import extend_model
from graphad.model.fitting import Examples, fit_model
from graphad.model.model import Model
from graphad.model.settings import Values
from graphad.model.training_set import TrainingSet, pack_blocks
from graphad.readers.blocks import Block
from graphad.readers.source import Source
from graphad.support.arrays import Array
from graphad.support.parallel import Workers


def check_it_can_add(model: Model, name: object = "the model") -> None:
    if not model.settings["keep_reference"]:
        cause = "it was trained with --no-reference, so it kept no records"
    elif not model.has_sums:
        cause = "it was saved by an earlier release, which kept no sums"
    else:
        return
    raise GraphadError(
        f"{name} cannot take more normal records: {cause}; train again on all of them"
    )


def with_more(
    model: Model, more: Dataset, run_settings: Values, workers: Workers, normal_label: Any = None
) -> Model:
    """Return a model fitted to its own records and these, which keeps its verdicts.

    One that holds all its records becomes what training again would give. ``run_settings`` are
    those that a model file does not hold.
    """
    is_normal, settings = _is_normal(model, more, normal_label), {**model.settings, **run_settings}
    usable, hashes = _usable(model, _numbered_on(more.block, model), more.name, is_normal, workers)
    kind, ready = kind_of(model), replace(model, settings=settings)
    if grown := kind.grown(ready, usable, more.name, workers):
        return grown
    kept = kind.kept_records(model)
    if kept is None:
        return _extended(ready, usable, hashes, more.name, workers)
    block = Block.join([kept, usable])
    examples = Examples(more.name, block, model.read_options, {}, np.zeros(len(block), bool))
    refitted, _ = fit_model(model.kind, examples, settings, workers, earlier=model)
    return replace(refitted, normal_label=model.normal_label)


def _extended(model: Model, block: Block, hashes: Array, name: str, workers: Workers) -> Model:
    new, adapter = block.take(np.flatnonzero(_is_new(model, block, hashes))), model.adapter
    if len(new):
        adapter = adapter.remembering_too(new.samples)
        new = new.take(np.flatnonzero(~model.adapter.mark_remembered(new.samples)))
    if not len(new):
        if adapter is model.adapter:
            warnings.warn(f"{name}: the model has seen every record", GraphadWarning, stacklevel=4)
        return replace(model, adapter=adapter)
    # The records are packed as new ones, since they join the calibration.
    more = TrainingSet.of(name, new, model.adapter, workers, model.verbose, fewest=1)
    return replace(extend_model(model, more, _is_usual(model, more), workers), adapter=adapter)


def _is_usual(model: Model, more: TrainingSet) -> Array:
    """Mark the records to learn as normal. A stream's next file holds whatever happened in it.

    One incident would else set the threshold, and hide the next. The limit lies past the normal
    tail, as cutting the tail off would lower the threshold with each update.
    """
    if not model.kind.keeps_history or model.settings["dirty"]:
        return np.ones(len(more), bool)
    normal = model.calibration.scores
    limit = max(normal_limit(normal, np.zeros(len(normal), bool)), np.quantile(normal, 0.99))
    is_usual = model.scores(more.packed) <= limit
    if ids := more.records(np.flatnonzero(~is_usual)).ids:
        message = (
            f"{more.name}: {len(ids):,} of its {len(more):,} {model.kind.plural} scored far past "
            f"the threshold, and joined the history but not what counts as normal: {listed(ids)}"
        )
        warnings.warn(message, GraphadWarning, stacklevel=5)
    return is_usual


def _is_new(model: Model, block: Block, hashes: Array) -> Array:
    """Mark the records that the model has not had, since a second copy would flatter the first.

    A record that recurs in the model's own data is expected to recur, and counts again. That is
    not so in a file that has all of the model's records, and has only grown.
    """
    content_hashes = pd.Series(hashes)
    index = model.memory.index
    had = pd.Series(index.by_row[index.has(index.by_row)]).value_counts()
    copies = content_hashes.map(had).fillna(0).to_numpy()
    is_new = content_hashes.groupby(content_hashes).cumcount().to_numpy() >= copies
    if (~is_new).sum() < had.sum():
        is_new |= copies > 1
    if model.kind.is_timed:
        is_new &= ~np.isin(block.ids, model.require_library().ids.to_pylist())
    return is_new & ~content_hashes.isin(index.anomalies).to_numpy()


def _is_normal(model: Model, more: Dataset, normal_label: Any) -> Array:
    """Mark the normal records: by the label given or trained on, or else as training does."""
    if normal_label is None and len(more.label_counts()) > 1:
        normal_label = model.normal_label
    if normal_label is not None:
        return more.has_label(normal_label)
    return np.ones(len(more), bool) if model.settings["dirty"] else ~labelled_anomalies(more, {})


def _numbered_on(more: Block, model: Model) -> Block:
    """Renumber ids that are only positions to follow the model's, so that each is unique."""
    if model.kind.is_part or more.ids != [str(number) for number in range(1, len(more) + 1)]:
        return more
    ids = model.require_library().ids.to_pylist()
    last = max((int(name) for name in ids if name.isdecimal() and len(name) < 19), default=0)
    return more.changed(id=[str(last + number) for number in range(1, len(more) + 1)])


def _usable(
    model: Model, block: Block, name: str, is_wanted: Array, workers: Workers
) -> tuple[Block, Array]:
    """Return the wanted records that the model can learn from, and their content hashes."""
    # This refuses records that lack a column which the model needs.
    list(model.blocks(Source(name, model.kind.family, [block])))
    packed = pack_blocks(block, model.adapter, workers, model.verbose)
    faults, hashes = packed.remarks, np.zeros(len(block), np.int64)
    hashes[packed.rows] = packed.content_hashes
    # All new categories share one feature, so to learn one would excuse every other.
    for at, text in faults.unseen.items():
        faults.errors.setdefault(at, f"{text}, which only training again on all records can learn")
    faults.errors = {at: text for at, text in faults.errors.items() if is_wanted[at]}
    if len(faults.errors) == is_wanted.sum():
        raise InputError(f"{name}: no record can be used{faults.first_error()}")
    if faults.errors:
        message = f"skipped {len(faults.errors):,} of {len(block):,} new records"
        warnings.warn(message + faults.first_error(), GraphadWarning, stacklevel=4)
    rows = np.setdiff1d(np.flatnonzero(is_wanted), list(faults.errors)).astype(np.int64)
    return block.take(rows), hashes[rows]
