"""The offline page of a comparison."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from graphad.kinds.molecule.drawing import draw_molecule
from graphad.report import charts
from graphad.report.rendering import picture, template
from graphad.support.arrays import Array
from graphad.support.files import Location, replacing

_BINS = 30


def _histograms(ax: Any, title: str, both: list[Array], labels: tuple[str, str]) -> None:
    low, high = np.quantile(np.concatenate(both), [0, 1])
    high = min(high, max(np.quantile(values, 0.98) for values in both))
    low = max(low, min(np.quantile(values, 0.01) for values in both))
    bins = np.linspace(low, max(high, low + 1e-6), _BINS + 1)
    if all((values % 1 == 0).all() for values in both) and high - low < 3 * _BINS:
        bins = np.arange(np.floor(low) - 0.5, high + 1)
    for values, label, colour in zip(both, labels, (charts.NEW, charts.FLAGGED), strict=True):
        shares = np.histogram(values.clip(bins[0], bins[-1]), bins)[0] / len(values)
        ax.stairs(shares, bins, label=label, color=colour, linewidth=1.6)
    ax.margins(y=0.25)
    charts.tidy(ax, title, "share of molecules")


def write_comparison(
    output: Location,
    summary: dict[str, Any],
    similarities: list[Array],
    measured: list[pd.DataFrame],
) -> None:
    title, directions = "Tanimoto similarity to the nearest", ("A's, in B", "B's, in A")
    pictures = {"Similarity": picture(_histograms, title, similarities, directions)}
    for name in measured[0]:
        both = [table[name].to_numpy() for table in measured]
        pictures[name[0].upper() + name[1:]] = picture(_histograms, name, both, ("A", "B"))
    page = template("comparison.html").render(
        found=summary,
        names={side: Path(summary[side]["name"]).name for side in "ab"},
        charts=pictures,
        draw=draw_molecule,
        version=version("graphad"),
    )
    with replacing(output) as temporary:
        temporary.write_text(page, "utf-8", "backslashreplace")
