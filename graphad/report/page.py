"""One self-contained HTML file that says what is unusual, and why."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from graphad.kinds.base import kind_of
from graphad.model.calibration import SURE_DECIMALS
from graphad.model.describing import describe
from graphad.model.model import Model
from graphad.readers.blocks import Block
from graphad.readers.source import Source
from graphad.report import charts
from graphad.report.cards import Card, make_cards, unjudged, verdict_positions
from graphad.report.listings import Listing
from graphad.report.next_step import VERDICT_FILE
from graphad.report.privacy import privacy_notice
from graphad.report.rendering import picture, template
from graphad.report.results import errors_by_cause, find_records
from graphad.support.arrays import Array
from graphad.support.files import replacing
from graphad.support.spreadsheets import guarded

USUAL_CARDS, MAX_CARDS = 50, 2_000
_MOST_CAUSES = 30
# A judged record gets no card, and nor do its copies, so more records than cards are looked at.
_COPIES_ALLOWED_FOR = 10
_PLOTTED = 5_000


class Earlier(NamedTuple):
    """A verdict from before this report. ``row`` is None if the input no longer has its record."""

    row: int | None
    id: str
    is_anomaly: bool

    @property
    def exported(self) -> dict[str, Any]:
        verdict = "anomaly" if self.is_anomaly else "normal"
        return {
            "key": f"earlier row {self.row}" if self.row else f"earlier id {self.id}",
            "row": self.row or "",
            "id": guarded(self.id),
            "verdict": verdict,
        }


class Review(NamedTuple):
    """The step after the verdicts: the ``commands`` to run, or the ``obstacle`` to any.

    In a scan the records are the model's own, and each is explained as if it had been left out. A
    scan starts afresh, so the next verdict file must repeat the ``earlier`` verdicts. It may have
    ``listings``, and ``folded`` rows that are in one of those and get no card.
    """

    commands: list[str]
    obstacle: str | None = None
    is_scan: bool = False
    earlier: Sequence[Earlier] = ()
    listings: Sequence[Listing] = ()
    folded: Array | None = None
    n_filtered: int = 0


def write_page(
    model: Model,
    source: Source,
    table: pd.DataFrame,
    rate: float | None,
    output: Any,
    top: int,
    verbose: bool,
    review: Review,
) -> None:
    """Write the report, with a card for each of the ``top`` most unusual records.

    ``rate`` is the false-alarm rate of the flags, or None if they follow some other rule.
    """
    scored, errors = table.dropna(subset="anomaly_score"), errors_by_cause(table)
    verdicts = model.memory.verdicts
    spare = _COPIES_ALLOWED_FOR * len(verdicts.ids) + top if verdicts else 0
    is_folded = scored.index.isin(() if review.folded is None else review.folded)
    open_scores = scored["anomaly_score"][~is_folded].round(SURE_DECIMALS)
    highest = scored.loc[open_scores.nlargest(top + spare).index]
    failed = [row for cause in errors[:_MOST_CAUSES] for row in cause["rows"]]
    wanted = highest.index.union(pd.Index(failed, dtype=int)).sort_values()
    if model.kind.is_timed:
        source = replace(source, blocks=list(source.blocks))
    named = verdicts.ids if verdicts and not review.is_scan else []
    records, n_records, namesakes = find_records(source, wanted.to_numpy(), named)
    n_records -= review.n_filtered
    earlier = review.earlier or _earlier_verdicts(model, namesakes)
    is_new = unjudged(model, records.take(wanted.get_indexer(highest.index)))
    shown = (highest[is_new] if is_new.any() else highest)[:top]
    shown_records = records.take(wanted.get_indexer(shown.index))
    cards = make_cards(model, shown, shown_records, review.is_scan, verbose)
    if model.kind.is_timed:
        whole_input = Block.join([*source.blocks])
        scored = scored.assign(id=whole_input.take(scored.index.to_numpy() - 1).ids)
    n_flagged, is_whole = int(scored["is_anomaly"].sum()), len(table) == n_records
    is_uncarded = scored["is_anomaly"] & ~scored.index.isin(shown.index)
    has_verdict = scored.index.isin(
        [*highest.index[~is_new], *(verdict.row for verdict in earlier)]
    )
    uncarded = {
        "have a verdict already": is_uncarded & has_verdict,
        "are inorganic or very small, and listed above": is_uncarded & ~has_verdict & is_folded,
        f"rank below these {len(shown):,}, and --top makes more cards": is_uncarded
        & ~has_verdict
        & ~is_folded,
    }
    can_drift = is_whole and not review.is_scan
    drift = rate and can_drift and model.calibration.suggests_drift(n_flagged, len(scored), rate)
    failed_records = {}
    if failed:
        failed_records = dict(zip(failed, records.take(wanted.get_indexer(failed)), strict=True))
    page = template("page.html").render(
        name=Path(source.name).name or source.name,
        kind=model.kind,
        wording=kind_of(model).wording,
        review=review,
        privacy=privacy_notice(model, review.is_scan),
        state={
            "key": _key(source.name, cards),
            "repeatsEarlier": review.is_scan,
            "file": VERDICT_FILE,
        },
        is_estimate=model.calibration.is_estimate,
        n_records=n_records,
        n_listed=len(table),
        n_scored=len(scored),
        n_flagged=n_flagged,
        n_judged_above=highest.index.get_loc(shown.index[-1]) + 1 - len(shown),
        rate=rate,
        drift=drift,
        charts=_charts(model, scored, shown, rate),
        errors=errors[:_MOST_CAUSES],
        n_other_errors=sum(cause["count"] for cause in errors[_MOST_CAUSES:]),
        failed=failed_records,
        cards=cards,
        leaders=[
            card
            for card in cards
            if card.leader == card.row and sum(other.leader == card.row for other in cards) > 1
        ],
        earlier=earlier,
        listings=review.listings,
        uncarded={reason: int(marks.sum()) for reason, marks in uncarded.items() if marks.any()},
        model=describe(model, rate or model.settings["false_alarm_rate"]),
        version=version("graphad"),
    )
    with replacing(output) as temporary:
        temporary.write_text(page, "utf-8", "backslashreplace")


def _earlier_verdicts(model: Model, namesakes: Sequence[tuple[Array, Block]]) -> list[Earlier]:
    """List the verdicts of a model that are on these records, which have the ids of judged ones."""
    verdicts, found = model.memory.verdicts, list[Earlier]()
    if verdicts is None:
        return found
    by_id = {name: at < verdicts.n_anomalies for at, name in enumerate(verdicts.ids)}
    n_judged = Counter(verdicts.ids)
    n_listed = Counter(name for _, block in namesakes for name in block.ids)
    for rows, block in namesakes:
        positions = verdict_positions(model, block).tolist()
        for row, name, position in zip(rows.tolist(), block.ids, positions, strict=True):
            if position >= 0:
                found.append(Earlier(row, name, position < verdicts.n_anomalies))
            # An account is the same one however it has changed, but another file's record 7 is not.
            elif model.kind.is_part and n_judged[name] == n_listed[name] == 1:
                found.append(Earlier(row, name, by_id[name]))
    return found


def _key(name: str, cards: list[Card]) -> str:
    """Make the key under which a browser stores this report's marks.

    Browsers may give all local files one store, so each report needs a key of its own.
    """
    listed = [
        name,
        *((c.row, c.explanation.id, f"{c.explanation.anomaly_score:.3g}") for c in cards),
    ]
    return "graphad-" + hashlib.sha256(ascii(listed).encode()).hexdigest()[:16]


def _charts(
    model: Model, scored: pd.DataFrame, shown: pd.DataFrame, rate: float | None
) -> dict[str, str]:
    scores = model.calibration, {"these records": scored["anomaly_score"].to_numpy()}
    threshold = model.calibration.threshold(rate) if rate else None
    pictures = {
        "Scores, beside normal ones": picture(charts.score_distribution, *scores, threshold)
    }
    if model.kind.is_timed:
        marks = (scored[name].to_numpy() for name in ("anomaly_score", "is_anomaly"))
        line = picture(charts.timeline, scored["id"].tolist(), *marks, threshold, width=9.6)
        pictures = {"Timeline": line} | pictures
    if "n_nodes" in scored:
        sample = scored.sample(min(_PLOTTED, len(scored)), random_state=0)
        some = scored.loc[sample.index.union(shown.index)]
        columns = (some[name].to_numpy() for name in ("n_nodes", "anomaly_score", "is_anomaly"))
        pictures["Score against size"] = picture(
            charts.score_against_size, *columns, kind_of(model).wording.size_noun
        )
    return pictures
