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
def command(
    data: str,
    output: Path,
    method: str | None,
    normal_label: str | None,
    verdicts: str | None,
    seed: int | None,
    workers: int | None,
    reading: dict[str, Any],
    settings: dict[str, Any],
) -> None:
    """Learn what the normal records in DATA look like."""
    inputs = [data, verdicts, settings.get("config")]
    settings = options.with_config(settings | {"method": method, "random_state": seed})
    options.protect([], [*inputs, settings.get("pretrained")], reading, model_output=output)
    from graphad.dataset import without_labels
    from graphad.detectors import new_detector
    from graphad.estimator import fit_detector
    from graphad.processes import using_workers
    from graphad.reviewing import judged_in

    records = graphad.read(data, **reading)
    judged = judged_in(records, verdicts)
    if normal_label is not None:
        kept = sorted({*records.has_label(normal_label).nonzero()[0].tolist(), *judged})
        records, judged = (
            without_labels(records[kept]),
            {at: judged[row] for at, row in enumerate(kept) if row in judged},
        )
    detector = new_detector(records.kind, {"verbose": True} | settings)
    with using_workers(workers):
        fit_detector(detector, records, judged, normal_label)
    detector.save(output)
    click.echo("\n".join([*records.facts, *detector.describe(), f"saved {output}"]), err=True)
    detector.model_.calibration.level(detector.false_alarm_rate)
