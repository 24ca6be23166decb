"""The commands that learn from the verdict file which a report writes."""

import os
import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from graphad.readers.lengths import Length
from graphad.support.files import is_path

VERDICT_FILE = "verdicts.csv"
_FLAGS = {"random_state": "seed", "keep_reference": "reference", "n_jobs": "workers"}
_NEGATABLE = ("reference", "mutual-information", "directed", "keep-repeats", "pretrained")
_NOT_REPEATED = ("verbose", "dirty")


def _argument(path: Any) -> str:
    """Spell a path as an argument, so that a leading dash is not taken for a flag."""
    name = os.fspath(path)
    return f"./{name}" if name.startswith("-") and name != "-" else name


def _line(words: list[str]) -> str:
    """Quote a command for the shell of this system."""
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def _plain(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _flags(options: Mapping[str, Any]) -> list[str]:
    words = []
    for name, value in options.items():
        flag = _FLAGS.get(name, name).replace("_", "-")
        if name in _NOT_REPEATED or value is None:
            continue
        if value is True and name == "pretrained":
            continue
        if value is True:
            words.append(f"--{flag}")
        elif value is False:
            if flag in _NEGATABLE:
                words.append(f"--no-{flag}")
        elif isinstance(value, list | tuple):
            items = ["" if item is None else str(item) for item in value]
            for text in items if name == "reject" else [",".join(items) or "none"]:
                words += [f"--{flag}", text]
        else:
            words += [f"--{flag}", str(Length.of(value) if name in ("window", "span") else value)]
    return words


def _can_be_typed(options: Mapping[str, Any]) -> bool:
    return not any(hasattr(value, "shape") or callable(value) for value in options.values())


def _keywords(options: Mapping[str, Any]) -> str:
    """Spell the options as keyword arguments. A table is shown by the name of its option."""
    return "".join(
        f"{name}={name if not _can_be_typed({name: value}) else repr(_plain(value))}, "
        for name, value in options.items()
        if name not in _NOT_REPEATED and value is not None
    )


def after_scan(data: Any, options: Mapping[str, Any]) -> list[str]:
    if not is_path(data) or not _can_be_typed(options):
        return [
            f'graphad.scan(data, {_keywords(options)}verdicts="{VERDICT_FILE}", report="next.html")'
        ]
    command = ["graphad", "scan", _argument(data), *_flags(options)]
    return [_line([*command, "--verdicts", VERDICT_FILE, "--report", "next.html"])]


def after_explain(
    model: Any, data: Any, options: Mapping[str, Any], own: Mapping[str, Any]
) -> list[str]:
    """Give the commands to learn and explain again. ``own`` are options of ``explain`` alone."""
    if not (is_path(model) and is_path(data) and _can_be_typed(options)):
        return [
            f'better = detector.updated(data, "{VERDICT_FILE}")',
            f"graphad.write_report(better, data, "
            f'{_keywords({**options, **own})}output="next.html")',
        ]
    old, given = Path(model), [_argument(data), *_flags(options)]
    new = _argument(old.with_stem(f"{old.stem}-updated"))
    update = ["graphad", "update", _argument(old), *given, "--verdicts", VERDICT_FILE, "-o", new]
    explain = ["graphad", "explain", new, *given, *_flags(own), "-o", "next.html"]
    return [_line(update), _line(explain)]
