"""The files that an evaluation writes: its runs, from which it resumes, and its splits."""

import csv
import os
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from graphad.errors import InputError, SettingError
from graphad.evaluation.protocols import Task
from graphad.support.files import Location, replacing
from graphad.support.spreadsheets import guarded

_RUN_KEY = ["dataset", "protocol", "method", "normal", "seed", "setup"]
_SPLIT_TEXTS = ["dataset", "protocol", "normal", "id", "role"]
# Every run has these, though a method without a threshold has no value for them.
_MAY_BE_BLANK = ("f1", "false_alarm_rate")


def _held(path: Location | None, texts: list[str], noun: str) -> pd.DataFrame:
    """Read what the file holds already, and refuse any other sort of file."""
    if str(path) == "-":
        raise SettingError(f"the table of {noun} is added to as it grows, so name a file for it")
    if path is None or not os.path.isfile(path) or not os.path.getsize(path):
        return pd.DataFrame()
    try:
        frame = pd.read_csv(path, converters=dict.fromkeys(texts, str))
    except ValueError:
        frame = pd.DataFrame()
    if not set(texts) <= set(frame):
        raise InputError(f"{path}: this is not a table of {noun}; name another file")
    return frame


def _write(path: Location, frame: pd.DataFrame) -> None:
    with replacing(path) as temporary:
        frame.to_csv(temporary, index=False, quoting=csv.QUOTE_NONNUMERIC)


class Journal:
    """The runs made so far, on disk if there is a path."""

    def __init__(self, path: Location | None) -> None:
        self._path, self._rows = path, _held(path, _RUN_KEY, "evaluations").to_dict("records")

    def find(self, wanted: dict[str, Any]) -> dict[str, Any] | None:
        """Return the run as it was made, without the columns that only other runs have."""
        key = [guarded(str(wanted[name])) for name in _RUN_KEY]
        row = next((row for row in self._rows if [row[name] for name in _RUN_KEY] == key), None)
        return row and {
            # A column with blanks is read as floats.
            name: int(value) if name.startswith(("n_", "finds")) else value
            for name, value in row.items()
            if name in _MAY_BE_BLANK or not pd.isna(value)
        }

    def add(self, row: dict[str, Any]) -> None:
        if self._path is not None:
            self._rows.append(row | {name: guarded(str(row[name])) for name in _RUN_KEY})
            _write(self._path, pd.DataFrame(self._rows))


def export_splits(
    path: Location, dataset: str, protocol: str, ids: list[str], tasks: Iterable[Task]
) -> None:
    """Write a row for each record of each task. Other data sets, protocols and classes stay."""
    earlier, names = _held(path, _SPLIT_TEXTS, "splits"), np.array([*map(guarded, ids)], object)
    shared = {"dataset": guarded(dataset), "protocol": protocol}
    parts = [
        pd.DataFrame(
            shared
            | {"normal": guarded(task.normal), "seed": task.seed, "role": role}
            | {"row": rows + 1, "id": names[rows], "is_anomaly": task.row_truth[rows]}
        )
        for task in tasks
        for role, rows in task.rows.items()
        if len(rows)
    ]
    table, key = pd.concat(parts), ["dataset", "protocol", "normal"]
    if len(earlier):
        is_replaced = earlier.set_index(key).index.isin(table.set_index(key).index)
        table = pd.concat([earlier[~is_replaced], table])
    _write(path, table)
