"""``graphad embed``"""

from pathlib import Path
from typing import Any

import click

import graphad
from graphad_cli import options
from graphad_cli.help import Command


@click.command("embed", cls=Command)
@click.argument("model")
@click.argument("data")
@click.option(
    "-o", "--output", required=True, type=Path, metavar="FILE.npz", help="The file to write."
)
@click.option("--projected/--unprojected", default=True, help="After the projection, or before it.")
@options.device
@options.reading
def command(model: str, data: str, output: Path, **flags: Any) -> None:
    """Write each record's embedding, with its row, id and any message. A bad record gets NaN."""
    summary = graphad.embed(model, data, output, **options.given(flags))
    read, failed = summary["read"], summary["failed"]
    click.echo(
        f"read {read:,}, embedded {read - failed:,}, failed {failed:,}; saved {output}", err=True
    )
