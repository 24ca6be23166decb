"""Molecules from a table with a SMILES column."""

import re

from rdkit import Chem, rdBase

from graphad.errors import InputError, listed
from graphad.readers.blocks import Texts
from graphad.readers.records import INCHI_START
from graphad.readers.source import Findings, Source
from graphad.readers.tables.cells import Cells
from graphad.readers.tables.names import looks_like_smiles, names_smiles
from graphad.readers.tables.table import Table
from graphad.support.text import plain_name

_SHORTEST_CONVINCING = 5
_CODE_NAME = re.compile(
    r"(?i)catalog|\bcat\b|code|sku|\bcas\b|reg(istry|no)|(cmpd|compound|item|product).?(no|num|id)"
)


def find_smiles(table: Table, expected: bool) -> int | None:
    """The SMILES column, by its name or else by its content. ``expected`` asks for less proof."""
    if (given := table.find("smiles_column")) is not None:
        return given
    columns = range(len(table.header))
    found = [i for i in columns if plain_name(table.header[i]) == "smiles"][:1]
    found = found or [i for i in columns if names_smiles(table.header[i])]
    found = found or [i for i in columns if holds_smiles(table.sample(i)[:40], convincingly=True)]
    found = found or [i for i in columns if _holds_inchi(table.sample(i)[:40])]
    if expected and not found:
        found = [i for i in columns if holds_smiles(table.sample(i)[:40], convincingly=False)]
        found = found if len(columns) < 3 or not table.has_header else []
    if len(found) > 1 and (table.has_header or found[0]):
        raise InputError(
            f"{table.name}: the columns {listed(table.header[i] for i in found)} could each hold "
            "the molecules; choose one with --smiles-column"
        )
    return found[0] if found else None


def _holds_inchi(cells: list[str]) -> bool:
    return 2 * sum(cell.startswith(INCHI_START) for cell in cells) > len(cells)


def holds_smiles(cells: list[str], convincingly: bool) -> bool:
    likely = [cell for cell in cells if looks_like_smiles(cell) and len(cell) < 1000]
    if convincingly:
        # Codes such as C1023 and categories such as N and S use the same letters.
        with rdBase.BlockLogs():
            likely = [cell for cell in likely if Chem.MolFromSmiles(cell, sanitize=False)]
        if not any(len(cell) >= _SHORTEST_CONVINCING for cell in likely):
            return False
    return 2 * len(likely) >= len(cells) > 0


def _only_column_of_codes(table: Table, taken: list[int | None]) -> int | None:
    """Find the one column of distinct codes. Bare numbers count only under a fitting name."""
    found = []
    for at, title in enumerate(table.header):
        cells = table.sample(at)
        code = r"[\w./-]*\d[\w./-]*" if _CODE_NAME.search(title) else r"(?=.*\d)[A-Za-z][\w-]*"
        is_codes = all(
            re.fullmatch(code, cell) and not re.fullmatch(r"-?\d*\.\d+", cell) for cell in cells
        )
        if (
            at not in taken
            and is_codes
            and len(set(cells)) == len(cells) > 1
            and not holds_smiles(cells, convincingly=True)
        ):
            found.append(at)
    return found[0] if len(found) == 1 else None


def read_molecule_table(table: Table) -> Source:
    smiles = find_smiles(table, expected=True)
    if smiles is None:
        raise InputError(
            f"{table.name}: expected molecules, but none of the columns {listed(table.header)} "
            "holds SMILES; name it with --smiles-column"
        )
    label = table.find("label_column")
    name = table.find_id([smiles, label])
    if name is None and not table.has_header:
        name = next((i for i in range(len(table.header)) if i not in (smiles, label)), None)

    if name is None and table.has_header:
        name = _only_column_of_codes(table, [smiles, label])

    def samples(run: Cells) -> Texts:
        written, grave = Texts(run.text(smiles)), run.faults_but_short_lines()
        # A short line cannot have displaced its SMILES.
        run.faults = {at: f for at, f in run.faults.items() if at in grave or not written[at]}
        return written

    facts = table.describe({"SMILES": smiles, "id": name, "label": label}, "columns not used")
    return Source(
        table.name,
        "molecules",
        table.blocks(name, label, samples),
        facts,
        findings=Findings(table.name_of(label)),
    )
