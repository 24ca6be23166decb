"""Split an SD file into records. RDKit's own suppliers lose the record after a broken one."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise

from graphad.errors import InputError, listed
from graphad.readers.blocks import blocks_of
from graphad.readers.records import MolBlock, Record
from graphad.readers.source import ReadOptions, Source
from graphad.readers.streams import LONG_LINE, InputFile
from graphad.support.text import plain_name

MAX_RECORD_LINES = 100_000
_TOO_LARGE = f"the record is past the limit of {MAX_RECORD_LINES:,} lines, or has too long a line"
_FIELD = re.compile(r">.*?<(.*)>")
_COUNTS_LINE = re.compile(r"[ \d]{3}[ \d]{2}\d.*[vV][23]000\s*")
_HEAD_RECORDS = 100
Entry = tuple[str, MolBlock | None, dict[str, str]]


def _blocks(lines: Iterable[str]) -> Iterator[tuple[int, list[str] | None]]:
    """Yield each record's first line number, and its lines or None for one past the limits."""
    block: list[str] = []
    too_large, start = False, 1
    for number, line in enumerate(lines, 1):
        if line.startswith("$$$$"):
            if any(map(str.strip, block)) or too_large:
                yield start, None if too_large else block
            block, too_large, start = [], False, number + 1
        elif line is LONG_LINE or len(block) == MAX_RECORD_LINES:
            too_large = True
        elif "V" in line and _COUNTS_LINE.fullmatch(line) and _has_ended(block):
            # Molfiles were joined with no $$$$, and the last three lines are this one's.
            end = max(
                len(block) - 3,
                next(at + 1 for at, own in enumerate(block) if own.startswith("M  END")),
            )
            yield start, block[:end]
            block, start = [*block[end:], line], start + end
        else:
            block.append(line)
    if any(map(str.strip, block)) or too_large:
        yield start, None if too_large else block


def _has_ended(block: list[str]) -> bool:
    """Whether it has a whole molfile, and is not at the start of a field that holds another."""
    return any(line.startswith("M  END") for line in block) and not any(
        map(_FIELD.match, block[-4:-3])
    )


def _entry(block: list[str] | None) -> Entry:
    if block is None:
        return "", None, {}
    # The counts line is the fourth, unless an editor has added or removed blank lines above it.
    counts = next((i for i, line in enumerate(block[:12]) if _COUNTS_LINE.fullmatch(line)), 3)
    block = ["\n"] * (3 - counts) + block[max(counts - 3, 0) :]
    end = next((i + 1 for i, line in enumerate(block) if line.startswith("M  END")), len(block))
    values: dict[str, list[str]] = {}
    current: list[str] = []
    for line in block[end:]:
        if match := _FIELD.match(line):
            current = values[match[1]] = []
        elif line.strip():
            current.append(line.rstrip("\n"))
    fields = {name: "\n".join(lines) for name, lines in values.items()}
    body = [
        line for above, line in pairwise(block[3:end]) if line.strip() or above.startswith("A  ")
    ]
    return block[0].strip(), MolBlock("".join(block[:4] + body)), fields


def read_sdf(file: InputFile, options: ReadOptions) -> Source:
    entries = ((start, *_entry(block)) for start, block in _blocks(file.lines()))
    head = list(islice(entries, _HEAD_RECORDS))
    names = list(dict.fromkeys(name for *_, fields in head for name in fields))
    spellings = {plain_name(name): name for name in names}

    def field(wanted: str) -> str:
        if head and plain_name(wanted) not in spellings:
            raise InputError(f"{file.name}: there is no field {wanted!r}; found {listed(names)}")
        return wanted if wanted in names else spellings.get(plain_name(wanted), wanted)

    def role(option: str, usual: str = "") -> str | None:
        given, remembered = getattr(options, option), options.remembered.get(option, usual)
        return field(given) if given else spellings.get(plain_name(str(remembered)))

    name_field, label_field = role("id_column"), role("label_column", "label")
    kept = {name: field(name) for name in (names if "*" in options.keep else options.keep)}

    def records() -> Iterator[Record]:
        for position, (start, title, molfile, fields) in enumerate(chain(head, entries), 1):
            yield Record(
                (fields.get(name_field, "").strip() if name_field else title) or str(position),
                molfile,
                fields.get(label_field or "", "").strip() or None,
                None if molfile else _TOO_LARGE,
                {name: fields.get(found, "") for name, found in kept.items()} if kept else None,
                str(start),
            )

    facts = [
        f"ids: {f'field {name_field!r}' if name_field else 'titles'}",
        f"fields: {listed(names)}",
    ]
    return Source(file.name, "molecules", blocks_of(records()), facts)
