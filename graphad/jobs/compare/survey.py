"""One pass over a library, which gathers all that a comparison needs of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from rdkit import Chem, rdBase
from rdkit.Chem import rdMolDescriptors

from graphad.dataset import Dataset
from graphad.errors import InputError, RecordError
from graphad.jobs.read import open_records
from graphad.kinds import KINDS
from graphad.kinds.molecule.groups import group_patterns
from graphad.kinds.molecule.similarity import fingerprint
from graphad.kinds.molecule.standard import Standard
from graphad.readers.blocks import Block
from graphad.readers.source import ReadOptions
from graphad.support.arrays import Array
from graphad.support.parallel import Workers
from graphad.support.progress import progress_bar

STANDARD = Standard(merges_tautomers=True)
_RUN = 1_024
# A molecule here costs as much as scoring several, so fewer repay starting workers.
_COST = 5
PROPERTIES: dict[str, Any] = {
    "weight": rdMolDescriptors._CalcMolWt,
    "logP": lambda molecule: rdMolDescriptors.CalcCrippenDescriptors(molecule)[0],
    "polar surface area": rdMolDescriptors.CalcTPSA,
    "hydrogen bond donors": rdMolDescriptors.CalcNumHBD,
    "rotatable bonds": rdMolDescriptors.CalcNumRotatableBonds,
    "aromatic rings": rdMolDescriptors.CalcNumAromaticRings,
    "share of sp3 carbons": rdMolDescriptors.CalcFractionCSP3,
    "heavy atoms": Chem.Mol.GetNumHeavyAtoms,
}


@dataclass
class Survey:
    """All that a comparison needs to know of one library.

    ``molecules`` has each usable one's ``id``, standard ``smiles``, ``scaffold`` and ``size``, and
    as ``drawn`` its own tautomer if that may be another.
    ``words`` holds their fingerprints, and ``groups`` whether each has each of the ``GROUPS``.
    """

    name: str
    molecules: pd.DataFrame
    words: Array
    groups: Array
    faults: list[str]

    def __len__(self) -> int:
        return len(self.molecules)


def _scaffold(molecule: Chem.Mol) -> str:
    core = Chem.MurckoDecompose(molecule)
    core.UpdatePropertyCache(strict=False)
    return Chem.MolToSmiles(core, isomericSmiles=False)


def _look_at(block: Block) -> tuple[list[tuple[Any, ...]], list[str]]:
    rows, faults = [], []
    with rdBase.BlockLogs():
        for record in block:
            try:
                if record.error:
                    raise RecordError(record.error)
                drawn = STANDARD.as_drawn(record.sample).molecule
            except RecordError as error:
                faults.append(f"id {record.id!r}: {error}")
                continue
            molecule = STANDARD.tautomer(drawn)
            smiles = Chem.MolToSmiles(molecule, isomericSmiles=False)
            groups = np.array(list(map(molecule.HasSubstructMatch, group_patterns().values())))
            redrawn = "" if molecule is drawn else Chem.MolToSmiles(drawn)
            about = record.id, smiles, _scaffold(molecule), molecule.GetNumAtoms(), redrawn
            rows.append((about, fingerprint(drawn), groups))
    return rows, faults


def surveyed(data: Any, options: ReadOptions, workers: Workers, verbose: bool) -> Survey:
    dataset = Dataset.of(*open_records(data, options, KINDS["molecule"]))
    block, parts, faults = dataset.block, [], []
    runs = map(block.take, np.array_split(np.arange(len(block)), len(block) // _RUN + 1))
    with progress_bar("reading", "records", verbose, len(block)) as bar:
        for rows, failed in workers.map(_look_at, runs, _COST * len(block)):
            if rows:
                about, words, groups = zip(*rows, strict=True)
                frame = pd.DataFrame(about, columns=["id", "smiles", "scaffold", "size", "drawn"])
                parts.append((frame, np.array(words), np.array(groups)))
            faults += failed
            bar.update(len(rows) + len(failed))
    if not parts:
        raise InputError(
            f"{dataset.name}: none of {len(block):,} records is a molecule; {faults[0]}"
        )
    frames, all_words, all_groups = zip(*parts, strict=True)
    return Survey(
        dataset.name,
        pd.concat(frames, ignore_index=True),
        np.concatenate(all_words),
        np.concatenate(all_groups),
        faults,
    )


def properties(smiles: list[str]) -> pd.DataFrame:
    with rdBase.BlockLogs():
        molecules = filter(None, map(Chem.MolFromSmiles, smiles))
        return pd.DataFrame(
            [[f(m) for f in PROPERTIES.values()] for m in molecules], columns=list(PROPERTIES)
        )


def containing(
    survey: Survey, patterns: list[str], workers: Workers, column: str = "scaffold"
) -> Array:
    """Mark which molecules hold each pattern, by searching their scaffolds or another column."""

    def match(run: list[str]) -> Array:
        queries, matches = list(map(Chem.MolFromSmarts, patterns)), []
        for smiles in run:
            core = Chem.MolFromSmiles(smiles, sanitize=False)
            matches.append(list(map(core.HasSubstructMatch, queries)))
        return np.array(matches, bool).reshape(len(run), len(patterns))

    owners, cores = pd.factorize(survey.molecules[column])
    runs = (cores[start : start + _RUN].tolist() for start in range(0, len(cores), _RUN))
    return np.concatenate(list(workers.map(match, runs, len(cores))))[owners]
