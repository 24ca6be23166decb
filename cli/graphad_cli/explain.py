"""``graphad explain``"""

from pathlib import Path
from typing import Any

import click

import graphad
from graphad.errors import NoCasesError
from graphad_cli import options
from graphad_cli.help import Command


@click.command("explain", cls=Command)
@click.argument("model")
@click.argument("data")
@click.option(
    "-o", "--output", required=True, type=Path, metavar="FILE.html", help="The report to write."
)
@click.option(
    "--top", type=options.COUNT, default=50, show_default=True, help="The records to explain."
)
@click.option(
    "--results",
    metavar="FILE",
    help="What 'graphad score' wrote for DATA, to save scoring it again.",
)
@click.option("--false-alarm-rate", type=options.RATE, help="The share of normal records to flag.")
@click.option(
    "--keep",
    metavar="A,B",
    callback=options.names,
    help="Unused input columns to put in the report's exports; '*' keeps all.",
)
@options.workers
@options.device
@options.reading
def command(model: str, data: str, output: Path, **flags: Any) -> None:
    """Write one offline HTML report that says why the most unusual records are unusual."""
    try:
        graphad.write_report(model, data, output, verbose=True, **options.given(flags))
    except NoCasesError as error:
        click.echo(f"{error}; {output} is not written", err=True)
    else:
        click.echo(f"saved {output}", err=True)
