"""Teach a finished model verdicts, and calibrate it again."""

from dataclasses import replace

import numpy as np
import pandas as pd

from graphad.errors import GraphadError
from graphad.model.dirty.calibrating import estimate_calibration
from graphad.model.memory.verdicts import Verdicts
from graphad.model.model import Model
from graphad.model.stages.calibrating import calibrate
from graphad.model.stages.left_out import left_out_scores
from graphad.model.stages.splitting import check_some_are_open
from graphad.model.stages.verdicts import learn_verdicts
from graphad.nn.batching import Packed
from graphad.support.arrays import positions_in


def why_it_cannot_update(model: Model) -> str | None:
    if not model.settings["keep_reference"]:
        return "it was trained with --no-reference, so it kept no records to calibrate again on"
    if model.memory.reference_sample is None:
        return "it was saved by an earlier release, which kept no records to calibrate again on"
    return None


def check_it_can_update(model: Model, name: object = "the model") -> None:
    if reason := why_it_cannot_update(model):
        raise GraphadError(f"{name} cannot learn from verdicts: {reason}; train it again")


def update_model(model: Model, verdicts: Verdicts) -> Model:
    """Learn from verdicts and calibrate again. The network and the head stay as they are."""
    return recalibrate_on_kept(learn_verdicts(model.kind, model, verdicts))


def recalibrate_on_kept(model: Model) -> Model:
    """Calibrate on the records that the model kept, less the known anomalies."""
    kept = model.memory.require_held_out()
    if model.settings["dirty"]:
        return _estimated_again(model, kept)
    is_known = model.mark_known_anomalies(kept)
    is_open = np.ones(len(kept), bool) if is_known is None else ~is_known.cpu().numpy()
    check_some_are_open(is_open)
    terms = {name: values[is_open] for name, values in model.memory.held_out_terms.items()}
    model, scores = calibrate(model, kept.take(np.flatnonzero(is_open)), terms)
    return replace(model, calibration=replace(model.calibration, scores=scores))


def _estimated_again(model: Model, kept: Packed) -> Model:
    hashes = kept.content_hashes()
    scores = left_out_scores(model, kept, hashes, np.arange(len(kept)))
    places = positions_in(hashes, model.memory.index.by_row)
    model = model.with_index(scores=np.where(places >= 0, scores[0, places], np.nan))
    # Only a common record is kept more than once.
    is_common = pd.Series(hashes).duplicated(keep=False).to_numpy()
    known = places[places >= 0]
    calibration, n_normal = estimate_calibration(
        model, scores[:, known], hashes[known], is_common[known]
    )
    counts = {**model.counts, "normal": round(model.counts["fitted"] * n_normal / len(known))}
    return replace(model, calibration=calibration, counts=counts)
