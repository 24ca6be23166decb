"""Choose compounds that are novel or familiar, unlike each other, and not junk."""

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphad.errors import GraphadWarning, InputError, SettingError
from graphad.jobs.pick.diversity import Candidates
from graphad.jobs.pick.filters import (
    USUAL_ALERTS,
    USUAL_ELEMENTS,
    USUAL_LOGP,
    USUAL_WEIGHT,
    Filters,
    Range,
)
from graphad.jobs.results.table import Scored, as_frame
from graphad.jobs.results.writers import check_format, is_sdf, write_results
from graphad.jobs.run.context import check_counts, start_run
from graphad.jobs.run.flags import Flagger
from graphad.jobs.run.models import GivenModel, OpenModel
from graphad.jobs.run.pool import ScoringPool
from graphad.jobs.run.scoring import BlockScorer
from graphad.jobs.run.stream import Inputs
from graphad.kinds.base import kind_of
from graphad.kinds.molecule.adapter import MoleculeAdapter
from graphad.readers.blocks import Block
from graphad.readers.tables.smiles_lines import SMILES_SUFFIXES
from graphad.support.files import Location

MAX_PICKS = 100_000
_MOST_CANDIDATES, _MOST_CANDIDATE_BYTES = 500_000, 200_000_000
# Up to this many, every candidate is put to every filter, so that the counts are complete.
_FEW_CANDIDATES = 2_000
# Familiar compounds lie close together, and MaxMin's limit would leave few of them.
_LEAST_LIMITS = {"novel": 0.0, "familiar": 0.4}
_SUMMARISED_COUNTS = ("read", "scored", "failed", "first_error")


def pick(
    model: GivenModel,
    data: Any,
    n: int,
    *,
    prefer: str = "novel",
    output: Location | None = None,
    weight_range: Range | None = USUAL_WEIGHT,
    logp_range: Range | None = USUAL_LOGP,
    elements: Sequence[str] | None = USUAL_ELEMENTS,
    alerts: Sequence[str] | None = USUAL_ALERTS,
    allow_owned: bool = False,
    max_similarity: float | None = None,
    nearest: bool = False,
    limit: int | None = None,
    workers: int | None = None,
    device: str | None = None,
    verbatim: bool = False,
    verbose: bool = False,
    summary: Location | None = None,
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
    output, nearest, limit, workers, verbatim, summary, read_options
        As for ``graphad.screen``. An ``output`` of ``-`` is standard output.
    """
    filters = Filters(weight_range, logp_range, elements, alerts)
    _check(n, prefer, max_similarity)
    check_counts(limit=limit)
    opened = OpenModel.of(model, device)
    fitted, options = opened.model, opened.read_options(read_options)
    adapter = cast(object, fitted.adapter)
    if not isinstance(adapter, MoleculeAdapter):
        raise InputError(f"pick chooses molecules, and the model is for {fitted.kind.plural}")
    with start_run([model, data], [output], options, summary=summary, workers=workers) as run:
        check_format(output, "molecules", also_not=SMILES_SUFFIXES)
        if nearest:
            kind_of(fitted).prepare_search(fitted, run.workers)
        scorer = BlockScorer(fitted, keeps_molfiles=is_sdf(output), quick_filter=filters.by_chunk)
        flagger, removed = Flagger(fitted, opened.parameters["false_alarm_rate"]), Counter[str]()
        with closing(ScoringPool(scorer, run.workers, opened.device)) as pool:
            inputs = Inputs(pool, [data], read_options, limit, verbose)
            passed = (_passing(flagger.flag(c), allow_owned, removed) for c in inputs.chunks())
            best = _preferred(passed, prefer)
        if not flagger.counts.scored:
            raise flagger.nothing_scored(data)
        smiles = best.table["smiles"].combine_chunks()
        candidates = Candidates(smiles, adapter.standard, filters, run.workers)
        taken, similarity = _choose(candidates, int(n), prefer, max_similarity)
        picks = best.take(np.array(taken, int))
        if nearest:
            picks = replace(picks, table=_with_nearest(scorer, picks.table))
        if output is not None:
            write_results([picks], output, verbatim)
        if len(taken) < n:
            _warn_of_shortfall(len(taken), flagger.counts.read, n, max_similarity)
        descriptions, removed = filters.descriptions(), removed + candidates.removals
        applied = [name for name in descriptions if name != "owned" or not allow_owned]
        pick_facts = {
            "removed": {name: removed[name] for name in applied},
            "filters": descriptions,
            "candidates": len(candidates),
            "examined": candidates.removals.total(),
            "picked": len(taken),
            "max_similarity": similarity,
            "input": inputs.facts,
        }
        frame = as_frame(picks.table, None)
        if isinstance(data, pd.DataFrame | pd.Series):
            frame.index = data.index[frame["row"] - 1]
        counts = {name: getattr(flagger.counts, name) for name in _SUMMARISED_COUNTS}
        frame.attrs["summary"] = run.finish(counts | pick_facts)
    return frame


def _warn_of_shortfall(picked: int, read: int, wanted: int, max_similarity: float | None) -> None:
    remedy = "the filters" if max_similarity is None else "the filters or --max-similarity"
    warnings.warn(
        f"only {picked:,} of the {read:,} candidates qualify, fewer than the {wanted:,} asked for; "
        f"loosen {remedy}",
        GraphadWarning,
        stacklevel=3,
    )


def _check(n: Any, prefer: str, max_similarity: Any) -> None:
    if not isinstance(n, int | np.integer) or not 1 <= n <= MAX_PICKS:
        raise SettingError(f"n must be a whole number from 1 to {MAX_PICKS:,}, not {n!r}")
    if prefer not in _LEAST_LIMITS:
        raise SettingError(f"prefer must be 'novel' or 'familiar', not {prefer!r}")
    if max_similarity is not None and not (
        isinstance(max_similarity, float | int) and 0 <= max_similarity <= 1
    ):
        raise SettingError(f"max_similarity must be from 0 to 1, not {max_similarity!r}")


def _passing(chunk: Scored, allow_owned: bool, removed: Counter[str]) -> Scored:
    """Keep the scored rows that pass the quick filters, and count the others in ``removed``."""
    reasons = chunk.removed_by
    if not allow_owned:
        reasons = pc.if_else(pc.and_(chunk.is_trained_on, pc.equal(reasons, "")), "owned", reasons)
    is_scored = chunk.table["anomaly_score"].combine_chunks().is_valid()
    removed.update(filter(None, reasons.filter(is_scored).to_pylist()))
    return chunk.take(pc.indices_nonzero(pc.and_(is_scored, pc.equal(reasons, ""))))


def _preferred(chunks: Iterable[Scored], prefer: str) -> Scored:
    """Keep as many rows as memory allows, the preferred first."""
    direction = "descending" if prefer == "novel" else "ascending"

    def trimmed(parts: list[Scored]) -> Scored:
        whole = Scored.join(parts)
        order = pc.sort_indices(whole.table, [("anomaly_score", direction), ("id", "ascending")])
        most = min(_MOST_CANDIDATES, len(whole) * _MOST_CANDIDATE_BYTES // max(whole.nbytes, 1))
        return whole.take(order[:most])

    held, size, count = [], 0, 0
    for chunk in chunks:
        held.append(chunk)
        size, count = size + chunk.nbytes, count + len(chunk)
        if size > _MOST_CANDIDATE_BYTES / 2 or count > _MOST_CANDIDATES / 2:
            held, size, count = [trimmed(held)], 0, 0
    return trimmed(held)


def _choose(
    candidates: Candidates, n: int, prefer: str, limit: float | None
) -> tuple[list[int], float]:
    if len(candidates) <= _FEW_CANDIDATES:
        for at in range(len(candidates)):
            candidates.passes(at)
    if limit is None:
        return candidates.diverse(n, _LEAST_LIMITS[prefer])
    return candidates.first_unlike(n, limit), limit


def _with_nearest(scorer: BlockScorer, table: pa.Table) -> pa.Table:
    chunk = scorer.model.adapter.pack_block(Block.of(table["id"], table["smiles"].to_pylist()))
    for name, cells in scorer.nearest_columns(chunk).items():
        names = [f"input_{old}" if old == name else old for old in table.column_names]
        table = table.rename_columns(names).append_column(name, cells)
    return table
