"""What the speed benchmarks share: their input files, and timing a whole process."""

import gzip
import os
import subprocess
import sys
import threading
import time
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import psutil

from suites import data_folder

GRAPHAD = [sys.executable, "-m", "graphad_cli"]
PARSE = [sys.executable, Path(__file__).with_name("parse_only.py")]
ENDS = ("", "C", "O", "F", "N", "Cl")
CORES = len(os.sched_getaffinity(0))


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


def moses(name: str) -> list[str]:
    with gzip.open(data_folder() / "smiles" / f"moses_{name}.csv.gz", "rt") as lines:
        return lines.read().split()[1:]


def smiles_file(path: Path, smiles: list[str], size: int) -> Path:
    """Past the end of the list, its molecules come round again."""
    with path.open("w") as stream:
        stream.writelines(f"{text}\n" for text in islice(cycle(smiles), size))
    return path


def timed(*command: object) -> float:
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return time.perf_counter() - start


def measured(*command: object) -> Cost:
    """Memory is the peak over the process and its workers, with shared pages counted once."""
    peak, finished = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not finished.wait(0.5):
            try:
                family = psutil.Process().children(recursive=True)
                peak = max(peak, sum(member.memory_full_info().pss for member in family))
            except psutil.NoSuchProcess:
                continue

    threading.Thread(target=watch, daemon=True).start()
    seconds = timed(*command)
    finished.set()
    return Cost(seconds, peak / 1e9)


def distinct_smiles() -> list[str]:
    """A scan scores copies once, so past the end of MOSES its molecules get one more atom."""
    known = moses("test") + moses("test_scaffolds")
    return [
        end + text
        for end in ENDS
        for text in known
        if not end or text[:2] in ("CC", "Cc", "CO", "CN")
    ]
