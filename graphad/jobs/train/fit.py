"""Fit a model to a data set, for ``train``, ``scan``, ``evaluate`` and the detectors alike."""

from dataclasses import replace

import numpy as np

from graphad.dataset import Dataset
from graphad.jobs.run.settings import all_settings
from graphad.jobs.train.labels import labelled_anomalies
from graphad.kinds import KINDS
from graphad.model.adapter import Chunk
from graphad.model.fitting import Examples, fit_model
from graphad.model.memory.verdicts import Judged
from graphad.model.model import Model
from graphad.model.settings import Values, refuse_idle, seed_of, with_preset_method
from graphad.model.stages.encoder import Observer
from graphad.support.parallel import Workers


def fit_dataset(
    data: Dataset,
    parameters: Values,
    judged: Judged,
    workers: Workers,
    observer: Observer | None = None,
) -> tuple[Model, Chunk]:
    """Return a model, and the records as they were packed for it.

    ``parameters`` are all of a detector's settings, as its user gave them.
    """
    kind, read_options = KINDS[data.kind], data.source().read_options
    settings = with_preset_method(all_settings(kind, parameters))
    settings["random_state"] = seed_of(settings["random_state"])
    refuse_idle(kind.idle_settings(settings) | kind.unread_settings(settings, read_options))
    # A pile is ranked by its records alone, so that its labels can judge the ranking.
    is_dirty = settings["dirty"]
    is_anomaly = np.zeros(len(data), bool) if is_dirty else labelled_anomalies(data, judged)
    examples = Examples(data.name, data.block, read_options, judged, is_anomaly)
    model, training = fit_model(kind, examples, settings, workers, observer=observer)
    labels = data.label_counts()
    if len(labels) == 1 and not is_dirty:
        model = with_normal_label(model, *labels)
    return model, training.chunk


def with_normal_label(model: Model, label: str | None) -> Model:
    """Remember the label that the records were chosen by, if the model can ever be updated."""
    return replace(model, normal_label=label) if model.settings["keep_reference"] else model
