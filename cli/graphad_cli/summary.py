"""What ``score`` and ``scan`` say when they end."""

import json
from pathlib import Path
from typing import Any

import click

from graphad.files import replacing


def write_summary(found: dict[str, Any], path: Path | None) -> None:
    if path:
        with replacing(path) as temporary:
            temporary.write_text(json.dumps(found, indent=2) + "\n")


def say_summary(found: dict[str, Any], path: Path | None) -> None:
    write_summary(found, path)
    rule = (
        "a false discovery rate of {fdr:g}"
        if found["fdr"]
        else "a false-alarm rate of {false_alarm_rate:.3g}"
    )
    counts = "read {read:,}, scored {scored:,}, failed {failed:,}; flagged {flagged:,} at "
    click.echo("\n".join([*found["input"], (counts + rule).format(**found)]), err=True)
    if found["failed"]:
        click.echo(f"the first failure is {found['first_error']}", err=True)
