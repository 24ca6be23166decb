"""Embeddings of every record, as one NumPy archive."""

from pathlib import Path
from typing import Any

import numpy as np

from graphad.detectors.base import Detector
from graphad.errors import InputError
from graphad.files import replacing


def write_embeddings(
    detector: Detector, data: Any, path: Path, projected: bool, read_options: dict[str, Any]
) -> tuple[int, int]:
    """Return how many records were read, and how many of them failed."""
    source = detector._open(data, **read_options)
    ids: list[str] = []
    messages, blocks, positions = [], [], []
    for chunk in detector._chunks(source):
        packed, usable, remarks = detector.adapter_.pack_records(chunk)
        if packed is not None:
            found = detector._gather(packed, lambda e: e.projected if projected else e.embeddings)
            blocks.append(found.astype(np.float32))
            positions.append(usable + len(ids))
        ids += [record.id for record in chunk]
        messages += [remarks.errors.get(i) or remarks.notes.get(i, "") for i in range(len(chunk))]
    if not blocks:
        raise InputError(f"{source.name}: no record can be embedded; record 1: {messages[0]}")
    embeddings = np.full((len(ids), blocks[0].shape[1]), np.nan, np.float32)
    for rows, block in zip(positions, blocks, strict=True):
        embeddings[rows] = block
    with replacing(path) as temporary, temporary.open("wb") as stream:
        rows = np.arange(1, len(ids) + 1)
        np.savez_compressed(stream, embedding=embeddings, row=rows, id=ids, message=messages)
    return len(ids), len(ids) - sum(map(len, blocks))
