"""``graphad update``"""

from pathlib import Path
from typing import Any

import click

import graphad
from graphad_cli import options
from graphad_cli.help import Command


@click.command("update", cls=Command)
@click.argument("model")
@click.argument("data")
@options.verdicts()
@click.option(
    "-o", "--output", required=True, type=Path, metavar="MODEL", help="The new model file."
)
@click.option("--normal-label", metavar="VALUE", help="Add the records with this label only.")
@options.workers
@options.device
@options.reading
def command(model: str, data: str, output: Path, **flags: Any) -> None:
    """Learn from verdicts, or from more normal records, and write a new model.

    With --verdicts, those on some of DATA are learned. Without, all of DATA is added as normal.
    MODEL stays as it is.
    """
    summary = graphad.update(model, data, output, verbose=True, **options.given(flags))
    click.echo("\n".join([*summary["description"], f"saved {output}"]), err=True)
