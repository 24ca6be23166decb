"""Pack every SMILES in the data from remembered pieces, and through RDKit alone, and compare."""

import numpy as np
import pandas as pd

import graphad
from graphad.kinds.molecule.adapter import MoleculeAdapter
from graphad.kinds.molecule.fast_path.equality import packs_alike
from graphad.kinds.molecule.standard import Standard
from graphad.model.adapter import CHUNK_RECORDS
from graphad.model.file.migrations.molecules import FirstStandard
from suites import data_folder

FILES = ("smiles/*", "screening/*/*", "ogb/*/mapping/mol.csv.gz")
COLUMNS = {"wikipedia_corrections.csv": ["smiles_before", "smiles_after"]}


def every_smiles() -> list[str]:
    paths = [path for pattern in FILES for path in sorted(data_folder().glob(pattern))]
    inputs = [
        graphad.read(path, smiles_column=column)
        for path in paths
        for column in COLUMNS.get(path.name, [None])
    ]
    samples = (record.sample for data in inputs for record in data)
    return pd.unique(np.array([s for s in samples if type(s) is str], object)).tolist()


if __name__ == "__main__":
    smiles = every_smiles()
    for standard in (Standard(merges_tautomers=True), FirstStandard()):
        chunks = [smiles[at : at + CHUNK_RECORDS] for at in range(0, len(smiles), CHUNK_RECORDS)]
        adapter = MoleculeAdapter(standard)
        suspects = [text for chunk in chunks if not packs_alike(adapter, chunk) for text in chunk]
        print(f"{standard}: {len(suspects):,} of {len(smiles):,} are in a chunk that differs")
        print(
            *(text for text in suspects if not packs_alike(adapter, [text])), sep="\n", flush=True
        )
