"""A diagnostic that looks at the test labels during training. It picks no model for anyone."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.metrics import roc_auc_score

from graphad.dataset import block_of
from graphad.evaluation.protocols import Task
from graphad.model.learning import watching
from graphad.model.model import Model

COLUMN = "auroc_best_test_epoch"


@contextmanager
def aurocs_by_epoch(task: Task, is_wanted: bool) -> Iterator[list[float]]:
    """The list fills as a ``dohsc`` or ``do2hsc`` detector is fitted inside the block."""
    found: list[float] = []
    packed: list[Any] = []

    def look(model: Model) -> None:
        packed[:] = packed or [model.adapter.pack_whole(block_of(task.test))]
        scores = model.scores(packed[0])
        found.append(float(roc_auc_score(task.truth[task.labelled], scores[task.labelled])))

    with watching(look if is_wanted else None):
        yield found
