"""``graphad update``"""

from pathlib import Path
from typing import Any

import click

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
def command(
    model: str,
    data: str,
    verdicts: str | None,
    output: Path,
    normal_label: str | None,
    workers: int | None,
    device: str,
    reading: dict[str, Any],
) -> None:
    """Learn from verdicts, or from more normal records, and write a new model.

    With --verdicts, those on some of DATA are learned. Without, all of DATA is added as normal.
    MODEL stays as it is.
    """
    if verdicts is not None and normal_label is not None:
        raise click.UsageError("--normal-label chooses records to add, and --verdicts adds none")
    # A detector would import scikit-learn, which takes as long as the update itself.
    from graphad.adding import check_it_can_add, with_more
    from graphad.devices import resolve_device
    from graphad.kinds import KINDS
    from graphad.model.saved_parts import load_model_parts, save_model
    from graphad.model.updating import check_it_can_update
    from graphad.processes import using_workers
    from graphad.reviewing import reviewed

    old, parameters = load_model_parts(model, KINDS)
    (check_it_can_add if verdicts is None else check_it_can_update)(old, model)
    options.protect([], [model, data, verdicts], reading, old, model_output=output)
    with using_workers(workers):
        if verdicts is None:
            run_settings = {"device": device, "verbose": True, "encoder": None}
            new = with_more(old, data, run_settings, normal_label, **reading)
        else:
            new = reviewed(old.on(resolve_device(device)), data, verdicts, **reading)
    save_model(output, new, parameters)
    click.echo(
        "\n".join([*new.describe(parameters["false_alarm_rate"]), f"saved {output}"]), err=True
    )
