"""``graphad pick``"""

from pathlib import Path
from typing import Any

import click

import graphad
from graphad.errors import SettingError
from graphad.files import all_or_none
from graphad_cli import options
from graphad_cli.help import MoleculeCommand
from graphad_cli.summary import write_summary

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


@click.command("pick", cls=MoleculeCommand)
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
@options.reading
def command(
    model: str,
    data: str,
    output: str | None,
    keep: list[str] | None,
    summary: Path | None,
    reading: dict[str, Any],
    **how: Any,
) -> None:
    """Choose N molecules of DATA that are novel, unlike each other, and not junk."""
    if "weight" in reading:
        raise SettingError("the filter on molecular weight is --weight-range")
    options.protect([output or "-", summary], [model, data], reading)
    given = {name: value for name, value in how.items() if value is not None}
    given |= {name: None for name, value in given.items() if value == ()}
    with all_or_none():
        picked = graphad.pick(
            model, data, output=output or "-", verbose=True, keep=keep or (), **given, **reading
        )
        write_summary(found := picked.attrs["summary"], summary)
    lines = [*found["input"], "read {read:,}, scored {scored:,}, failed {failed:,}".format(**found)]
    lines += ["the first failure is {first_error}".format(**found)] * bool(found["failed"])
    among = f" of the {found['examined']:,} that came up" * (
        found["examined"] < found["candidates"]
    )
    for name, count in found["removed"].items():
        lines.append(f"removed {count:,}{among * (name not in _QUICK)}: {found['filters'][name]}")
    apart = ", no two with a Tanimoto similarity over {max_similarity:.2f}" * (found["picked"] > 1)
    lines.append(("picked {picked:,}" + apart).format(**found))
    click.echo("\n".join(lines), err=True)
