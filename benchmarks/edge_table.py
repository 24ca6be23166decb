"""Read and pack a table of 10 million edges, against ``pandas.read_csv`` with ids as text."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from timing import GRAPHAD, measured

READ_CSV = """import pandas, sys
pandas.read_csv(sys.argv[1], dtype=dict(group=str, source=str, target=str))"""


def edge_table(path: Path, n_rows: int) -> Path:
    """Groups of about 50 payments among 30 accounts, in no order."""
    rng = np.random.default_rng(0)
    groups = rng.integers(n_rows // 50, size=n_rows)
    ends = {name: groups * 30 + rng.integers(30, size=n_rows) for name in ("source", "target")}
    amounts = rng.lognormal(3, size=n_rows).round(2)
    pd.DataFrame({"group": groups, **ends, "amount": amounts}).to_csv(path, index=False)
    return path


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        table = edge_table(Path(scratch, "edges.csv"), 10**7)
        theirs, ours = (
            measured(sys.executable, "-c", READ_CSV, table),
            measured(*GRAPHAD, "inspect", table),
        )
    for name, cost in (("pandas.read_csv", theirs), ("graphad inspect", ours)):
        print(f"{name}: {cost.seconds:.1f} s, {cost.gigabytes:.2f} GB")
    print(f"{ours.seconds / theirs.seconds:.2f} times as long")
