"""``graphad compare``"""

from pathlib import Path
from typing import Any

import click

import graphad
from graphad_cli import options
from graphad_cli.help import Command

_NAMED = 5


@click.command("compare", cls=Command)
@click.argument("a")
@click.argument("b")
@click.option("-o", "--output", type=Path, metavar="FILE.html", help="The page to write.")
@click.option("--summary", type=Path, metavar="FILE.json", help="Write all that was found as JSON.")
@options.workers
@options.molecule_reading
def command(a: str, b: str, **flags: Any) -> None:
    """Say what the molecules of B have that those of A lack, and the reverse."""
    output, summary = flags["output"], flags["summary"]
    compared = graphad.compare(a, b, verbose=True, **options.given(flags))
    lines = [f"{compared['overlap']['both']:,} compounds are in both"]
    lines += [
        "  {id_a} in A is {id_b} in B".format(**shared) for shared in compared["in_both"][:_NAMED]
    ]
    for side in "ab":
        lines.append(
            side.upper()
            + ", {name}: {molecules:,} molecules, and {failed:,} bad records".format(
                **compared[side]
            )
        )
        lines += [
            "  more: {name}, {count_a:,} in A and {count_b:,} in B".format(**feature)
            for feature in compared[f"only_in_{side}"][:_NAMED]
        ] or ["  no group or scaffold is clearly commoner"]
    click.echo("\n".join(lines), err=any(str(p) in ("-", "/dev/stdout") for p in (output, summary)))
    if output:
        click.echo(f"saved {output}", err=True)
