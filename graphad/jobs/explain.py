"""``explain``: score an input, and write the report on its most unusual records."""

from contextlib import closing
from pathlib import Path
from typing import Any

from graphad.dataset import Dataset
from graphad.errors import SettingError
from graphad.jobs.read import open_for
from graphad.jobs.run.context import start_run
from graphad.jobs.run.flags import Flagger, check_rates
from graphad.jobs.run.models import GivenModel, OpenModel
from graphad.jobs.run.pool import ScoringPool
from graphad.jobs.run.scoring import BlockScorer
from graphad.jobs.run.stream import Inputs, can_be_read_twice
from graphad.kinds.base import kind_of
from graphad.model.updating import why_it_cannot_update
from graphad.report.next_step import after_explain
from graphad.report.page import MAX_CARDS, USUAL_CARDS, Review, write_page
from graphad.report.results import gathered, read_results
from graphad.support.files import Location


def write_report(
    model: GivenModel,
    data: Any,
    output: Location,
    *,
    top: int = USUAL_CARDS,
    results: Location | None = None,
    false_alarm_rate: float | None = None,
    device: str | None = None,
    verbose: bool = False,
    workers: int | None = None,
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
    device
        Where to compute; by default on a detector's own device, or on any GPU.
    workers
        The number of processes that score; by default one for each core.
    read_options
        As for ``graphad.read``.
    """
    if not 1 <= top <= MAX_CARDS:
        raise SettingError(f"top must be from 1 to {MAX_CARDS:,}, not {top}")
    check_rates(false_alarm_rate, None)
    opened = OpenModel.of(model, device)
    fitted, options = opened.model, opened.read_options(read_options)
    obstacle = why_it_cannot_update(fitted)
    reading = {name: value for name, value in read_options.items() if name != "keep"}
    own = {
        "top": None if top == USUAL_CARDS else top,
        "false_alarm_rate": false_alarm_rate,
        "workers": workers,
        "keep": read_options.get("keep"),
    }
    review = Review([] if obstacle else after_explain(model, data, reading, own), obstacle)
    with start_run([model, data, results], [output], options, workers=workers) as run:
        # Cases take long to find, and there may be none.
        if not can_be_read_twice(data) or fitted.kind.name == "case":
            data, read_options = Dataset.of(fitted.kind, open_for(fitted, data, **read_options)), {}
        flagger = Flagger(fitted, false_alarm_rate or opened.parameters["false_alarm_rate"])
        if results is None:
            with closing(ScoringPool(BlockScorer(fitted), run.workers, opened.device)) as pool:
                inputs = Inputs(pool, [data], read_options, None, verbose)
                chunks = map(flagger.flag, inputs.chunks())
                name = data.name if isinstance(data, Dataset) else data
                table = gathered((chunk.table for chunk in chunks), name)
            flagger.warn_of_trained_on()
        else:
            table = read_results(Path(results))
        flags = table["anomaly_score"] > fitted.calibration.threshold(flagger.level)
        rate = None
        # The flags of a results file may follow another rule, such as a false discovery rate.
        if false_alarm_rate or (flags == table["is_anomaly"]).all():
            table, rate = table.assign(is_anomaly=flags), flagger.level
        if fitted.memory.library and not fitted.memory.library.is_partial:
            kind_of(fitted).prepare_search(fitted, run.workers)
        source = open_for(fitted, data, **read_options)
        write_page(fitted, source, table, rate, output, top, verbose, review)
