"""Records held in memory, and ``read``, which fills them from any input."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, overload

import numpy as np

from graphad.datasets.opening import check_kind, open_source
from graphad.datasets.source import ReadOptions, Source
from graphad.dgl_runtime import resolve_device
from graphad.errors import InputError, listed
from graphad.inputs.adapter import Adapter
from graphad.inputs.batching import Batches
from graphad.inputs.columns import as_text
from graphad.inputs.graphs import GraphAdapter
from graphad.inputs.images import PixelAdapter
from graphad.inputs.molecules import MoleculeAdapter
from graphad.inputs.tables import TableAdapter
from graphad.records import PLURALS, Array, Kind, Record

_PLAIN_ADAPTERS: dict[str, Any] = {
    "molecule": MoleculeAdapter,
    "graph": GraphAdapter,
    "table": TableAdapter,
    "image": lambda: PixelAdapter(32),
}


@dataclass(eq=False, repr=False)
class Dataset:
    """Records in input order, bad ones included. Every detector takes one.

    Indexing by positions, a mask or a slice gives a smaller ``Dataset``; indexing by one position
    gives that record, with its ``id``, ``sample`` and ``label``.

    Attributes
    ----------
    kind : {"molecule", "graph", "table", "image"}
    splits : dict of str to array
        The positions of each split that the input defines.
    """

    name: str
    kind: Kind
    records: list[Record]
    facts: list[str] = field(default_factory=list)
    splits: dict[str, Array] = field(default_factory=dict)
    _told: dict[str, str | int] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.records)

    def __iter__(self) -> Iterator[Record]:
        return iter(self.records)

    def __repr__(self) -> str:
        return f"<Dataset of {len(self):,} {PLURALS[self.kind]} from {self.name}>"

    @overload
    def __getitem__(self, indices: int) -> Record: ...
    @overload
    def __getitem__(self, indices: slice | Sequence[int] | Array) -> "Dataset": ...
    def __getitem__(self, indices: Any) -> Any:
        if isinstance(indices, int | np.integer):
            return self.records[indices]
        if isinstance(indices, list) and not indices:
            indices = slice(0)
        records = [self.records[index] for index in np.arange(len(self))[indices].tolist()]
        return replace(self, records=records, splits={})

    @property
    def shape(self) -> tuple[int]:
        """Lets scikit-learn's splitters index a data set."""
        return (len(self),)

    @property
    def ids(self) -> list[str]:
        """Each record's id as the input writes it, or its position from 1."""
        return [record.id for record in self.records]

    @property
    def labels(self) -> Array:
        """Each record's label as the input writes it, or None."""
        return np.array([record.label for record in self.records], object)

    @cached_property
    def errors(self) -> dict[int, str]:
        """Why each bad record cannot be used, by its position from 0."""
        found: dict[int, str] = {}
        start = 0
        for chunk in self._adapter.chunks(self.records):
            errors = self._adapter.pack_records(chunk)[2].errors
            found |= {start + position: errors[position] for position in sorted(errors)}
            start += len(chunk)
        return found

    @cached_property
    def _adapter(self) -> Adapter:
        adapter = _PLAIN_ADAPTERS[self.kind]()
        if samples := [record.sample for record in self.records if not record.error]:
            adapter.learn(samples)
        return adapter

    def batches(self, batch_size: int = 512, device: str = "auto") -> Iterator[Any]:
        """Yield the usable records in order, in batches on the device.

        A batch of graphs or molecules has the batched DGL ``graph``, ``node_features`` and
        ``edge_features``. A batch of rows or images is a tensor.
        """
        for chunk in self._adapter.chunks(self.records):
            if packed := self._adapter.pack_records(chunk)[0]:
                yield from Batches(
                    packed, np.arange(len(packed)), batch_size, resolve_device(device)
                )

    def label_counts(self) -> dict[str, int]:
        """How many records have each label, in the labels' numerical or else alphabetical order."""
        counts = Counter(record.label for record in self.records if record.label is not None)
        return {label: counts[label] for label in sorted(counts, key=_label_order)}

    def find_label(self, wanted: Any) -> str:
        """Spell a label as the input does: ``1`` finds ``1.0``, and ``yes`` finds ``Yes``."""
        present, text = list(self.label_counts()), as_text(wanted).strip()
        if not present:
            choices = "".join(
                f" ({fact})" for fact in self.facts if fact.startswith("label columns")
            )
            raise InputError(
                f"{self.name}: there are no labels; name them with --label-column{choices}"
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
        return np.array([record.label in same for record in self.records], bool)

    def with_label(self, label: Any) -> "Dataset":
        """The records that have this label."""
        return self[self.has_label(label)]


def _label_order(label: str) -> tuple[float, str]:
    try:
        number = float(label.replace(",", "."))
    except ValueError:
        number = np.nan
    return (number, "") if np.isfinite(number) else (np.inf, label.casefold())


def as_source(data: Any, options: ReadOptions) -> Source:
    if isinstance(data, list) and data and isinstance(data[0], Record) and options.kind:
        return Source("the input", options.kind, data, total=len(data))
    if not isinstance(data, Dataset):
        return open_source(data, options)
    check_kind(data.name, data.kind, options.kind)
    return Source(data.name, data.kind, data.records, data.facts, data.splits, len(data))


def as_dataset(data: Any, options: ReadOptions) -> Dataset:
    source = as_source(data, options)
    if not (records := list(source.records)):
        raise InputError(f"{source.name}: there are no records")
    told = data._told if isinstance(data, Dataset) else options.to_remember()
    return Dataset(source.name, source.kind, records, source.facts, source.splits, told)


def read(
    data: Any,
    *,
    format: str | None = None,
    smiles_column: str | None = None,
    id_column: str | None = None,
    label_column: str | None = None,
    group: str | None = None,
    source: str | None = None,
    target: str | None = None,
    nodes: str | None = None,
    ego_radius: int | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    split: str | None = None,
    keep: Sequence[str] = (),
) -> Dataset:
    """Read any input that the command line takes, or a collection of Python objects.

    Parameters
    ----------
    data
        A file, a folder, ``tu:NAME``, ``ogb:NAME``, a DataFrame, an array or a list.
    format
        Overrides what the path and the header suggest.
    smiles_column, id_column, label_column
        The columns, or SDF fields, that hold these.
    group, source, target
        The columns of an edge table.
    nodes
        A table of node attributes, to go with an edge table.
    ego_radius
        Make one record of each node and all within this many edges of it.
    sheet
        The sheet of a workbook.
    decimal : {".", ","}
        The decimal mark, where the numbers leave it in doubt.
    split
        Read one of the input's own splits, such as ``train``.
    keep
        Input columns to carry into results; ``*`` stands for all.

    Examples
    --------
    >>> read(["CCO", "C1CC"]).errors
    {1: 'not valid SMILES: ring 1 is not closed'}
    """
    options: dict[str, Any] = dict(locals(), keep=[keep] if isinstance(keep, str) else keep)
    return as_dataset(options.pop("data"), ReadOptions(**options))
