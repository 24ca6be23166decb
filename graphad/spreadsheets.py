"""Keep users' text from running as a formula when a spreadsheet opens a CSV file."""

import re

# A plain signed number is no formula.
_FORMULA = re.compile(r"[\t\r]|\s*(?![+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?\Z)[=+@-]")


def guarded(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text
