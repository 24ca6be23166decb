"""Teach a model verdicts or more normal records."""

from dataclasses import replace
from typing import Any

from graphad.dataset import Dataset
from graphad.errors import NoCasesError, SettingError
from graphad.jobs.read import open_for
from graphad.jobs.run.context import start_run
from graphad.jobs.run.models import GivenModel, OpenModel
from graphad.jobs.update.adding import check_it_can_add, with_more
from graphad.jobs.verdicts import judged_in
from graphad.model.describing import describe
from graphad.model.file.saving import write_model_file
from graphad.model.memory.verdicts import Verdicts
from graphad.model.model import Model
from graphad.model.settings import RUN_SETTINGS
from graphad.model.updating import check_it_can_update, update_model
from graphad.support.files import Location
from graphad.support.parallel import Workers


def update(
    model: GivenModel,
    data: Any,
    output: Location,
    *,
    verdicts: Any = None,
    normal_label: Any = None,
    workers: int | None = None,
    device: str | None = None,
    verbose: bool = False,
    **read_options: Any,
) -> dict[str, Any]:
    """Do what ``graphad update`` does, and return a summary with the new model's ``description``.

    Parameters
    ----------
    model
        A fitted detector, or its file. It stays as it is.
    output
        The model file to write.
    verdicts
        On some of ``data``, as for ``Detector.updated``. Without them, all is added as normal.
    normal_label
        Add only the records with this label.
    read_options
        As for ``graphad.read``.
    """
    if verdicts is not None and normal_label is not None:
        raise SettingError("--normal-label chooses records to add, and --verdicts adds none")
    opened = OpenModel.of(model, device)
    inputs, options = [model, data, verdicts], opened.read_options(read_options)
    with start_run(inputs, [], options, model_output=output, workers=workers) as run:
        parameters: dict[str, Any] = opened.parameters | {"verbose": verbose, "n_jobs": workers}
        opened = replace(opened, parameters=parameters)
        new = updated_model(opened, data, verdicts, normal_label, **read_options)
        write_model_file(output, new, parameters)
        return run.finish({"description": describe(new, parameters["false_alarm_rate"])})


def updated_model(
    opened: OpenModel, data: Any, verdicts: Any, normal_label: Any = None, **read_options: Any
) -> Model:
    """Make a model that has learned the verdicts on ``data``, or without any, ``data`` itself."""
    model, name = opened.model, opened.path or "the model"
    if verdicts is None:
        check_it_can_add(model, name)
    else:
        check_it_can_update(model, name)
    try:
        records = Dataset.of(model.kind, open_for(model, data, **read_options))
    except NoCasesError as error:
        if verdicts is not None:
            raise
        return replace(model, adapter=model.adapter.remembering_too(error.samples))
    if verdicts is None:
        settings = {name: opened.parameters.get(name) for name in RUN_SETTINGS}
        settings["device"] = opened.device
        return with_more(model, records, settings, Workers(settings["n_jobs"]), normal_label)
    if not (judged := judged_in(records, verdicts)):
        return model
    # This refuses records that lack a column which the model needs.
    list(model.blocks(open_for(model, records[list(judged)])))
    all_verdicts = Verdicts.of(records.block, judged, model.adapter, model.memory.verdicts)
    return update_model(model, all_verdicts)
