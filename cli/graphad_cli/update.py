"""``graphad update``"""

from pathlib import Path
from typing import Any

import click

import graphad
from graphad_cli import options


@click.command("update")
@click.argument("model")
@click.argument("data")
@options.verdicts(required=True)
@click.option(
    "-o", "--output", required=True, type=Path, metavar="MODEL", help="The new model file."
)
@options.device
@options.reading
def command(
    model: str, data: str, verdicts: str, output: Path, device: str, reading: dict[str, Any]
) -> None:
    """Learn from verdicts on some of DATA, and write a new model. MODEL stays as it is."""
    from graphad.dataset import as_dataset, open_for
    from graphad.model.updating import check_it_can_update

    detector = graphad.load_model(model, device)
    check_it_can_update(fitted := detector.model_, model)
    options.protect([output], [model, data, verdicts], reading, fitted)
    better = detector.updated(as_dataset(fitted.kind, open_for(fitted, data, **reading)), verdicts)
    better.save(output)
    click.echo("\n".join([*better.describe(), f"saved {output}"]), err=True)
