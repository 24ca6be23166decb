"""``graphad scan``"""

import sys
from pathlib import Path
from typing import Any

import click

import graphad
from graphad_cli import options
from graphad_cli.help import Command
from graphad_cli.summary import say_summary


@click.command("scan", cls=Command)
@click.argument("data")
@options.results
@click.option(
    "--report",
    type=Path,
    is_flag=False,
    flag_value="report.html",
    metavar="[FILE.html]",
    help="Write the report, by default to report.html.",
)
@click.option("--save-model", type=Path, metavar="MODEL", help="Keep the model for later files.")
@click.option(
    "--property", metavar="NAME", help="The column on which copies of a molecule should agree."
)
@options.filters("Off unless given; pick has {}.")
@options.verdicts()
@options.scheduler
@options.method_and_seed
@options.reading
@options.pile_settings
def command(data: str, output: str | None, **flags: Any) -> None:
    """Rank the records of DATA against each other, with no clean set. Rank 1 is the oddest."""
    # A reader who asks for the report alone does not want a terminal full of rows.
    if output is None and not (flags["report"] and sys.stdout.isatty()):
        output = "-"
    results = graphad.scan(data, output=output, verbose=True, **options.given(flags))
    if not results.attrs["summary"]["read"]:
        return
    say_summary(results.attrs["summary"])
    saved = [f"saved {flags[name]}" for name in ("report", "save_model") if flags[name]]
    for line in [*results.attrs["summary"]["privacy"], *saved]:
        click.echo(line, err=True)
