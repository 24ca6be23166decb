"""``graphad score``"""

import json
from pathlib import Path
from typing import Any

import click

import graphad
from graphad.files import replacing
from graphad_cli import options


@click.command("score")
@click.argument("model")
@click.argument("data", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="CSV, TSV, Parquet or SDF. By default CSV on standard output.",
)
@click.option("--false-alarm-rate", type=options.RATE, help="The share of normal records to flag.")
@click.option("--fdr", type=options.RATE, help="Flag at this false discovery rate instead.")
@click.option(
    "--keep", metavar="A,B", callback=options.names, help="Input columns to keep; '*' keeps all."
)
@click.option("--top", type=options.COUNT, help="Keep only this many of the most unusual.")
@click.option("--limit", type=options.COUNT, help="Read only this many records.")
@click.option("--workers", type=options.COUNT, help="By default one for each core.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
@click.option("--resume", is_flag=True, help="Carry on from where a run stopped.")
@click.option(
    "--summary",
    type=Path,
    metavar="FILE",
    help="Write counts, threshold and model identity as JSON.",
)
@click.option("--batch-size", type=options.COUNT, help="The most records in a batch.")
@click.option(
    "--verbatim", is_flag=True, help="Put no apostrophe before text that looks like a formula."
)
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
        fitted = graphad.load_model(model, "cpu").model_
        options.protect(
            [output, f"{output}.partial" if output else None, summary],
            [model, *data],
            reading,
            fitted,
        )
    output = None if output == "-" else output
    found = graphad.screen(
        model, *data, output=output, verbose=True, keep=keep or (), **how, **reading
    )
    if summary:
        with replacing(summary) as temporary:
            temporary.write_text(json.dumps(found, indent=2) + "\n")
    rule = (
        "a false discovery rate of {fdr:g}"
        if found["fdr"]
        else "a false-alarm rate of {false_alarm_rate:.3g}"
    )
    counts = "read {read:,}, scored {scored:,}, failed {failed:,}; flagged {flagged:,} at "
    click.echo("\n".join([*found["input"], (counts + rule).format(**found)]), err=True)
    if found["failed"]:
        click.echo(f"the first failure is {found['first_error']}", err=True)
