"""``graphad train``"""

from pathlib import Path
from typing import Any

import click

import graphad
from graphad_cli import options
from graphad_cli.help import Command


@click.command("train", cls=Command)
@click.argument("data")
@click.option(
    "-o", "--output", required=True, type=Path, metavar="MODEL", help="The model file to write."
)
@click.option("--normal-label", metavar="VALUE", help="Train on the records with this label only.")
@options.verdicts()
@options.workers
@options.method_and_seed
@options.reading
@options.settings
def command(data: str, output: Path, **flags: Any) -> None:
    """Learn what the normal records in DATA look like."""
    summary = graphad.train(data, output, verbose=True, **options.given(flags))
    click.echo("\n".join([*summary["input"], *summary["description"], f"saved {output}"]), err=True)
