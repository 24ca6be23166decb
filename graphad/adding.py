"""Add more normal records to a model."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from graphad.arrays import Array
from graphad.dataset import Dataset, as_dataset, block_of
from graphad.devices import resolve_device
from graphad.errors import GraphadError, GraphadWarning, InputError
from graphad.labels import labelled_anomalies
from graphad.model.adapter import Remarks
from graphad.model.extending import extend_model
from graphad.model.fitting import fit_model
from graphad.model.model import Model
from graphad.model.training_set import TrainingSet, first_fault
from graphad.readers.blocks import Block
from graphad.readers.source import Source
from graphad.reading import open_for


def check_it_can_add(model: Model, name: object = "the model") -> None:
    if not model.settings["keep_reference"]:
        cause = "it was trained with --no-reference, so it kept no records"
    elif not model.whitens:
        cause = "it was saved by an earlier release, which kept no sums"
    else:
        return
    raise GraphadError(
        f"{name} cannot take more normal records: {cause}; train again on all of them"
    )


def with_more(
    model: Model,
    data: Any,
    run_settings: dict[str, Any],
    normal_label: Any = None,
    **read_options: Any,
) -> Model:
    """Make a model of its own records and those of ``data``, with its verdicts.

    One that holds all its records is trained again. ``run_settings`` are those that a model file
    does not hold.
    """
    check_it_can_add(model)
    more = as_dataset(model.kind, open_for(model, data, **read_options))
    is_normal, settings = _is_normal(model, more, normal_label), {**model.settings, **run_settings}
    block = _numbered_on(block_of(more), model)
    if not model.kind.keeps_records:
        model = replace(model.on(resolve_device(settings["device"])), settings=settings)
        return _extended(model, block, more.name, is_normal)
    block = Block.join(
        [model.kind.kept_records(model), _usable(model, block, more.name, is_normal)]
    )
    no_anomalies = np.zeros(len(block), bool)
    refitted, _ = fit_model(
        model.kind, more.name, block, settings, model.reading, {}, no_anomalies, earlier=model
    )
    return replace(refitted, normal_label=model.normal_label)


def _extended(model: Model, block: Block, name: str, is_wanted: Array) -> Model:
    block = _usable(model, block, name, is_wanted)
    if not (is_new := _is_new(model, block)).any():
        warnings.warn(f"{name}: the model has seen every record", GraphadWarning, stacklevel=4)
        return model
    new = block.take(np.flatnonzero(is_new))
    # As in training, a window is measured against a history that has the others.
    model = replace(model, adapter=model.adapter.remembering_too(new.samples))
    more = TrainingSet.of(name, new, model.adapter, model.settings["verbose"], fewest=1)
    return extend_model(model, more)


def _is_new(model: Model, block: Block) -> Array:
    """Mark the records that the model has not had, since a second copy would flatter the first.

    A record that recurs in the model's own data is expected to recur, and counts again. That is
    not so in a file that has all of the model's records, and has only grown.
    """
    identities = pd.Series(model.adapter.pack_whole(block).identities())
    had = pd.Series(model.roster.by_row[model.roster.has(model.roster.by_row)]).value_counts()
    copies = identities.map(had).fillna(0).to_numpy()
    is_new = identities.groupby(identities).cumcount().to_numpy() >= copies
    if (~is_new).sum() < had.sum():
        is_new |= copies > 1
    if model.kind.is_timed:
        is_new &= ~np.isin(block.ids, model.check_library().ids.to_pylist())
    return is_new & ~identities.isin(model.roster.anomalies).to_numpy()


def _is_normal(model: Model, more: Dataset, normal_label: Any) -> Array:
    """Choose by the label given, or by the one that was trained on, or else as training does."""
    if normal_label is None and len(more.label_counts()) > 1:
        normal_label = model.normal_label
    if normal_label is not None:
        return more.has_label(normal_label)
    return np.ones(len(more), bool) if model.settings["dirty"] else ~labelled_anomalies(more, {})


def _numbered_on(more: Block, model: Model) -> Block:
    """Where the ids are only positions, go on from the model's, so that each names one record."""
    if model.kind.is_part or more.ids != [str(number) for number in range(1, len(more) + 1)]:
        return more
    ids = model.check_library().ids.to_pylist()
    last = max((int(name) for name in ids if name.isdecimal() and len(name) < 19), default=0)
    return more.changed(id=[str(last + number) for number in range(1, len(more) + 1)])


def _usable(model: Model, block: Block, name: str, is_wanted: Array) -> Block:
    """Drop the bad records here, where a message can give their own numbers."""
    faults = Remarks()
    for chunk in model.adapter.pack_each(model.blocks(Source(name, model.kind.family, [block]))):
        faults.absorb(chunk.remarks, chunk.start + np.arange(len(chunk.block)))
    # All new categories share one feature, so to learn one would excuse every other.
    for at, text in faults.unseen.items():
        faults.errors.setdefault(at, f"{text}, which only training again on all records can learn")
    faults.errors = {at: text for at, text in faults.errors.items() if is_wanted[at]}
    if len(faults.errors) == is_wanted.sum():
        raise InputError(f"{name}: no record can be used{first_fault(faults)}")
    if faults.errors:
        message = f"skipped {len(faults.errors):,} of {len(block):,} new records"
        warnings.warn(message + first_fault(faults), GraphadWarning, stacklevel=4)
    return block.take(np.setdiff1d(np.flatnonzero(is_wanted), list(faults.errors)))
