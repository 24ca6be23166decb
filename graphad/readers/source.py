"""The options that a reader takes, and what it gives back."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from graphad.arrays import Array
from graphad.readers.blocks import Block
from graphad.records import as_names

# What a reader can find in a file. Each kind of record is made from one of these.
Family = Literal["molecules", "graphs", "table rows", "images"]
_COLUMN_OPTIONS = ("smiles_column", "id_column", "label_column", "group", "source", "target")
_STREAM_COLUMNS = ("time", "weight")
# The options that a model keeps from training.
_REMEMBERED = (
    *_COLUMN_OPTIONS,
    *_STREAM_COLUMNS,
    "ego_radius",
    "sheet",
    "per",
    "window",
    "bipartite",
)


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The keyword arguments of ``graphad.read``, which documents them.

    ``family`` is what a model expects. ``remembered`` is how its training data was read, which
    applies wherever the new input allows it.
    """

    format: str | None = None
    smiles_column: str | None = None
    id_column: str | None = None
    label_column: str | None = None
    group: str | None = None
    source: str | None = None
    target: str | None = None
    nodes: Any = None
    ego_radius: int | None = None
    per: str | None = None
    window: Any = None
    time: str | None = None
    weight: str | None = None
    bipartite: bool = False
    labels: Any = None
    sheet: str | None = None
    decimal: str | None = None
    split: str | None = None
    keep: Sequence[str] = ()
    family: Family | None = None
    remembered: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "keep", () if self.keep is None else tuple(as_names(self.keep)))

    def to_remember(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _REMEMBERED if getattr(self, name)}

    def chosen(self, option: str) -> Any:
        """The value given now, or else the one given in training."""
        return getattr(self, option) or self.remembered.get(option)

    @property
    def part(self) -> str | None:
        """What a record is, where the input is one network: a ``node`` or a ``window``."""
        return self.chosen("per") or ("window" if self.chosen("window") else None)

    @property
    def column_names(self) -> list[str]:
        names = map(self.chosen, (*_COLUMN_OPTIONS, *_STREAM_COLUMNS))
        return [str(name) for name in names if name]


@dataclass
class Source:
    """A stream of blocks, which can be read once.

    Attributes
    ----------
    facts
        What was understood about the input, as sentences.
    total, fraction
        The number of records if it is known, or else a way to ask how much has been read.
    reading
        The options by which it was read, for a model to remember.
    index
        The index of a pandas input that has a row for each record.
    kind
        The kind whose records these are already, if they were read before.
    """

    name: str
    family: Family
    blocks: Iterable[Block]
    facts: list[str] = field(default_factory=list)
    splits: dict[str, Array] = field(default_factory=dict)
    total: int | None = None
    fraction: Callable[[], float | None] = lambda: None
    reading: dict[str, Any] = field(default_factory=dict)
    index: Any = None
    kind: str | None = None
