"""The share of new normal MOSES molecules that are flagged at a false-alarm rate of 0.01."""

import random

import graphad
from timing import moses

SIZE, SEEDS = 30_000, range(3)


def samples(seed: int) -> tuple[list[str], list[str], list[str]]:
    """Molecules to train on, others of the same library, and others with unseen scaffolds."""
    same, unseen = (
        random.Random(seed).sample(moses(name), 2 * SIZE) for name in ("test", "test_scaffolds")
    )
    return same[:SIZE], same[SIZE:], unseen[SIZE:]


if __name__ == "__main__":
    print("| Calibration split | Seed | Same library | Unseen scaffolds |\n|---|---:|---:|---:|")
    for split, seed in (*(("random", seed) for seed in SEEDS), ("scaffold", 0)):
        training, *tested = samples(seed)
        detector = graphad.MoleculeDetector(calibration_split=split, random_state=seed)
        detector.fit(training)
        rates = (f"{detector.is_anomaly(new).mean():.2%}" for new in tested)
        print(f"| {split} | {seed} | {' | '.join(rates)} |", flush=True)
