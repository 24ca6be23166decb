"""A diagnostic that looks at the test labels during training. It picks no model for anyone."""

import copy
import math
from dataclasses import replace

import torch
from sklearn.metrics import roc_auc_score

from graphad.detectors import Detector
from graphad.evaluation.protocols import Task
from graphad.jobs.train.fit import fit_dataset
from graphad.model.memory import Memory
from graphad.model.memory.index import HashIndex
from graphad.model.scorer import Scorer, new_head
from graphad.model.stages.encoder import Step
from graphad.nn.batching import Packed
from graphad.support.parallel import Workers

COLUMN = "auroc_best_test_epoch"
_MOST_SNAPSHOTS = 50


def fit_and_peek(detector: Detector, task: Task) -> list[float]:
    """Fit a detector, and return its test AUROC after each epoch, or after 50 spread evenly.

    Only the stages that train a boundary are looked at.
    """
    aurocs: list[float] = []
    tested: list[Packed] = []

    def peek(step: Step) -> None:
        epochs_apart = math.ceil(step.n_steps / (step.per_epoch * _MOST_SNAPSHOTS))
        steps_apart = min(epochs_apart * step.per_epoch, step.n_steps)
        if step.stage == "pretraining" or step.number % steps_apart:
            return
        if not tested:
            tested.append(step.adapter.pack_whole(task.test.block))
        with torch.random.fork_rng([]):
            scores = _snapshot(step).scores(tested[0])
        aurocs.append(float(roc_auc_score(task.truth[task.labelled], scores[task.labelled])))

    workers = Workers(detector.n_jobs)
    detector.model_, _ = fit_dataset(task.train, detector.get_params(), {}, workers, peek)
    return aurocs


@torch.no_grad()
def _snapshot(step: Step) -> Scorer:
    """Freeze a copy of the network as it is now, and fit a head to it."""
    network = copy.deepcopy(step.embedder.network)
    head = new_head(step.embedder.blueprint).to(step.embedder.device).double()
    network.fit_norms(step.records)
    network.freeze()
    network.fit_projection(step.records)
    head.fit(map(network, step.records))
    embedder = replace(step.embedder, network=network)
    return Scorer(**vars(embedder), head=head, memory=Memory(HashIndex()))
