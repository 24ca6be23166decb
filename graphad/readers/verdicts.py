"""A reviewer's verdicts, from a table or a mapping, matched to the records that they are about."""

import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from graphad.errors import InputError
from graphad.readers.formats import open_table
from graphad.readers.graphs.times import read_times, spell_times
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
    are_times: bool = False,
    sides: Sides | None = None,
) -> dict[int, bool]:
    """Return whether each judged record is an anomaly, by its position among ``ids``."""
    name, entries = _entries(verdicts)
    if are_times:
        entries = [entry._replace(id=_respelled_time(entry.id, ids[0])) for entry in entries]
    entries = _unguarded(entries, ids)
    wanted = {spelling for entry in entries for spelling in _spellings(entry.id)}
    positions: dict[str, list[int]] = {}
    for position, text in enumerate(ids):
        if (text := _plain(text)) in wanted:
            positions.setdefault(text, []).append(position)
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
        more = len(faults) - _MOST_FAULTS_NAMED
        raise InputError(
            f"{name}: {'; '.join(faults[:_MOST_FAULTS_NAMED])}"
            + f"; and {more:,} more" * (more > 0)
        )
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
        entries += [entry] * bool(entry.word or entry.fault)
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
        for at, (line, *texts) in enumerate(zip(run.numbers.tolist(), *cells, strict=True)):
            # Programs often leave off trailing empty cells, which is no verdict.
            fault = run.faults.get(at)
            yield _Entry(f"line {line}", **dict(zip(columns, texts, strict=True)))._replace(
                fault=None if "has only" in (fault or "") else fault
            )


def _unguarded(entries: list[_Entry], ids: list[str]) -> list[_Entry]:
    """Spell ids as they were before they were guarded for a spreadsheet."""
    bare = {_plain(entry.id.replace("'", "")) for entry in entries if "'" in entry.id}
    if not bare:
        return entries
    alike = [text for text in ids if _plain(text.replace("'", "")) in bare]
    originals = {_plain(guarded(text)): text for text in alike} | {_plain(t): t for t in alike}
    return [entry._replace(id=originals.get(_plain(entry.id), entry.id)) for entry in entries]


def _plain(text: str) -> str:
    """Systems differ in how they store an accent or a space."""
    return unicodedata.normalize("NFKC", text).strip()


def _spellings(text: str) -> list[str]:
    """As written, or as it was before it was taken for a number."""
    return list(map(_plain, (text, text.removesuffix(".0"))))


def _respelled_time(text: str, example: str) -> str:
    seconds = read_times(pa.array([text])).seconds
    return text if np.isnan(seconds[0]) else str(spell_times(seconds, example.endswith("Z"))[0])


def _meaning(entry: _Entry) -> bool:
    return _WORDS[entry.word.casefold()]


def _position(
    entry: _Entry, positions: dict[str, list[int]], sides: Sides | None, data_name: str
) -> int:
    if entry.fault or entry.word.casefold() not in _WORDS:
        raise InputError(f"{entry.word[:40]!r} is no verdict; write anomaly or normal")
    if not (found := next(filter(None, map(positions.get, _spellings(entry.id))), None)):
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
