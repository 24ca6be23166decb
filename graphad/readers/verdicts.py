"""A reviewer's verdicts, from a table or a mapping, matched to the records that they are about."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from itertools import compress
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphad.errors import GraphadWarning, InputError, listed
from graphad.readers.formats import open_table
from graphad.readers.ids import respelled_as
from graphad.readers.source import ReadOptions
from graphad.readers.streams import InputFile
from graphad.readers.tables.table import Table
from graphad.readers.tables.typed import frame_table
from graphad.support.arrays import Array
from graphad.support.files import is_path
from graphad.support.limits import MAX_VERDICTS
from graphad.support.spreadsheets import guarded
from graphad.support.text import as_text

_WORDS = {
    **dict.fromkeys(("anomaly", "true", "yes", "1", "1.0"), True),
    **dict.fromkeys(("normal", "false", "no", "0", "0.0"), False),
}
_MOST_FAULTS_NAMED = 10


class Sides(NamedTuple):
    """The side of each record of a bipartite network, and the side that each word names."""

    of_records: Array
    words: Mapping[str, str]


class _Entry(NamedTuple):
    place: str
    id: str
    word: str
    row: str = ""
    side: str = ""
    fault: str | None = None


def read_verdicts(
    verdicts: Any,
    ids: list[str],
    data_name: str,
    respell: Callable[[pa.Array], pa.Array] = pa.array,
    sides: Sides | None = None,
    gone: dict[str, bool] | None = None,
) -> dict[int, bool]:
    """Return whether each judged record is an anomaly, by its position among ``ids``.

    ``respell`` puts ids in the form of the records' own, where those are times. With ``gone``,
    a verdict on an id that is not among them is named, and put there.
    """
    name, entries = _entries(verdicts)
    known = pc.utf8_trim_whitespace(pa.array(ids, pa.string()))
    try:
        written = respell(pa.array(_unguarded([entry.id for entry in entries], ids), pa.string()))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    meant = respelled_as(written, known)
    entries = [
        entry._replace(id=text) for entry, text in zip(entries, meant.to_pylist(), strict=True)
    ]
    positions: dict[str, list[int]] = {}
    for position in pc.indices_nonzero(pc.is_in(known, meant)).to_pylist():
        positions.setdefault(known[position].as_py(), []).append(position)
    if gone is not None:
        is_gone = [
            e.id not in positions and e.word.casefold() in _WORDS and not e.fault for e in entries
        ]
        gone |= {entry.id: _meaning(entry) for entry in compress(entries, is_gone)}
        entries = [entry for entry, has_gone in zip(entries, is_gone, strict=True) if not has_gone]
        if gone:
            message = (
                f"{name}: passed over the verdicts on {listed(gone)}, which {data_name} does not "
                f"have"
            )
            warnings.warn(message, GraphadWarning, stacklevel=4)
    judged: dict[int, _Entry] = {}
    faults = []
    for entry in entries:
        try:
            earlier = judged.setdefault(_position(entry, positions, sides, data_name), entry)
            if _meaning(earlier) != _meaning(entry):
                raise InputError(f"the verdict on {entry.id!r} contradicts {earlier.place}")
        except InputError as error:
            faults.append(entry.fault or f"{entry.place}: {error}")
    if faults:
        if len(faults) > _MOST_FAULTS_NAMED:
            faults[_MOST_FAULTS_NAMED:] = [f"and {len(faults) - _MOST_FAULTS_NAMED:,} more"]
        raise InputError(f"{name}: {'; '.join(faults)}")
    return {position: _meaning(entry) for position, entry in sorted(judged.items())}


def _entries(verdicts: Any) -> tuple[str, list[_Entry]]:
    # Naming the columns tells the header from a row that holds the word "anomaly".
    name, options = "the verdicts", ReadOptions(id_column="id", label_column="verdict")
    if is_path(verdicts):
        table = open_table(InputFile(verdicts), options)
        name, found = table.name, _table_entries(table)
    elif isinstance(verdicts, pd.DataFrame):
        found = _table_entries(frame_table(verdicts, options))
    elif isinstance(verdicts, Mapping | pd.Series):
        found = (
            _Entry(f"entry {at}", as_text(key).strip(), as_text(value).strip())
            for at, (key, value) in enumerate(verdicts.items(), 1)
        )
    else:
        raise InputError(
            "verdicts are a table with the columns id and verdict, or a mapping from id to true "
            f"for an anomaly, not {verdicts!r:.60}"
        )
    entries = []
    for entry in found:
        if entry.word or entry.fault:
            entries.append(entry)
        if len(entries) > MAX_VERDICTS:
            raise InputError(f"{name}: there are more verdicts than the limit of {MAX_VERDICTS:,}")
    if not entries:
        raise InputError(f"{name}: there are no verdicts; write anomaly or normal beside an id")
    return name, entries


def _table_entries(table: Table) -> Iterator[_Entry]:
    columns = {"id": table.require("id"), "word": table.require("verdict")}
    columns |= {n: at for n in ("row", "side") if (at := table.position(n)) is not None}
    for run in table.runs():
        cells = (run.text(column).to_pylist() for column in columns.values())
        faults = run.faults_but_short_lines()
        for at, (line, *texts) in enumerate(zip(run.numbers.tolist(), *cells, strict=True)):
            yield _Entry(
                f"line {line}", fault=faults.get(at), **dict(zip(columns, texts, strict=True))
            )


def _unguarded(written: list[str], ids: list[str]) -> list[str]:
    """Spell ids as they were before they were guarded for a spreadsheet."""
    if not (bare := {text.replace("'", "").strip() for text in written if "'" in text}):
        return written
    alike = [text for text in ids if text.replace("'", "").strip() in bare]
    originals = {guarded(text).strip(): text for text in alike} | {text: text for text in alike}
    return [originals.get(text, text).strip() for text in written]


def _meaning(entry: _Entry) -> bool:
    return _WORDS[entry.word.casefold()]


def _position(
    entry: _Entry, positions: dict[str, list[int]], sides: Sides | None, data_name: str
) -> int:
    if entry.fault or entry.word.casefold() not in _WORDS:
        raise InputError(f"{entry.word[:40]!r} is no verdict; write anomaly or normal")
    if not (found := positions.get(entry.id)):
        raise InputError(f"the id {entry.id[:80]!r} is not in {data_name}")
    if sides is not None and (word := entry.side.strip().casefold()):
        if not (side := sides.words.get(word)):
            raise InputError(f"the side is {entry.side[:40]!r}, not 'source' or 'target'")
        if not (found := [position for position in found if sides.of_records[position] == side]):
            raise InputError(f"the id {entry.id[:80]!r} is no {side} in {data_name}")
    rows = {str(position + 1): position for position in found}
    if len(found) > 1 and entry.row.removesuffix(".0") not in rows:
        given = f", where it has {entry.row[:20]!r}" if entry.row else ""
        raise InputError(
            f"the id {entry.id[:80]!r} is in rows {', '.join(list(rows)[:8])} of {data_name}; say "
            f"which in a column named {'row' if sides is None else 'side or row'}{given}"
        )
    return rows.get(entry.row.removesuffix(".0"), found[0])
