"""Pack every SMILES in the data from remembered pieces, and through RDKit alone, and compare."""

import numpy as np
import pandas as pd

import graphad
from graphad.kinds.molecule.adapter import MoleculeAdapter
from graphad.kinds.molecule.standard import Standard
from graphad.model.adapter import CHUNK_RECORDS, Remarks
from suites import data_folder

FILES = ("smiles/*", "screening/*/*", "ogb/*/mapping/mol.csv.gz")


def every_smiles() -> list[str]:
    paths = [path for pattern in FILES for path in sorted(data_folder().glob(pattern))]
    samples = (record.sample for path in paths for record in graphad.read(path))
    return pd.unique(np.array([s for s in samples if type(s) is str], object)).tolist()


def is_same(adapter: MoleculeAdapter, smiles: list[str]) -> bool:
    """Scores depend on nothing but what is compared here."""
    fast, remarks = adapter.pack(smiles)
    _, plain = adapter.pack_singly(smiles, np.arange(len(smiles)), expected := Remarks())
    if fast is None or plain is None:
        return fast is plain and remarks == expected
    found, wanted = (
        (p.node_offsets, p.starts, p.sources, *(t.codes[t.rows] for t in (p.nodes, p.arcs)))
        for p in (fast, plain)
    )
    return remarks == expected and all(map(np.array_equal, found, wanted))


if __name__ == "__main__":
    smiles = every_smiles()
    for standard in (Standard(merges_tautomers=True), Standard(rules=1)):
        chunks = [smiles[at : at + CHUNK_RECORDS] for at in range(0, len(smiles), CHUNK_RECORDS)]
        adapter = MoleculeAdapter(standard)
        suspects = [text for chunk in chunks if not is_same(adapter, chunk) for text in chunk]
        print(f"{standard}: {len(suspects):,} of {len(smiles):,} are in a chunk that differs")
        print(*(text for text in suspects if not is_same(adapter, [text])), sep="\n", flush=True)
