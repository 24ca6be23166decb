"""Explain the scores of records of any kind."""

from collections.abc import Iterator

import numpy as np
import torch

from graphad.evidence.likeness import NORMAL_PART
from graphad.kinds.base import kind_of
from graphad.kinds.shared.explanation import Explanation, Subject
from graphad.kinds.shared.statements import say_parts
from graphad.model.adapter import Chunk
from graphad.model.embedder import likeness_view
from graphad.model.model import Model
from graphad.nn.batching import Packed
from graphad.nn.encoder import Encoding
from graphad.readers.records import Record
from graphad.support.arrays import Array
from graphad.support.devices import full_precision


def explain_chunk(
    model: Model, chunk: Chunk, rate: float, left_out: bool = False
) -> Iterator[Explanation]:
    """Explain each usable record. With ``left_out``, do so as if the model had never seen it."""
    records = chunk.block.take(chunk.usable)
    for position, (record, at) in enumerate(zip(records, chunk.usable.tolist(), strict=True)):
        packed = chunk.require_packed().take(np.array([position]))
        with torch.no_grad(), full_precision():
            explanation = _explain(
                model, record, packed, rate, left_out, chunk.remarks.notes.get(at, "")
            )
        yield explanation


def _explain(
    model: Model, record: Record, packed: Packed, rate: float, is_left_out: bool, note: str
) -> Explanation:
    wording, hashes = kind_of(model).wording, packed.content_hashes()
    left_out_hashes = hashes if is_left_out else None
    ((_, encoding, left_out),) = model.batches(packed, left_out_hashes)
    terms = model.batch_parts(encoding, left_out, {}, model.mark_known_anomalies(packed, hashes))
    parts = {name: float(value) for name, value in terms.items()}
    score = sum(parts.values())
    p_value = float(model.calibration.p_values(np.array([score]))[0])
    is_anomaly = score > model.calibration.threshold(rate)
    explanation = Explanation(record.id, score, p_value, is_anomaly, parts, note)
    known = "typical" if model.settings["dirty"] else "training"
    meanings = {**wording.meanings, **model.head.meanings}
    say_parts(explanation, meanings, known, _closest_verdicts(model, encoding))
    passed_over = _passed_over(model, record.id, hashes[0], is_left_out, rate)
    subject = Subject(
        record.sample, packed, encoding, left_out_hashes, left_out, passed_over, known
    )
    wording.explain(model, subject, explanation)
    return explanation


def _closest_verdicts(model: Model, encoding: Encoding) -> dict[str, str]:
    """Name, for each sort of verdict, the judged record that this one is close to, if any."""
    if model.likeness is None:
        return {}
    ids, verdicts = {}, model.memory.verdicts
    points = likeness_view(encoding, model.blueprint["likeness"])
    for part, (position, is_close) in model.likeness.nearest(points).items():
        if is_close and verdicts:
            first = verdicts.n_anomalies if part == NORMAL_PART else 0
            ids[part] = verdicts.ids[first + int(position)]
        elif is_close:
            ids[part] = "(its id was not kept)"
    return ids


def _passed_over(
    model: Model, name: str, content_hash: int, is_left_out: bool, rate: float
) -> Array:
    """Find in the reference set this record, and any flagged one of a pile. Neither is cited."""
    positions, index = np.zeros(0, np.int64), model.memory.index
    if is_left_out or model.settings["dirty"]:
        positions = np.flatnonzero(index.reference == content_hash)
    if model.settings["dirty"] and len(index.scores):
        flagged = index.by_row[index.scores > model.calibration.threshold(rate)]
        positions = np.union1d(positions, np.flatnonzero(np.isin(index.reference, flagged)))
    # A node is the same one in a later network, however much it has changed.
    if model.kind.is_part:
        has_same_id = np.array(model.memory.overview.ids, object) == name
        positions = np.union1d(positions, np.flatnonzero(has_same_id))
    return positions
