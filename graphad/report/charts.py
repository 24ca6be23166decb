"""Charts from plain arrays, on the axes given. The report and ``graphad.plot`` share them."""

from typing import Any

import numpy as np
from matplotlib.dates import ConciseDateFormatter

from graphad.model.calibration import Calibration
from graphad.support.arrays import Array

TRAINING, NEW, FLAGGED = "#9aa5b1", "#2166ac", "#d6402b"
Colours = dict[str, str] | None
_BINS = 40
_YEARS = (1000, 3000)


def tidy(ax: Any, x: str, y: str) -> Any:
    ax.set(xlabel=x, ylabel=y)
    ax.spines[["top", "right"]].set_visible(False)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(framealpha=0.7, fontsize="small")
    return ax


def plain(label: object) -> str:
    """Escape dollar signs, as Matplotlib reads text between them as mathematics."""
    return str(label).replace("$", r"\$")


def histograms(
    ax: Any,
    normal: Array,
    title: str,
    groups: dict[str, Array],
    marks: Array,
    colours: Colours = None,
) -> bool:
    """Draw shares on common bins. Return whether far values were piled into the last bin."""
    everything = np.concatenate([normal, marks, *groups.values()])
    low, usual = everything.min(), max(normal.max(initial=-np.inf), marks.max(initial=-np.inf))
    high = min(everything.max(), usual + 2 * (usual - low))
    bins = np.linspace(low, max(high, low + 1e-9), _BINS + 1)

    def draw(values: Array, label: str, **style: Any) -> None:
        shares = np.histogram(values.clip(max=bins[-1]), bins)[0] / max(len(values), 1)
        ax.stairs(shares, bins, label=plain(label), **style)

    if len(normal):
        draw(normal, title, fill=True, color=TRAINING, alpha=0.55)
    for label, values in groups.items():
        draw(values, label, linewidth=1.6, color=colours[label] if colours else NEW)
    # Room for the legend.
    ax.margins(y=0.35)
    return bool(high < everything.max())


def score_distribution(
    ax: Any,
    calibration: Calibration,
    groups: dict[str, Array],
    threshold: float | None,
    colours: Colours = None,
) -> Any:
    marks = np.array([] if threshold is None else [threshold])
    title = "taken as normal" if calibration.is_estimate else "normal, held out in training"
    piled = histograms(ax, calibration.scores, title, groups, marks, colours)
    if threshold is not None:
        ax.axvline(threshold, color=FLAGGED, linestyle="--", linewidth=1, label="threshold")
    note = " (the last bar holds all higher)" if piled else ""
    return tidy(ax, f"anomaly score{note}", "share of records")


def scatter(ax: Any, points: Array, flags: Array) -> None:
    for chosen, colour, label in ((~flags, NEW, "not flagged"), (flags, FLAGGED, "flagged")):
        size, alpha = (16, 0.9) if colour == FLAGGED else (8, 0.45)
        ax.scatter(*points[chosen].T, s=size, c=colour, alpha=alpha, linewidths=0, label=label)


def score_against_size(ax: Any, sizes: Array, scores: Array, flags: Array, noun: str) -> Any:
    scatter(ax, np.column_stack([sizes, scores]), flags)
    if sizes.max() > 20 * np.median(sizes):
        ax.set_xscale("log")
    spread = np.quantile(np.abs(scores), 0.9)
    if spread > 0 and scores.max() > 30 * spread:
        ax.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(spread)))
    return tidy(ax, noun, "anomaly score")


def _stems(ax: Any, times: Array, scores: Array, flags: Array, threshold: float | None) -> Any:
    ax.vlines(times, scores.min(initial=0), scores, np.where(flags, FLAGGED, NEW), linewidth=0.7)
    ax.scatter(times[flags], scores[flags], s=10, c=FLAGGED, linewidths=0, label="flagged")
    if threshold is not None:
        ax.axhline(threshold, color=FLAGGED, linestyle="--", linewidth=1, label="threshold")
    return ax


def timeline(ax: Any, ids: list[str], scores: Array, flags: Array, threshold: float | None) -> Any:
    if ids[0].lstrip("-").isdigit():
        return tidy(
            _stems(ax, np.array(ids, np.int64), scores, flags, threshold),
            "first step",
            "anomaly score",
        )
    times = np.array([text[:19] for text in ids], "M8[s]")
    # A placeholder such as the year 9999 would squeeze the rest into a line, or be past drawing.
    years = times.astype("M8[Y]").astype(int) + 1970
    shown = (years > _YEARS[0]) & (years < _YEARS[1])
    times, scores, flags = times[shown], scores[shown], flags[shown]
    _stems(ax, times, scores, flags, threshold)
    ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
    zone = " (UTC)" if all(text.endswith("Z") for text in ids) else ""
    note = "" if shown.all() else f"; {(~shown).sum():,} in far years are not drawn"
    return tidy(ax, f"start of the window{zone}{note}", "anomaly score")


def principal_axes(points: Array, dimensions: int) -> Array:
    """Return the leading principal directions as columns, padded with zeros if too few."""
    directions = np.linalg.svd(points - points.mean(0), full_matrices=False)[2][:dimensions].T
    return np.pad(directions, ((0, 0), (0, dimensions - directions.shape[1])))
