"""``graphad evaluate``"""

import os
import sys
from typing import Any

import click

import graphad
from graphad_cli import options
from graphad_cli.help import Command

_TITLES = {
    "auroc": "AUROC",
    "auroc_before": "AUROC without the known anomalies",
    "auroc_best_test_epoch": "DIAGNOSTIC ONLY: AUROC of the epoch picked by the test labels",
    "precision_at_k": "precision among the top k, for k anomalies",
    "finds": "true finds",
    "finds_before": "true finds without learning",
}


@click.command("evaluate", cls=Command)
@click.argument("data", nargs=-1, required=True)
@click.option(
    "--test", metavar="FILE", help="Labelled records to test on; DATA is then only trained on."
)
@click.option(
    "--normal-label", default="each", metavar="each|VALUE", help="By default each label in turn."
)
@click.option(
    "--protocol",
    type=click.Choice(["paper", "imbalanced", "ubgold", "half", "given", "pile"]),
    help="By default the data's own splits, or else paper; pile for a network.",
)
@click.option(
    "--methods",
    metavar="A,B",
    callback=options.names,
    help="Methods, baselines, or your own as module:factory.",
)
@click.option("--seeds", type=options.COUNT, default=5, show_default=True, help="Runs of each.")
@click.option(
    "--contamination", type=float, default=0.0, help="The share of anomalies to mix into training."
)
@click.option("--known", type=int, default=0, help="Anomalies to learn from, and not to test on.")
@click.option("--reviews", type=int, default=0, help="Reviews of a pile, learning after every ten.")
@click.option(
    "--best-test-epoch",
    is_flag=True,
    help="Diagnostic: also the epoch of dohsc or do2hsc that the test labels would pick.",
)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="A CSV file of every run. Those that it holds are not repeated.",
)
@click.option(
    "--splits", metavar="FILE", help="Write the records that each run trains and tests on."
)
@options.reading
@options.settings
def command(data: tuple[str, ...], **flags: Any) -> None:
    """Compare methods and baselines on labelled DATA, and print mean AUROC."""
    if any(":" in method for method in flags["methods"] or ()):
        sys.path.append(os.getcwd())
    arguments = options.given(flags)
    names = options.names_of(options.settings) - {"config"}
    settings = {name: arguments.pop(name) for name in list(arguments) if name in names}
    results = graphad.evaluate_all(data, settings=settings, verbose=True, **arguments)
    shown = [
        name
        for name in _TITLES
        if name in results and (name != "precision_at_k" or (results["protocol"] == "pile").all())
    ]
    for metric in shown:
        table = graphad.summarise(results, metric).to_string(
            float_format="{:.3f}".format, na_rep=""
        )
        click.echo(f"{_TITLES[metric]}\n{table}\n" if shown[1:] else table)
