"""``graphad pick``"""

from typing import Any

import click

import graphad
from graphad_cli import options
from graphad_cli.help import Command

# The other filters are applied only to the candidates that come up.
_QUICK = ("elements", "weight", "drawing", "owned")


def _range(_context: object, _parameter: object, text: str | None) -> Any:
    if text is None or text == "none":
        return text and ()
    try:
        low, high = (float(end) if end.strip() else None for end in text.split(","))
    except ValueError:
        raise click.BadParameter("write the least and the greatest, as in 150,500") from None
    return low, high


@click.command("pick", cls=Command)
@click.argument("model")
@click.argument("data")
@click.option("-n", required=True, type=options.COUNT, help="How many to pick.")
@click.option(
    "--prefer",
    type=click.Choice(["novel", "familiar"]),
    default="novel",
    show_default=True,
    help="The highest scores, or the lowest.",
)
@click.option(
    "--weight-range", metavar="MIN,MAX", callback=_range, help="By default 150,500; or 'none'."
)
@click.option(
    "--logp-range", metavar="MIN,MAX", callback=_range, help="By default -2,5; or 'none'."
)
@click.option(
    "--elements",
    metavar="A,B",
    callback=options.names,
    help="By default C,N,O,S,P,F,Cl,Br,I; or 'none' for no filter.",
)
@click.option(
    "--alerts",
    metavar="A,B",
    callback=options.names,
    help="RDKit's catalogues: by default PAINS,BRENK; or 'none'.",
)
@click.option("--allow-owned", is_flag=True, help="Let training compounds be picked.")
@click.option(
    "--max-similarity",
    type=click.FloatRange(0, 1),
    help="Between two picks; by default just over MaxMin's.",
)
@options.table_output
@options.device
@options.molecule_reading
def command(model: str, data: str, output: str | None, **flags: Any) -> None:
    """Choose N molecules of DATA that are novel, unlike each other, and not junk."""
    given = options.given(flags)
    given |= {name: None for name in ("weight_range", "logp_range") if flags[name] == ()}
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
