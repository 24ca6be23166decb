"""Bring a reviewer's verdicts on some data to a model."""

from typing import Any

from graphad.dataset import Dataset, as_dataset, block_of
from graphad.kinds import KINDS
from graphad.model.model import Model
from graphad.model.updating import check_it_can_update, update_model
from graphad.model.verdicts import Judged, Verdicts
from graphad.readers.verdicts import read_verdicts
from graphad.reading import open_for


def judged_in(data: Dataset, verdicts: Any, part: str = "") -> Judged:
    return {} if verdicts is None else _matched(data, verdicts, part)


def _matched(data: Dataset, verdicts: Any, part: str = "") -> Judged:
    kind = KINDS[data.kind]
    sides = kind.sides(block_of(data).samples)
    return read_verdicts(verdicts, data.ids, part + data.name, kind.is_timed, sides)


def reviewed(model: Model, data: Any, verdicts: Any, **read_options: Any) -> Model:
    check_it_can_update(model)
    records = as_dataset(model.kind, open_for(model, data, **read_options))
    judged = _matched(records, verdicts)
    # This refuses records that lack a column which the model needs.
    list(model.blocks(open_for(model, records[list(judged)])))
    return update_model(
        model, Verdicts.of(block_of(records), judged, model.adapter, model.verdicts)
    )
