"""``graphad compare``"""

from pathlib import Path
from typing import Any

import click

import graphad
from graphad.files import all_or_none
from graphad_cli import options
from graphad_cli.help import MoleculeCommand
from graphad_cli.summary import write_summary

_NAMED = 5


@click.command("compare", cls=MoleculeCommand)
@click.argument("a")
@click.argument("b")
@click.option("-o", "--output", type=Path, metavar="FILE.html", help="The page to write.")
@click.option("--summary", type=Path, metavar="FILE.json", help="Write all that was found as JSON.")
@options.workers
@options.reading
def command(
    a: str,
    b: str,
    output: Path | None,
    summary: Path | None,
    workers: int | None,
    reading: dict[str, Any],
) -> None:
    """Say what the molecules of B have that those of A lack, and the reverse."""
    options.protect([output, summary], [a, b], reading)
    with all_or_none():
        found = graphad.compare(a, b, output=output, workers=workers, verbose=True, **reading)
        write_summary(found, summary)
    lines = [f"{found['overlap']['both']:,} compounds are in both"]
    for side in "ab":
        lines.append(
            side.upper()
            + ", {name}: {molecules:,} molecules, and {failed:,} bad records".format(**found[side])
        )
        lines += [
            "  more: {name}, {count_a:,} in A and {count_b:,} in B".format(**feature)
            for feature in found[f"only_in_{side}"][:_NAMED]
        ] or ["  no group or scaffold is clearly commoner"]
    click.echo("\n".join(lines), err=any(str(p) in ("-", "/dev/stdout") for p in (output, summary)))
    if output:
        click.echo(f"saved {output}", err=True)
