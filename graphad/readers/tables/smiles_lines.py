"""Text whose lines are each a SMILES and then a name, with no columns to speak of."""

import re
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
from rdkit import Chem, rdBase

from graphad.readers.molecules.smiles import holds_smiles
from graphad.readers.records import INCHI_START
from graphad.readers.streams import LONG_LINE, LONG_LINE_FAULT
from graphad.readers.tables.cells import Cells, Line
from graphad.readers.tables.names import looks_like_smiles, names_smiles
from graphad.readers.tables.parser import Parser

SMILES_SUFFIXES = (".smi", ".smiles", ".ism", ".can", ".cxsmiles", ".cxsmi", ".inchi")
_SMILES_LINE = re.compile(r"(\S+(?: +\|[^|]*\|?)?)\s*(.*)", re.ASCII | re.DOTALL)


def is_list_of_smiles(sample: list[str], is_smiles_file: bool, suffix: str) -> bool:
    """Say whether these first lines are such a list, and not a table."""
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


def smiles_header(opening: Sequence[str], header_line: int | None) -> tuple[list[str], int]:
    """Return the names of the columns, and the number of the line that gives them, or 0."""
    names, found = ["id"], 0
    for number, line in enumerate(opening[: 10 if header_line is None else header_line], 1):
        words, is_comment = line.removeprefix("#").split() or [""], line.startswith("#")
        if number == header_line or (names_smiles(words[0]) and (len(words) < 3 or not is_comment)):
            names, found = words[1:] or ["id"], number
        elif looks_like_smiles(words[0]) and not is_comment and not header_line:
            break
    return ["smiles", *names], found


class SmilesParser(Parser):
    """Parts each line at its first white space. A header may name more columns than two."""

    def __init__(self, name: str, width: int) -> None:
        super().__init__(name, " ")
        self._width = width

    def lines(self, texts: Iterable[str], number: int) -> Iterator[Line]:
        lines = (line for text in texts for line in text.split("\n")[:-1])
        for own, line in enumerate(lines, number):
            if line == LONG_LINE:
                yield Line(own, [], LONG_LINE_FAULT)
            elif (match := _SMILES_LINE.fullmatch(line.strip())) and match[1][0] != "#":
                smiles, rest = match.groups()
                if smiles.count("|") == 1 and (cut := smiles.find(" ", smiles.index("|"))) > 0:
                    smiles, rest = smiles[:cut], smiles[cut + 1 :]
                others = [rest.partition("\t")[0].strip()]
                if self._width > 2:
                    others = rest.split(None, self._width - 2)
                yield Line(own, [smiles, *others, *[""] * self._width][: self._width])

    def runs(self, texts: Iterable[str], number: int, width: int) -> Iterator[Cells]:
        for text in texts:
            yield self._plain_run(text, number) or Cells.of(list(self.lines([text], number)), width)
            number += text.count("\n")

    def _plain_run(self, text: str, number: int) -> Cells | None:
        is_marked = (
            any(mark in text for mark in '|"') or "\n#" in f"\n{text}" or "\n\t" in f"\n{text}"
        )
        if self._width > 2 or is_marked or not text.isascii() or (" " in text and "\t" in text):
            return None
        self.delimiter = "\t" if "\t" in text else " "
        has_names = self.delimiter in text
        run = self._regular_run(text, number, 2 if has_names else 1)
        if run and not has_names:
            run.columns.append(pa.repeat("", len(run)))
        return run
