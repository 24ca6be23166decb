"""The records that a reviewer has judged, as a model keeps them from one update to the next."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphad.errors import GraphadWarning, InputError, listed
from graphad.graphs.sampled import are_among
from graphad.model.adapter import Adapter
from graphad.model.training_set import TrainingSet
from graphad.nn.batching import Packed, concatenated
from graphad.readers.blocks import Block
from graphad.support.arrays import Array, positions_in
from graphad.support.limits import MAX_VERDICTS

# Whether each judged record is an anomaly, by its position in the input.
Judged = Mapping[int, bool]


@dataclass(frozen=True)
class Verdicts:
    """The judged records, packed, with the anomalies first."""

    packed: Packed
    ids: list[str]
    n_anomalies: int

    @staticmethod
    def of(
        block: Block, judged: Judged, adapter: Adapter, earlier: "Verdicts | None" = None
    ) -> "Verdicts":
        """Pack the judged records of a block, and keep ``earlier`` verdicts on other records."""
        rows = np.array(list(judged))
        packs, ids, flags = [], [], []
        for chunk in adapter.pack_all(block.take(rows)):
            for at, fault in chunk.remarks.errors.items():
                message = f"the verdict on {chunk.block.ids[at]!r} is not used: {fault}"
                warnings.warn(message, GraphadWarning, stacklevel=4)
            if chunk.packed:
                packs.append(chunk.packed)
            ids += chunk.block.take(chunk.usable).ids
            flags += [judged[row] for row in rows[chunk.start + chunk.usable].tolist()]
        if not packs:
            raise InputError("none of the records that have a verdict can be scored")
        content_hashes = np.concatenate([pack.content_hashes() for pack in packs])
        _warn_of_disagreeing_copies(content_hashes, np.array(flags), ids)
        if earlier:
            is_judged_again = np.isin(earlier.content_hashes, content_hashes) | are_among(
                earlier.packed, concatenated(packs)
            )
            kept = np.flatnonzero(~is_judged_again)
            if len(kept):
                packs.append(earlier.packed.take(kept))
                ids += [earlier.ids[at] for at in kept]
                flags += (kept < earlier.n_anomalies).tolist()
        if len(ids) > MAX_VERDICTS:
            raise InputError(f"that makes {len(ids):,} verdicts, and the limit is {MAX_VERDICTS:,}")
        whole = concatenated(packs)
        order = np.lexsort((whole.content_hashes(), whole.feature_hashes(), ~np.array(flags)))
        return Verdicts(whole.take(order), [ids[at] for at in order], sum(flags))

    def on(self, training: TrainingSet) -> Judged:
        """Find the records of a training set that these verdicts are on."""
        places = positions_in(self.content_hashes, training.content_hashes)
        rows, places = training.rows[places >= 0], places[places >= 0]
        return dict(zip(rows.tolist(), (places < self.n_anomalies).tolist(), strict=True))

    @cached_property
    def content_hashes(self) -> Array:
        return self.packed.content_hashes()

    @property
    def anomalies(self) -> Array:
        return self.content_hashes[: self.n_anomalies]


def _warn_of_disagreeing_copies(content_hashes: Array, flags: Array, ids: list[str]) -> None:
    both = np.intersect1d(content_hashes[flags], content_hashes[~flags])
    if names := [ids[at] for at in np.flatnonzero(np.isin(content_hashes, both))]:
        message = f"{listed(names)} have opposite verdicts, but the model cannot tell them apart"
        warnings.warn(message, GraphadWarning, stacklevel=5)
