"""Compare the names of columns, and spell cells, in the ways that people vary them."""

import re
from collections.abc import Collection, Container
from typing import Any

import numpy as np
import pandas as pd

_ID_NAME = re.compile(
    r".*[a-z]I[dD]|(?i:(.*[ _.-])?(id|uuid|guid|identifier)|idnumber|cid|index|row|unnamed: \d+)"
)


def plain_name(name: str) -> str:
    """Return a column's name without the letter case, spaces and punctuation that people vary."""
    return re.sub(r"[\s_.:*#'\"()\[\]-]+", "", name.casefold())


def spelling_of(name: str, present: Collection[str]) -> str | None:
    """Return the column that a name means, preferring its exact spelling."""
    alike = (other for other in present if plain_name(other) == plain_name(name))
    return name if name in present else next(alike, None)


def as_names(names: Any) -> list[str]:
    """List the names in any collection, such as an index or a set. A string is one name."""
    if isinstance(names, str):
        return [names]
    if isinstance(names, set | frozenset):
        return sorted(map(str, names))
    return [str(name) for name in names]


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name))


def as_text(value: Any) -> str:
    """Spell a cell the same whether it came from text, a spreadsheet or an array."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if value is None or (np.ndim(value) == 0 and pd.isna(value)):
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value) if abs(float(value)) < 1e16 else value)
    return str(value)


def spell_number(number: float) -> str:
    return f"{number:,.0f}" if 1000 <= abs(number) < 1e15 else f"{number:.4g}"


def counted(count: float, noun: str) -> str:
    """Spell a count with a plural noun, which loses its s after 1."""
    return f"{spell_number(count)} {noun.removesuffix('s') if count == 1 else noun}"


def free_name(name: str, taken: Container[str]) -> str:
    """Prefix an input column's name until it is none of those that are taken."""
    while name in taken:
        name = f"input_{name}"
    return name
