"""The stage that learns from verdicts, and the update that reruns it on a finished model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from graphad.arrays import positions_in
from graphad.errors import GraphadError
from graphad.evidence.likeness import Likeness, view_scales
from graphad.model import stages
from graphad.model.model import Model
from graphad.model.verdicts import Verdicts
from graphad.nn.batching import Packed


def why_it_cannot_update(model: Model) -> str | None:
    if not model.settings["keep_reference"]:
        return "it was trained with --no-reference, so it kept no records to calibrate again on"
    if model.typical is None:
        return "it was saved by an earlier release, which kept no records to calibrate again on"
    return None


def check_it_can_update(model: Model, name: object = "the model") -> None:
    if reason := why_it_cannot_update(model):
        raise GraphadError(f"{name} cannot learn from verdicts: {reason}; train it again")


def likeness_points(model: Model, records: Packed, typical: Packed) -> tuple[Tensor, Tensor]:
    """The records and then the typical ones as points, and a scale for each column."""
    weights = model.likeness_weights
    views = model.views(type(typical).concatenate([records, typical]), weights)
    return torch.cat(views, 1), view_scales([v[len(records) :] for v in views], [*weights.values()])


def learn_verdicts(model: Model, verdicts: Verdicts) -> Model:
    """Give the model a likeness, which changes every score, in place of any that it had."""
    model, likeness = replace(model, likeness=None), Likeness()
    is_unjudged = ~np.isin(model.typical.identities(), verdicts.identities)
    typical = model.typical.take(np.flatnonzero(is_unjudged | ~is_unjudged.any()))
    packed = type(typical).concatenate([verdicts.packed, typical])
    terms = np.column_stack(list(model.parts(packed, packed.identities()).values()))
    likeness.fit(
        *likeness_points(model, verdicts.packed, typical),
        torch.from_numpy(terms).to(model.device),
        verdicts.n_anomalies,
        len(verdicts.ids) - verdicts.n_anomalies,
    )
    unknown = np.full_like(model.roster.scores, np.nan)
    roster = replace(model.roster, scores=unknown, anomalies=verdicts.anomalies)
    blueprint = model.blueprint | {"likeness": list(model.likeness_weights)}
    return replace(model, blueprint=blueprint, likeness=likeness, verdicts=verdicts, roster=roster)


def update_model(model: Model, verdicts: Verdicts) -> Model:
    """The network and the evidence stay. The records that the model kept are scored again."""
    return recalibrate_on_kept(learn_verdicts(model, verdicts))


def recalibrate_on_kept(model: Model) -> Model:
    """Calibrate on the records that the model kept, less the known anomalies."""
    kept = model.held_out.identities()
    if not model.settings["dirty"]:
        stages.check_some_are_open(is_open := ~np.isin(kept, model.roster.anomalies))
        terms = {name: values[is_open] for name, values in model.held_out_terms.items()}
        return stages.calibrate(model, model.held_out.take(np.flatnonzero(is_open)), terms)
    scores = stages.left_out_scores(model, model.held_out, kept, np.arange(len(kept)))
    places = positions_in(kept, model.roster.by_row)
    by_row = np.where(places >= 0, scores[0, places], np.nan)
    model = replace(model, roster=replace(model.roster, scores=by_row))
    # Only a common record is kept more than once.
    is_common = pd.Series(kept).duplicated(keep=False).to_numpy()
    known = places[places >= 0]
    return stages.estimate_calibration(model, scores[:, known], kept[known], is_common[known])
