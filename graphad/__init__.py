"""Graph-first anomaly detection: learn what normal looks like, and rank what is new.

Names load on first use, so that the command line starts without torch or DGL.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graphad import nn as nn
    from graphad import plot as plot
    from graphad.chemistry.comparing import compare as compare
    from graphad.chemistry.picking import pick as pick
    from graphad.dataset import Dataset as Dataset
    from graphad.detectors import GraphDetector as GraphDetector
    from graphad.detectors import ImageDetector as ImageDetector
    from graphad.detectors import MoleculeDetector as MoleculeDetector
    from graphad.detectors import NodeDetector as NodeDetector
    from graphad.detectors import TableDetector as TableDetector
    from graphad.detectors import WindowDetector as WindowDetector
    from graphad.detectors import load_model as load_model
    from graphad.errors import GraphadError as GraphadError
    from graphad.errors import GraphadWarning as GraphadWarning
    from graphad.estimator import Detector as Detector
    from graphad.evaluation.metrics import auroc_scorer as auroc_scorer
    from graphad.evaluation.runs import evaluate as evaluate
    from graphad.evaluation.runs import summarise as summarise
    from graphad.model.explanation import Explanation as Explanation
    from graphad.pretraining.job import pretrain as pretrain
    from graphad.reading import read as read
    from graphad.report.page import write_report as write_report
    from graphad.scanning import scan as scan
    from graphad.screening.job import screen as screen

__version__ = "0.1.0"

_HOMES = {
    "Dataset": "dataset",
    "Detector": "estimator",
    "Explanation": "model.explanation",
    "GraphDetector": "detectors",
    "GraphadError": "errors",
    "GraphadWarning": "errors",
    "ImageDetector": "detectors",
    "MoleculeDetector": "detectors",
    "NodeDetector": "detectors",
    "TableDetector": "detectors",
    "WindowDetector": "detectors",
    "auroc_scorer": "evaluation.metrics",
    "compare": "chemistry.comparing",
    "evaluate": "evaluation.runs",
    "load_model": "detectors",
    "pick": "chemistry.picking",
    "pretrain": "pretraining.job",
    "read": "reading",
    "scan": "scanning",
    "screen": "screening.job",
    "summarise": "evaluation.runs",
    "write_report": "report.page",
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
