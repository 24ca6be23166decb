"""Plots for notebooks. Each draws on ``ax``, or on new axes, and returns them.

Where a function takes ``data``, a dictionary of inputs draws each under its own label. A label
keeps its colour from one plot to the next. Bad records are left out, with a warning.
"""

import io
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, cast

import numpy as np
import pandas as pd
from matplotlib import pyplot
from PIL import Image
from rdkit import rdBase
from rdkit.Chem import Descriptors
from sklearn import metrics

from graphad.dataset import Dataset
from graphad.detectors import Detector, MoleculeDetector
from graphad.errors import GraphadWarning, InputError, SettingError, listed
from graphad.evaluation.metrics import as_truth
from graphad.jobs.read import open_for
from graphad.kinds.molecule.adapter import MoleculeAdapter
from graphad.kinds.molecule.drawing import draw_molecule
from graphad.kinds.shared.shading import HEIGHT, WIDTH
from graphad.model.training_set import pack_blocks
from graphad.report import charts
from graphad.support.arrays import Array
from graphad.support.parallel import ONE_PROCESS
from graphad.support.text import counted, spelling_of

__all__ = [
    "distances",
    "embedding",
    "molecules",
    "precision_recall",
    "roc",
    "scores",
    "training_curves",
]
_MOST_TRAINING_POINTS, _MOST_CATEGORIES = 2_000, 10
# Red and grey are kept for the boundary and the training records.
_PALETTE = [charts.NEW, "C1", "C2", "C4", "C5", "C6", "C8", "C9", "gold", "teal"]
_given_colours: dict[Any, str] = {}


def _axes(ax: Any, **options: Any) -> Any:
    return pyplot.subplots(layout="constrained", **options)[1] if ax is None else ax


def _groups(data: Any, name: str = "new") -> Mapping[str, Any]:
    return {} if data is None else data if isinstance(data, Mapping) else {name: data}


def _usable(detector: Detector, data: Any) -> tuple[Dataset, Array]:
    """Read an input less its bad records, and give the positions of those that stay."""
    model = detector.model_
    records = Dataset.of(model.kind, open_for(model, data))
    packed = pack_blocks(records.block, model.adapter, ONE_PROCESS, verbose=False)
    if not (n_bad := len(packed.remarks.errors)):
        return records, packed.rows
    message = f"{records.name}: left out {counted(n_bad, 'records')}{packed.remarks.first_error()}"
    if not len(packed.rows):
        raise InputError(message)
    warnings.warn(message, GraphadWarning, stacklevel=4)
    return records[packed.rows], packed.rows


def _usable_groups(detector: Detector, data: Any) -> dict[str, Dataset]:
    return {name: _usable(detector, group)[0] for name, group in _groups(data).items()}


def _colours(groups: Iterable[Any]) -> dict[Any, str]:
    """Give each group the colour that its name had in earlier plots, or else the least used one."""
    colours: dict[Any, str] = {}
    for name in sorted(groups, key=lambda name: name not in _given_colours):
        free = [colour for colour in _PALETTE if colour not in colours.values()] or _PALETTE
        least_used = min(free, key=list(_given_colours.values()).count)
        usual = _given_colours.setdefault(name, least_used)
        colours[name] = usual if usual in free else least_used
    return colours


def _drawn_radii(detector: Detector) -> dict[str, float]:
    """Return the radii to draw, by name. ``multisphere`` has none that a score depends on."""
    names = {"dohsc": ["r"], "do2hsc": ["r_min", "r_max"]}.get(detector.settings_["method"], [])
    return dict(zip(names, detector.radii_.tolist(), strict=False))


def distances(detector: Detector, data: Any = None, ax: Any = None) -> Any:
    """Draw histograms of the distance to the centre, with the radii of ``dohsc`` or ``do2hsc``.

    It is measured in the space of ``embed``, whose centre under ``multisphere`` is the mean.
    """
    ax, radii = _axes(ax), _drawn_radii(detector)
    training = np.linalg.norm(detector.model_.memory.overview.embeddings - detector.center_, axis=1)
    groups = {
        name: detector.distances(group) for name, group in _usable_groups(detector, data).items()
    }
    marks = np.array([0.0, *radii.values()])
    if not len(training):
        marks = np.append(marks, detector.radii_[-1])
    piled = charts.histograms(ax, training, "training", groups, marks, _colours(groups))
    for (name, radius), style in zip(reversed(radii.items()), ("--", ":"), strict=False):
        ax.axvline(radius, color=charts.FLAGGED, linestyle=style, label=name)
    label = "distance to the centre"
    if piled:
        label += " (the last bar holds all further)"
    return charts.tidy(ax, label, "share of records")


def scores(detector: Detector, data: Any = None, ax: Any = None) -> Any:
    """Draw histograms of scores beside those of the held-out normal records, with the threshold."""
    threshold = detector.threshold_
    groups = {
        name: detector.anomaly_score(group)
        for name, group in _usable_groups(detector, data).items()
    }
    return charts.score_distribution(
        _axes(ax), detector.model_.calibration, groups, threshold, _colours(groups)
    )


def embedding(
    detector: Detector,
    data: Any = None,
    dimensions: int = 2,
    projected: bool = True,
    ax: Any = None,
    *,
    colour_by: Any = None,
) -> Any:
    """Plot embeddings in 2 or 3 principal directions, after the projection or before it.

    Where there are spheres, each point is drawn at its true distance from the centre, so that it
    lies inside a drawn sphere exactly when it lies inside the real one.

    Parameters
    ----------
    colour_by
        What to colour ``data`` by: a value for each record, the name of one of its columns, or for
        molecules the name of an RDKit descriptor, such as ``MolLogP``.
    """
    if colour_by is not None and (data is None or isinstance(data, Mapping)):
        raise SettingError("colour_by needs data, as one input and not a dictionary of them")
    if dimensions not in (2, 3) or (data is None and not projected):
        raise SettingError("dimensions must be 2 or 3, and projected=False needs data")
    ax = _axes(ax, subplot_kw={"projection": "3d"} if dimensions == 3 else {})
    centre, radii, colours = detector.center_, _drawn_radii(detector), _colours(_groups(data))
    if (dimensions == 3) != (ax.name == "3d"):
        raise SettingError("give axes with projection='3d' for 3 dimensions, and plain ones for 2")
    usable = {name: _usable(detector, group) for name, group in _groups(data).items()}
    clouds = [
        (charts.plain(name), detector.embed(records, projected), colours[name])
        for name, (records, _) in usable.items()
    ]
    kept = detector.model_.memory.overview.embeddings[:_MOST_TRAINING_POINTS]
    training = [("training", kept, charts.TRAINING)] if len(kept) else []
    if not training and not clouds:
        raise SettingError("a model without the reference has no training points, so give data")
    drawn: list[tuple[str, Array, Any]] = [*training, *clouds] if projected else [*clouds]
    if not projected:
        centre, radii = drawn[0][1].mean(0), {}
    directions = charts.principal_axes(
        np.concatenate([points for _, points, _ in drawn]), dimensions
    )
    if colour_by is not None:
        _, points, _ = drawn.pop()
        drawn += _coloured(points, _property_values(detector, data, usable["new"][1], colour_by))
    for label, points, colour in drawn:
        flat = (points - centre) @ directions
        if radii:
            flat_lengths = np.linalg.norm(flat, axis=1).clip(1e-12)
            flat *= (np.linalg.norm(points - centre, axis=1) / flat_lengths)[:, None]
        is_scale = isinstance(colour, np.ndarray)
        name = None if is_scale else label
        dots = ax.scatter(*flat.T, s=10, c=colour, alpha=0.6, linewidths=0, label=name)
        if is_scale:
            ax.figure.colorbar(dots, ax=ax, label=label)
    around, down = np.meshgrid(np.linspace(0, 2 * np.pi, 97), np.linspace(0, np.pi, 13))
    for radius in radii.values():
        x, y, z = radius * np.array(
            [np.cos(around) * np.sin(down), np.sin(around) * np.sin(down), np.cos(down)]
        )
        if dimensions == 2:
            ax.plot(x[6], y[6], color=charts.FLAGGED, linewidth=1)
        else:
            ax.plot_wireframe(x, y, z, color=charts.FLAGGED, linewidth=0.3, cstride=8)
    ax.set_aspect("equal", "datalim")
    if ax.get_legend_handles_labels()[0]:
        ax.legend(frameon=False, fontsize="small")
    return ax


def _property_values(detector: Detector, data: Any, rows: Array, wanted: Any) -> pd.Series:
    """For these rows, take the values given, or the column or RDKit descriptor that is named."""
    model, descriptors = detector.model_, dict(Descriptors.descList)
    keep = {"keep": ["*"]} if isinstance(wanted, str) else {}
    block = Dataset.of(model.kind, open_for(model, data, **keep)).block
    if not isinstance(wanted, str):
        if len(values := pd.Series(wanted)) != len(block):
            raise SettingError(f"colour_by has {len(values):,} values for {len(block):,} records")
        return values.iloc[rows].reset_index(drop=True)
    block = block.take(rows)
    if column := spelling_of(wanted, block.fields):
        return pd.Series(block.fields[column].to_pylist(), name=column).replace("", None)
    adapter = cast(object, model.adapter)
    if isinstance(adapter, MoleculeAdapter) and wanted in descriptors:
        with rdBase.BlockLogs():
            drawn = (adapter.standard.as_drawn(sample, True).molecule for sample in block.samples)
            return pd.Series(map(descriptors[wanted], drawn), name=wanted)
    raise SettingError(
        f"{wanted!r} is no column of the data, and no RDKit descriptor of a molecule; the columns "
        f"are {listed(block.fields)}"
    )


def _coloured(points: Array, values: pd.Series) -> list[tuple[str, Array, Any]]:
    """Make one cloud on a colour scale of numbers, and otherwise a cloud for each value."""
    clouds: list[tuple[str, Array, Any]] = []
    is_known = values.notna().to_numpy()
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
    if not np.isnan(numbers[is_known]).any() and values.nunique() > 2:
        clouds.append((charts.plain(str(values.name or "")), points[is_known], numbers[is_known]))
    elif values.nunique() > _MOST_CATEGORIES:
        raise SettingError(
            f"colour_by has {values.nunique():,} values that are not all numbers; the limit is "
            f"{_MOST_CATEGORIES}"
        )
    else:
        rows = {str(value): at for value, at in values.groupby(values).indices.items()}
        colours = _colours(rows)
        clouds += [(charts.plain(name), points[at], colours[name]) for name, at in rows.items()]
    if not is_known.all():
        clouds.append(("no value", points[~is_known], "black"))
    return clouds


def training_curves(detector: Detector, ax: Any = None) -> Any:
    """Plot the encoder's own loss and the boundary loss by step, and mark where stages begin."""
    ax, history = _axes(ax), detector.history_
    for loss in ("auxiliary", "boundary"):
        if points := [(point["step"], point[loss]) for point in history if point[loss]]:
            ax.plot(*zip(*points, strict=True), label=f"{loss} loss")
    for stage, step in {point["stage"]: point["step"] for point in reversed(history)}.items():
        ax.axvline(step, color=charts.TRAINING, linewidth=0.7)
        ax.text(
            step, 0.02, f" {stage}", rotation=90, size="small", transform=ax.get_xaxis_transform()
        )
    return charts.tidy(ax, "step", "loss")


def roc(truth: Any, scores: Any, ax: Any = None) -> Any:
    """Plot ROC curves, for ``truth`` true at the anomalies and scores that are higher for them."""
    ax, truth, colours = _axes(ax), as_truth(truth), _colours(_groups(scores, "scores"))
    for name, values in _groups(scores, "scores").items():
        label = f"{charts.plain(name)} (AUROC {metrics.roc_auc_score(truth, values):.3f})"
        ax.plot(*metrics.roc_curve(truth, values)[:2], label=label, color=colours[name])
    ax.plot([0, 1], [0, 1], color=charts.TRAINING, linestyle=":")
    return charts.tidy(ax, "false-positive rate", "recall")


def precision_recall(truth: Any, scores: Any, ax: Any = None) -> Any:
    """Plot precision against recall, for the same arguments as ``roc``."""
    ax, truth, colours = _axes(ax), as_truth(truth), _colours(_groups(scores, "scores"))
    for name, values in _groups(scores, "scores").items():
        precision, recall, _ = metrics.precision_recall_curve(truth, values)
        label = f"{charts.plain(name)} (AP {metrics.average_precision_score(truth, values):.3f})"
        ax.step(recall, precision, where="post", label=label, color=colours[name])
    ax.axhline(truth.mean(), color=charts.TRAINING, linestyle=":")
    return charts.tidy(ax, "recall", "precision")


def molecules(detector: Detector, data: Any, top: int = 8, columns: int = 4, ax: Any = None) -> Any:
    """Draw a grid of the most unusual molecules, with their unusual atoms shaded."""
    if not isinstance(detector, MoleculeDetector) or min(top, columns) < 1:
        raise SettingError("a grid needs a MoleculeDetector, and top and columns from 1")
    records = Dataset.of(detector.model_.kind, open_for(detector.model_, data))
    ranked = (
        detector.score_table(records).dropna(subset="anomaly_score").nlargest(top, "anomaly_score")
    )
    chosen = records[ranked["row"].to_numpy() - 1]
    n_rows, height = -(-len(chosen) // columns), HEIGHT + 30
    ax = _axes(ax, figsize=(3 * columns, 2.4 * n_rows))
    sheet = Image.new("RGB", (columns * WIDTH, n_rows * height), "white")
    explained = zip(chosen, detector.explain(chosen), strict=True)
    for index, (record, explanation) in enumerate(explained):
        left, above = index % columns * WIDTH, index // columns * height
        if drawing := draw_molecule(record.sample, explanation, png=True):
            sheet.paste(Image.open(io.BytesIO(drawing)), (left, above))
        caption = charts.plain(f"{record.id[:24]}: {explanation.anomaly_score:.3g}")
        ax.text(left + WIDTH / 2, above + height - 14, caption, ha="center", size="small")
    ax.imshow(sheet)
    ax.set_axis_off()
    return ax
