"""The options that a reader takes, and what it gives back."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from graphad.errors import SettingError, listed
from graphad.readers.blocks import Block
from graphad.support.arrays import Array
from graphad.support.text import as_names

# What a reader can find in a file. Each kind of record is made from one of these.
Family = Literal["molecules", "graphs", "table rows", "images"]
_COLUMN_OPTIONS = ("smiles_column", "id_column", "label_column", "group", "source", "target")
_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " "}
_STREAM_COLUMNS = ("time", "weight")
# The options that a model keeps from training.
_REMEMBERED = (
    *_COLUMN_OPTIONS,
    *_STREAM_COLUMNS,
    "sheet",
    "per",
    "window",
    "span",
    "bipartite",
    "time_format",
    "time_zone",
)


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The keyword arguments of ``graphad.read``, which documents them.

    ``family`` is what a model expects. ``remembered`` is how its training data was read, which
    applies wherever the new input allows it. What a case is depends on the model too: on the
    ``settings`` of one that is to be fitted, or on the adapter of one that is ``trained``.
    """

    format: str | None = None
    smiles_column: str | None = None
    id_column: str | None = None
    label_column: str | None = None
    group: str | None = None
    source: str | None = None
    target: str | None = None
    nodes: Any = None
    per: str | None = None
    window: Any = None
    span: Any = None
    time: str | None = None
    weight: str | None = None
    bipartite: bool = False
    labels: Any = None
    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | str | None = None
    decimal: str | None = None
    time_format: str | None = None
    time_zone: str | None = None
    split: str | None = None
    keep: Sequence[str] = ()
    family: Family | None = None
    remembered: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    trained: object = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "keep", () if self.keep is None else tuple(as_names(self.keep)))
        if self.delimiter is not None:
            object.__setattr__(self, "delimiter", _DELIMITERS.get(self.delimiter, self.delimiter))
            if not re.fullmatch(r"[\t !#-/:-@\[-`{-~\x01\x1f]", self.delimiter):
                raise SettingError(
                    f"delimiter must be one punctuation mark, 'tab' or 'space', not "
                    f"{self.delimiter!r}"
                )
        if not re.fullmatch(r"None|none|[1-9][0-9]{0,8}", str(self.header_row)):
            raise SettingError(
                f"header_row must be a line's number from 1, or 'none', not {self.header_row!r}"
            )
        try:
            b"a".decode(self.encoding or "ascii", "ignore")
        except (LookupError, UnicodeError):
            raise SettingError(
                f"there is no encoding {self.encoding!r}; try utf-8 or cp1252"
            ) from None

    @property
    def header_line(self) -> int | None:
        """The number of the line that was named as the header, or 0 if there is to be none."""
        return None if self.header_row is None else int(str(self.header_row).replace("none", "0"))

    def for_side_table(self, **named: Any) -> "ReadOptions":
        """Return the options that also hold for a table of nodes or labels."""
        return ReadOptions(encoding=self.encoding, decimal=self.decimal, **named)

    def to_remember(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _REMEMBERED if getattr(self, name)}

    def chosen(self, option: str) -> Any:
        """The value given now, or else the one given in training."""
        return getattr(self, option) or self.remembered.get(option)

    @property
    def part(self) -> str | None:
        """What a record is, where the input is one network: a node, a window or a case."""
        implied = "window" if self.chosen("window") else "case" if self.chosen("span") else None
        return self.chosen("per") or implied

    @property
    def column_names(self) -> list[str]:
        names = map(self.chosen, (*_COLUMN_OPTIONS, *_STREAM_COLUMNS))
        return [part for name in names if name for part in {str(name), *str(name).split(",")}]


@dataclass(frozen=True)
class Findings:
    """What a reader found out that later steps act on.

    Attributes
    ----------
    label_column, label_choices
        The column that the labels came from, or else those that they could come from.
    lacks_group
        Whether a table of edges was read as one graph because no column tells graphs apart.
    shared_ids
        The names of the source and target columns, if both hold the same numbers as ids.
    """

    label_column: str | None = None
    label_choices: Sequence[str] = ()
    lacks_group: bool = False
    shared_ids: tuple[str, str] | None = None
    uses_node_table: bool = False

    def advice(self) -> list[str]:
        """Say what the user may have meant instead."""
        lines = []
        if self.label_choices:
            lines.append(
                f"label columns: {listed(self.label_choices)}; choose one with --label-column"
            )
        if self.shared_ids:
            lines.append(
                "{!r} and {!r} share ids, and each such id is one node; if they are different "
                "things, say --bipartite".format(*self.shared_ids)
            )
        if self.lacks_group:
            lines.append("no group column, so this is one graph; see --group, --per and --window")
        return lines


def unknown_fraction() -> None:
    return None


@dataclass
class Source:
    """A stream of blocks, which can be read once.

    Attributes
    ----------
    facts
        What was understood about the input, as sentences.
    total, fraction
        The number of records if it is known, or else a way to ask how much has been read.
    read_options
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
    fraction: Callable[[], float | None] = unknown_fraction
    read_options: dict[str, Any] = field(default_factory=dict)
    index: Any = None
    kind: str | None = None
    findings: Findings = Findings()

    def describe(self) -> list[str]:
        return [*self.facts, *self.findings.advice()]

    def note_label_column(self, name: str) -> None:
        self.facts.append(f"label column: {name!r}")
        self.findings = replace(self.findings, label_column=name)
