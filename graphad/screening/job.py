"""Score inputs of any length into a file."""

import os
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from graphad.errors import InputError, SettingError
from graphad.files import is_device, is_path
from graphad.kinds import KINDS
from graphad.model.archive import model_digest
from graphad.model.results import warn_of_trained_on
from graphad.model.saved_parts import load_model_parts
from graphad.outputs import check_outputs
from graphad.readers.source import ReadOptions
from graphad.records import as_names
from graphad.screening import ranking
from graphad.screening.inputs import Inputs, can_be_read_twice, content_digest
from graphad.screening.options import check_options
from graphad.screening.overlap import describe_overlap
from graphad.screening.pools import workers_for
from graphad.screening.spool import Spool, spooling
from graphad.screening.summary import summary_of, warn_of_drift
from graphad.screening.writers import check_format, is_sdf, write_results

if TYPE_CHECKING:
    # Scoring a model's file does without scikit-learn, which takes a second to import.
    from graphad.estimator import Detector


def screen(
    model: "Detector | str | os.PathLike[str]",
    *data: Any,
    output: str | os.PathLike[str] | None = None,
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
    read_options
        As for ``graphad.read``.
    """
    started, target = (
        time.perf_counter(),
        None if output is None or str(output) == "-" else Path(output),
    )
    check_options(
        false_alarm_rate, fdr, top=top, limit=limit, workers=workers, batch_size=batch_size
    )
    if not data or (len(data) > 1 and not all(map(is_path, data))):
        raise SettingError("give one input, or several files")
    if read_options.get("keep") is not None:
        read_options["keep"] = as_names(read_options["keep"])
    files = [
        *data,
        *(read_options[n] for n in ("nodes", "labels") if read_options.get(n) is not None),
    ]
    can_resume = target and not is_device(target) and all(map(can_be_read_twice, files))
    if resume and not can_resume:
        raise SettingError("--resume needs an output file (-o), and input that is in files")
    if isinstance(model, str | os.PathLike):
        fitted, parameters = load_model_parts(model, KINDS)
    else:
        fitted, parameters = model.model_, model.get_params()
    device, counts = device or parameters.get("device", "auto"), ranking.Counts()
    fitted = fitted.ready(device, batch_size)
    written = [target or "-", f"{target}.partial" if can_resume else None]
    check_outputs(written, [model, *data], ReadOptions(family=fitted.kind.family, **read_options))
    if target:
        check_format(target, fitted.kind.family)
    inputs = Inputs(fitted, list(data), read_options, limit, is_sdf(target), verbose)
    calibration = fitted.calibration
    level = 0.0 if fdr else calibration.level(false_alarm_rate or parameters["false_alarm_rate"])
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="graphad-")))
        if isinstance(model, str | os.PathLike):
            model_path = Path(model)
        else:
            model.save(model_path := scratch / "model")
        identity = {"model": model_digest(model_path)}
        pool = stack.enter_context(
            closing(workers_for(fitted, model_path, device, workers, scheduler, nearest))
        )
        if target or fdr or len(data) > 1 or read_options.get("keep"):
            place = Path(f"{target}.partial") if can_resume else scratch / "spool"
            if can_resume:
                identity |= {
                    "input": content_digest(files),
                    "way of reading": repr(
                        (sorted(read_options.items()), limit, *[nearest] * nearest)
                    ),
                }
            spool = stack.enter_context(spooling(place, identity, resume))
            for index, table in inputs.scored(pool, spool.progress()):
                spool.add(index, table)
            kind = fitted.kind
            is_in_pieces = kind.is_part and len(data) > 1
            if is_in_pieces and (overlap := describe_overlap(spool.chunks(), data, kind.name)):
                # There is nothing to resume, so the spool goes.
                stack.close()
                raise InputError(overlap)
            if fdr:
                level = ranking.discovery_level((t for _, t in spool.chunks()), calibration, fdr)
            tables: Iterable[pa.Table] = _spooled(spool, data)
        else:
            tables = (table for _, table in inputs.scored(pool, {}))
        tables = ranking.flagged(tables, calibration, level, counts)
        write_results(ranking.highest(tables, top) if top else tables, target, verbatim)
    if not counts.scored:
        name = data[0] if is_path(data[0]) else "the input"
        raise InputError(
            f"{name}: none of {counts.read:,} records can be scored; {counts.first_error}"
        )
    model_facts = {
        "sha256": identity["model"],
        "kind": fitted.kind.name,
        "method": fitted.settings["method"],
    }
    warn_of_trained_on(fitted.kind, counts.trained_on, counts.scored)
    return summary_of(fitted, counts, level, fdr) | {
        "possible_drift": not fdr and warn_of_drift(fitted, counts, level),
        "input": inputs.facts,
        "model": model_facts,
        "seconds": round(time.perf_counter() - started, 3),
    }


def _spooled(spool: Spool, names: tuple[Any, ...]) -> Iterator[pa.Table]:
    schema = spool.schema()
    for index, chunk in spool.chunks():
        table = ranking.conformed(chunk, schema)
        if len(names) > 1:
            name = os.fsencode(names[index]).decode(errors="backslashreplace")
            table = table.append_column("file", pa.repeat(name, len(table)))
        yield table
