"""Time a scan of cases on ten million payments, beside pandas reading the same file."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np
import pyarrow as pa
import pyarrow.csv


def write_payments(path: Path, n_edges: int) -> None:
    """A hundredth of them go to each of ten hubs, and half of the others repeat a pair."""
    rng, n_accounts = np.random.default_rng(0), n_edges // 15
    sources = rng.integers(n_accounts, size=n_edges)
    targets = np.where(
        rng.random(n_edges) < 0.5,
        (7 * sources + rng.integers(4, size=n_edges)) % n_accounts,
        rng.integers(n_accounts, size=n_edges),
    )
    targets = np.where(rng.random(n_edges) < 0.1, targets % 10, targets)
    times = np.sort(rng.integers(60 * 86_400, size=n_edges)) + np.datetime64("2025-03-03T00:00:00")
    names = pa.array([f"A{number:07}" for number in range(n_accounts)])
    columns = {
        "source": names.take(sources),
        "target": names.take(targets),
        "amount": rng.lognormal(4, 1, n_edges).round(2),
        "time": times,
    }
    pyarrow.csv.write_csv(pa.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none"))


def seconds(*arguments: object) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - start


@click.command(help=__doc__)
@click.option("--edges", default=10_000_000)
def main(edges: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_payments(path := Path(folder, "payments.csv"), edges)
        reading = seconds("-c", f"import pandas; pandas.read_csv({str(path)!r})")
        scanning = seconds(
            "-m", "graphad_cli", "scan", path, "--per", "case", "-o", Path(folder, "cases.csv")
        )
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    print(
        f"pandas {reading:.1f} s, scan {scanning:.1f} s: {scanning / reading:.1f} times, in "
        f"{peak:.1f} GB"
    )


if __name__ == "__main__":
    main()
