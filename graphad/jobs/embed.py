"""``embed``: write the embedding of every record to one NumPy archive."""

from typing import Any

import numpy as np

from graphad.errors import InputError
from graphad.jobs.read import open_for
from graphad.jobs.run.context import start_run
from graphad.jobs.run.models import GivenModel, OpenModel
from graphad.model.model import Model
from graphad.readers.source import Source
from graphad.support.files import Location, replacing


def embed(
    model: GivenModel,
    data: Any,
    output: Location,
    *,
    projected: bool = True,
    device: str | None = None,
    **read_options: Any,
) -> dict[str, Any]:
    """Do what ``graphad embed`` does, and return how many records were ``read`` and ``failed``.

    Parameters
    ----------
    model
        A fitted detector, or its file.
    output
        The ``.npz`` file to write. It has ``embedding``, ``row``, ``id`` and ``message``.
    projected
        Embed after the projection, or else before it.
    read_options
        As for ``graphad.read``.
    """
    opened = OpenModel.of(model, device)
    with start_run([model, data], [output], opened.read_options(read_options)) as run:
        source = open_for(opened.model, data, **read_options)
        arrays, n_failed = _embedded(opened.model, source, projected)
        with replacing(output) as temporary, temporary.open("wb") as stream:
            np.savez_compressed(stream, **arrays)
        return run.finish({"read": len(arrays["row"]), "failed": n_failed})


def _embedded(model: Model, source: Source, projected: bool) -> tuple[dict[str, Any], int]:
    ids: list[str] = []
    messages, blocks, positions = [], [], []
    for chunk in model.adapter.pack_each(model.blocks(source)):
        if chunk.packed:
            blocks.append(model.embed(chunk.packed, projected).astype(np.float32))
            positions.append(chunk.start + chunk.usable)
        ids += chunk.block.ids
        by_position = chunk.remarks.notes | chunk.remarks.errors
        messages += [by_position.get(at, "") for at in range(len(chunk.block))]
    if not blocks:
        raise InputError(f"{source.name}: no record can be embedded; record 1: {messages[0]}")
    embeddings = np.full((len(ids), blocks[0].shape[1]), np.nan, np.float32)
    embeddings[np.concatenate(positions)] = np.concatenate(blocks)
    rows = np.arange(1, len(ids) + 1)
    arrays = {"embedding": embeddings, "row": rows, "id": ids, "message": messages}
    return arrays, len(ids) - sum(map(len, blocks))
