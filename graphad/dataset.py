"""Records held in memory."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, overload

import numpy as np

from graphad.errors import InputError, listed
from graphad.kinds import KINDS
from graphad.model.adapter import Adapter, Remarks
from graphad.model.rules import KindRules
from graphad.nn.batching import Batches
from graphad.readers.blocks import Block
from graphad.readers.records import Record
from graphad.readers.source import Source, unknown_fraction
from graphad.support.arrays import Array
from graphad.support.devices import resolve_device
from graphad.support.text import as_text


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Records in input order, bad ones included. Every detector takes one, and none changes it.

    Indexing by positions, a mask or a slice gives a smaller ``Dataset``; indexing by one position
    gives that record, with its ``id``, ``sample`` and ``label``. ``graphad.read`` makes one.

    Attributes
    ----------
    kind : {"molecule", "graph", "node", "window", "case", "table", "image"}
        What each record is.
    """

    kind: str
    block: Block
    # How the records were read. It has none of them itself.
    _source: Source
    # The data set that this one was cut from.
    _whole: "Dataset | None" = None

    @staticmethod
    def of(kind: KindRules, source: Source) -> "Dataset":
        """Read a stream of records to its end."""
        if not (blocks := list(source.blocks)):
            raise InputError(f"{source.name}: there are no records")
        emptied = replace(source, blocks=(), fraction=unknown_fraction)
        return Dataset(kind.name, Block.join(blocks), emptied)

    def source(self) -> Source:
        """Return the records as a stream, as their reader gave them."""
        return replace(
            self._source,
            family=KINDS[self.kind].family,
            blocks=[self.block] if len(self) else [],
            facts=[*self._source.facts],
            splits=self.splits,
            total=len(self),
            read_options=dict(self._source.read_options),
            kind=self.kind,
        )

    def with_block(self, block: Block, splits: dict[str, Array] | None = None) -> "Dataset":
        """Return other records, as if they had been read in the same way."""
        return Dataset(self.kind, block, replace(self._source, splits=splits or {}, index=None))

    def as_part_of(self, whole: "Dataset") -> "Dataset":
        """Return the same records, with the categories and scales of ``whole`` in their batches."""
        return replace(self, _whole=whole._whole or whole)

    def without_labels(self) -> "Dataset":
        return self.with_block(self.block.changed(label=[None] * len(self)), self.splits)

    def default_adapter(self) -> Adapter:
        """Make an adapter with the default settings that has learned from these records."""
        kind, samples = KINDS[self.kind], self.block.readable()[1]
        adapter = kind.adapter(vars(kind.settings()))
        return adapter.learned(samples) if len(samples) else adapter

    @property
    def name(self) -> str:
        """The name of the input."""
        return self._source.name

    @property
    def facts(self) -> list[str]:
        """What was understood about the input, as ``graphad inspect`` says it."""
        return self._source.describe()

    @property
    def splits(self) -> dict[str, Array]:
        """The positions of the records in each split that the input defines."""
        return {name: positions.copy() for name, positions in self._source.splits.items()}

    def __len__(self) -> int:
        return len(self.block)

    def __iter__(self) -> Iterator[Record]:
        return iter(self.block)

    def __repr__(self) -> str:
        return f"<Dataset of {len(self):,} {KINDS[self.kind].plural} from {self.name}>"

    @overload
    def __getitem__(self, indices: int) -> Record: ...
    @overload
    def __getitem__(self, indices: slice | Sequence[int] | Array) -> "Dataset": ...
    def __getitem__(self, indices: Any) -> Any:
        if isinstance(indices, int | np.integer):
            (record,) = self.block.take(np.array([range(len(self))[indices]]))
            return record
        if isinstance(indices, list) and not indices:
            indices = slice(0)
        return self.with_block(self.block.take(np.arange(len(self))[indices])).as_part_of(self)

    @property
    def shape(self) -> tuple[int]:
        """The number of records as a tuple, so that scikit-learn's splitters can index them."""
        return (len(self),)

    @property
    def ids(self) -> list[str]:
        """Each record's id as the input writes it, or its position from 1."""
        return self.block.ids

    @property
    def labels(self) -> Array:
        """Each record's label as the input writes it, or None."""
        return np.array(self.block.about["label"].to_pylist(), object)

    @property
    def errors(self) -> dict[int, str]:
        """Why each bad record cannot be used, by its position from 0."""
        return dict(self._errors)

    @cached_property
    def _errors(self) -> dict[int, str]:
        remarks = Remarks()
        for chunk in self.default_adapter().pack_all(self.block):
            remarks.absorb(chunk.remarks, chunk.start + np.arange(len(chunk.block)))
        return dict(sorted(remarks.errors.items()))

    def batches(self, batch_size: int = 512, device: str = "auto") -> Iterator[Any]:
        """Yield the usable records in order, in batches on the device.

        A batch of graphs or molecules has the batched DGL ``graph``, ``node_features`` and
        ``edge_features``. A batch of rows or images is a tensor. A subset has the categories and
        scales of the data set that it was cut from, so a record has the same features in each.
        """
        for chunk in (self._whole or self).default_adapter().pack_all(self.block):
            if chunk.packed:
                order = np.arange(len(chunk.usable))
                yield from Batches(chunk.packed, order, batch_size, resolve_device(device))

    def label_counts(self) -> dict[str, int]:
        """Count the records with each label, in numerical or else alphabetical order of label."""
        counts = Counter(self.block.about["label"].drop_null().to_pylist())
        return {label: counts[label] for label in sorted(counts, key=_label_order)}

    def find_label(self, wanted: Any) -> str:
        """Spell a label as the input does: ``1`` finds ``1.0``, and ``yes`` finds ``Yes``."""
        present, text = list(self.label_counts()), as_text(wanted).strip()
        if not present:
            hint = ""
            if choices := self._source.findings.label_choices:
                hint = f" (label columns: {listed(choices)})"
            raise InputError(
                f"{self.name}: there are no labels; name them with --label-column{hint}"
            )
        matches = [label for label in present if label == text]
        matches = matches or [
            label for label in present if _label_order(label) == _label_order(text)
        ]
        if not matches:
            raise InputError(
                f"{self.name}: no record has the label {text!r}; found {listed(present)}"
            )
        return matches[0]

    def has_label(self, label: Any) -> Array:
        """Mark the records with this label, however its case or digits are written."""
        wanted = _label_order(self.find_label(label))
        same = {label for label in self.label_counts() if _label_order(label) == wanted}
        return np.array([label in same for label in self.labels], bool)

    def with_label(self, label: Any) -> "Dataset":
        """Return the records that have this label."""
        return self[self.has_label(label)]


def _label_order(label: str) -> tuple[float, str]:
    try:
        number = float(label.replace(",", "."))
    except ValueError:
        number = np.nan
    return (number, "") if np.isfinite(number) else (np.inf, label.casefold())
