"""Find the faults of drawing and of bookkeeping that a curator of a library looks for."""

from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from rdkit import Chem, rdBase

from graphad.graphs.packed import PackedGraphs
from graphad.kinds.molecule.atoms import radical_query
from graphad.kinds.molecule.groups import GROUPS
from graphad.kinds.molecule.parsing import is_plain, parse
from graphad.kinds.molecule.standard import Standard
from graphad.model.adapter import Chunk
from graphad.readers.tables.names import MISSING_TEXTS
from graphad.support.arrays import Array
from graphad.support.parallel import Workers

ISSUES = {
    "radical": "an atom with an unpaired electron, often a chloride drawn as [Cl]",
    "net_charge": "charges that do not add up to zero",
    "r_group": "a dummy atom, so not one compound",
    "mixture": "more than one compound, beyond known counter-ions and solvents",
    "inorganic": "no carbon, or a metal and no carbon that holds a carbon or a hydrogen",
    "duplicate": "the same compound and stereoisomer as another record, salts and tautomers aside",
    "conflict": "a duplicate whose copies disagree on the property",
}
_DUMMY, _CARBON = Chem.MolFromSmarts("[#0]"), Chem.MolFromSmarts("[#6]")
_ORGANIC_CARBON = Chem.MolFromSmarts("[#6;!H0,$(*~[#6])]")
_METAL = Chem.MolFromSmarts(GROUPS["metal or metalloid"])
# In a larger pile, a plain SMILES with no copy is its own parent, as RDKit would double the time.
_MOST_RESPELLED, _RUN = 20_000, 2_048


def _look_at(standard: Standard, sample: Any) -> tuple[str, list[str]]:
    """Return a molecule's parent as SMILES, and the issues that it has by itself."""
    drawn = parse(sample)
    parent = standard.with_stereo(sample, Chem.Mol(drawn))
    metals = {at for (at,) in drawn.GetSubstructMatches(_METAL)}
    radicals = {at for (at,) in drawn.GetSubstructMatches(radical_query())}
    has = parent.molecule.HasSubstructMatch
    found = {
        "radical": radicals - metals,
        "net_charge": Chem.GetFormalCharge(drawn),
        "r_group": drawn.HasSubstructMatch(_DUMMY),
        "mixture": parent.is_mixture,
        "inorganic": not has(_CARBON) or (metals and not has(_ORGANIC_CARBON)),
    }
    # The ions of an inorganic salt are the compound, and neutral ones would be another.
    is_whole = found["inorganic"] and not drawn.HasSubstructMatch(_ORGANIC_CARBON)
    smiles = Chem.MolToSmiles(Chem.RemoveHs(drawn) if is_whole else parent.molecule)
    return smiles, [name for name, is_found in found.items() if is_found]


def _values(cells: pa.Array) -> pd.Series:
    """Spell a property so that 1 and 1.0 agree, and a blank is missing."""
    texts = cells.to_pandas().str.strip().str.casefold()
    numbers = pd.to_numeric(texts, errors="coerce")
    return texts.where(numbers.isna(), numbers.astype(float).astype(str)).mask(
        texts.isin(MISSING_TEXTS)
    )


def audit(
    chunk: Chunk[PackedGraphs], standard: Standard, values: pa.Array | None, workers: Workers
) -> dict[str, pa.Array]:
    """Make the columns ``parent_smiles`` and ``issues``. Copies should agree on the ``values``."""
    samples, usable = list(chunk.block.samples), chunk.usable
    is_copy = pd.Series(chunk.content_hashes()).duplicated(keep=False).to_numpy()
    parents, issues = np.full(len(samples), None, object), np.full(len(samples), "", object)
    is_simple = np.zeros(len(usable), bool)
    if len(usable) > _MOST_RESPELLED:
        is_simple = ~is_copy & [
            is_plain(samples[at]) and "c" in samples[at].replace("Cl", "").lower()
            for at in usable.tolist()
        ]
        parents[usable[is_simple]] = [samples[at] for at in usable[is_simple].tolist()]

    def look_at(run: Array) -> list[tuple[str, list[str]]]:
        with rdBase.BlockLogs():
            return [_look_at(standard, samples[at]) for at in run.tolist()]

    chosen = usable[~is_simple]
    runs = np.array_split(chosen, len(chosen) // _RUN + 1)
    for at, (smiles, found) in zip(
        chosen, chain.from_iterable(workers.map(look_at, runs, 3 * len(chosen))), strict=True
    ):
        parents[at], issues[at] = smiles, ";".join(found)
    copies = pd.Series(parents[usable[is_copy]], usable[is_copy])
    marks = {"duplicate": copies.duplicated(keep=False)}
    if values is not None:
        marks["conflict"] = (
            _values(values.take(copies.index.to_numpy()))
            .set_axis(copies.index)
            .groupby(copies)
            .transform("nunique")
            > 1
        )
    for name, is_marked in marks.items():
        for at in copies.index[is_marked]:
            issues[at] = f"{issues[at]};{name}".lstrip(";")
    return {
        "parent_smiles": pa.array(parents, pa.string()),
        "issues": pa.array(issues, pa.string()),
    }
