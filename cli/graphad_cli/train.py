"""``graphad train``"""

from pathlib import Path
from typing import Any

import click

import graphad
from graphad_cli import options


@click.command("train")
@click.argument("data")
@click.option(
    "-o", "--output", required=True, type=Path, metavar="MODEL", help="The model file to write."
)
@click.option("--normal-label", metavar="VALUE", help="Train on the records with this label only.")
@options.method_and_seed
@options.reading
@options.settings
def command(
    data: str,
    output: Path,
    method: str | None,
    normal_label: str | None,
    seed: int | None,
    reading: dict[str, Any],
    settings: dict[str, Any],
) -> None:
    """Learn what the normal records in DATA look like."""
    options.protect([output], [data, settings.get("config")], reading)
    settings = options.with_config(settings | {"method": method, "random_state": seed})
    from graphad.detectors import new_detector

    records = graphad.read(data, **reading)
    if normal_label is not None:
        records = records.with_label(normal_label)
    detector = new_detector(records.kind, {"verbose": True} | settings).fit(records)
    detector.save(output)
    click.echo("\n".join([*records.facts, *detector.describe(), f"saved {output}"]), err=True)
    detector.model_.calibration.level(detector.false_alarm_rate)
