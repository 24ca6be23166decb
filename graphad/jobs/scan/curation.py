"""What a scan does for molecules alone: the audit, and the filters."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphad.errors import InputError, SettingError, listed
from graphad.jobs.filters import Filters, Removal, Removed
from graphad.jobs.results.table import Scored
from graphad.jobs.results.writers import check_format
from graphad.kinds.base import Kind
from graphad.kinds.molecule.adapter import MoleculeAdapter
from graphad.kinds.molecule.audit import ISSUES, audit
from graphad.model.adapter import Chunk
from graphad.model.model import Model
from graphad.readers.source import ReadOptions
from graphad.support.files import Location
from graphad.support.parallel import Workers
from graphad.support.text import spelling_of


@dataclass(frozen=True)
class Curation:
    """``property`` names the column on which copies should agree, and ``rejects`` a file."""

    filters: Filters
    property: str | None
    rejects: Location | None

    def reading(self, options: ReadOptions) -> ReadOptions:
        """Return options that keep the property."""
        if self.property is None or "*" in options.keep or spelling_of(self.property, options.keep):
            return options
        return replace(options, keep=(*options.keep, self.property))

    def check(self, kind: Kind) -> None:
        is_asked = self.property or self.rejects or self.filters.descriptions()
        if is_asked and kind.name != "molecule":
            raise SettingError(
                f"--property and the filters are for molecules, and these are {kind.plural}"
            )
        check_format(self.rejects, "molecules")

    def columns(
        self, model: Model[Any], chunk: Chunk[Any], workers: Workers
    ) -> dict[str, pa.Array]:
        """Make the audit's columns. Without a property, copies should agree on their labels."""
        if not isinstance(model.adapter, MoleculeAdapter):
            return {}
        fields, values = chunk.block.fields, chunk.block.about["label"].combine_chunks()
        if self.property is not None:
            if (name := spelling_of(self.property, fields)) is None:
                raise InputError(
                    f"there is no column {self.property!r}; found {listed(fields, 30)}"
                )
            values = fields[name]
        return audit(
            chunk,
            model.adapter.standard,
            values if values.null_count < len(values) else None,
            workers,
        )

    def filtered(
        self,
        results: Scored,
        model: Model[Any],
        chunk: Chunk[Any],
        workers: Workers,
        verbatim: bool,
    ) -> tuple[Scored, dict[str, Any]]:
        """Drop the rows that a filter removes. Also count those, and the issues."""
        if not isinstance(model.adapter, MoleculeAdapter):
            return results, {}
        removed = Removed(self.filters.descriptions(), keeps_rows=self.rejects is not None)
        if removed.descriptions or self.rejects is not None:
            removals = list(map(Removal, self.filters.by_chunk(chunk)))
            left = [at for at in chunk.usable.tolist() if not removals[at].name]
            smiles = results.table["smiles"].take(np.array(left, int)).to_pylist()
            for at, removal in zip(
                left,
                self.filters.by_structures(smiles, model.adapter.standard, workers),
                strict=True,
            ):
                removals[at] = removal
            results = results.take(removed.add(results.table, removals))
        if self.rejects is not None:
            removed.write(self.rejects, verbatim)
        found = Counter(pc.list_flatten(pc.split_pattern(results.table["issues"], ";")).to_pylist())
        return results, removed.summary() | {"issues": {name: found[name] for name in ISSUES}}
