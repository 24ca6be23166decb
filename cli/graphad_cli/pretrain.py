"""``graphad pretrain``"""

from pathlib import Path
from typing import Any

import click

import graphad
from graphad_cli import options
from graphad_cli.help import Command


@click.command("pretrain", cls=Command)
@click.argument("data")
@click.option(
    "-o", "--output", required=True, type=Path, metavar="FILE", help="The weights to write."
)
@click.option("--exclude", metavar="FILE", help="Molecules that the encoder must never see.")
@click.option("--steps", type=int, help="How long to train.")
@click.option("--batch-size", type=int, help="The molecules of one step.")
@click.option("--hidden-dim", type=int, help="The encoder's width.")
@click.option("--layers", type=int, help="The encoder's depth.")
@click.option("--seed", "random_state", type=int, help="By default 0.")
@click.option("--resume", is_flag=True, help="Go on from the checkpoint of a stopped run.")
@options.workers
@options.device
@options.molecule_reading
def command(data: str, output: Path, **flags: Any) -> None:
    """Pretrain a molecule encoder on DATA, for train and scan to use by --pretrained FILE."""
    history = graphad.pretrain(data, output, verbose=True, **options.given(flags))
    click.echo(
        "read {read:,}, pretrained on {molecules:,} distinct molecules and {edited_copies:,} "
        "edited copies for {steps:,} steps".format(**history)
        + f"; saved {output}",
        err=True,
    )
