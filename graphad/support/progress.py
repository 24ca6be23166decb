"""Progress bars, on standard error and only when asked for."""

import sys
from typing import Any

from tqdm import tqdm

# The monitor is a thread, and scoring forks its workers.
tqdm.monitor_interval = 0


def progress_bar(description: str, unit: str, shown: bool, total: int | None = None) -> Any:
    """Make a progress bar, which moves on a terminal and writes a line now and then to a log."""
    interval = 0.2 if sys.stderr.isatty() else 30
    return tqdm(
        desc=description,
        unit=f" {unit}",
        total=total,
        disable=not shown,
        leave=False,
        mininterval=interval,
        maxinterval=interval,
        delay=min(interval, 10),
        smoothing=0.1,
    )
