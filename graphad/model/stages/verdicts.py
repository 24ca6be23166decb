"""The stage that learns from verdicts."""

import warnings
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from graphad.errors import GraphadWarning, listed
from graphad.evidence.likeness import Likeness, Views, view_scales
from graphad.model.embedder import Embedder
from graphad.model.memory.verdicts import Verdicts
from graphad.model.rules import KindRules
from graphad.model.scorer import AnyScorer
from graphad.nn.batching import Packed, concatenated
from graphad.support.arrays import Array
from graphad.support.devices import full_precision

_MOST_COPIES, _MOST_COPIED_SHARE = 5, 0.02


def likeness_points(
    kind: KindRules, embedder: Embedder, records: Packed, reference: Packed
) -> tuple[Tensor, Tensor]:
    """Return the records and then the reference sample as points, and a scale for each column."""
    weights = kind.likeness(embedder.settings)
    views = embedder.views(concatenated([records, reference]), weights)
    reference_views = [view[len(records) :] for view in views]
    return torch.cat(views, 1), view_scales(reference_views, [*weights.values()])


def _ordinary_anomalies(scorer: AnyScorer, verdicts: Verdicts, reference: Packed) -> Array:
    """Return the hashes of the known anomalies that many normal records are copies of.

    Whatever was wrong with such a record is not in the data, so its copies stay normal.
    """
    training = pd.Series(scorer.memory.index.by_row)
    copies = training.value_counts().reindex(verdicts.anomalies, fill_value=0).to_numpy()
    is_ordinary = copies > max(_MOST_COPIES, _MOST_COPIED_SHARE * len(training))
    is_ordinary &= np.isin(verdicts.anomalies, reference.content_hashes())
    if names := list(compress(verdicts.ids, is_ordinary)):
        warnings.warn(
            f"{listed(names)} cannot be told from {copies[is_ordinary].min():,} or more training "
            "records, so that verdict does not mark its copies",
            GraphadWarning,
            stacklevel=2,
        )
    return verdicts.anomalies[is_ordinary]


def learn_verdicts(kind: KindRules, scorer: AnyScorer, verdicts: Verdicts) -> AnyScorer:
    """Give the scorer a likeness, which changes every score, in place of any that it had."""
    scorer, likeness = replace(scorer, likeness=None), Likeness()
    reference = scorer.memory.require_reference_sample()
    ordinary = _ordinary_anomalies(scorer, verdicts, reference)
    judged = np.setdiff1d(verdicts.content_hashes, ordinary)
    is_unjudged = ~np.isin(reference.content_hashes(), judged)
    if is_unjudged.any():
        reference = reference.take(np.flatnonzero(is_unjudged))
    packed = concatenated([verdicts.packed, reference])
    terms = np.column_stack(list(scorer.parts(packed, packed.content_hashes()).values()))
    points, scales = likeness_points(kind, scorer, verdicts.packed, reference)
    with torch.no_grad(), full_precision():
        whitened = torch.cat([encoding.projected.double() for encoding in scorer.encodings(packed)])
    likeness.fit(
        Views(points, whitened, torch.from_numpy(terms).to(scorer.device)),
        scales,
        verdicts.n_anomalies,
        len(verdicts.ids) - verdicts.n_anomalies,
    )
    unknown = np.full_like(scorer.memory.index.scores, np.nan)
    scorer = scorer.with_index(
        scores=unknown, anomalies=verdicts.anomalies[~np.isin(verdicts.anomalies, ordinary)]
    )
    blueprint = scorer.blueprint | {"likeness": list(kind.likeness(scorer.settings))}
    return replace(scorer.with_memory(verdicts=verdicts), blueprint=blueprint, likeness=likeness)
