"""Train on 100,000 MOSES molecules and score 176,000 others, beside RDKit and FPSim2."""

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

from timing import CORES, GRAPHAD, moses, smiles_file, timed

PARSE = [sys.executable, Path(__file__).with_name("parse_only.py")]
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


def main(folder: Path) -> None:
    normal, new = moses("test")[:N_TRAINING], moses("test_scaffolds")
    training = smiles_file(folder / "training.smi", normal, len(normal))
    library = smiles_file(folder / "library.smi", new, len(new))
    ten = smiles_file(folder / "ten.smi", new, 10)
    print(f"{CORES} cores; --help takes {min(timed(*GRAPHAD, '--help') for _ in range(3)):.2f} s")
    # The first run after an install compiles the kernels.
    timed(*GRAPHAD, "demo", "-o", folder / "demo")
    print(f"demo: {timed(*GRAPHAD, 'demo', '-o', folder / 'demo'):.1f} s")
    parsing = timed(*PARSE, training)
    for method in ("multisphere", "dohsc", "do2hsc"):
        seconds = timed(*GRAPHAD, "train", training, "-o", folder / method, "--method", method)
        print(f"train {method}: {seconds:.1f} s, {seconds / parsing:.1f} times RDKit's parsing")

    timed(*GRAPHAD, "train", training, "-o", folder / "keep", "--tautomers", "keep")

    def scoring(method: str, *flags: object) -> float:
        output = folder / "scores.csv"
        return len(new) / timed(*GRAPHAD, "score", folder / method, library, "-o", output, *flags)

    def one_round() -> dict[str, float]:
        rates = {method: scoring(method) for method in ("dohsc", "do2hsc", "keep")}
        rates |= {"RDKit": len(new) / timed(*PARSE, library), "multisphere": scoring("multisphere")}
        rates["one worker"] = scoring("multisphere", "--workers", 1)
        two = scoring("multisphere", "--workers", 2) if CORES != 2 else rates["multisphere"]
        return rates | {"two workers": two}

    rounds = pd.DataFrame(one_round() for _ in range(ROUNDS))
    baselines = dict.fromkeys(("dohsc", "do2hsc", "multisphere", "keep"), "RDKit")
    for name, baseline in (baselines | {"two workers": "one worker"}).items():
        low, middle, high = (rounds[name] / rounds[baseline]).quantile([0, 0.5, 1])
        print(
            f"score, {name}: {rounds[name].median():,.0f}/s, {middle:.2f} ({low:.2f} to {high:.2f})"
            f" of {baseline} at {rounds[baseline].median():,.0f}/s"
        )
    print(f"score ten: {timed(*GRAPHAD, 'score', folder / 'multisphere', ten):.1f} s")
    print(f"inspect the model: {timed(*GRAPHAD, 'inspect', folder / 'multisphere'):.1f} s")
    # With --nearest, graphad too finds the exact neighbour among all the training molecules.
    rate = scoring("multisphere", "--nearest")
    for name, rival in rival_rates(normal, new[:N_QUERIES], folder).items():
        print(
            f"--nearest ({rate:,.0f}/s) against {name} ({rival:,.0f}/s): {rate / rival:.1f} times"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
