"""Scan 100,000 and a million SMILES beside RDKit's parse, and update a model beside training it."""

import sys
import tempfile
from pathlib import Path

from timing import GRAPHAD, measured, moses, smiles_file, timed

PARSE = [sys.executable, Path(__file__).with_name("parse_only.py")]
ENDS = ("", "C", "O", "F", "N", "Cl")


def distinct_smiles() -> list[str]:
    """A scan scores copies once, so past the end of MOSES its molecules get one more atom."""
    known = moses("test") + moses("test_scaffolds")
    return [
        end + text
        for end in ENDS
        for text in known
        if not end or text[:2] in ("CC", "Cc", "CO", "CN")
    ]


def main(folder: Path) -> None:
    smiles, output = distinct_smiles(), folder / "results.csv"
    for size in (100_000, 1_000_000):
        pile = smiles_file(folder / f"{size}.smi", smiles, size)
        parsing, cost = timed(*PARSE, pile), measured(*GRAPHAD, "scan", pile, "-o", output)
        ratio = cost.seconds / parsing
        print(f"scan {size:,}: {cost.seconds:.0f} s, {ratio:.1f} parses, {cost.gigabytes:.2f} GB")
    verdicts, data, model = folder / "verdicts.csv", folder / "100000.smi", folder / "model"
    verdicts.write_text("id,verdict\n" + "".join(f"{n * 37},{n % 4 == 0}\n" for n in range(1, 101)))
    training = timed(*GRAPHAD, "train", data, "-o", model)
    updating = timed(*GRAPHAD, "update", model, data, "--verdicts", verdicts, "-o", folder / "new")
    print(f"update: {updating:.1f} s, {updating / training:.2f} of training's {training:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
