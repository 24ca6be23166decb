"""Embeddings of every record, as one NumPy archive."""

from pathlib import Path
from typing import Any

import numpy as np

from graphad.errors import InputError
from graphad.files import replacing
from graphad.model.model import Model
from graphad.reading import open_for


def write_embeddings(
    model: Model, data: Any, path: Path, projected: bool, read_options: dict[str, Any]
) -> tuple[int, int]:
    """Return how many records were read, and how many of them failed."""
    source = open_for(model, data, **read_options)
    ids: list[str] = []
    messages, blocks, positions = [], [], []
    for chunk in model.adapter.pack_each(model.blocks(source)):
        if chunk.packed:
            blocks.append(model.embed(chunk.packed, projected).astype(np.float32))
            positions.append(chunk.start + chunk.usable)
        ids += chunk.block.ids
        said = chunk.remarks.notes | chunk.remarks.errors
        messages += [said.get(at, "") for at in range(len(chunk.block))]
    if not blocks:
        raise InputError(f"{source.name}: no record can be embedded; record 1: {messages[0]}")
    embeddings = np.full((len(ids), blocks[0].shape[1]), np.nan, np.float32)
    embeddings[np.concatenate(positions)] = np.concatenate(blocks)
    with replacing(path) as temporary, temporary.open("wb") as stream:
        rows = np.arange(1, len(ids) + 1)
        np.savez_compressed(stream, embedding=embeddings, row=rows, id=ids, message=messages)
    return len(ids), len(ids) - sum(map(len, blocks))
