"""Choose compounds that are novel or familiar, unlike each other, and not junk."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa

from graphad.errors import GraphadWarning, InputError, SettingError
from graphad.jobs.filters import (
    USUAL_ALERTS,
    USUAL_ELEMENTS,
    USUAL_LOGP,
    USUAL_WEIGHT,
    Filters,
    Range,
)
from graphad.jobs.pick.diversity import Picks
from graphad.jobs.pick.vetting import Vetting
from graphad.jobs.results.table import Scored, as_frame, by_score
from graphad.jobs.results.writers import check_format, is_sdf, write_results
from graphad.jobs.run.context import check_counts, start_run
from graphad.jobs.run.flags import Flagger
from graphad.jobs.run.models import GivenModel, OpenModel
from graphad.jobs.run.pool import ScoringPool
from graphad.jobs.run.scoring import BlockScorer
from graphad.jobs.run.stream import Inputs
from graphad.kinds.base import kind_of
from graphad.kinds.molecule.adapter import MoleculeAdapter
from graphad.kinds.molecule.similarity import library_fingerprints
from graphad.model.model import Model
from graphad.readers.blocks import Block
from graphad.readers.tables.smiles_lines import SMILES_SUFFIXES
from graphad.support.arrays import Array
from graphad.support.files import Location
from graphad.support.text import free_name

MAX_PICKS = 100_000
_MOST_CANDIDATES, _MOST_CANDIDATE_BYTES = 500_000, 200_000_000
# Up to this many, every candidate is put to every filter, so that the counts are complete.
_FEW_CANDIDATES = 2_000
# MaxMin runs on so many candidates at a time, or so many for each pick.
_SHORTLIST, _SHORTLISTED_A_PICK = 60_000, 4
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
    reject: Sequence[str] | None = None,
    rejects: Location | None = None,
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
        Take whichever is least like anything owned or picked, or else the lowest scores first.
    weight_range, logp_range, elements, alerts
        The filters. ``alerts`` names RDKit's catalogues, and None switches a filter off. Without
        alerts, the encoder's veto on implausible atoms is off too.
    reject
        SMARTS, a match of any of which removes a molecule.
    rejects
        A file for each removed molecule, with its reason. Then all are put to every filter.
    allow_owned
        Let compounds of the training data be picked.
    max_similarity
        The most Tanimoto similarity between two picks.
    output, nearest, limit, workers, verbatim, summary, read_options
        As for ``graphad.screen``. An ``output`` of ``-`` is standard output.
    """
    filters = Filters(weight_range, logp_range, elements, alerts, reject, removes_junk=True)
    _check(n, prefer, max_similarity)
    check_counts(limit=limit)
    opened = OpenModel.of(model, device)
    fitted, options = opened.model, opened.read_options(read_options)
    adapter = cast(object, fitted.adapter)
    if not isinstance(adapter, MoleculeAdapter):
        raise InputError(f"pick chooses molecules, and the model is for {fitted.kind.plural}")
    if fitted.blueprint.get("only_sums") and not allow_owned:
        raise SettingError(
            "the model was trained with --no-reference, so it cannot tell which compounds are "
            "owned; train it with its reference, or give --allow-owned"
        )
    with start_run(
        [model, data], [output, rejects], options, summary=summary, workers=workers
    ) as run:
        check_format(output, "molecules", also_not=SMILES_SUFFIXES)
        check_format(rejects, "molecules", also_not=SMILES_SUFFIXES)
        if nearest:
            kind_of(fitted).prepare_search(fitted, run.workers)
        scorer = BlockScorer(fitted, keeps_molfiles=is_sdf(output), quick_filter=filters.by_chunk)
        flagger = Flagger(fitted, opened.parameters["false_alarm_rate"])
        vetting = Vetting(
            cast(Model[MoleculeAdapter], fitted),
            filters,
            allow_owned,
            rejects is not None,
            run.workers,
        )
        with closing(ScoringPool(scorer, run.workers, opened.device)) as pool:
            inputs = Inputs(pool, [data], read_options, limit, verbose)
            best = _preferred(
                (vetting.passing(flagger.flag(chunk)) for chunk in inputs.chunks()), prefer
            )
        if not flagger.counts.scored:
            raise flagger.nothing_scored(data)
        chosen = _choose(best.table, vetting, int(n), prefer, max_similarity)
        taken = chosen.taken
        picks = best.take(np.array(taken, int))
        if rejects is not None:
            vetting.removed.write(rejects, verbatim)
        if nearest:
            picks = replace(picks, table=_with_nearest(scorer, picks.table))
        if output is not None:
            write_results([picks], output, verbatim)
        if len(taken) < n:
            _warn_of_shortfall(len(taken), flagger.counts.read, n, max_similarity)
        pick_facts = vetting.removed.summary() | {
            "candidates": len(best),
            "examined": len(best) if rejects is not None else int(chosen.is_vetted.sum()),
            "picked": len(taken),
            "max_similarity": chosen.closest_pair,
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
    if prefer not in ("novel", "familiar"):
        raise SettingError(f"prefer must be 'novel' or 'familiar', not {prefer!r}")
    if max_similarity is not None and not (
        isinstance(max_similarity, float | int) and 0 <= max_similarity <= 1
    ):
        raise SettingError(f"max_similarity must be from 0 to 1, not {max_similarity!r}")


def _preferred(chunks: Iterable[Scored], prefer: str) -> Scored:
    """Keep as many rows as memory allows, the preferred first."""
    direction = "descending" if prefer == "novel" else "ascending"

    def trimmed(parts: list[Scored]) -> Scored:
        whole = Scored.join(parts)
        order = by_score(whole.table, "id", direction)
        most = min(_MOST_CANDIDATES, len(whole) * _MOST_CANDIDATE_BYTES // max(whole.nbytes, 1))
        return whole.take(order[:most])

    held, size, count = [], 0, 0
    for chunk in chunks:
        held.append(chunk)
        size, count = size + chunk.nbytes, count + len(chunk)
        if size > _MOST_CANDIDATE_BYTES / 2 or count > _MOST_CANDIDATES / 2:
            held, size, count = [trimmed(held)], 0, 0
    return trimmed(held)


def _choose(table: pa.Table, vetting: Vetting, n: int, prefer: str, limit: float | None) -> Picks:
    standard, library = vetting.model.adapter.standard, vetting.model.memory.library
    picks = Picks(
        table["smiles"].combine_chunks(),
        standard,
        lambda positions: vetting.passes(table.take(positions)),
        vetting.workers,
    )
    if len(table) <= _FEW_CANDIDATES:
        picks.vet(np.arange(len(table)))
    if prefer == "familiar" and limit is None:
        picks.add_first_unlike(n)
    elif prefer == "familiar" and limit is not None:
        picks.add_first(n, limit)
    else:
        owned = library_fingerprints(library, standard, vetting.workers) if library else np.zeros(0)
        for shortlist in _shortlists(len(table), max(_SHORTLIST, _SHORTLISTED_A_PICK * n)):
            if len(picks.taken) < n:
                picks.add_furthest(shortlist, owned, n, 1 if limit is None else limit)
    return picks


def _shortlists(n_candidates: int, size: int) -> Iterator[Array]:
    """Deal out lists of candidates: the highest scores left, and a spread of the rest."""
    left = np.arange(n_candidates)
    while len(left) > size:
        chosen = np.r_[: size // 2, np.linspace(size // 2, len(left) - 1, size // 2).astype(int)]
        yield left[chosen]
        left = np.delete(left, chosen)
    yield left


def _with_nearest(scorer: BlockScorer, table: pa.Table) -> pa.Table:
    chunk = scorer.model.adapter.pack_block(Block.of(table["id"], table["smiles"].to_pylist()))
    for name, cells in scorer.nearest_columns(chunk).items():
        names = [
            free_name(old, table.column_names) if old == name else old for old in table.column_names
        ]
        table = table.rename_columns(names).append_column(name, cells)
    return table
