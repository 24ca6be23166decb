"""``graphad scan``"""

import sys
from pathlib import Path
from typing import Any

import click

from graphad.files import all_or_none
from graphad_cli import options
from graphad_cli.help import Command
from graphad_cli.summary import say_summary


@click.command("scan", cls=Command)
@click.argument("data")
@options.results
@click.option(
    "--report",
    type=Path,
    is_flag=False,
    flag_value="report.html",
    metavar="[FILE.html]",
    help="Write the report, by default to report.html.",
)
@click.option("--save-model", type=Path, metavar="MODEL", help="Keep the model for later files.")
@options.verdicts()
@options.scheduler
@options.method_and_seed
@options.reading
@options.settings
def command(
    data: str,
    output: str | None,
    keep: list[str] | None,
    summary: Path | None,
    method: str | None,
    seed: int | None,
    reading: dict[str, Any],
    settings: dict[str, Any],
    **how: Any,
) -> None:
    """Rank the records of DATA against each other, with no clean set. Rank 1 is the oddest."""
    from graphad.scanning import scan_pile

    # A reader who asks for the report alone does not want a terminal full of rows.
    output = output or (None if how["report"] and sys.stdout.isatty() else "-")
    written, inputs = (
        [output, how["report"], summary],
        [data, how["verdicts"], settings.get("config"), settings.get("pretrained")],
    )
    options.protect(written, inputs, reading, model_output=how["save_model"])
    settings = options.with_config(settings | {"method": method, "random_state": seed})
    with all_or_none():
        found = scan_pile(
            data, {"verbose": True, "keep": keep or ()} | settings | reading, output, **how
        )
        say_summary(found.summary, summary)
    for line in found.privacy:
        click.echo(line, err=True)
    for path in filter(None, (how["report"], how["save_model"])):
        click.echo(f"saved {path}", err=True)
