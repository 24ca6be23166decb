"""Find a table's header below any title, and tell what its names and cells suggest."""

import re
import statistics
from collections import Counter
from collections.abc import Sequence
from itertools import chain

from graphad.readers.tables.cells import Line
from graphad.readers.tables.numbers import is_number
from graphad.records import plain_name

USUAL_NAMES = {
    "source": ("source", "src", "from", "sourceid", "srcid", "fromid", "sender", "node1"),
    "target": (
        *("target", "dst", "to", "targetid", "dstid", "toid"),
        *("dest", "destination", "receiver", "node2"),
    ),
    "group": ("groupid", "group", "graphid", "graph"),
    "label_column": ("label", "class", "isanomaly", "anomaly", "outlier"),
    "id_column": ("id",),
}
TIME_NAMES = (
    *("time", "timestamp", "datetime", "date", "ts", "t", "when", "createdat", "eventtime"),
    *("starttime", "unixtime", "epoch"),
)
_SMILES_LIKE = re.compile(
    r"(?:Cl|Br|[BCNOPSFIcnops*]|\[[^\]\s]+\])(?:Cl|Br|[BCNOPSFIbcnops*\d()=#$:/\\.%>+-]|\[[^\]\s]+\])*+"
)
_MOST_TITLE_ROWS = 30


def looks_like_smiles(cell: str) -> bool:
    """Whether the text uses SMILES's symbols only. A broken SMILES still does."""
    return bool(_SMILES_LIKE.fullmatch(cell.partition(" |")[0].strip()))


def names_smiles(cell: str) -> bool:
    """Whether a cell is the name of a SMILES column, rather than a sentence about one."""
    mentions = "smiles" in cell.casefold() or plain_name(cell) in ("smile", "smi")
    return mentions and len(cell.split()) < 4


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def find_header(head: list[Line], given_names: list[str]) -> tuple[int, bool]:
    """Return where the table starts among the first lines, and whether that line is a header."""
    fullest = statistics.mode(_filled(line.cells) for line in reversed(head[-20:]))
    top, known = (
        head[:_MOST_TITLE_ROWS],
        {*chain(*USUAL_NAMES.values()), *map(plain_name, given_names)},
    )
    named = [
        at
        for at, (_, cells, _) in enumerate(top)
        if _filled(cells) >= min(2, fullest)
        and any(plain_name(cell) in known or names_smiles(cell) for cell in cells)
    ]
    if named:
        # Of a title that mentions SMILES and the header below it, the header is the later.
        start = max(named, key=lambda i: (*_header_merits(top[i].cells, given_names), -i))
    if not named or any(_holds_a_record(line, fullest) for line in top[:start]):
        named = []
        start = next((i for i, line in enumerate(top) if _begins_table(line, fullest)), 0)
    first, *rest = head[start:]
    return start, not first.fault and bool(named or _looks_like_header(first.cells, rest))


def _header_merits(cells: list[str], given_names: list[str]) -> tuple[int, int, int]:
    given = {*map(plain_name, cells)} & {*map(plain_name, given_names)}
    return len(given), _filled(cells), -len("".join(cells))


def _holds_a_record(line: Line, fullest: int) -> bool:
    return _filled(line.cells) >= fullest and any(
        looks_like_smiles(cell) or is_number(cell) for cell in line.cells if len(cell) > 2
    )


def _begins_table(line: Line, fullest: int) -> bool:
    cells = [cell for cell in line.cells if cell.strip()]
    if line.fault or looks_like_smiles(cells[0]) or is_number(cells[0]):
        return True
    return not cells[0].startswith("#") and (
        len(cells) >= fullest
        or 2 * len(cells) > fullest + 1
        or (len(cells) > 1 and not line.cells[0].strip())
    )


def _looks_like_header(cells: list[str], below: list[Line]) -> bool:
    differs = False
    for position, cell in enumerate(cells):
        column = [
            c for line in below[:20] for c in line.cells[position : position + 1] if c.strip()
        ]
        if (
            looks_like_smiles(cell)
            and len(cell) > 2
            and 2 * sum(map(looks_like_smiles, column)) >= len(column)
        ):
            return False
        is_name = bool(cell.strip()) and not is_number(cell) and cell.lower() not in ("na", "nan")
        differs |= is_name and bool(column) and 2 * sum(map(is_number, column)) > len(column)
    if len(cells) > 2 and cells == [str(position) for position in range(len(cells))]:
        return True
    return differs or not (
        any(map(is_number, cells)) or (looks_like_smiles(cells[0]) and len(cells) < 3)
    )


def distinct_names(header: list[str]) -> list[str]:
    while len(header) > 1 and not header[-1].strip():
        header = header[:-1]
    seen: Counter[str] = Counter()
    names = []
    for position, cell in enumerate(header):
        name = " ".join(cell.split()).removeprefix("#").strip() or f"Unnamed: {position}"
        names.append(f"{name}.{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return names
