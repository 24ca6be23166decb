"""Score inputs of any length into a file."""

import os
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from graphad.errors import GraphadWarning, InputError, SettingError
from graphad.jobs.read import open_any_for
from graphad.jobs.results.edges import check_edges, write_edges
from graphad.jobs.results.ranking import highest
from graphad.jobs.results.table import Scored
from graphad.jobs.results.writers import check_format, is_sdf, write_results
from graphad.jobs.run.context import Run, check_counts, start_run
from graphad.jobs.run.flags import Flagger, check_rates
from graphad.jobs.run.models import GivenModel, OpenModel
from graphad.jobs.run.pool import ScoringPool
from graphad.jobs.run.scoring import BlockScorer
from graphad.jobs.run.stream import Inputs, can_be_read_twice
from graphad.jobs.score.overlap import describe_overlap
from graphad.jobs.score.spool import Spool, content_digest, spooling
from graphad.kinds.base import kind_of
from graphad.model.model import Model
from graphad.model.rules import KindRules
from graphad.support.files import Location, is_device, is_path


def screen(
    model: GivenModel,
    *data: Any,
    output: Location | None = None,
    false_alarm_rate: float | None = None,
    fdr: float | None = None,
    top: int | None = None,
    limit: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    resume: bool = False,
    batch_size: int | None = None,
    device: str | None = None,
    verbatim: bool = False,
    verbose: bool = False,
    nearest: bool = False,
    summary: Location | None = None,
    edges: Location | None = None,
    **read_options: Any,
) -> dict[str, Any]:
    """Do what ``graphad score`` does, in flat memory and on every core. Return its summary.

    Parameters
    ----------
    model
        A fitted detector, or its file.
    data
        One input or several. With several, results have a ``file`` column. Tables of edges that
        share a node or a window are refused; a folder of them is one input.
    output
        A CSV, TSV, Parquet or SDF file. By default, or with ``-``, CSV on standard output.
    false_alarm_rate, fdr
        Flag at this rate, or else by Benjamini-Hochberg at this false discovery rate.
    top, limit
        Keep only the most unusual records, or read only the first.
    workers, scheduler
        The number of local processes, or the address of a Dask scheduler.
    resume
        Carry on from where a run with the same output stopped.
    verbatim
        Put no apostrophe before text that a spreadsheet would run as a formula.
    nearest
        Add each record's nearest training record, and their similarity.
    summary
        A JSON file to write the summary to.
    edges
        With a model of cases, a file for the input rows of every case, with a column ``case``.
    read_options
        As for ``graphad.read``.
    """
    check_rates(false_alarm_rate, fdr)
    check_counts(top=top, limit=limit, batch_size=batch_size)
    if not data or (len(data) > 1 and not all(map(is_path, data))):
        raise SettingError("give one input, or several files")
    output, opened = output or "-", OpenModel.of(model, device, batch_size)
    fitted, options = opened.model, opened.read_options(read_options)
    read_options["keep"] = options.keep
    files = [*data, *(table for table in (options.nodes, options.labels) if table is not None)]
    checkpoint = _checkpoint(output, files)
    if resume and not checkpoint:
        raise SettingError("--resume needs an output file (-o), and input that is in files")
    with start_run(
        [model, *data], [output, edges, checkpoint], options, summary=summary, workers=workers
    ) as run:
        check_format(output, fitted.kind.family)
        check_edges(edges, kind_of(fitted))
        if edges is not None:
            _write_edges(fitted, data, read_options, edges, verbatim)
        flagger = Flagger(fitted, false_alarm_rate or opened.parameters["false_alarm_rate"], fdr)
        run.use_cluster(scheduler, fitted.kind, opened.parameters)
        scorer, digest = BlockScorer(fitted, nearest, is_sdf(output)), opened.digest()
        pool = run.resources.enter_context(closing(ScoringPool(scorer, run.workers, opened.device)))
        inputs = Inputs(pool, list(data), read_options, limit, verbose)
        chunks = inputs.chunks()
        # Only plain rows on standard output can be written before all have been scored.
        if str(output) != "-" or fdr or len(data) > 1 or options.keep:
            run_key = {"model": digest}
            if checkpoint:
                way = (sorted(read_options.items()), limit, nearest)
                run_key |= {"input": content_digest(files), "way of reading": repr(way)}
            place = checkpoint or _scratch_file(run)
            spool = run.resources.enter_context(spooling(place, run_key, resume))
            _score_into(spool, inputs, fitted.kind)
            flagger.look_at_all(chunk for _, chunk in spool.chunks())
            chunks = _spooled(spool, data)
        chunks = map(flagger.flag, chunks)
        write_results([highest(chunks, top)] if top else chunks, output, verbatim)
        if flagger.counts.scored or not flagger.counts.read:
            flagger.warn_of_trained_on()
            drift = {"possible_drift": flagger.warn_of_drift()}
            return run.finish(flagger.summary(inputs.facts, digest) | drift)
    # The results are kept, since they say what is wrong with each record.
    raise flagger.nothing_scored(data[0])


def _write_edges(
    model: Model, data: Sequence[Any], options: dict[str, Any], path: Location, verbatim: bool
) -> None:
    if any(is_path(item) and not can_be_read_twice(item) for item in data):
        raise SettingError("--edges needs input that is in files")
    with warnings.catch_warnings(action="ignore", category=GraphadWarning):
        sources = [open_any_for(model, item, **options) for item in data]
    write_edges(
        kind_of(model),
        [block for source in sources if source for block in source.blocks],
        path,
        verbatim,
    )


def _checkpoint(output: Location, files: list[Any]) -> Path | None:
    """Name the file that a stopped run can resume from, if its input can be read again."""
    if str(output) == "-" or is_device(Path(output)) or not all(map(can_be_read_twice, files)):
        return None
    return Path(f"{output}.partial")


def _scratch_file(run: Run) -> Path:
    folder = run.resources.enter_context(tempfile.TemporaryDirectory(prefix="graphad-"))
    return Path(folder, "spool")


def _score_into(spool: Spool, inputs: Inputs, kind: KindRules) -> None:
    for index, chunk in inputs.scored(spool.progress()):
        spool.add(index, chunk)
    is_in_pieces = kind.is_part and len(inputs.items) > 1
    if is_in_pieces and (overlap := describe_overlap(spool.chunks(), inputs.items, kind.name)):
        spool.discard()
        raise InputError(overlap)


def _spooled(spool: Spool, names: Sequence[Any]) -> Iterator[Scored]:
    """Yield the chunks with the columns of all of them, and of several inputs each one's name."""
    schema = spool.schema()
    for index, chunk in spool.chunks():
        table = chunk.table
        if table.schema != schema:
            table = pa.concat_tables([schema.empty_table(), table], promote_options="default")
        if len(names) > 1:
            name = os.fsencode(names[index]).decode(errors="backslashreplace")
            table = table.append_column("file", pa.repeat(name, len(table)))
        yield replace(chunk, table=table)
