"""Train a model on an input, and save it."""

from typing import Any

import numpy as np

from graphad.dataset import Dataset
from graphad.jobs.read import open_records
from graphad.jobs.run.context import start_run
from graphad.jobs.run.settings import all_settings, split_options, with_config
from graphad.jobs.train.fit import fit_dataset, with_normal_label
from graphad.jobs.verdicts import judged_in
from graphad.model.describing import describe
from graphad.model.file.saving import write_model_file
from graphad.model.memory.verdicts import Judged
from graphad.support.files import Location
from graphad.support.text import as_text


def train(
    data: Any,
    output: Location,
    *,
    normal_label: Any = None,
    verdicts: Any = None,
    config: Location | None = None,
    workers: int | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Do what ``graphad train`` does, and return a summary with the model's ``description``.

    Parameters
    ----------
    output
        The model file to write.
    normal_label
        Train on the records with this label only.
    verdicts
        On some of the records, as for ``Detector.updated``.
    config
        A TOML file of settings. Those in ``options`` win.
    options
        Those of ``graphad.read``, and the settings of a detector for this kind of data.
    """
    read_options, given = split_options(with_config(config, options))
    inputs = [data, verdicts, config, given.get("pretrained")]
    with start_run(inputs, [], read_options, model_output=output, workers=workers) as run:
        kind, source = open_records(data, read_options)
        records, parameters = Dataset.of(kind, source), all_settings(kind, given)
        judged = judged_in(records, verdicts)
        if normal_label is not None:
            records, judged = _with_label(records, normal_label, judged)
        model, _ = fit_dataset(records, parameters, judged, run.workers_for(parameters))
        if normal_label is not None:
            model = with_normal_label(model, as_text(normal_label))
        write_model_file(output, model, parameters)
        rate = parameters["false_alarm_rate"]
        # This warns if too few records stand behind the threshold.
        model.calibration.level(rate)
        return run.finish({"input": records.facts, "description": describe(model, rate)})


def _with_label(records: Dataset, label: Any, judged: Judged) -> tuple[Dataset, Judged]:
    """Keep the records that have this label or a verdict, and number the verdicts anew."""
    kept = sorted({*np.flatnonzero(records.has_label(label)).tolist(), *judged})
    renumbered = {at: judged[row] for at, row in enumerate(kept) if row in judged}
    return records[kept].without_labels(), renumbered
