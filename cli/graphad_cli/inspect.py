"""``graphad inspect``"""

from typing import Any

import click

from graphad_cli import options
from graphad_cli.help import Command


@click.command("inspect", cls=Command)
@click.argument("path", metavar="DATA|MODEL")
@options.reading
def command(path: str, reading: dict[str, Any]) -> None:
    """Say what was understood about some data, or what a model holds."""
    from graphad.describing import describe_input
    from graphad.kinds import KINDS
    from graphad.model.archive import is_model_file
    from graphad.model.saved_parts import load_model_parts

    options.protect(["-"], [path], reading)
    if not is_model_file(path):
        click.echo("\n".join(describe_input(path, reading)))
        return
    model, parameters = load_model_parts(path, KINDS)
    settings = ", ".join(f"{name}={v}" for name, v in model.settings.items() if v is not None)
    click.echo(
        "\n".join([*model.describe(parameters["false_alarm_rate"]), f"settings: {settings}"])
    )
