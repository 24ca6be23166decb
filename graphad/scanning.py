"""Rank the records of one pile against each other, with no clean set."""

import os
import time
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphad.arrays import Array, positions_in
from graphad.dataset import as_dataset, block_of
from graphad.detectors import new_detector
from graphad.errors import SettingError
from graphad.estimator import Detector, fit_detector, save_detector
from graphad.files import all_or_none
from graphad.model.adapter import CHUNK_RECORDS, Chunk, Remarks
from graphad.model.model import Model
from graphad.model.privacy import privacy_line
from graphad.model.results import as_frame, ranked, scored_chunk
from graphad.model.settings import with_listed_names
from graphad.outputs import check_outputs
from graphad.processes import spread_over_cores, using_workers
from graphad.readers.blocks import between
from graphad.readers.source import ReadOptions, Source
from graphad.reading import open_records, read
from graphad.report.next_step import after_scan
from graphad.report.page import MAX_CARDS, USUAL_CARDS, Review, write_page
from graphad.report.privacy import OWN_RECORDS
from graphad.report.results import gathered
from graphad.reviewing import judged_in
from graphad.screening import ranking
from graphad.screening.inputs import with_molfiles
from graphad.screening.options import check_options
from graphad.screening.pools import connected
from graphad.screening.summary import summary_of
from graphad.screening.writers import check_format, is_sdf, write_results

Location = str | os.PathLike[str] | None
_READING = set(signature(read).parameters) - {"data"}


@dataclass
class Scan:
    """``table`` has every record, and ``index`` is the input's own, if it has one."""

    table: pa.Table
    index: Any
    summary: dict[str, Any]
    # What the saved files hold of the input.
    privacy: list[str]


def scan(
    data: Any,
    *,
    verdicts: Any = None,
    output: Location = None,
    report: Location = None,
    save_model: Location = None,
    fdr: float | None = None,
    top: int | None = None,
    limit: int | None = None,
    workers: int | None = None,
    verbatim: bool = False,
    nearest: bool = False,
    scheduler: str | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Do what ``graphad scan`` does. Return ``score``'s columns and ``rank``, in input order.

    Each record is scored as if it had been left out of the pile, and its p-value is an estimate.

    Parameters
    ----------
    verdicts
        On some of the records, as for ``Detector.updated``.
    output, report, save_model
        Also write the results, the HTML report, or the model for later files.
    fdr
        Flag at this false discovery rate, and not at the ``false_alarm_rate``.
    top, limit
        Keep only the most unusual records, highest first, or read only the first.
    workers, scheduler, verbatim, nearest
        As for ``graphad.screen``. A record's nearest is another one of the pile.
    options
        Those of ``graphad.read``, and the settings of a detector for this kind of data.

    Examples
    --------
    >>> rows = pd.DataFrame({"width": [*range(40), 400], "height": [*range(40), 3]})
    >>> scan(rows, top=1, epochs=5)[["row", "rank", "is_anomaly"]].to_numpy().tolist()
    [[41, 1, True]]
    """
    found = scan_pile(
        data,
        options,
        output,
        verdicts,
        report,
        save_model,
        fdr,
        top,
        limit,
        workers,
        verbatim,
        nearest,
        scheduler,
    )
    frame = as_frame(found.table, None if found.index is None else found.index[:limit])
    return frame if top is None else frame.dropna(subset="rank").sort_values("rank")[:top]


@all_or_none()
def scan_pile(
    data: Any,
    options: dict[str, Any],
    output: Location,
    verdicts: Any,
    report: Location,
    save_model: Location,
    fdr: float | None,
    top: int | None,
    limit: int | None,
    workers: int | None,
    verbatim: bool,
    nearest: bool,
    scheduler: str | None,
) -> Scan:
    """An ``output`` of ``-`` is standard output."""
    started = time.perf_counter()
    check_options(options.get("false_alarm_rate"), fdr, top=top, limit=limit, workers=workers)
    if not options.get("dirty", True):
        raise SettingError("a scan always takes its data as dirty; train on clean data instead")
    options = with_listed_names(options)
    reading = ReadOptions(**{name: v for name, v in options.items() if name in _READING})
    inputs = [data, verdicts, options.get("pretrained")]
    check_outputs([output, report], inputs, reading, model_output=save_model)
    kind, source = open_records(data, reading)
    settings = {name: value for name, value in options.items() if name not in _READING}
    detector = new_detector(kind.name, settings | {"dirty": True})
    if nearest and not detector.keep_reference:
        raise SettingError("--nearest names other records, so it cannot go with --no-reference")
    if target := None if output in (None, "-") else Path(str(output)):
        check_format(target, kind.family)
    pile = as_dataset(kind, replace(source, blocks=between(source.blocks, 0, limit)))
    judged = judged_in(pile, verdicts, f"the first {limit:,} records of " if limit else "")
    cluster = None if scheduler is None else connected(scheduler, kind, detector.get_params())
    with closing(cluster) if cluster else nullcontext(), using_workers(workers, cluster):
        chunk = fit_detector(detector, pile, judged)
        added = _nearest_others(detector.model_, chunk) if nearest else {}
    if is_sdf(target):
        chunk = replace(chunk, block=with_molfiles(chunk.block))
    table, level, counts = _results(detector, chunk, fdr, added)
    if output is not None:
        write_results([_highest(table, top) if top else table], target, verbatim)
    digest = None if save_model is None else save_detector(detector, save_model)
    model = detector.model_
    if report is not None:
        ids = table["id"]
        earlier = [(at + 1, ids[at].as_py(), flag) for at, flag in judged.items()]
        review = Review(
            after_scan(data, options | {"limit": limit, "fdr": fdr}), None, True, earlier
        )
        records, cards = (
            Source(pile.name, kind.family, [block_of(pile)]),
            min(top or USUAL_CARDS, MAX_CARDS),
        )
        results = gathered([table], pile.name)
        write_page(
            model, records, results, None if fdr else level, report, cards, detector.verbose, review
        )
    summary = summary_of(model, counts, level, fdr) | {
        "taken_as_normal": model.counts["normal"],
        "input": [*source.facts, *model.adapter.describe(), *model.describe_verdicts()],
        "model": {"sha256": digest, "kind": kind.name, "method": model.settings["method"]},
        "seconds": round(time.perf_counter() - started, 3),
    }
    privacy = []
    if report is not None:
        privacy.append(f"privacy: the report holds {OWN_RECORDS}")
    if save_model is not None:
        privacy.append(privacy_line(model))
    return Scan(table, source.index, summary, privacy)


def _nearest_others(model: Model, chunk: Chunk) -> dict[str, pa.Array]:
    def of_run(positions: Array) -> tuple[Array, Array]:
        rows = chunk.usable[positions]
        part = Chunk(
            chunk.block.take(rows), chunk.packed.take(positions), np.arange(len(rows)), Remarks()
        )
        return model.kind.nearest(model, part, own[positions])

    library, size = model.kind.searched(model), len(chunk.usable)
    own, runs = (
        positions_in(library.rows, chunk.usable),
        np.array_split(np.arange(size), size // CHUNK_RECORDS + 1),
    )
    positions, similarities = zip(*spread_over_cores(of_run, runs, size), strict=True)
    return library.columns(chunk, np.concatenate(positions), np.concatenate(similarities))


def _highest(table: pa.Table, top: int) -> pa.Table:
    return table.filter(pc.field("rank") <= top).sort_by("rank")


def _results(
    detector: Detector, chunk: Chunk, fdr: float | None, added: dict[str, pa.Array]
) -> tuple[pa.Table, float, ranking.Counts]:
    """The finished rows, the largest p-value that is flagged, and the counts."""
    model, counts = detector.model_, ranking.Counts()
    table = scored_chunk(chunk, model.roster.scores, model.adapter.result_columns(chunk) | added)
    if fdr:
        level = ranking.discovery_level([table], model.calibration, fdr)
    else:
        level = model.calibration.level(detector.false_alarm_rate)
    (table,) = ranking.flagged([table], model.calibration, level, counts)
    return ranked(table), level, counts
