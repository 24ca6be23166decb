"""The options that several commands share. Their defaults live in the library."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from graphad.errors import SettingError

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

COUNT = click.IntRange(min=1)
RATE = click.FloatRange(0, 1, min_open=True, max_open=True)
METHODS = click.Choice(["multisphere", "dohsc", "do2hsc"])
DEVICES = click.Choice(["auto", "cpu", "cuda"])


def names(_context: object, _parameter: object, text: str | None) -> list[str] | None:
    if text is None:
        return None
    return [] if text == "none" else [name.strip() for name in text.split(",") if name.strip()]


def _range(_context: object, _parameter: object, text: str | None) -> Any:
    if text is None or text == "none":
        return text
    try:
        low, high = (float(end) if end.strip() else None for end in text.split(","))
    except ValueError:
        raise click.BadParameter("write the least and the greatest, as in 150,500") from None
    return low, high


def _together(*decorators: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda c, add: add(c), reversed(decorators), command)


def _option(flags: str, help: str, **details: Any) -> Decorator:
    return click.option(*flags.split(), help=help, default=None, **details)


def _list(flag: str, help: str) -> Decorator:
    return _option(flag, help, metavar="A,B", callback=names)


molecule_reading = _together(
    _option("--format", "Override what the path and header suggest.", metavar="NAME"),
    _option("--smiles-column", "The column of molecules.", metavar="NAME"),
    _option("--id-column", "The column or SDF field of ids.", metavar="NAME"),
    _option("--label-column", "The column or SDF field of labels.", metavar="NAME"),
    _option("--encoding", "The encoding of a text file, such as cp1250.", metavar="NAME"),
    _option("--delimiter", "What parts its cells: a mark, 'tab' or 'space'.", metavar="MARK"),
    _option("--header-row", "The line that holds the header.", metavar="N|none"),
    _option("--sheet", "The sheet of a workbook.", metavar="NAME"),
    _option("--split", "Read one of the input's own splits.", metavar="NAME"),
)
reading = _together(
    molecule_reading,
    _option("--group", "The column that says which graph an edge is in.", metavar="NAME"),
    _option("--source", "The column of edges' first nodes.", metavar="NAME"),
    _option("--target", "The column of edges' second nodes.", metavar="NAME"),
    _option("--nodes", "A table of node attributes.", metavar="FILE"),
    _option(
        "--per",
        "A record is a node, or a case: a group of surprising edges.",
        type=click.Choice(["node", "case"]),
    ),
    _option("--span", "How close in time a case's edges are, such as 3d.", metavar="LENGTH"),
    _option("--window", "A record is a time window: 15min, 1h, 1d, 24steps.", metavar="LENGTH"),
    _option("--time", "The column of edges' times, or DATE,CLOCK.", metavar="NAME"),
    _option("--time-format", "How times are written, such as %d/%m/%Y.", metavar="FORMAT"),
    _option("--time-zone", "The zone of hours and days, such as Europe/Berlin.", metavar="ZONE"),
    _option("--weight", "The column of how many events a row stands for.", metavar="NAME"),
    _option("--bipartite", "Sources and targets are different things.", is_flag=True),
    _option("--labels", "A table of the ids and labels of nodes or windows.", metavar="FILE"),
    _option("--decimal", "The decimal mark, where in doubt.", type=click.Choice([".", ","])),
)

pile_settings = _together(
    _option("--config", "Settings in TOML, named as in Python. Flags win.", metavar="FILE"),
    _option("--preset", "The paper's printed network and settings.", type=click.Choice(["paper"])),
    _option("--epochs", "Length of the main stage; else bounded by steps.", type=int),
    _option("--batch-size", "The most records in a batch.", type=int),
    _option("--device", "Where to compute.", type=DEVICES),
    _option("--false-alarm-rate", "The share of normal records to flag.", type=RATE),
    _option("--calibration-size", "Normal records to hold out for p-values, or 0.", type=int),
    _option(
        "--reference/--no-reference keep_reference",
        "Keep training records, or else only sums.",
    ),
    _option("--keep-salts", "Leave counter-ions and charges as drawn.", is_flag=True),
    _option(
        "--tautomers", "Give tautomers one score, or not.", type=click.Choice(["merge", "keep"])
    ),
    _option("--pretrained", "Weights that 'graphad pretrain' wrote.", metavar="FILE"),
    _option("--no-pretrained", "Start the encoder from random weights.", is_flag=True),
    _option("--directed/--no-directed", "Tell an edge from its reverse."),
    _option("--keep-repeats/--no-keep-repeats", "Count repeated edges."),
    _list("--node-features", "Node attributes to use, or 'none'."),
    _list("--edge-features", "Edge attributes to use, or 'none'."),
    _list("--features", "A table's columns to use."),
    _list("--ignore", "A table's columns to leave out."),
    _option("--image-size", "The side that images are resized to.", type=int),
    _option("--backbone", "A pretrained image model: hub name or folder.", metavar="NAME"),
    _option("--hidden-dim", "The encoder's width.", type=int),
    _option("--layers", "The encoder's depth.", type=int),
    _option(
        "--projection",
        "The orthogonal projection.",
        type=click.Choice(["standardised", "unscaled", "none"]),
    ),
    _option("--projection-dim", "The directions that it keeps.", type=int),
    _option("--mutual-information/--no-mutual-information", "Train with InfoGraph's objective."),
    _option("--nu", "The share left outside each radius.", type=float),
    _option("--boundary-weight", "The weight of the boundary loss.", type=float),
    _option("--learning-rate", "For AdamW.", type=float),
    _option("--weight-decay", "For AdamW.", type=float),
    _option("--pretrain-epochs", "Epochs before the boundary is set.", type=int),
    _option("--warmup-epochs", "Epochs of DOHSC before DO2HSC.", type=int),
)
settings = _together(
    pile_settings,
    _option("--dirty", "The training data may hold anomalies.", is_flag=True),
    _option(
        "--calibration-split",
        "How molecules are held out.",
        type=click.Choice(["random", "scaffold"]),
    ),
)


workers = click.option("--workers", type=COUNT, help="By default one for each core.")
table_output = _together(
    click.option(
        "-o",
        "--output",
        metavar="FILE",
        help="CSV, TSV, Parquet or SDF. By default CSV on standard output.",
    ),
    click.option(
        "--nearest", is_flag=True, help="Add the nearest training record, and its similarity."
    ),
    click.option(
        "--keep", metavar="A,B", callback=names, help="Input columns to keep; '*' keeps all."
    ),
    click.option("--limit", type=COUNT, help="Read only this many records."),
    workers,
    click.option(
        "--summary",
        type=Path,
        metavar="FILE",
        help="Write counts, threshold and model identity as JSON.",
    ),
    click.option(
        "--verbatim", is_flag=True, help="Put no apostrophe before text that looks like a formula."
    ),
)
results = _together(
    table_output,
    click.option("--top", type=COUNT, help="Keep only this many of the most unusual."),
    click.option("--edges", type=Path, metavar="FILE", help="Write the input rows of every case."),
    click.option("--fdr", type=RATE, help="Flag at this false discovery rate instead."),
)
method_and_seed = _together(
    click.option("--method", type=METHODS, help="By default multisphere."),
    click.option("--seed", "random_state", type=int, help="By default 0."),
)
verdicts = functools.partial(
    click.option,
    "--verdicts",
    metavar="FILE",
    help="A table of id and verdict (anomaly or normal) for some of DATA.",
)
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Score on this Dask scheduler's workers."
)
device = click.option("--device", type=DEVICES, default="auto", help="Where to compute.")


def filters(default: str) -> Decorator:
    """Make the filters on molecules. ``default`` ends their help, with a place for pick's."""
    return _together(
        _option(
            "--weight-range",
            f"The molecular weights to keep. {default.format('150,500')}",
            metavar="MIN,MAX",
            callback=_range,
        ),
        _option(
            "--logp-range",
            f"The logP to keep. {default.format('-2,5')}",
            metavar="MIN,MAX",
            callback=_range,
        ),
        _list("--elements", f"The elements to keep. {default.format('C,N,O,S,P,F,Cl,Br,I')}"),
        _list("--alerts", f"RDKit's catalogues to remove by. {default.format('PAINS,BRENK')}"),
        click.option(
            "--reject",
            multiple=True,
            metavar="SMARTS",
            callback=lambda *given: list(given[2]) or None,
            help="Remove its matches. May be repeated.",
        ),
        _option(
            "--rejects", "Write each removed molecule, with its reason.", type=Path, metavar="FILE"
        ),
    )


def given(flags: dict[str, Any]) -> dict[str, Any]:
    """Keep the flags that were given, so that the library's defaults apply to the others."""
    flags = {name: value for name, value in flags.items() if value is not None}
    if flags.pop("no_pretrained", False) and flags.setdefault("pretrained", False):
        raise SettingError("give --pretrained or --no-pretrained, not both")
    return flags


def names_of(options: Decorator) -> set[str | None]:
    """List the parameters that a group of options gives a command."""
    return {option.name for option in click.command()(options(lambda: None)).params}
