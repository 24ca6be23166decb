"""One self-contained HTML file that says what is unusual, and why."""

import io
import os
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from graphad.dataset import Dataset, as_dataset, open_for
from graphad.detectors import Detector, load_model, model_of
from graphad.errors import InputError, SettingError
from graphad.files import replacing
from graphad.model.model import Model
from graphad.outputs import check_outputs
from graphad.progress import progress_bar
from graphad.readers.blocks import Block
from graphad.readers.source import ReadOptions, Source
from graphad.report import charts
from graphad.report.cards import Card, data_address
from graphad.report.results import errors_by_cause, find_records, gathered, read_results
from graphad.screening.inputs import can_be_read_twice
from graphad.screening.job import scored_in_memory

USUAL_CARDS, MAX_CARDS = 50, 2_000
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
    fitted = model_of(detector)
    options = ReadOptions(family=fitted.kind.family, **read_options)
    check_outputs([output], [model, data, results], options)
    if not can_be_read_twice(data):
        data, read_options = as_dataset(fitted.kind, open_for(fitted, data, **read_options)), {}
    rate = fitted.calibration.level(false_alarm_rate or detector.false_alarm_rate)
    if results is None:
        name = data.name if isinstance(data, Dataset) else data
        table = gathered(scored_in_memory(fitted, data, read_options, rate, verbose), name)
    else:
        table = read_results(Path(results))
    flags = table["anomaly_score"] > fitted.calibration.threshold(rate)
    follows_rate = false_alarm_rate or (flags == table["is_anomaly"]).all()
    table = table.assign(is_anomaly=flags) if follows_rate else table
    source = open_for(fitted, data, **read_options)
    write_page(fitted, source, table, rate if follows_rate else None, output, top, verbose)


def write_page(
    model: Model,
    source: Source,
    table: pd.DataFrame,
    rate: float | None,
    output: Any,
    top: int,
    verbose: bool,
    is_scan: bool = False,
) -> None:
    """``rate`` is the false-alarm rate of the flags, or None if they follow some other rule.

    In a scan the records are the model's own, and each is explained as if it had been left out.
    """
    scored = table.dropna(subset="anomaly_score")
    shown, n_flagged = scored.nlargest(top, "anomaly_score"), int(scored["is_anomaly"].sum())
    n_mapped = _MAPPED_WITH_BACKBONE if model.adapter.runs_a_network else _MAPPED
    mapped = scored.loc[_sample(scored, n_mapped).index.union(shown.index).sort_values()]
    records, n_records = find_records(source, mapped.index.to_numpy())
    cards = _cards(
        model, shown, records.take(mapped.index.get_indexer(shown.index)), is_scan, verbose
    )
    is_whole = len(table) == n_records and not is_scan
    page = _template().render(
        name=Path(source.name).name or source.name,
        kind=model.kind,
        is_scan=is_scan,
        is_estimate=model.calibration.is_estimate,
        n_records=n_records,
        n_listed=len(table),
        n_scored=len(scored),
        n_flagged=n_flagged,
        rate=rate,
        drift=rate and is_whole and model.calibration.suggests_drift(n_flagged, len(scored), rate),
        charts=_charts(model, scored, mapped, records, rate),
        errors=errors_by_cause(table),
        cards=cards,
        model=model.describe(rate or model.settings["false_alarm_rate"]),
        version=version("graphad"),
    )
    with replacing(output) as temporary:
        temporary.write_text(page, "utf-8", "backslashreplace")


def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("graphad.report", "templates")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"count": "{:,}".format, "address": data_address}
    environment.policies["json.dumps_kwargs"] = {}
    return environment.get_template("page.html")


def _sample(frame: pd.DataFrame, size: int) -> pd.DataFrame:
    return frame.sample(min(size, len(frame)), random_state=0)


def _cards(
    model: Model, shown: pd.DataFrame, records: Block, left_out: bool, verbose: bool
) -> list[Card]:
    cards = []
    with progress_bar("explaining", "records", verbose, len(shown)) as bar:
        for position, (row, listed) in enumerate(shown.iterrows()):
            chunk = model.adapter.pack_block(records.take(np.array([position])))
            found = next(model.explain(chunk, model.settings["false_alarm_rate"], left_out), None)
            if not found or not np.isclose(
                found.anomaly_score, listed["anomaly_score"], 1e-2, 1e-2
            ):
                raise InputError(
                    f"the results are not from this model and input: row {row} (id "
                    f"{chunk.block.ids[0]!r}) does not score {listed['anomaly_score']:.4g}"
                )
            found.is_anomaly = bool(listed["is_anomaly"])
            cards.append(
                Card(row, found, model.kind.illustrate(model, chunk.block.samples[0], found))
            )
            bar.update()
    return cards


def _picture(draw: Callable[..., Any], *arguments: Any) -> str:
    figure = Figure(figsize=(4.6, 3.1), layout="constrained")
    draw(figure.subplots(), *arguments)
    figure.savefig(stream := io.BytesIO(), format="png", dpi=160, metadata={"Software": None})
    return data_address(stream.getvalue())


def _charts(
    model: Model, scored: pd.DataFrame, mapped: pd.DataFrame, records: Block, rate: float | None
) -> dict[str, str]:
    scores = model.calibration, {"these records": scored["anomaly_score"].to_numpy()}
    threshold = model.calibration.threshold(rate) if rate else None
    found = {"Scores, beside normal ones": _picture(charts.score_distribution, *scores, threshold)}
    if "n_nodes" in scored:
        some = scored.loc[_sample(scored, _PLOTTED).index.union(mapped.index)]
        columns = (some[name].to_numpy() for name in ("n_nodes", "anomaly_score", "is_anomaly"))
        found["Score against size"] = _picture(
            charts.score_against_size, *columns, model.kind.size_noun
        )
    chunks = model.faultless_chunks(Source("the input", model.kind.family, [records]))
    embeddings = np.concatenate([model.embed(chunk.packed, True) for chunk in chunks])
    training, flags = model.reference.embeddings[:_MAPPED], mapped["is_anomaly"].to_numpy()
    return found | {"Embedding map": _picture(charts.embedding_map, training, embeddings, flags)}
