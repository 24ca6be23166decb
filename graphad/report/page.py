"""One self-contained HTML file that says what is unusual, and why."""

import io
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import graphad
from graphad.datasets.dataset import as_dataset
from graphad.datasets.source import ReadOptions
from graphad.detectors.base import Detector
from graphad.detectors.loading import load_model
from graphad.errors import InputError, SettingError
from graphad.files import check_writable, replacing
from graphad.progress import progress_bar
from graphad.records import PLURALS, Record
from graphad.report import charts
from graphad.report.cards import Card, make_card
from graphad.report.drawings import data_address
from graphad.report.results import errors_by_cause, find_records, read_results
from graphad.screening.inputs import can_be_read_twice, is_path
from graphad.screening.job import screen

MAX_CARDS = 2_000
_MAPPED, _MAPPED_WITH_BACKBONE = 1_500, 100
_PLOTTED = 5_000


def write_report(
    model: Detector | str | os.PathLike[str],
    data: Any,
    output: str | os.PathLike[str],
    *,
    top: int = 50,
    results: str | os.PathLike[str] | None = None,
    false_alarm_rate: float | None = None,
    verbose: bool = False,
    **read_options: Any,
) -> None:
    """Write the report of ``graphad explain``.

    Parameters
    ----------
    model
        A fitted detector, or its file.
    top
        How many of the most unusual records get a card, up to 2,000.
    results
        The file that ``graphad score`` wrote for this data, so that it is not scored again. Its
        flags are kept, unless ``false_alarm_rate`` is given.
    read_options
        As for ``graphad.read``.
    """
    if not 1 <= top <= MAX_CARDS:
        raise SettingError(f"top must be from 1 to {MAX_CARDS:,}, not {top}")
    detector = model if isinstance(model, Detector) else load_model(model)
    detector._check_fitted()
    check_writable(Path(output), protected=list(filter(is_path, (model, data, results))))
    if not can_be_read_twice(data):
        options = ReadOptions(kind=detector.kind, remembered=detector.told_, **read_options)
        data, read_options = as_dataset(data, options), {}
    with tempfile.TemporaryDirectory(prefix="graphad-") as folder:
        if results is None:
            results = Path(folder, "scores.parquet")
            screen(
                detector,
                data,
                output=results,
                false_alarm_rate=false_alarm_rate,
                verbose=verbose,
                **read_options,
            )
        table = read_results(Path(results))
    scored, rate = _with_flags(detector, table.dropna(subset="anomaly_score"), false_alarm_rate)
    shown = scored.nlargest(top, "anomaly_score")
    n_mapped = _MAPPED_WITH_BACKBONE if detector.settings_.get("backbone") else _MAPPED
    mapped = scored.loc[_sample(scored, n_mapped).index.union(shown.index)]
    source = detector._open(data, **read_options)
    records, n_records = find_records(source, set(mapped.index))
    cards = _cards(detector, shown, records, verbose)
    page = _template().render(
        name=Path(source.name).name or source.name,
        kind=detector.kind,
        plural=PLURALS[detector.kind],
        n_records=n_records,
        n_listed=len(table),
        n_scored=len(scored),
        n_flagged=int(scored["is_anomaly"].sum()),
        rate=rate,
        drift=rate
        and len(table) == n_records
        and detector.calibration_.suggests_drift(scored["is_anomaly"].sum(), len(scored), rate),
        charts=_charts(detector, scored, mapped, records, rate),
        errors=errors_by_cause(table),
        cards=cards,
        model=detector.describe(),
        version=graphad.__version__,
    )
    with replacing(output) as temporary:
        temporary.write_text(page, "utf-8", "backslashreplace")


def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("graphad.report", "templates")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["count"] = "{:,}".format
    environment.policies["json.dumps_kwargs"] = {}
    return environment.get_template("page.html")


def _with_flags(
    detector: Detector, scored: pd.DataFrame, asked: float | None
) -> tuple[pd.DataFrame, float | None]:
    """Also return the false-alarm rate, or None if the file's flags follow some other rule."""
    rate = detector.calibration_.attainable(asked or detector.false_alarm_rate)
    flags = scored["anomaly_score"] > detector.calibration_.threshold(rate)
    if asked or (flags == scored["is_anomaly"]).all():
        return scored.assign(is_anomaly=flags), rate
    return scored, None


def _sample(frame: pd.DataFrame, size: int) -> pd.DataFrame:
    return frame.sample(min(size, len(frame)), random_state=0)


def _cards(
    detector: Detector, shown: pd.DataFrame, records: dict[int, Record], verbose: bool
) -> list[Card]:
    cards = []
    with progress_bar("explaining", "records", verbose, len(shown)) as bar:
        for row, listed in shown.iterrows():
            is_usable = not detector.adapter_.pack_records([records[row]])[2].errors
            found = detector.explain([records[row]])[0] if is_usable else None
            if not found or not np.isclose(
                found.anomaly_score, listed["anomaly_score"], 1e-2, 1e-2
            ):
                raise InputError(
                    f"the results are not from this model and input: row {row} (id "
                    f"{records[row].id!r}) does not score {listed['anomaly_score']:.4g}"
                )
            found.is_anomaly = bool(listed["is_anomaly"])
            cards.append(make_card(detector, row, records[row], found))
            bar.update()
    return cards


def _picture(draw: Callable[..., Any], *arguments: Any) -> str:
    figure = Figure(figsize=(4.6, 3.1), layout="constrained")
    draw(figure.subplots(), *arguments)
    figure.savefig(stream := io.BytesIO(), format="png", dpi=160, metadata={"Software": None})
    return data_address(stream.getvalue())


def _charts(
    detector: Detector,
    scored: pd.DataFrame,
    mapped: pd.DataFrame,
    records: dict[int, Record],
    rate: float | None,
) -> dict[str, str]:
    calibration, scores = (
        detector.calibration_,
        {"these records": scored["anomaly_score"].to_numpy()},
    )
    threshold = calibration.threshold(rate) if rate else None
    found = {
        "Scores, beside training's": _picture(
            charts.score_distribution, calibration.scores, scores, threshold
        )
    }
    if "n_nodes" in scored:
        some = scored.loc[_sample(scored, _PLOTTED).index.union(mapped.index)]
        columns = (some[name].to_numpy() for name in ("n_nodes", "anomaly_score", "is_anomaly"))
        noun = "heavy atoms" if detector.kind == "molecule" else "nodes"
        found["Score against size"] = _picture(charts.score_against_size, *columns, noun)
    embeddings = detector.embed([records[row] for row in mapped.index])
    training, flags = detector.reference_.embeddings[:_MAPPED], mapped["is_anomaly"].to_numpy()
    found["Embedding map"] = _picture(charts.embedding_map, training, embeddings, flags)
    return found
