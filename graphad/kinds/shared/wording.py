"""How a kind of record is explained, drawn and spoken of. No score depends on any of it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple

from typing_extensions import TypeVar

from graphad.kinds.shared.explanation import Explanation, Subject
from graphad.model.adapter import Adapter
from graphad.model.model import Model

A = TypeVar("A", bound=Adapter[Any])


class Sheet(NamedTuple):
    """Part of an exported table. The model does not read the ``unused`` columns.

    Rows that several records share have ``keys``, so that an export writes each once.
    """

    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    unused: Collection[str] = ()
    keys: Sequence[int] = ()


@dataclass
class Illustration:
    """What a report shows of one record.

    Attributes
    ----------
    pictures
        SVG text or PNG bytes, each with its caption.
    bars
        Named amounts that add to the score.
    notation
        The record as text, under the name of the column that it is exported in.
    series
        What the record can be grouped by, under the kind's ``series_noun``.
    details
        Small pictures of its parts, each with its caption.
    keywords
        Words that the filter should find it by, beyond those on its card.
    values
        Its own cells, each with the name of its column.
    exports
        Its part of each file that selected records are exported as, or None if it is too large.
    """

    pictures: list[tuple[str | bytes | None, str]] = field(default_factory=list)
    bars: list[tuple[str, float]] = field(default_factory=list)
    notation: dict[str, str] = field(default_factory=dict)
    series: str = ""
    size: int = 0
    details: list[tuple[str, str]] = field(default_factory=list)
    keywords: list[str] = field(default_factory=list)
    exports: dict[str, str | Sheet | None] = field(default_factory=dict)
    values: list[tuple[str, str]] = field(default_factory=list)


@dataclass(frozen=True)
class Wording(Generic[A]):
    """What explanations and reports need from a kind.

    Attributes
    ----------
    explain
        Fills in the node scores, statements and neighbours of one record.
    illustrate
        Draws one sample for its card, if the kind has a drawing.
    meanings
        For each term of the score, what a high value says about a record.
    size_noun, series_noun
        What ``n_nodes`` counts, and what cards can be grouped by.
    is_not
        What an unusual record need not be.
    card_hint
        How to read a card.
    burst_hint
        What to say of far more flags than chance explains, where anomalies come in bursts.
    setting_hint
        What to say of a setting that belongs to another kind.
    """

    explain: Callable[[Model[A], Subject[Any], Explanation], None]
    illustrate: Callable[[Model[A], Any, Explanation], Illustration] | None = None
    meanings: Mapping[str, str] = field(default_factory=dict)
    size_noun: str = ""
    series_noun: str = ""
    is_not: str = "faulty or harmful"
    card_hint: str = ""
    burst_hint: str = ""
    setting_hint: str = ""
