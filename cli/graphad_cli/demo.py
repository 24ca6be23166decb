"""``graphad demo``"""

from pathlib import Path

import click

import graphad

_SHOWN = 10


@click.command("demo")
@click.option(
    "-o",
    "--output",
    type=Path,
    default="graphad-demo",
    metavar="DIR",
    help="By default graphad-demo.",
)
def command(output: Path) -> None:
    """Train on the NCI molecules that RDKit ships, screen others, and write a report."""
    import pandas as pd
    from rdkit import RDConfig

    output.mkdir(parents=True, exist_ok=True)
    lines = Path(RDConfig.RDDataDir, "NCI", "first_5K.smi").read_text().splitlines(keepends=True)
    new, results, report = output / "new.smi", output / "scores.csv", output / "report.html"
    new.write_text("".join(lines[4::5]))
    del lines[4::5]
    (output / "normal.smi").write_text("".join(lines))

    click.echo(f"Training on {len(lines):,} molecules from the National Cancer Institute", err=True)
    detector = graphad.MoleculeDetector(verbose=True).fit(output / "normal.smi")
    detector.save(output / "nci.graphad")
    summary = graphad.screen(detector, new, output=results)
    click.echo(
        "Screened {read:,} others and flagged {flagged:,}. The most unusual:\n".format(**summary)
    )
    top = pd.read_csv(results).nlargest(_SHOWN, "anomaly_score")
    click.echo(
        top[["id", "anomaly_score", "p_value", "smiles"]].to_string(
            index=False, max_colwidth=60, float_format="{:.3f}".format
        )
    )
    graphad.write_report(detector, new, report, results=results, top=24)
    click.echo(f"\nOpen {report} to see why.")
