"""``graphad inspect``"""

from typing import Any

import click

import graphad
from graphad_cli import options
from graphad_cli.help import Command


@click.command("inspect", cls=Command)
@click.argument("path", metavar="DATA|MODEL")
@options.reading
def command(path: str, **flags: Any) -> None:
    """Say what was understood about some data, or what a model holds."""
    click.echo("\n".join(graphad.inspect(path, **options.given(flags))))
