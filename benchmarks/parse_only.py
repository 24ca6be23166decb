"""The limit for any tool built on RDKit: parse a SMILES file on every core, and nothing else."""

import os
import sys
from multiprocessing import Pool
from pathlib import Path

from rdkit import Chem


def parses(smiles: str) -> bool:
    return Chem.MolFromSmiles(smiles) is not None


if __name__ == "__main__":
    with Pool(len(os.sched_getaffinity(0))) as pool:
        print(sum(pool.map(parses, Path(sys.argv[1]).read_text().split(), 2048)))
