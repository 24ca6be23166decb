"""``graphad pick``"""

from typing import Any

import click

import graphad
from graphad_cli import options
from graphad_cli.help import Command

# The other filters are applied only to the candidates that come up.
_QUICK = ("elements", "weight", "drawing", "owned")


@click.command("pick", cls=Command)
@click.argument("model")
@click.argument("data")
@click.option("-n", required=True, type=options.COUNT, help="How many to pick.")
@click.option(
    "--prefer",
    type=click.Choice(["novel", "familiar"]),
    default="novel",
    show_default=True,
    help="The least like what is owned and picked, or the lowest scores.",
)
@options.filters("By default {}; or 'none'.")
@click.option("--allow-owned", is_flag=True, help="Let training compounds be picked.")
@click.option(
    "--max-similarity",
    type=click.FloatRange(0, 1),
    help="The most between two picks.",
)
@options.table_output
@options.device
@options.molecule_reading
def command(model: str, data: str, output: str | None, **flags: Any) -> None:
    """Choose N molecules of DATA that are novel, unlike each other, and not junk."""
    given = options.given(flags)
    picks = graphad.pick(model, data, output=output or "-", verbose=True, **given)
    click.echo("\n".join(_summary_lines(picks.attrs["summary"])), err=True)


def _summary_lines(summary: dict[str, Any]) -> list[str]:
    lines = [
        *summary["input"],
        "read {read:,}, scored {scored:,}, failed {failed:,}".format(**summary),
    ]
    if summary["failed"]:
        lines.append(f"the first failure is {summary['first_error']}")
    for name, count in summary["removed"].items():
        among = ""
        if name not in _QUICK and summary["examined"] < summary["candidates"]:
            among = f" of the {summary['examined']:,} that came up"
        lines.append(f"removed {count:,}{among}: {summary['filters'][name]}")
    picked = f"picked {summary['picked']:,}"
    if summary["picked"] > 1:
        picked += f", no two with a Tanimoto similarity over {summary['max_similarity']:.2f}"
    return [*lines, picked]
