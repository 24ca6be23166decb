"""``graphad score``"""

from pathlib import Path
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
def command(
    model: str,
    data: tuple[str, ...],
    output: str | None,
    keep: list[str] | None,
    summary: Path | None,
    reading: dict[str, Any],
    **how: Any,
) -> None:
    """Score every record of DATA; higher is more anomalous."""
    if summary:
        from graphad.kinds import KINDS
        from graphad.model.saved_parts import load_model_parts

        fitted = load_model_parts(model, KINDS)[0]
        options.protect(
            [output or "-", f"{output}.partial" if output else None, summary],
            [model, *data],
            reading,
            fitted,
        )
    found = graphad.screen(
        model, *data, output=output, verbose=True, keep=keep or (), **how, **reading
    )
    say_summary(found, summary)
