"""Add more normal records to a model."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from graphad.arrays import Array
from graphad.dataset import Dataset, as_dataset, block_of
from graphad.errors import GraphadError, GraphadWarning, InputError
from graphad.labels import labelled_anomalies
from graphad.model.adapter import Remarks
from graphad.model.fitting import fit_model
from graphad.model.model import Model
from graphad.model.training_set import first_fault
from graphad.readers.blocks import Block
from graphad.reading import open_for


def check_it_can_add(model: Model, name: object = "the model") -> None:
    if not model.kind.keeps_records:
        cause = f"a model of {model.kind.plural} learns only from verdicts; give some, or train"
    elif not model.settings["keep_reference"]:
        cause = "it was trained with --no-reference, so it kept no records; train"
    elif not model.whitens:
        cause = "it was saved by an earlier release, which kept no sums; train"
    else:
        return
    raise GraphadError(f"{name} cannot take more normal records: {cause} again on all of them")


def with_more(
    model: Model,
    data: Any,
    run_settings: dict[str, Any],
    normal_label: Any = None,
    **read_options: Any,
) -> Model:
    """Make the model that training on its own records and on ``data`` would, with its verdicts.

    ``run_settings`` are those that a model file does not hold.
    """
    check_it_can_add(model)
    more = as_dataset(model.kind, open_for(model, data, **read_options))
    kept = model.kind.kept_records(model)
    is_normal = _is_normal(model, more, normal_label)
    added = _usable(model, _numbered_on(block_of(more), kept), more.name, is_normal)
    block, settings = Block.join([kept, added]), {**model.settings, **run_settings}
    no_anomalies = np.zeros(len(block), bool)
    refitted, _ = fit_model(
        model.kind, more.name, block, settings, model.reading, {}, no_anomalies, earlier=model
    )
    return replace(refitted, normal_label=model.normal_label)


def _is_normal(model: Model, more: Dataset, normal_label: Any) -> Array:
    """Choose by the label given, or by the one that was trained on, or else as training does."""
    if normal_label is None and len(more.label_counts()) > 1:
        normal_label = model.normal_label
    if normal_label is not None:
        return more.has_label(normal_label)
    return np.ones(len(more), bool) if model.settings["dirty"] else ~labelled_anomalies(more, {})


def _numbered_on(more: Block, kept: Block) -> Block:
    """Where the ids are only positions, go on from the model's, so that each names one record."""
    if more.ids != [str(number) for number in range(1, len(more) + 1)]:
        return more
    last = max((int(name) for name in kept.ids if name.isdecimal() and len(name) < 19), default=0)
    return more.changed(id=[str(last + number) for number in range(1, len(more) + 1)])


def _usable(model: Model, block: Block, name: str, is_wanted: Array) -> Block:
    """Drop the bad records here, where a message can give their own numbers."""
    faults = Remarks()
    for chunk in model.adapter.pack_all(block):
        faults.absorb(chunk.remarks, chunk.start + np.arange(len(chunk.block)))
    if len(faults.errors) == len(block):
        raise InputError(f"{name}: no record can be used{first_fault(faults)}")
    if faults.errors:
        message = f"skipped {len(faults.errors):,} of {len(block):,} new records"
        warnings.warn(message + first_fault(faults), GraphadWarning, stacklevel=4)
    return block.take(np.setdiff1d(np.flatnonzero(is_wanted), list(faults.errors)))
