"""Rank the records of one pile against each other, with no clean set."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphad.dataset import Dataset
from graphad.errors import GraphadWarning, InputError, NoCasesError, SettingError, listed
from graphad.jobs.filters import Filters, Range
from graphad.jobs.read import open_records
from graphad.jobs.results.edges import check_edges, write_edges
from graphad.jobs.results.table import Scored, as_frame, finished, no_rows, ranked
from graphad.jobs.results.writers import check_format, is_sdf, write_results, write_tables
from graphad.jobs.run.context import Run, check_counts, start_run
from graphad.jobs.run.flags import Counts, Flagger, check_rates
from graphad.jobs.run.scoring import BlockScorer
from graphad.jobs.run.settings import all_settings, split_options, with_config
from graphad.jobs.scan.curation import Curation
from graphad.jobs.train.fit import fit_dataset
from graphad.jobs.verdicts import judged_in
from graphad.kinds import KINDS
from graphad.kinds.base import kind_of
from graphad.model.adapter import CHUNK_RECORDS, Chunk, Remarks
from graphad.model.calibration import Calibration
from graphad.model.describing import describe_verdicts, privacy_line
from graphad.model.file.saving import write_model_file
from graphad.model.model import Model
from graphad.readers.blocks import between
from graphad.report.next_step import after_scan
from graphad.report.privacy import OWN_RECORDS
from graphad.support.arrays import Array, positions_in
from graphad.support.files import Location
from graphad.support.parallel import Workers

# The next round names its own verdicts and report, and spells out the config.
_NOT_PASSED_ON = ("data", "verdicts", "report", "config", "options")


def scan(
    data: Any,
    *,
    verdicts: Any = None,
    output: Location | None = None,
    report: Location | None = None,
    save_model: Location | None = None,
    edges: Location | None = None,
    fdr: float | None = None,
    top: int | None = None,
    limit: int | None = None,
    workers: int | None = None,
    verbatim: bool = False,
    nearest: bool = False,
    scheduler: str | None = None,
    property: str | None = None,
    weight_range: Range | None = None,
    logp_range: Range | None = None,
    elements: Sequence[str] | None = None,
    alerts: Sequence[str] | None = None,
    reject: Sequence[str] | None = None,
    rejects: Location | None = None,
    summary: Location | None = None,
    config: Location | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Do what ``graphad scan`` does. Return ``score``'s columns and ``rank``, in input order.

    Each record is scored as if it had been left out of the pile, and its p-value is an estimate.
    The frame's ``attrs["summary"]`` has the counts and the threshold.

    Parameters
    ----------
    verdicts
        On some of the records, as for ``Detector.updated``.
    output, report, save_model
        Also write the results, the HTML report, or the model for later files.
    edges
        With cases, a file for the input rows of every case, with a column ``case``.
    fdr
        Flag at this false discovery rate, and not at the ``false_alarm_rate``.
    top, limit
        Keep only the most unusual records, highest first, or read only the first.
    workers, scheduler, verbatim, nearest, summary
        As for ``graphad.screen``. A record's nearest is another one of the pile.
    property
        For molecules, the column on which copies should agree. By default their labels.
    weight_range, logp_range, elements, alerts, reject, rejects
        The filters of ``graphad.pick``, each off unless given. They drop rows, and change no score.
    config, options
        As for ``graphad.train``.

    Examples
    --------
    >>> rows = pd.DataFrame({"width": [*range(40), 400], "height": [*range(40), 3]})
    >>> scan(rows, top=1, epochs=5)[["row", "rank", "is_anomaly"]].to_numpy().tolist()
    [[41, 1, True]]
    """
    arguments = {
        name: value
        for name, value in locals().items()
        if name not in _NOT_PASSED_ON and value is not False
    }
    if str(output) == "-":
        del arguments["output"]
    options = with_config(config, options)
    check_rates(options.get("false_alarm_rate"), fdr)
    check_counts(top=top, limit=limit)
    if not options.get("dirty", True):
        raise SettingError("a scan always takes its data as dirty; train on clean data instead")
    read_options, given = split_options(options)
    curation = Curation(
        Filters(weight_range, logp_range, elements, alerts, reject), property, rejects
    )
    read_options = curation.reading(read_options)
    inputs = [data, verdicts, config, given.get("pretrained")]
    with start_run(
        inputs,
        [output, report, edges, rejects],
        read_options,
        model_output=save_model,
        summary=summary,
        workers=workers,
    ) as run:
        try:
            kind, source = open_records(data, read_options)
        except NoCasesError as error:
            return _without_cases(run, str(error), output, edges, [report, save_model])
        check_edges(edges, kind)
        curation.check(kind)
        parameters = all_settings(kind, given | {"dirty": True})
        if nearest and not parameters["keep_reference"]:
            raise SettingError("--nearest names other records, so it cannot go with --no-reference")
        check_format(output, kind.family)
        pile = Dataset.of(kind, replace(source, blocks=between(source.blocks, 0, limit)))
        gone: dict[str, bool] = {}
        judged = judged_in(pile, verdicts, limit, gone)
        run.use_cluster(scheduler, kind, parameters)
        pool = run.workers_for(parameters)
        model, chunk = fit_dataset(pile, parameters, judged, pool)
        added = curation.columns(model, chunk, pool) | (
            _nearest_others(model, chunk, pool) if nearest else {}
        )
        scored = BlockScorer(model, keeps_molfiles=is_sdf(output)).rows(
            chunk, model.memory.index.scores, added
        )
        flagger = Flagger(model, parameters["false_alarm_rate"], fdr)
        flagger.look_at_all([scored])
        results, curated = curation.filtered(flagger.flag(scored), model, chunk, pool, verbatim)
        results = replace(results, table=ranked(results.table))
        flagger.counts.flagged = pc.sum(results.table["is_anomaly"], min_count=0).as_py()
        shown = results if top is None else _highest(results, top)
        if output is not None:
            write_results([shown], output, verbatim)
        if edges is not None:
            write_edges(kind, [pile.block], edges, verbatim)
        digest, privacy = None, []
        if report is not None and not results.table["anomaly_score"].null_count < len(results):
            raise InputError(f"{pile.name}: the filters leave no molecule to report on")
        if report is not None:
            # Drawing takes two seconds to import.
            from graphad.jobs.scan.report import Scanned, write_scan_report

            if model.memory.library:
                kind.prepare_search(model, pool)
            scanned = Scanned(model, pile, results.table, judged, gone, bool(curated))
            rate = None if fdr else flagger.level
            commands = after_scan(data, options | arguments)
            write_scan_report(report, scanned, rate, top, property, commands)
            privacy.append(f"privacy: the report holds {OWN_RECORDS}")
        if save_model is not None:
            digest = write_model_file(save_model, model, parameters)
            privacy.append(privacy_line(model))
        facts = [*source.describe(), *model.adapter.describe(), *describe_verdicts(model)]
        scan_facts = {"taken_as_normal": model.counts["normal"], "privacy": privacy} | curated
        frame = as_frame(shown.table, None)
        if len(frame) < len(pile) or top:
            frame.index = frame["row"].to_numpy() - 1
        if source.index is not None:
            frame.index = source.index[frame.index]
        frame.attrs["summary"] = run.finish(flagger.summary(facts, digest) | scan_facts)
    return frame


def _without_cases(
    run: Run,
    reason: str,
    output: Location | None,
    edges: Location | None,
    unwritten: list[Location | None],
) -> pd.DataFrame:
    """Write results with no rows, and say why."""
    kind = KINDS["case"]
    names = [str(path) for path in unwritten if path is not None]
    warnings.warn(
        reason
        + (f"; nothing is written to {listed(names)}, and any earlier one stays" if names else ""),
        GraphadWarning,
        stacklevel=3,
    )
    table = no_rows(kind.adapter({})).table
    table = ranked(finished(table, np.zeros(0), Calibration(np.zeros(1)), 0))
    if output is not None:
        write_tables([table], output, verbatim=False)
    if edges is not None:
        write_edges(kind, [], edges, verbatim=False)
    frame = as_frame(table, None)
    rates = dict.fromkeys(("false_alarm_rate", "fdr", "threshold"))
    frame.attrs["summary"] = run.finish(asdict(Counts()) | rates | {"input": [], "privacy": []})
    return frame


def _nearest_others(model: Model, chunk: Chunk, workers: Workers) -> dict[str, pa.Array]:
    """Make the columns of each record's nearest in the pile, other than itself."""
    kind, library, size = kind_of(model), model.require_library(), len(chunk.usable)
    own_positions = positions_in(library.rows, chunk.usable)

    def of_run(positions: Array) -> tuple[Array, Array]:
        block = chunk.block.take(chunk.usable[positions])
        packed = chunk.require_packed().take(positions)
        part = Chunk(block, packed, np.arange(len(positions)), Remarks())
        return kind.nearest(model, part, own_positions[positions])

    kind.prepare_search(model, workers)
    runs = np.array_split(np.arange(size), size // CHUNK_RECORDS + 1)
    positions, similarities = zip(
        *workers.beside(model.device).map(of_run, runs, size), strict=True
    )
    return library.columns(chunk, np.concatenate(positions), np.concatenate(similarities))


def _highest(results: Scored, top: int) -> Scored:
    ranks = results.table["rank"]
    return results.take(pc.sort_indices(ranks)[: min(top, len(ranks) - ranks.null_count)])
