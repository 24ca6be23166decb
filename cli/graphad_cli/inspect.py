"""``graphad inspect``"""

from typing import Any

import click

import graphad
from graphad_cli import options


@click.command("inspect")
@click.argument("path", metavar="DATA|MODEL")
@options.reading
def command(path: str, reading: dict[str, Any]) -> None:
    """Say what was understood about some data, or what a model holds."""
    from graphad.describing import describe_input
    from graphad.model.archive import is_model_file

    options.protect(["-"], [path], reading)
    if not is_model_file(path):
        click.echo("\n".join(describe_input(path, reading)))
        return
    detector = graphad.load_model(path, "cpu")
    settings = ", ".join(f"{name}={v}" for name, v in detector.settings_.items() if v is not None)
    click.echo("\n".join([*detector.describe(), f"settings: {settings}"]))
