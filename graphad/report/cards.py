"""The explained records, ready for the page."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from graphad.errors import InputError
from graphad.kinds.base import kind_of
from graphad.kinds.explaining import explain_chunk
from graphad.kinds.shared.explanation import Explanation
from graphad.kinds.shared.wording import Illustration, Sheet
from graphad.model.model import Model
from graphad.nn.batching import concatenated
from graphad.readers.blocks import Block
from graphad.report.groups import group_leaders
from graphad.support.arrays import Array
from graphad.support.progress import progress_bar
from graphad.support.spreadsheets import guarded
from graphad.support.text import as_text, free_name, spelling_of


@dataclass
class Card:
    """One explained record of the report."""

    row: int
    explanation: Explanation
    shown: Illustration
    # The row of the first card in its group of similar ones.
    leader: int
    # The input columns that the user asked to keep.
    kept: Mapping[str, str]

    @property
    def files(self) -> dict[str, Any]:
        """The card's part of each exported file: text, or a table that is safe from formulas."""

        def spelled(part: Sheet) -> dict[str, Any]:
            shown = [
                at
                for at, name in enumerate(part.columns)
                # The first is the record's id, even if an unused column has the same name.
                if at == 0 or name not in part.unused or spelling_of(name, self.kept)
            ]
            header, *rows = (
                [guarded(as_text(row[at])) for at in shown] for row in (part.columns, *part.rows)
            )
            return {"header": header, "rows": rows, "keys": part.keys}

        return {n: spelled(p) if isinstance(p, Sheet) else p for n, p in self.shown.exports.items()}

    def exported(self, series_noun: str) -> dict[str, Any]:
        explanation = self.explanation
        texts = self.shown.notation | ({series_noun: self.shown.series} if series_noun else {})
        texts |= {
            "causes": "; ".join(explanation.causes),
            "context": "; ".join(explanation.context),
        }
        columns = {
            "row": self.row,
            "id": guarded(explanation.id),
            "anomaly_score": explanation.anomaly_score,
            "p_value": explanation.p_value,
            "is_anomaly": bool(explanation.is_anomaly),
        } | {name: guarded(text) for name, text in texts.items()}
        for name, text in self.kept.items():
            columns[guarded(free_name(name, columns))] = guarded(text)
        return columns


def verdict_positions(model: Model, records: Block) -> Array:
    """Find each record, or a copy of it, among the model's verdicts. -1 stands for none."""
    positions = np.full(len(records), -1)
    if model.memory.verdicts is None:
        return positions
    known = {key: at for at, key in enumerate(model.memory.verdicts.content_hashes.tolist())}
    for chunk in model.adapter.pack_all(records):
        if chunk.packed:
            hashes = chunk.packed.content_hashes().tolist()
            positions[chunk.start + chunk.usable] = [known.get(key, -1) for key in hashes]
    return positions


def unjudged(model: Model, records: Block) -> Array:
    return verdict_positions(model, records) < 0


def make_cards(
    model: Model, shown: pd.DataFrame, records: Block, left_out: bool, verbose: bool
) -> list[Card]:
    """Explain each record as a card. ``shown`` holds the results of ``records``, by row."""
    cards, packs, illustrate = [], [], kind_of(model).wording.illustrate
    rate = model.settings["false_alarm_rate"]
    with progress_bar("explaining", "records", verbose, len(shown)) as bar:
        for position, (row, listed) in enumerate(shown.iterrows()):
            chunk = model.adapter.pack_block(records.take(np.array([position])))
            explanation = next(explain_chunk(model, chunk, rate, left_out), None)
            score = listed["anomaly_score"]
            if not explanation or not np.isclose(
                explanation.anomaly_score, score, rtol=1e-2, atol=1e-2
            ):
                hint = "; for a scan's results, use scan --report"
                raise InputError(
                    f"the results are not from this model and input: row {row} (id "
                    f"{chunk.block.ids[0]!r}) does not score {score:.4g}"
                    f"{hint if model.settings['dirty'] else ''}"
                )
            explanation.is_anomaly = bool(listed["is_anomaly"])
            (record,) = chunk.block
            kept = record.fields or {}
            illustration = (
                illustrate(model, record.sample, explanation) if illustrate else Illustration()
            )
            cards.append(Card(row, explanation, illustration, row, kept))
            packs.append(chunk.require_packed())
            bar.update()
    leaders = group_leaders(
        model, concatenated(packs), kind_of(model).are_alike(model, records.samples)
    )
    return [replace(card, leader=cards[at].row) for card, at in zip(cards, leaders, strict=True)]
