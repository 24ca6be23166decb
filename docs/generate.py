"""Write the reference pages from the command line, the docstrings and the recipes."""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import click

import graphad
from graphad.kinds import KINDS
from graphad.kinds.graph import recipe as graph
from graphad.kinds.image import recipe as image
from graphad.kinds.molecule import recipe as molecule
from graphad.kinds.network.case import recipe as case
from graphad.kinds.network.node import recipe as node
from graphad.kinds.network.window import recipe as window
from graphad.kinds.shared.statements import COMMON_MEANINGS
from graphad.kinds.table import recipe as table
from graphad_cli.help import SECTION_OF, SECTIONS
from graphad_cli.main import main

FOLDER = Path(__file__).parent / "reference"
_NOTICE = "<!-- Written by docs/generate.py. Change the source, and run make docs. -->"
_WEIGHTS = {
    "Molecules": ("molecule", molecule.CLEAN_WEIGHTS, molecule.DIRTY_WEIGHTS),
    "Graphs": ("graph", graph.CLEAN_WEIGHTS, graph.DIRTY_WEIGHTS),
    "Nodes": ("node", node.WEIGHTS, node.WEIGHTS),
    "Windows": ("window", window.WEIGHTS, window.WEIGHTS),
    "Cases": ("case", case.WEIGHTS, case.WEIGHTS),
    "Tables": ("table", table.CLEAN_WEIGHTS, table.DIRTY_WEIGHTS),
    "Images": ("image", image.CLEAN_WEIGHTS, image.DIRTY_WEIGHTS),
    "Images with a backbone": ("image", image.CLEAN_BACKBONE_WEIGHTS, image.DIRTY_BACKBONE_WEIGHTS),
}
# These classes have further members, which only graphad itself uses.
_MEMBERS = {
    "Dataset": "ids labels errors label_counts has_label with_label batches",
    "Explanation": "causes context",
    "GIN": "",
    "OrthogonalProjection": "fit",
    "Hypersphere": "fit loss contraction_loss distances",
    "BiHypersphere": "fit loss contraction_loss distances",
}


def _table(titles: str, rows: list[list[str]]) -> str:
    lines = [titles.split(), ["---"] * len(rows[0]), *rows]
    return "\n".join(f"| {' | '.join(c.replace('|', ' or ') for c in line)} |" for line in lines)


def _flag_rows(command: click.Command, section: str | None) -> Iterator[list[str]]:
    for option in command.params:
        record = option.get_help_record(click.Context(command))
        if record and SECTION_OF.get(option.name or "") == section:
            yield [f"`{record[0]}`", record[1].replace("  ", " ").replace("*", r"\*")]


def commands() -> Iterator[str]:
    yield "# Commands"
    yield (
        "Results go to a file or standard output, and messages to standard error. The exit status "
        "is 0 when the job ran, even with anomalies or bad records; 1 for a file or model that "
        "cannot be used; 2 for wrong usage; and 130 after Ctrl-C. `graphad COMMAND --help` says "
        "which of the [shared flags](#shared-flags) a command takes."
    )
    for name, command in main.commands.items():
        usage = " ".join(command.collect_usage_pieces(click.Context(command)))
        yield from (f"## {name}", f"`graphad {name} {usage}`", inspect.cleandoc(command.help or ""))
        if rows := list(_flag_rows(command, None)):
            yield _table("Flag Means", rows)
    yield "## Shared flags"
    for section in SECTIONS:
        by_flag: dict[str, list[str]] = {}
        for command in main.commands.values():
            for row in _flag_rows(command, section):
                by_flag.setdefault(row[0], row)
        yield from (f"### {section}", _table("Flag Means", list(by_flag.values())))


def _entries(section: str) -> list[tuple[str, str]]:
    """Part a NumPy-style section into its names and what it says of them."""
    found = re.findall(r"(?m)^(\S.*)\n((?: .*\n?)+)", section)
    return [(name, " ".join(text.split())) for name, text in found]


def _described(value: Any, without: str = "") -> Iterator[str]:
    """Turn a docstring into Markdown, less what the docstring ``without`` says too."""
    docstring = (inspect.getdoc(value) or "").replace("``", "`")
    text, *sections = re.split(r"(?m)^(\w+)\n-{3,}\n", docstring)
    text = re.sub(r"(?m)^(\S.*)\n((?: {4}.*\n?)+)", _as_item, text)
    yield from (part for part in text.strip().split("\n\n") if part not in without)
    shared = _entries(inspect.cleandoc(without).replace("``", "`"))
    for title, section in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            yield f"```pycon\n{section.strip()}\n```"
        elif entries := [entry for entry in _entries(section) if entry not in shared]:
            yield _table(f"{title} Meaning", [[f"`{name}`", text] for name, text in entries])


def _as_item(entry: re.Match[str]) -> str:
    return f"- `{entry[1]}`: {' '.join(entry[2].split())}\n"


def _signature(name: str, value: Any, without: Any = None) -> str:
    shared = inspect.signature(without).parameters if without else {}
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(value).parameters.values()
        if parameter.name not in ("self", *shared)
    ]
    return f"{name}{inspect.Signature(parameters)}"


def _members(owner: type) -> Iterator[str]:
    own = [name for name in vars(owner) if not name.startswith("_")]
    for name in _MEMBERS.get(owner.__name__, " ".join(own)).split():
        member = inspect.getattr_static(owner, name)
        is_own = inspect.isfunction(member) or isinstance(member, property | cached_property)
        if is_own and member.__doc__:
            yield f"#### `{_signature(name, member) if callable(member) else name}`"
            yield from _described(member)


def python() -> Iterator[str]:
    yield "# Python API"
    for module in (graphad, graphad.plot, graphad.nn):
        yield f"## {module.__name__}"
        for name in sorted(
            module.__all__, key=lambda name: (name != "Detector", "Det" not in name)
        ):
            if inspect.ismodule(value := getattr(module, name)):
                continue
            yield f"### {name}"
            base = graphad.Detector if name.endswith("Detector") and name != "Detector" else None
            if not name.endswith(("Error", "Warning", "Dataset", "Explanation")):
                lines = textwrap.wrap(_signature(name, value, base), 96, subsequent_indent="    ")
                yield "\n".join(["```py", *lines, "```"])
            yield from _described(value, base.__doc__ or "" if base else "")
            if base:
                yield "It also has the settings and methods of [`Detector`](#detector)."
            elif name == "Detector" or name in _MEMBERS:
                yield from _members(value)


def _weight(pair: tuple[float, float | None] | None) -> str:
    return (
        "" if pair is None else f"{pair[0]:g}" + ("" if pair[1] is None else f", past {pair[1]:g}")
    )


def terms() -> Iterator[str]:
    yield "# Terms of the default score"
    yield (
        "The [default score](../methods.md#multisphere) is the sum of these terms, which "
        "`score_parts` gives. A term with a threshold is silent until it is past that many "
        "deviations. One for which the data has no evidence, such as amounts, is left out."
    )
    for title, (kind, clean, dirty) in _WEIGHTS.items():
        meanings = {**COMMON_MEANINGS, **KINDS[kind].wording.meanings}
        rows = [
            [
                f"`{name}`",
                *(_weight(weights.get(name)) for weights in (clean, dirty)),
                meanings[name].format(known="normal").capitalize(),
            ]
            for name in clean | dirty
        ]
        yield from (f"## {title}", _table("Term Clean Dirty Means", rows))


PAGES: dict[str, Callable[[], Iterator[str]]] = {
    "commands.md": commands,
    "python.md": python,
    "terms.md": terms,
}


def page(name: str) -> str:
    return "\n\n".join(filter(None, [_NOTICE, *PAGES[name]()])) + "\n"


if __name__ == "__main__":
    for file_name in PAGES:
        (FOLDER / file_name).write_text(page(file_name), encoding="utf-8")
