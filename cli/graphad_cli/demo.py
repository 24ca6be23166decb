"""``graphad demo``"""

import shlex
import warnings
from pathlib import Path
from typing import Any

import click

import graphad
from graphad_cli.help import Command

_SHOWN, _REVIEWED = 5, 40
_METAL = r"\[(?:Cd|Co|Cr|Cu|Fe|Hg|Mn|Ni|Pt|Zn)"


@click.command("demo", cls=Command)
@click.option(
    "-o",
    "--output",
    type=Path,
    default="graphad-demo",
    metavar="DIR",
    help="By default graphad-demo.",
)
def command(output: Path) -> None:
    """Scan the NCI molecules that RDKit ships, review a few, learn from that, and screen more."""
    import pandas as pd
    from rdkit import RDConfig

    output.mkdir(parents=True, exist_ok=True)
    lines = Path(RDConfig.RDDataDir, "NCI", "first_5K.smi").read_text().splitlines(keepends=True)
    pile, new, verdicts = output / "normal.smi", output / "new.smi", output / "verdicts.csv"
    first, better = output / "nci.graphad", output / "reviewed.graphad"
    results, report = output / "scores.csv", output / "report.html"
    new.write_text("".join(lines[4::5]))
    del lines[4::5]
    pile.write_text("".join(lines))

    _step(f"Scan {len(lines):,} molecules of the National Cancer Institute against each other")
    _command("scan", pile, "--top", _REVIEWED, "--save-model", first)
    top = graphad.scan(pile, top=_REVIEWED, save_model=first, verbose=True)
    _show(top)

    is_wanted = _is_wanted(top)
    answers = is_wanted.map({True: "anomaly", False: "normal"})
    top[["id"]].assign(verdict=answers).to_csv(verdicts, index=False)
    _step(
        f"Review the top {_REVIEWED}. A rule stands in for you, and calls the {is_wanted.sum()} "
        f"with a transition metal anomalies: see {verdicts}"
    )

    _step("Learn from those verdicts, and screen molecules that the scan never saw")
    _command("update", first, pile, "--verdicts", verdicts, "-o", better)
    _command("score", better, new, "-o", results)
    before = graphad.load_model(first)
    before.updated(pile, verdicts).save(better)
    graphad.screen(better, new, output=results)
    with warnings.catch_warnings(action="ignore", category=graphad.GraphadWarning):
        unreviewed = before.score_table(new)
    tables = [t.nlargest(_REVIEWED, "anomaly_score") for t in (unreviewed, pd.read_csv(results))]
    _show(tables[1])
    counts = (_is_wanted(table).sum() for table in tables)
    click.echo(
        "\nWith a transition metal, of the top {}: {} before, {} now.".format(_REVIEWED, *counts)
    )
    graphad.write_report(better, new, report, results=results, top=24)
    click.echo(f"Open {report} to see why, and to give verdicts of your own.")


def _is_wanted(molecules: Any) -> Any:
    return molecules["smiles"].str.contains(_METAL)


def _step(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def _command(*arguments: object) -> None:
    click.echo(f"$ graphad {shlex.join(map(str, arguments))}")


def _show(ranked: Any) -> None:
    shown = ranked[["id", "anomaly_score", "p_value", "smiles"]][:_SHOWN]
    click.echo(shown.to_string(index=False, max_colwidth=60, float_format="{:.3f}".format))
