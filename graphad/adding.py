"""Add more normal records to a model."""

import warnings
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


def with_more(model: Model, data: Any, run_settings: dict[str, Any], **read_options: Any) -> Model:
    """Make the model that training on its own records and on ``data`` would, with its verdicts.

    ``run_settings`` are those that a model file does not hold.
    """
    check_it_can_add(model)
    more = as_dataset(model.kind, open_for(model, data, **read_options))
    is_anomaly = np.zeros(len(more), bool)
    if not model.settings["dirty"]:
        is_anomaly = labelled_anomalies(more, {})
    block = Block.join([model.kind.kept_records(model), _usable(model, more, ~is_anomaly)])
    is_anomaly = np.zeros(len(block), bool)
    settings = {**model.settings, **run_settings}
    refitted, _ = fit_model(
        model.kind, more.name, block, settings, model.reading, {}, is_anomaly, earlier=model
    )
    return refitted


def _usable(model: Model, more: Dataset, is_wanted: Array) -> Block:
    """Drop the bad records here, where a message can give their own numbers."""
    block, faults = block_of(more), Remarks()
    for chunk in model.adapter.pack_all(block):
        faults.absorb(chunk.remarks, chunk.start + np.arange(len(chunk.block)))
    if len(faults.errors) == len(block):
        raise InputError(f"{more.name}: no record can be used{first_fault(faults)}")
    if faults.errors:
        message = f"skipped {len(faults.errors):,} of {len(block):,} new records"
        warnings.warn(message + first_fault(faults), GraphadWarning, stacklevel=4)
    return block.take(np.setdiff1d(np.flatnonzero(is_wanted), list(faults.errors)))
