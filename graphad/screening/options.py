"""Refuse a run's wrong options before it starts."""

from graphad.errors import SettingError
from graphad.model.calibration import check_rate


def check_options(false_alarm_rate: float | None, fdr: float | None, **counts: int | None) -> None:
    if false_alarm_rate is not None and fdr is not None:
        raise SettingError("choose --false-alarm-rate or --fdr, not both")
    for name, rate in (("false_alarm_rate", false_alarm_rate), ("fdr", fdr)):
        if rate is not None:
            check_rate(name, rate)
    for name, count in counts.items():
        if count is not None and (not isinstance(count, int) or count < 1):
            raise SettingError(f"{name} must be a whole number from 1, not {count!r}")
