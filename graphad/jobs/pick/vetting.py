"""Put the candidates of a pick to the filters, to what is owned, and to the encoder's veto."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphad.jobs.filters import Filters, Removal, Removed
from graphad.jobs.results.table import Scored
from graphad.kinds.molecule.adapter import MoleculeAdapter
from graphad.kinds.molecule.similarity import find_isomer
from graphad.kinds.molecule.slips import IMPLAUSIBLE, can_judge_slips, slip_odds
from graphad.model.model import Model
from graphad.readers.blocks import Block
from graphad.support.arrays import Array
from graphad.support.parallel import Workers


class Vetting:
    """The checks of one pick. Unless it ``is_thorough``, slow ones wait until they are needed."""

    def __init__(
        self,
        model: Model[MoleculeAdapter],
        filters: Filters,
        allows_owned: bool,
        is_thorough: bool,
        workers: Workers,
    ) -> None:
        self.model, self.filters, self.workers = model, filters, workers
        self._allows_owned, self._is_thorough = allows_owned, is_thorough
        descriptions = filters.descriptions()
        if not allows_owned:
            descriptions["owned"] = "in the training data"
        if filters.alerts and can_judge_slips(model):
            descriptions["implausible"] = "an atom that the pretrained encoder finds implausible"
        self.removed = Removed(descriptions, keeps_rows=is_thorough)

    def passing(self, chunk: Scored) -> Scored:
        """Keep the scored rows that pass the quick checks, or if it is thorough, all of them."""
        chunk = chunk.take(
            pc.indices_nonzero(chunk.table["anomaly_score"].combine_chunks().is_valid())
        )
        removals = list(map(Removal, chunk.removed_by.to_pylist()))
        messages = chunk.table["message"].to_pylist()
        for at, is_same, name in self._owned(chunk):
            if not is_same:
                messages[at] = "; ".join(
                    filter(None, [messages[at], f"a stereoisomer of the owned compound {name}"])
                )
            elif not self._allows_owned and not removals[at].name:
                removals[at] = Removal("owned", name)
        table = chunk.table.set_column(
            chunk.table.column_names.index("message"), "message", pa.array(messages, pa.string())
        )
        chunk = replace(chunk, table=table).take(self.removed.add(table, removals))
        return chunk.take(self._slow_checks(chunk.table)) if self._is_thorough else chunk

    def _owned(self, chunk: Scored) -> Iterator[tuple[int, bool, str]]:
        """Yield each row that the model knows, whether as that stereoisomer, and as what."""
        rows, library = (
            np.flatnonzero(chunk.is_trained_on.to_numpy(zero_copy_only=False)),
            self.model.memory.library,
        )
        if not len(rows):
            return
        if library is None or library.is_partial:
            yield from ((at, True, "") for at in rows.tolist())
            return
        smiles = chunk.table["smiles"].take(rows).to_pylist()
        hashes = self.model.adapter.pack_whole(Block.of(smiles, smiles)).content_hashes()
        starts, stops = (
            np.searchsorted(library.content_hashes, hashes, side) for side in ("left", "right")
        )
        for at, text, start, stop in zip(rows.tolist(), smiles, starts, stops, strict=True):
            if stop > start:
                yield (
                    at,
                    *find_isomer(
                        library, self.model.adapter.standard, text, np.arange(start, stop)
                    ),
                )

    def passes(self, table: pa.Table) -> Array:
        """Mark the rows that pass the slow checks too."""
        return np.isin(
            np.arange(len(table)),
            np.arange(len(table)) if self._is_thorough else self._slow_checks(table),
        )

    def _slow_checks(self, table: pa.Table) -> Array:
        smiles, adapter = table["smiles"].to_pylist(), self.model.adapter
        removals = self.filters.by_structures(smiles, adapter.standard, self.workers)
        if "implausible" in self.removed.descriptions and smiles:
            odds = slip_odds(self.model, adapter.pack_whole(Block.of(smiles, smiles)))
            for at in np.flatnonzero(odds > IMPLAUSIBLE).tolist():
                removals[at] = removals[at] if removals[at].name else Removal("implausible")
        return self.removed.add(table, removals)
