"""Lengths of time, such as that of a window."""

import re
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graphad.errors import SettingError
from graphad.readers.times import DAY
from graphad.support.text import counted

_UNITS = {"w": 7 * DAY, "d": DAY, "h": 3600, "min": 60, "s": 1}
_LENGTH = re.compile(
    r"(\d{1,9}(?:\.\d+)?)? ?(?i:(?P<w>w|weeks?)|(?P<d>d|days?)|(?P<h>h|hrs?|hours?)"
    r"|(?P<min>(?-i:m)|mins?|minutes?)|(?P<s>s|secs?|seconds?)|(?P<steps>steps?))"
)


class Length(NamedTuple):
    """A number of seconds, or of the steps that a column counts in place of times."""

    size: int
    in_steps: bool = False

    @staticmethod
    def of(length: Any, name: str = "window") -> "Length":
        size, unit = 0.0, "s"
        if isinstance(length, timedelta | np.timedelta64):
            size = pd.Timedelta(length).total_seconds()
        elif isinstance(length, str) and (match := _LENGTH.fullmatch(length.strip())):
            unit = str(match.lastgroup)
            size = round(float(match[1] or 1) * _UNITS.get(unit, 1), 6)
        if not 1 <= size <= 3660 * DAY or size % 1:
            raise SettingError(
                f"{name} must be a fixed length from a second to ten years, such as 30s, 15min, "
                f"1h, 1d, 1w or 24steps, not {length!r}"
            )
        return Length(int(size), unit == "steps")

    def roughly(self) -> str:
        """Spell it in its largest plain unit, such as '3 days'."""
        units = {"days": DAY, "hours": 3600, "minutes": 60, "seconds": 1}
        if self.in_steps:
            return counted(self.size, "steps")
        unit = next((name for name, size in units.items() if self.size >= 0.95 * size), "seconds")
        count = self.size / units[unit]
        return counted(round(count, int(count < 3)), unit)

    def __str__(self) -> str:
        if self.in_steps:
            return "1step" if self.size == 1 else f"{self.size}steps"
        return next(f"{self.size // n}{unit}" for unit, n in _UNITS.items() if not self.size % n)
