"""Graph-first anomaly detection: learn what normal looks like, and rank what is new.

Names load on first use, so that the command line starts without torch or DGL.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graphad import nn as nn
    from graphad import plot as plot
    from graphad.dataset import Dataset as Dataset
    from graphad.detectors import CaseDetector as CaseDetector
    from graphad.detectors import Detector as Detector
    from graphad.detectors import GraphDetector as GraphDetector
    from graphad.detectors import ImageDetector as ImageDetector
    from graphad.detectors import MoleculeDetector as MoleculeDetector
    from graphad.detectors import NodeDetector as NodeDetector
    from graphad.detectors import TableDetector as TableDetector
    from graphad.detectors import WindowDetector as WindowDetector
    from graphad.detectors import load_model as load_model
    from graphad.errors import GraphadError as GraphadError
    from graphad.errors import GraphadWarning as GraphadWarning
    from graphad.evaluation.metrics import auroc_scorer as auroc_scorer
    from graphad.evaluation.runs import evaluate as evaluate
    from graphad.evaluation.runs import evaluate_all as evaluate_all
    from graphad.evaluation.runs import summarise as summarise
    from graphad.jobs.compare.job import compare as compare
    from graphad.jobs.embed import embed as embed
    from graphad.jobs.explain import write_report as write_report
    from graphad.jobs.inspect.job import inspect as inspect
    from graphad.jobs.pick.job import pick as pick
    from graphad.jobs.pretrain.job import pretrain as pretrain
    from graphad.jobs.read import read as read
    from graphad.jobs.scan.job import scan as scan
    from graphad.jobs.score.job import screen as screen
    from graphad.jobs.train.job import train as train
    from graphad.jobs.update.job import update as update
    from graphad.kinds.shared.explanation import Explanation as Explanation

__version__ = "0.2.0"

_HOMES = {
    "CaseDetector": "detectors",
    "Dataset": "dataset",
    "Detector": "detectors",
    "Explanation": "kinds.shared.explanation",
    "GraphDetector": "detectors",
    "GraphadError": "errors",
    "GraphadWarning": "errors",
    "ImageDetector": "detectors",
    "MoleculeDetector": "detectors",
    "NodeDetector": "detectors",
    "TableDetector": "detectors",
    "WindowDetector": "detectors",
    "auroc_scorer": "evaluation.metrics",
    "compare": "jobs.compare.job",
    "embed": "jobs.embed",
    "evaluate": "evaluation.runs",
    "evaluate_all": "evaluation.runs",
    "inspect": "jobs.inspect.job",
    "load_model": "detectors",
    "pick": "jobs.pick.job",
    "pretrain": "jobs.pretrain.job",
    "read": "jobs.read",
    "scan": "jobs.scan.job",
    "screen": "jobs.score.job",
    "summarise": "evaluation.runs",
    "train": "jobs.train.job",
    "update": "jobs.update.job",
    "write_report": "jobs.explain",
}
__all__ = [*_HOMES, "nn", "plot"]


def __getattr__(name: str) -> Any:
    if name in ("nn", "plot"):
        return importlib.import_module(f"graphad.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'graphad' has no attribute {name!r}")
    return getattr(importlib.import_module(f"graphad.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
