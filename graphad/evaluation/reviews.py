"""Stand in for a reviewer whose verdicts are the true labels."""

import numpy as np

from graphad.arrays import Array
from graphad.dataset import Dataset, block_of
from graphad.estimator import Detector, model_of
from graphad.model.stages import left_out_scores
from graphad.model.updating import check_it_can_update, learn_verdicts, update_model
from graphad.model.verdicts import Verdicts

REVIEWS_AT_ONCE = 10


def teach(detector: Detector, anomalies: Dataset) -> None:
    check_it_can_update(model := model_of(detector))
    judged = dict.fromkeys(range(len(anomalies)), True)
    detector.model_ = update_model(model, Verdicts.of(block_of(anomalies), judged, model.adapter))


def finds_in(scores: Array, truth: Array, reviews: int) -> int:
    return int(truth[np.argsort(-scores, kind="stable")[:reviews]].sum())


def finds_while_learning(detector: Detector, pile: Dataset, truth: Array, reviews: int) -> int:
    """Review the highest ten that have no verdict, learn from all so far, and go round again."""
    check_it_can_update(model := model_of(detector))
    block, scores, judged = block_of(pile), detector.training_scores_, dict[int, bool]()
    packed = model.adapter.pack_whole(block)
    identities = packed.identities()
    while True:
        waiting = [at for at in np.argsort(-scores, kind="stable").tolist() if at not in judged]
        judged |= {
            at: bool(truth[at]) for at in waiting[: min(REVIEWS_AT_ONCE, reviews - len(judged))]
        }
        if len(judged) >= min(reviews, len(pile)):
            return sum(judged.values())
        taught = learn_verdicts(model, Verdicts.of(block, judged, model.adapter))
        scores = left_out_scores(taught, packed, identities, np.arange(len(packed)))[0]
