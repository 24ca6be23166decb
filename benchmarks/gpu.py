"""Check that a GPU gives a CPU's scores, and time both at training and at scoring."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
import torch

import graphad
from suites import data_folder
from timing import moses

TOLERANCE = 1e-4


def seconds(work: Callable[[], Any], device: str) -> float:
    start = time.perf_counter()
    work()
    if device.startswith("cuda"):
        torch.cuda.synchronize()
    return time.perf_counter() - start


def compare(name: str, data: graphad.Dataset, method: str, devices: tuple[str, str]) -> bool:
    make = graphad.MoleculeDetector if data.kind == "molecule" else graphad.GraphDetector
    training, scoring, scores = [], [], []
    with tempfile.TemporaryDirectory() as folder:
        for device in devices:
            detector = make(method=method, device=device, epochs=1, random_state=0)
            # The first call compiles kernels and starts CUDA.
            detector.fit(data[:200])
            training.append(seconds(partial(detector.fit, data), device))
        detector.save(Path(folder, "model"))
        for device in devices:
            detector = graphad.load_model(Path(folder, "model"), device)
            scores.append(detector.anomaly_score(data))
            scoring.append(seconds(partial(detector.anomaly_score, data), device))
    error = np.max(np.abs(scores[0] - scores[1]) / np.abs(scores[0]).clip(min=1))
    times = (
        f"{work} {first:.1f} s and {second:.1f} s ({first / second:.1f} times as fast)"
        for work, (first, second) in (("one epoch's training", training), ("scoring", scoring))
    )
    print(f"{name}, {method}: {'; '.join(times)}; scores differ by {error:.1e}", flush=True)
    return bool(error <= TOLERANCE)


@click.command(help=__doc__)
@click.option("--device", default="cuda", help="To set against the CPU.")
@click.option("--limit", type=int, default=50_000, help="The most records of each set.")
def main(device: str, limit: int) -> None:
    sets = {name: data_folder() / "tu" / name for name in ("NCI1", "COLLAB")}
    sets["MOSES"] = moses("test")[:limit]
    agree = []
    for name, source in sets.items():
        data = graphad.read(source)[:limit]
        agree += [compare(name, data, m, ("cpu", device)) for m in ("multisphere", "do2hsc")]
    if not all(agree):
        raise SystemExit(f"scores differ by more than {TOLERANCE}")


if __name__ == "__main__":
    main()
