"""Which files of a folder are data, and what their names say about a table that is in parts."""

import re
from pathlib import Path
from urllib.parse import unquote

from graphad.errors import InputError

_DOCUMENT = re.compile(
    r"(?i:readme|licen[cs]e)(?i:\.(txt|md|rst))?|(README|LICEN[CS]E)[-_ ][^.]*(\.txt)?"
)
# What Spark, Hadoop and Dask leave beside the parts of a table.
_MARKER = re.compile(r"_SUCCESS|_(common_|spark_)?metadata|_temporary|_(started|committed)_\w+")
_PART_NAME = re.compile(r"part[-.]\d+\b")
_BLANK_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def is_data(path: Path, folder: Path) -> bool:
    """Whether a file may hold records, as a README or a ``_SUCCESS`` marker does not."""
    is_marker = any(map(_MARKER.fullmatch, path.relative_to(folder).parts))
    return not is_marker and not _DOCUMENT.fullmatch(path.name)


def check_no_table_log(folder: Path, name: str) -> None:
    """Refuse a Delta table, whose folder also holds the files of rows that were deleted."""
    if (folder / "_delta_log").is_dir():
        raise InputError(f"{name}: this is a Delta table; save it as plain Parquet")


def is_written_in_parts(folder: Path, paths: list[Path]) -> bool:
    """Whether the names are those that Spark, Dask or Arrow give to the parts of one table."""
    return (
        (folder / "_SUCCESS").exists()
        or folder.suffix == ".parquet"
        or all(_PART_NAME.match(path.name) for path in paths)
        or all(path.suffix == ".parquet" and partition_cells(path, folder) for path in paths)
    )


def partition_cells(path: Path, folder: Path) -> dict[str, str]:
    """The columns that subfolders such as ``day=2025-03-08`` stand for, with this file's values."""
    pairs = (name.split("=", 1) for name in path.relative_to(folder).parent.parts if "=" in name)
    return {
        unquote(column): "" if value == _BLANK_PARTITION else unquote(value)
        for column, value in pairs
    }


def in_natural_order(paths: list[Path]) -> list[Path]:
    """Sort names by the numbers in them, so that part 2 comes before part 10."""
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda m: m[0].zfill(20), path.as_posix()))


def name_within(path: Path, folder: Path) -> str:
    return path.relative_to(folder).as_posix().encode(errors="backslashreplace").decode()
