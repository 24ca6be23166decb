"""Train on 100,000 MOSES molecules and score three libraries, beside RDKit and FPSim2."""

import sys
import tempfile
import time
from collections.abc import Callable
from multiprocessing import Pool
from pathlib import Path
from typing import Any

import pandas as pd
from rdkit import Chem, DataStructs
from rdkit.Chem import rdFingerprintGenerator

from suites import data_folder
from timing import CORES, GRAPHAD, PARSE, moses, smiles_file, timed

MORGAN = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
N_TRAINING, N_QUERIES, ROUNDS = 100_000, 1_000, 3
_forked: dict[str, Any] = {}


def bulk_tanimoto(smiles: str) -> float:
    query = MORGAN.GetFingerprint(Chem.MolFromSmiles(smiles))
    similarities = DataStructs.BulkTanimotoSimilarity(query, _forked["fingerprints"])
    return float(max(similarities))


def fpsim2(smiles: str) -> float:
    return float(_forked["engine"].top_k(smiles, 1, 0.0)["coeff"].mean())


def search_rate(search: Callable[[str], float], queries: list[str]) -> float:
    """Queries a second on every core. Building the library is left out, in the rival's favour."""
    with Pool(CORES) as pool:
        start = time.perf_counter()
        pool.map(search, queries)
        return len(queries) / (time.perf_counter() - start)


def rival_rates(training: list[str], queries: list[str], folder: Path) -> dict[str, float]:
    from FPSim2 import FPSim2Engine
    from FPSim2.io import create_db_file

    _forked["fingerprints"] = [MORGAN.GetFingerprint(Chem.MolFromSmiles(s)) for s in training]
    numbered, database = [[s, n] for n, s in enumerate(training)], str(folder / "library.h5")
    create_db_file(numbered, database, "smiles", "Morgan", {"radius": 2, "fpSize": 2048})
    _forked["engine"] = FPSim2Engine(database)
    return {search.__name__: search_rate(search, queries) for search in (bulk_tanimoto, fpsim2)}


def show(title: str, ratios: pd.Series) -> None:
    low, middle, high = ratios.quantile([0, 0.5, 1])
    print(f"{title}: {middle:.2f} ({low:.2f} to {high:.2f})", flush=True)


def main(folder: Path) -> None:
    normal, new = moses("test")[:N_TRAINING], moses("test_scaffolds")
    libraries = {"MOSES": new} | {
        name: pd.read_csv(data_folder() / "smiles" / f"{name}.csv.gz")["smiles"].dropna().tolist()
        for name in ("chembl_sample", "npclassifier")
    }
    training = smiles_file(folder / "training.smi", normal, len(normal))
    ten, default = smiles_file(folder / "ten.smi", new, 10), folder / "multisphere"
    for method in ("multisphere", "dohsc"):
        timed(*GRAPHAD, "train", training, "-o", folder / method, "--method", method)
    # The first run after an install compiles the kernels.
    timed(*GRAPHAD, "score", default, ten, "--nearest")

    commands = {
        "torch": [sys.executable, "-c", "import torch"],
        "--help": [*GRAPHAD, "--help"],
        "inspect the model": [*GRAPHAD, "inspect", default],
        "score ten": [*GRAPHAD, "score", default, ten],
    }
    starts = pd.DataFrame({n: timed(*c) for n, c in commands.items()} for _ in range(2 * ROUNDS))
    for name in commands:
        show(
            f"{name}, {starts[name].median():.2f} s, in imports of torch",
            starts[name] / starts["torch"],
        )

    def scoring(method: str, library: Path, *flags: object) -> float:
        return timed(*GRAPHAD, "score", folder / method, library, "-o", folder / "out.csv", *flags)

    for name, smiles in libraries.items():
        library = smiles_file(folder / f"{name}.smi", smiles, len(smiles))
        methods = ("multisphere", "dohsc") if name == "MOSES" else ("multisphere",)
        rates = len(smiles) / pd.DataFrame(
            {"RDKit": timed(*PARSE, library)}
            | {method: scoring(method, library) for method in methods}
            for _ in range(ROUNDS)
        )
        for method in methods:
            title = f"{name}, {method}, {rates[method].median():,.0f}/s, of RDKit's rate"
            show(title, rates[method] / rates["RDKit"])
    # With --nearest, graphad too finds the exact neighbour among all the training molecules.
    rate = len(new) / scoring("multisphere", folder / "MOSES.smi", "--nearest")
    for name, rival in rival_rates(normal, new[:N_QUERIES], folder).items():
        print(
            f"--nearest ({rate:,.0f}/s) against {name} ({rival:,.0f}/s): {rate / rival:.1f} times"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
