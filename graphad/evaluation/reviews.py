"""Stand in for a reviewer whose verdicts are the true labels."""

import numpy as np

from graphad.dataset import Dataset
from graphad.detectors import Detector
from graphad.jobs.run.models import OpenModel
from graphad.model.memory.verdicts import Verdicts
from graphad.model.stages.left_out import left_out_scores
from graphad.model.stages.verdicts import learn_verdicts
from graphad.model.updating import check_it_can_update, update_model
from graphad.support.arrays import Array

REVIEWS_AT_ONCE = 10


def teach(detector: Detector, anomalies: Dataset) -> None:
    model = OpenModel.of(detector, None).model
    check_it_can_update(model)
    judged = dict.fromkeys(range(len(anomalies)), True)
    detector.model_ = update_model(model, Verdicts.of(anomalies.block, judged, model.adapter))


def finds_in(scores: Array, truth: Array, reviews: int) -> int:
    return int(truth[np.argsort(-scores, kind="stable")[:reviews]].sum())


def finds_while_learning(detector: Detector, pile: Dataset, truth: Array, reviews: int) -> int:
    """Count the anomalies found by a reviewer whose verdicts the detector learns from.

    Each round reviews the highest ten that have no verdict, and learns from all verdicts so far.
    """
    model = OpenModel.of(detector, None).model
    check_it_can_update(model)
    block, scores, judged = pile.block, detector.training_scores_, dict[int, bool]()
    packed = model.adapter.pack_whole(block)
    content_hashes = packed.content_hashes()
    while True:
        waiting = [at for at in np.argsort(-scores, kind="stable").tolist() if at not in judged]
        n_next = min(REVIEWS_AT_ONCE, reviews - len(judged))
        judged |= {at: bool(truth[at]) for at in waiting[:n_next]}
        if len(judged) >= min(reviews, len(pile)):
            return sum(judged.values())
        taught = learn_verdicts(model.kind, model, Verdicts.of(block, judged, model.adapter))
        scores = left_out_scores(taught, packed, content_hashes, np.arange(len(packed)))[0]
