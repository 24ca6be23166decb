"""Open delimited text, or a list of SMILES with names, as a ``Table``."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

from graphad.datasets.source import ReadOptions
from graphad.datasets.streams import LONG_LINE, LONG_LINE_FAULT, InputFile
from graphad.datasets.table import HEAD_ROWS, Line, Table, looks_like_smiles, names_smiles
from graphad.errors import InputError

SMILES_SUFFIXES = (".smi", ".smiles", ".ism", ".can", ".cxsmiles", ".cxsmi")
_DELIMITERS = "\t;,|"
_SMILES_LINE = re.compile(r"(\S+(?: +\|[^|]*\|?)?)\s*(.*)", re.ASCII | re.DOTALL)


def delimited_table(file: InputFile, options: ReadOptions) -> Table:
    if "\0" in file.head_text:
        line = file.head_text.partition("\0")[0].count("\n") + 1
        raise InputError(
            f"{file.name}: line {line} holds a NUL byte, so this is not a text file, nor a format "
            "that graphad reads"
        )
    lines = file.lines()
    head = list(islice(lines, HEAD_ROWS))
    sample = [line.strip("\n") for line in head if line.strip() and not line.startswith("#")]
    is_smiles_file = file.suffix in SMILES_SUFFIXES or options.format == "smi"
    if head and (stated := re.fullmatch(r'"?sep=(.)"?\W*', head[0])):
        delimiter, head[0] = stated[1], "\n"
    elif _is_list_of_smiles(sample, is_smiles_file, file.suffix):
        return _smiles_lines(file.name, chain(head, lines), options)
    else:
        delimiter = _delimiter(sample, file.suffix)
    rows = _split(file.name, chain(head, lines), delimiter)
    return Table(file.name, rows, options, delimiter=delimiter)


def _is_list_of_smiles(sample: list[str], is_smiles_file: bool, suffix: str) -> bool:
    """Whether each line is a SMILES and then a name, with no columns to speak of."""
    for line in sample[:10]:
        cells = re.split(r"[\t;,]", line.strip())
        if not looks_like_smiles(line.split()[0]) and any(
            names_smiles(cell) for cell in cells if len(cells) > 1
        ):
            return False
    first_words = [line.split()[0] for line in sample]
    if is_smiles_file:
        return 2 * sum(bool(re.search('[;,"]', word)) for word in first_words) <= len(
            sample
        ) and not (
            sample
            and any(map(names_smiles, sample[0].split()[1:2]))
            and not looks_like_smiles(first_words[0])
            and sample[1:]
            and not looks_like_smiles(first_words[-1])
        )
    if suffix in (".csv", ".tsv"):
        return False
    return (
        2 * sum(looks_like_smiles(word) and len(word) > 2 for word in first_words)
        >= len(sample)
        > 0
    )


def _smiles_lines(name: str, lines: Iterator[str], options: ReadOptions) -> Table:
    """A SMILES, then after white space a name. A header may name more columns than that."""
    head = list(islice(lines, HEAD_ROWS))
    header = ["smiles", "id"]
    for position, line in enumerate(head[:10]):
        words = line.removeprefix("#").split()
        if words and names_smiles(words[0]) and (len(words) < 3 or not line.startswith("#")):
            if len(words) > 2:
                header = ["smiles", *words[1:]]
            elif len(words) == 2:
                header[1] = words[1]
            head[: position + 1] = ["\n"] * (position + 1)
        elif words and looks_like_smiles(words[0]) and not line.startswith("#"):
            break
    if not options.id_column:
        options = replace(options, id_column=header[1])
    return Table(name, _split_smiles_lines(chain(head, lines), len(header)), options, header)


def _split_smiles_lines(lines: Iterable[str], width: int) -> Iterator[Line]:
    for number, line in enumerate(lines, 1):
        text = line.strip()
        if not text or text[0] == "#":
            continue
        if line is LONG_LINE:
            yield Line(number, [], LONG_LINE_FAULT)
        elif width == 2 and len(words := text.split()) < 3 and "|" not in text and text.isascii():
            yield Line(number, words if len(words) == 2 else [text, ""])
        elif match := _SMILES_LINE.fullmatch(text):
            smiles, rest = match.groups()
            if smiles.count("|") == 1 and (cut := smiles.find(" ", smiles.index("|"))) > 0:
                smiles, rest = smiles[:cut], smiles[cut + 1 :]
            others = (
                [rest.partition("\t")[0].strip()] if width == 2 else rest.split(None, width - 2)
            )
            yield Line(number, [smiles, *others, *[""] * (width - 1 - len(others))])


def _delimiter(sample: list[str], suffix: str) -> str:
    """The candidate that cuts the most lines into the same number of fields."""
    if (
        sample[1:]
        and "," not in sample[0]
        and all(re.fullmatch(r"-?\d+(,\d+)?", s) for s in sample[1:])
    ):
        return ";"
    agreeing = {}
    for delimiter in _DELIMITERS:
        unquoted = (re.sub(r'"[^"]*"| \|[^|\s]+\|', "", line) for line in sample)
        counts = Counter(line.count(delimiter) for line in unquoted if delimiter in line)
        agreeing[delimiter] = max(counts.values(), default=0)
    best = max(agreeing, key=agreeing.__getitem__)
    if 3 * agreeing[best] > len(sample) or (agreeing[best] > 1 and suffix in (".csv", ".tsv")):
        return best
    spaced = 2 * sum(len(line.split()) > 1 for line in sample) > len(sample)
    return (
        " " if spaced and (suffix != ".csv" or len({len(s.split()) for s in sample}) == 1) else "\t"
    )


def _split(name: str, lines: Iterable[str], delimiter: str) -> Iterator[Line]:
    if delimiter == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    started = False
    while True:
        number = reader.line_num + 1
        try:
            for cells in reader:
                if cells and cells[0] == LONG_LINE:
                    yield Line(number, [], LONG_LINE_FAULT)
                elif cells and not _is_comment(cells, delimiter, started):
                    started = True
                    yield Line(number, cells)
                number = reader.line_num + 1
            return
        except csv.Error as error:
            if reader.line_num > number:
                # The open quote has swallowed other records, so no later row could be trusted.
                raise InputError(
                    f"{name}: line {number}: a quoted cell is not closed; close or remove the quote"
                ) from None
            yield Line(number, [], f"its cells cannot be told apart ({error})")


def _is_comment(cells: list[str], delimiter: str, started: bool) -> bool:
    """``#sale,b`` and ``#NAME?`` are data, and ``#smiles,id`` is a header."""
    if not cells[0].startswith("#"):
        return False
    if len(cells) == 1 or not any(cells[1:]):
        return not re.fullmatch(r"#[A-Z/0]+[?!]?", cells[0])
    return (cells[0] == "#" and delimiter == " ") or (
        cells[0].startswith("# ") and not started and len(cells[0].split()) > 2
    )
