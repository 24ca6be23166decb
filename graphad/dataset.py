"""Records held in memory."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, overload

import numpy as np

from graphad.arrays import Array
from graphad.devices import resolve_device
from graphad.errors import InputError, listed
from graphad.kinds import KINDS
from graphad.model.adapter import Adapter, Remarks
from graphad.model.kind import Kind
from graphad.nn.batching import Batches
from graphad.readers.blocks import Block
from graphad.readers.source import Source
from graphad.records import Record, as_text


class Dataset:
    """Records in input order, bad ones included. Every detector takes one.

    Indexing by positions, a mask or a slice gives a smaller ``Dataset``; indexing by one position
    gives that record, with its ``id``, ``sample`` and ``label``.

    Attributes
    ----------
    kind : {"molecule", "graph", "node", "window", "table", "image"}
    splits : dict of str to array
        The positions of each split that the input defines.
    """

    name: str
    kind: str
    facts: list[str]
    splits: dict[str, Array]

    def __init__(
        self,
        name: str,
        kind: str,
        records: list[Record] | Block,
        facts: Sequence[str] = (),
        splits: dict[str, Array] | None = None,
    ) -> None:
        self.name, self.kind, self.facts, self.splits = name, kind, list(facts), splits or {}
        self._content, self._reading, self._index = records, dict[str, Any](), None
        # The data set that this one was cut from, and the errors of a block, which never changes.
        self._whole: Dataset | None = None
        self._errors: dict[int, str] | None = None

    @property
    def records(self) -> list[Record]:
        """An object for each record. Changes to them count from then on."""
        if isinstance(self._content, Block):
            self._content = list(self._content)
        return self._content

    @records.setter
    def records(self, records: list[Record]) -> None:
        self._content, self._errors = records, None

    def __len__(self) -> int:
        return len(self._content)

    def __iter__(self) -> Iterator[Record]:
        return iter(self.records)

    def __repr__(self) -> str:
        return f"<Dataset of {len(self):,} {KINDS[self.kind].plural} from {self.name}>"

    @overload
    def __getitem__(self, indices: int) -> Record: ...
    @overload
    def __getitem__(self, indices: slice | Sequence[int] | Array) -> "Dataset": ...
    def __getitem__(self, indices: Any) -> Any:
        if isinstance(indices, int | np.integer):
            return self.records[indices]
        if isinstance(indices, list) and not indices:
            indices = slice(0)
        chosen, held = np.arange(len(self))[indices], self._content
        subset = with_records(
            self, held.take(chosen) if isinstance(held, Block) else [held[at] for at in chosen]
        )
        return cut_from(self, subset)

    @property
    def shape(self) -> tuple[int]:
        """Lets scikit-learn's splitters index a data set."""
        return (len(self),)

    @property
    def ids(self) -> list[str]:
        """Each record's id as the input writes it, or its position from 1."""
        return block_of(self).ids

    @property
    def labels(self) -> Array:
        """Each record's label as the input writes it, or None."""
        return np.array(block_of(self).about["label"].to_pylist(), object)

    @property
    def errors(self) -> dict[int, str]:
        """Why each bad record cannot be used, by its position from 0."""
        if self._errors is not None and isinstance(self._content, Block):
            return self._errors
        adapter, remarks = plain_adapter(self), Remarks()
        for chunk in adapter.pack_all(block_of(self)):
            remarks.absorb(chunk.remarks, chunk.start + np.arange(len(chunk.block)))
        self._errors = dict(sorted(remarks.errors.items()))
        return self._errors

    @errors.setter
    def errors(self, errors: dict[int, str]) -> None:
        self._errors = errors

    def batches(self, batch_size: int = 512, device: str = "auto") -> Iterator[Any]:
        """Yield the usable records in order, in batches on the device.

        A batch of graphs or molecules has the batched DGL ``graph``, ``node_features`` and
        ``edge_features``. A batch of rows or images is a tensor. A subset has the categories and
        scales of the data set that it was cut from, so a record has the same features in each.
        """
        for chunk in plain_adapter(self._whole or self).pack_all(block_of(self)):
            order = np.arange(len(chunk.usable))
            yield from (
                Batches(chunk.packed, order, batch_size, resolve_device(device))
                if chunk.packed
                else ()
            )

    def label_counts(self) -> dict[str, int]:
        """How many records have each label, in the labels' numerical or else alphabetical order."""
        counts = Counter(block_of(self).about["label"].drop_null().to_pylist())
        return {label: counts[label] for label in sorted(counts, key=_label_order)}

    def find_label(self, wanted: Any) -> str:
        """Spell a label as the input does: ``1`` finds ``1.0``, and ``yes`` finds ``Yes``."""
        present, text = list(self.label_counts()), as_text(wanted).strip()
        if not present:
            hint = "".join(f" ({fact})" for fact in self.facts if fact.startswith("label columns"))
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
        """A mask of the records with this label, however its case or digits are written."""
        wanted = _label_order(self.find_label(label))
        same = {label for label in self.label_counts() if _label_order(label) == wanted}
        return np.array([label in same for label in self.labels], bool)

    def with_label(self, label: Any) -> "Dataset":
        """The records that have this label."""
        return self[self.has_label(label)]


def _label_order(label: str) -> tuple[float, str]:
    try:
        number = float(label.replace(",", "."))
    except ValueError:
        number = np.nan
    return (number, "") if np.isfinite(number) else (np.inf, label.casefold())


def block_of(data: Dataset) -> Block:
    return data._content if isinstance(data._content, Block) else Block.of_records(data._content)


def reading_of(data: Dataset) -> dict[str, Any]:
    return data._reading


def with_records(
    data: Dataset, records: list[Record] | Block, splits: dict[str, Array] | None = None
) -> Dataset:
    """Other records, as if they had been read in the same way."""
    found = Dataset(data.name, data.kind, records, data.facts, splits)
    found._reading = data._reading
    return found


def cut_from(data: Dataset, subset: Dataset) -> Dataset:
    """Make ``subset`` take the categories and scales of its batches from ``data``."""
    subset._whole = data._whole or data
    return subset


def without_labels(data: Dataset) -> Dataset:
    return with_records(data, block_of(data).changed(label=[None] * len(data)), data.splits)


def plain_adapter(data: Dataset) -> Adapter:
    """An adapter with the default settings that has learned from these records."""
    kind, samples = KINDS[data.kind], block_of(data).readable()[1]
    adapter = kind.adapter(vars(kind.settings()))
    return adapter.learned(samples) if len(samples) else adapter


def as_source(data: Dataset) -> Source:
    blocks, family = [block_of(data)] if len(data) else [], KINDS[data.kind].family
    source = Source(data.name, family, blocks, data.facts, data.splits, len(data))
    source.reading, source.index, source.kind = data._reading, data._index, data.kind
    return source


def as_dataset(kind: Kind, source: Source) -> Dataset:
    if not (blocks := list(source.blocks)):
        raise InputError(f"{source.name}: there are no records")
    data = Dataset(source.name, kind.name, Block.join(blocks), source.facts, source.splits)
    data._reading, data._index = source.reading, source.index
    return data
