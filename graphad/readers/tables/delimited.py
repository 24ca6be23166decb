"""Open delimited text, or a list of SMILES with names, as a ``Table``."""

import csv
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from rdkit import Chem, rdBase

from graphad.errors import InputError
from graphad.readers.molecules.smiles import holds_smiles
from graphad.readers.records import INCHI_START
from graphad.readers.source import ReadOptions
from graphad.readers.streams import LONG_LINE, LONG_LINE_FAULT, InputFile
from graphad.readers.tables.cells import Cells, Line
from graphad.readers.tables.delimiters import find_delimiter
from graphad.readers.tables.names import looks_like_smiles, names_smiles
from graphad.readers.tables.table import HEAD_ROWS, Table

SMILES_SUFFIXES = (".smi", ".smiles", ".ism", ".can", ".cxsmiles", ".cxsmi", ".inchi")
_SMILES_LINE = re.compile(r"(\S+(?: +\|[^|]*\|?)?)\s*(.*)", re.ASCII | re.DOTALL)


def delimited_table(file: InputFile, options: ReadOptions) -> Table:
    if "\0" in file.head_text:
        line = file.head_text.partition("\0")[0].count("\n") + 1
        raise InputError(
            f"{file.name}: line {line} holds a NUL byte, so this is not a text file, nor a format "
            "that graphad reads"
        )
    head = re.split(r"\r\n?|\n", file.head_text, maxsplit=HEAD_ROWS)
    head = head[:-1] if len(head) > HEAD_ROWS or (head[1:] and not file.is_all_head) else head
    sample = [line for line in head if line.strip() and not line.startswith("#")]
    is_smiles_file = file.suffix in SMILES_SUFFIXES or options.format == "smi"
    if stated := re.fullmatch(r'"?sep=(.)"?\W*', head[0]):
        text = _Delimited(file, stated[1], skipped=1)
    elif _is_list_of_smiles(sample, is_smiles_file, file.suffix):
        return _smiles_table(file, head, options)
    else:
        text = _Delimited(file, find_delimiter(head, file.suffix))
    return Table(
        file.name,
        text.rows(file.lines()),
        text.body,
        options,
        delimiter=text.delimiter,
        opening=head,
    )


def _is_list_of_smiles(sample: list[str], is_smiles_file: bool, suffix: str) -> bool:
    """Whether each line is a SMILES and then a name, with no columns to speak of."""
    for line in sample[:10]:
        cells = re.split(r"[\t;,]", line.strip())
        if not looks_like_smiles(line.split()[0]) and any(
            names_smiles(cell) for cell in cells if len(cells) > 1
        ):
            return False
    firsts, lasts = ([line.split()[end] for line in sample] for end in (0, -1))
    if holds_smiles(lasts[:40], convincingly=True) and not holds_smiles(
        firsts[:40], convincingly=True
    ):
        return False
    if not is_smiles_file:
        likely = sum(looks_like_smiles(word) and len(word) > 2 for word in firsts)
        with rdBase.BlockLogs():
            is_any_valid = any(
                Chem.MolFromSmiles(word[:1000], sanitize=False) for word in firsts[:40]
            )
        is_likely = 2 * likely >= len(sample) > 0 and (
            is_any_valid or firsts[-1].startswith(INCHI_START)
        )
        return suffix not in (".csv", ".tsv") and is_likely
    is_second = sample[1:] and any(map(names_smiles, sample[0].split()[1:2]))
    if is_second and not (looks_like_smiles(firsts[0]) or looks_like_smiles(firsts[-1])):
        return False
    return 2 * sum(
        bool(re.search('[;,"]', word)) and not word.startswith(INCHI_START) for word in firsts
    ) <= len(sample)


def _smiles_table(file: InputFile, head: list[str], options: ReadOptions) -> Table:
    """A SMILES, then after white space a name. A header may name more columns than that."""
    header, skipped = ["smiles", "id"], 0
    for number, line in enumerate(head[:10], 1):
        words = line.removeprefix("#").split()
        if words and names_smiles(words[0]) and (len(words) < 3 or not line.startswith("#")):
            header, skipped = ["smiles", *(words[1:] or header[1:])], number
        elif words and looks_like_smiles(words[0]) and not line.startswith("#"):
            break
    text = _SmilesLines(file, " ", skipped)
    text.width = len(header)
    options = replace(options, id_column=options.id_column or header[1])
    return Table(file.name, text.rows(file.lines()), text.body, options, header)


class _Delimited:
    """Arrow parses runs of regular lines. The csv module takes the rest, and finds faults."""

    def __init__(self, file: InputFile, delimiter: str, skipped: int = 0) -> None:
        self.file, self.delimiter, self._widest = file, delimiter, 0
        self.lines_read = len(list(islice(file.lines(), skipped)))

    def body(self, width: int) -> Iterator[Cells | list[Line]]:
        while text := self.file.next_lines():
            text = text.removesuffix("\n")
            count = text.count("\n") + 1
            is_marked = LONG_LINE in text or ("#" in text and "\n#" in f"\n{text}")
            columns = None if is_marked else self._columns(text, width)
            if columns and len(columns[0]) == count:
                spaces = " \t".replace(self.delimiter, "")
                is_trimmed = text.isascii() and not any(mark in text for mark in spaces + '"')
                yield Cells(columns, self.lines_read + 1 + np.arange(count), {}, is_trimmed)
                self.lines_read += count
            else:
                lines = (
                    line + "\n" if line != LONG_LINE else LONG_LINE for line in text.split("\n")
                )
                yield list(self.rows(chain(lines, self.file.lines()), count))

    def _columns(self, text: str, width: int) -> list[pa.Array] | None:
        mark = re.escape(self.delimiter).replace("\\\t", "\t")
        # Arrow lets pass a quote that is astray, and keeps the spaces after a delimiter.
        regular = rf'^(?:(?:"(?:[^"\n]|"")*"|(?:[^ "\n{mark}][^"\n{mark}]*)?)(?:[\n{mark}]|$))*$'
        if " " in text and self.delimiter == " " and re.search(r"(?m)^ | $|  |\t", text):
            return None
        is_doubtful = '"' in text or (" " in text and self.delimiter != " ")
        if is_doubtful and not pc.match_substring_regex(text, regular).as_py():
            return None
        names = list(map(str, range(width)))
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(content := text.encode()),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(content) + 1, column_names=names
                ),
                pyarrow.csv.ParseOptions(delimiter=self.delimiter),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False, column_types=dict.fromkeys(names, pa.string())
                ),
            )
        except pa.ArrowInvalid:
            return None
        return [column.combine_chunks() for column in table.columns]

    def rows(self, lines: Iterable[str], count: float = math.inf) -> Iterator[Line]:
        """Read ``count`` lines, and any more that a quoted cell runs over."""
        if self.delimiter == " ":
            lines = (line.strip().replace("\t", " ") for line in lines)
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        before = self.lines_read
        while reader.line_num < count:
            number, fault = self.lines_read + 1, None
            try:
                if (cells := next(reader, None)) is None:
                    return
            except csv.Error as error:
                cells, fault = [], f"its cells cannot be told apart ({error})"
            self.lines_read = before + reader.line_num
            if fault and self.lines_read > number:
                # The open quote has swallowed other records, so no later row could be trusted.
                raise InputError(
                    f"{self.file.name}: line {number}: a quoted cell is not closed; close or "
                    "remove the quote"
                )
            if fault or cells[:1] == [LONG_LINE]:
                yield Line(number, [], fault or LONG_LINE_FAULT)
            elif cells and not self._is_comment(cells):
                self._widest = max(self._widest, len(cells))
                yield Line(number, cells)

    def _is_comment(self, cells: list[str]) -> bool:
        """A row as wide as the table, such as ``#sale,``, is data, and ``#smiles,id`` a header."""
        if not cells[0].startswith("#") or re.fullmatch(r"#[A-Z/0]+[?!]?", cells[0]):
            return False
        if cells[0] == "#" and self.delimiter == " ":
            return True
        return not any(cells[1:]) and len(cells) != self._widest


class _SmilesLines(_Delimited):
    width: int

    def _columns(self, text: str, width: int) -> list[pa.Array] | None:
        if width > 2 or any(mark in text for mark in '|"') or not text.isascii():
            return None
        self.delimiter = "\t" if "\t" in text else " "
        if self.delimiter not in text:
            found = super()._columns(text, 1)
            return found and [*found, pa.repeat("", len(found[0]))]
        return (
            None
            if (" " in text and "\t" in text) or "\n\t" in f"\n{text}"
            else super()._columns(text, 2)
        )

    def rows(self, lines: Iterable[str], count: float = math.inf) -> Iterator[Line]:
        for line in lines if math.isinf(count) else islice(lines, int(count)):
            self.lines_read += 1
            if line is LONG_LINE:
                yield Line(self.lines_read, [], LONG_LINE_FAULT)
            elif (match := _SMILES_LINE.fullmatch(line.strip())) and match[1][0] != "#":
                smiles, rest = match.groups()
                if smiles.count("|") == 1 and (cut := smiles.find(" ", smiles.index("|"))) > 0:
                    smiles, rest = smiles[:cut], smiles[cut + 1 :]
                name = [rest.partition("\t")[0].strip()]
                others = name if self.width == 2 else rest.split(None, self.width - 2)
                yield Line(self.lines_read, [smiles, *others, *[""] * self.width][: self.width])
