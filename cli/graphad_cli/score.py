"""``graphad score``"""

from typing import Any

import click

import graphad
from graphad_cli import options
from graphad_cli.help import Command
from graphad_cli.summary import say_summary


@click.command("score", cls=Command)
@click.argument("model")
@click.argument("data", nargs=-1, required=True)
@options.results
@click.option("--false-alarm-rate", type=options.RATE, help="The share of normal records to flag.")
@options.scheduler
@click.option("--resume", is_flag=True, help="Carry on from where a run stopped.")
@click.option("--batch-size", type=options.COUNT, help="The most records in a batch.")
@options.device
@options.reading
def command(model: str, data: tuple[str, ...], **flags: Any) -> None:
    """Score every record of DATA; higher is more anomalous."""
    say_summary(graphad.screen(model, *data, verbose=True, **options.given(flags)))
