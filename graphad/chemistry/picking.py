"""Choose compounds that are novel or familiar, unlike each other, and not junk."""

import os
import time
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphad.chemistry import filters as usual
from graphad.chemistry.diversity import Candidates
from graphad.chemistry.filters import REMOVED_BY, FilteringAdapter, Filters, Range
from graphad.detectors import load_model
from graphad.errors import GraphadWarning, InputError, SettingError
from graphad.estimator import Detector, model_of
from graphad.files import is_path
from graphad.model.model import Model
from graphad.model.results import TRAINED_ON, as_frame
from graphad.outputs import check_outputs
from graphad.processes import using_workers
from graphad.readers.blocks import Block
from graphad.readers.source import ReadOptions
from graphad.readers.tables.delimited import SMILES_SUFFIXES
from graphad.screening import ranking
from graphad.screening.inputs import Inputs
from graphad.screening.options import check_options
from graphad.screening.workers import LocalWorkers
from graphad.screening.writers import check_format, is_sdf, write_results

MAX_PICKS = 100_000
_MOST_CANDIDATES, _MOST_CANDIDATE_BYTES = 500_000, 200_000_000
# Up to this many, every candidate is put to every filter, so that the counts are complete.
_FEW_CANDIDATES = 2_000
# Familiar compounds lie close together, and MaxMin's limit would leave few of them.
_LEAST_LIMITS = {"novel": 0.0, "familiar": 0.4}


def pick(
    model: Detector | str | os.PathLike[str],
    data: Any,
    n: int,
    *,
    prefer: str = "novel",
    output: str | os.PathLike[str] | None = None,
    weight_range: Range | None = usual.USUAL_WEIGHT,
    logp_range: Range | None = usual.USUAL_LOGP,
    elements: Sequence[str] | None = usual.USUAL_ELEMENTS,
    alerts: Sequence[str] | None = usual.USUAL_ALERTS,
    allow_owned: bool = False,
    max_similarity: float | None = None,
    nearest: bool = False,
    limit: int | None = None,
    workers: int | None = None,
    device: str = "auto",
    verbatim: bool = False,
    verbose: bool = False,
    **read_options: Any,
) -> pd.DataFrame:
    """Do what ``graphad pick`` does. Return ``score``'s columns, in the order chosen.

    The frame's ``attrs["summary"]`` says what each filter removed.

    Parameters
    ----------
    prefer : {"novel", "familiar"}
        Take the highest scores first, or the lowest.
    weight_range, logp_range, elements, alerts
        The filters. ``alerts`` names RDKit's catalogues, and None switches a filter off.
    allow_owned
        Let compounds of the training data be picked.
    max_similarity
        The most Tanimoto similarity between two picks. By default a little over MaxMin's.
    output, nearest, limit, workers, verbatim, read_options
        As for ``graphad.screen``. An ``output`` of ``-`` is standard output.
    """
    started, filters = time.perf_counter(), Filters(weight_range, logp_range, elements, alerts)
    _check(n, prefer, max_similarity)
    check_options(None, None, limit=limit, workers=workers)
    detector = model if isinstance(model, Detector) else load_model(model, device)
    fitted = model_of(detector)
    if fitted.kind.family != "molecules":
        raise InputError(f"pick chooses molecules, and the model is for {fitted.kind.plural}")
    if nearest:
        fitted.check_library()
    check_outputs([output], [model, data], ReadOptions(family="molecules", **read_options))
    if target := None if output in (None, "-") else Path(str(output)):
        check_format(target, "molecules", also_not=SMILES_SUFFIXES)

    adapter = FilteringAdapter(**vars(fitted.adapter), filters=filters)
    inputs = Inputs(
        replace(fitted, adapter=adapter), [data], read_options, limit, is_sdf(target), verbose
    )
    counts, removed = ranking.Counts(), Counter[str]()
    level = fitted.calibration.attainable(detector.false_alarm_rate)
    with using_workers(workers), closing(LocalWorkers(inputs.model)) as pool:
        tables = (_marked(table, allow_owned) for _, table in inputs.scored(pool, {}))
        best = _best(ranking.flagged(tables, fitted.calibration, level, counts), prefer, removed)
    if not counts.scored:
        name = data if is_path(data) else "the input"
        raise InputError(
            f"{name}: none of {counts.read:,} records can be scored; {counts.first_error}"
        )

    candidates = Candidates(best["smiles"].combine_chunks(), adapter.standard, filters)
    with using_workers(workers):
        taken, similarity = _choose(candidates, int(n), prefer, max_similarity)
    table = best.take(np.array(taken, int))
    table = _with_nearest(fitted, table) if nearest else table
    if output is not None:
        write_results([table], target, verbatim)
    descriptions, removed = filters.descriptions(), removed + candidates.removals
    summary = {
        **{name: getattr(counts, name) for name in ("read", "scored", "failed", "first_error")},
        "removed": {
            name: removed[name] for name in descriptions if name != "owned" or not allow_owned
        },
        "filters": descriptions,
        "candidates": len(candidates),
        "examined": candidates.removals.total(),
        "picked": len(taken),
        "max_similarity": similarity,
        "input": inputs.facts,
        "seconds": round(time.perf_counter() - started, 3),
    }
    if len(taken) < n:
        message = (
            f"only {len(taken):,} of the {counts.read:,} candidates qualify, fewer than the {n:,} "
            "asked for; loosen the filters" + " or --max-similarity" * (max_similarity is not None)
        )
        warnings.warn(message, GraphadWarning, stacklevel=2)
    frame = as_frame(table.select([name for name in table.column_names if name[0] != "\0"]), None)
    if isinstance(data, pd.DataFrame | pd.Series):
        frame.index = data.index[frame["row"] - 1]
    frame.attrs["summary"] = summary
    return frame


def _check(n: Any, prefer: str, max_similarity: Any) -> None:
    if not isinstance(n, int | np.integer) or not 1 <= n <= MAX_PICKS:
        raise SettingError(f"n must be a whole number from 1 to {MAX_PICKS:,}, not {n!r}")
    if prefer not in _LEAST_LIMITS:
        raise SettingError(f"prefer must be 'novel' or 'familiar', not {prefer!r}")
    if max_similarity is not None and not (
        isinstance(max_similarity, float | int) and 0 <= max_similarity <= 1
    ):
        raise SettingError(f"max_similarity must be from 0 to 1, not {max_similarity!r}")


def _marked(table: pa.Table, allow_owned: bool) -> pa.Table:
    if allow_owned:
        return table
    is_owned = pc.and_(table[TRAINED_ON], pc.equal(table[REMOVED_BY], ""))
    removed = pc.if_else(is_owned, "owned", table[REMOVED_BY])
    return table.drop_columns(REMOVED_BY).append_column(REMOVED_BY, removed)


def _best(tables: Iterable[pa.Table], prefer: str, removed: Counter[str]) -> pa.Table:
    """The rows that pass the quick filters, the preferred first, as many as memory allows."""

    def trimmed(parts: list[pa.Table]) -> pa.Table:
        whole = pa.concat_tables(parts, promote_options="default")
        order = [
            ("anomaly_score", "descending" if prefer == "novel" else "ascending"),
            ("id", "ascending"),
        ]
        most = min(_MOST_CANDIDATES, len(whole) * _MOST_CANDIDATE_BYTES // max(whole.nbytes, 1))
        return whole.take(pc.sort_indices(whole, order)[:most])

    held, size, count = [], 0, 0
    for table in tables:
        table = table.filter(table["anomaly_score"].is_valid())
        removed.update(filter(None, table[REMOVED_BY].to_pylist()))
        held.append(table.filter(pc.equal(table[REMOVED_BY], "")).drop_columns(REMOVED_BY))
        size, count = size + held[-1].nbytes, count + len(held[-1])
        if size > _MOST_CANDIDATE_BYTES / 2 or count > _MOST_CANDIDATES / 2:
            held, size, count = [trimmed(held)], 0, 0
    return trimmed(held)


def _choose(
    candidates: Candidates, n: int, prefer: str, limit: float | None
) -> tuple[list[int], float]:
    for at in range(len(candidates) if len(candidates) <= _FEW_CANDIDATES else 0):
        candidates.passes(at)
    if limit is None:
        return candidates.diverse(n, _LEAST_LIMITS[prefer])
    return candidates.first_unlike(n, limit), limit


def _with_nearest(model: Model, table: pa.Table) -> pa.Table:
    found = model.with_nearest().score_block(Block.of(table["id"], table["smiles"].to_pylist()))
    for name in (name for name in found.column_names if name.startswith("nearest_")):
        names = [f"input_{own}" if own == name else own for own in table.column_names]
        table = table.rename_columns(names).append_column(name, found[name])
    return table
