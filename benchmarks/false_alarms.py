"""The share of new normal MOSES molecules that are flagged at a false-alarm rate of 0.01."""

import random

import graphad
from timing import moses

N_TRAINING = N_NEW = 30_000

if __name__ == "__main__":
    same, other = moses("test"), moses("test_scaffolds")
    print("| Held out by | Seed | Same library | Unseen scaffolds |\n|---|---:|---:|---:|")
    for split, seed in (("random", 0), ("random", 1), ("random", 2), ("scaffold", 0)):
        drawn, unseen = (random.Random(seed).sample(s, N_TRAINING + N_NEW) for s in (same, other))
        detector = graphad.MoleculeDetector(calibration_split=split, random_state=seed)
        detector.fit(drawn[:N_TRAINING])
        rates = (f"{detector.is_anomaly(new[N_TRAINING:]).mean():.2%}" for new in (drawn, unseen))
        print(f"| {split} | {seed} | {' | '.join(rates)} |", flush=True)
