"""What a scan flags in clean and mixed piles, and how much of its top two seeds share."""

import random
import sys
import warnings

import numpy as np

import graphad
from suites import UBGOLD_SETS, data_folder
from timing import moses


def clean_piles(kind: str) -> list[graphad.Dataset]:
    """The normal records of each task, up to 2,000."""
    folder = data_folder()
    if kind == "molecules":
        piles = [graphad.read(path) for path in sorted(folder.glob("screening/*/train.smi"))]
    elif kind == "graphs":
        sets = [graphad.read(folder / "tu" / name) for name in UBGOLD_SETS]
        piles = [data.with_label(list(data.label_counts())[-1]) for data in sets]
    else:
        piles = [graphad.read(p).with_label(0) for p in sorted((folder / "tabular").iterdir())]
    return [data[:2000] for data in piles]


def main() -> None:
    for kind in sys.argv[1:] or ("molecules", "graphs", "tables"):
        piles = clean_piles(kind)
        pairs = [[graphad.scan(data, random_state=seed) for seed in (0, 1)] for data in piles]
        flagged = np.sort([first.is_anomaly.mean() for first, _ in pairs])
        shared = [
            len(set.intersection(*(set(t.row[t["rank"] <= 50].dropna()) for t in p))) for p in pairs
        ]
        print(f"{kind}: flagged {', '.join(f'{x:.1%}' for x in flagged)}; shared {sorted(shared)}")
    normal = random.Random(0).sample(moses("test"), 1900)
    for task in ("natural", "drugs", "edited"):
        odd = graphad.read(data_folder() / "screening" / f"moses_{task}" / "test.csv").with_label(1)
        flags = graphad.scan(normal + [record.sample for record in odd[:100]]).is_anomaly
        print(f"5% {task}: {flags[1900:].mean():.0%} flagged, {flags[:1900].mean():.1%} of others")


if __name__ == "__main__":
    warnings.simplefilter("ignore", graphad.GraphadWarning)
    main()
