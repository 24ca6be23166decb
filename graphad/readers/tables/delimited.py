"""Open a text file as a ``Table``."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from graphad.errors import InputError
from graphad.readers.source import ReadOptions
from graphad.readers.streams import InputFile
from graphad.readers.tables.dialect import Dialect, find_delimiter
from graphad.readers.tables.parser import Parser
from graphad.readers.tables.smiles_lines import (
    SMILES_SUFFIXES,
    SmilesParser,
    is_list_of_smiles,
    smiles_header,
)
from graphad.readers.tables.table import HEAD_ROWS, Table


class _Text:
    """A file's lines in runs, whose start can be looked at before it is read."""

    def __init__(self, file: InputFile) -> None:
        self._seen: list[str] = []
        self._unseen = iter(file.next_lines, "")

    def look(self, number: int) -> Iterator[str]:
        """Yield the runs from line ``number`` on, and keep them for ``read``."""
        unseen = (self._seen.append(text) or text for text in self._unseen)  # type: ignore[func-returns-value]
        return _from_line(chain([*self._seen], unseen), number)

    def read(self, number: int) -> Iterator[str]:
        return _from_line(chain(self._seen, self._unseen), number)


def _from_line(texts: Iterable[str], number: int) -> Iterator[str]:
    for text in texts:
        *skipped, text = text.split("\n", number - 1)
        number -= len(skipped)
        if text:
            yield text


def delimited_table(file: InputFile, options: ReadOptions) -> Table:
    if "\0" in file.head_text:
        line = file.head_text.partition("\0")[0].count("\n") + 1
        raise InputError(
            f"{file.name}: line {line} holds a NUL byte, so this is not a text file, nor a format "
            "that graphad reads"
        )
    text, start, header = _Text(file), options.header_line or 1, None
    opening = next(text.look(1), "").split("\n", start + HEAD_ROWS)[:-1]
    sample = [line for line in opening[start - 1 :] if line.strip() and not line.startswith("#")]
    delimiter, dialect = options.delimiter, Dialect(file.encoding)
    if stated := re.fullmatch(r'"?sep=([\t -~])"?\W*', "".join(opening[:1])):
        delimiter, start = delimiter or stated[1], max(start, 2)
    is_smiles_file = file.suffix in SMILES_SUFFIXES or options.format == "smi"
    if not delimiter and is_list_of_smiles(sample, is_smiles_file, file.suffix):
        header, header_line = smiles_header(opening, options.header_line)
        parser: Parser = SmilesParser(file.name, len(header))
        options = replace(options, id_column=options.id_column or header[1])
        start, dialect = header_line + 1, replace(dialect, header_line=header_line)
    else:
        parser = Parser(file.name, delimiter or find_delimiter(opening[start - 1 :], file.suffix))
    return Table(
        file.name,
        parser.lines(text.look(start), start),
        lambda width, number: parser.runs(text.read(number), number, width),
        options,
        header,
        replace(dialect, delimiter=parser.delimiter),
        opening=opening,
    )
