"""Bring a reviewer's verdicts on some data to a model."""

from typing import Any

from graphad.dataset import Dataset, as_dataset, block_of, open_for
from graphad.kinds import KINDS
from graphad.model.model import Model
from graphad.model.updating import check_it_can_update, update_model
from graphad.model.verdicts import Judged, Verdicts
from graphad.readers.verdicts import read_verdicts


def judged_in(data: Dataset, verdicts: Any, part: str = "") -> Judged:
    if verdicts is None:
        return {}
    return read_verdicts(verdicts, data.ids, part + data.name, KINDS[data.kind].is_timed)


def reviewed(model: Model, data: Any, verdicts: Any, **read_options: Any) -> Model:
    check_it_can_update(model)
    records = as_dataset(model.kind, open_for(model, data, **read_options))
    judged = read_verdicts(verdicts, records.ids, records.name, model.kind.is_timed)
    # This refuses records that lack a column which the model needs.
    list(model.blocks(open_for(model, records[list(judged)])))
    return update_model(
        model, Verdicts.of(block_of(records), judged, model.adapter, model.verdicts)
    )
