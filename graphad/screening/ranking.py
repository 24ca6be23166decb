"""From scored chunks to finished rows: numbers, p-values, flags, counts and the top of the list."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from graphad.model.calibration import Calibration
from graphad.model.results import count_trained_on, finished


@dataclass
class Counts:
    read: int = 0
    scored: int = 0
    failed: int = 0
    flagged: int = 0
    trained_on: int = 0
    first_error: str = ""


def discovery_level(tables: Iterable[pa.Table], calibration: Calibration, fdr: float) -> float:
    rank_counts = np.zeros(len(calibration.scores) + 2, np.int64)
    for table in tables:
        ranks = calibration.ranks(table["anomaly_score"].drop_null().to_numpy())
        rank_counts += np.bincount(ranks, minlength=len(rank_counts))
    return calibration.discovery_level(rank_counts, fdr)


def conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    if table.schema == schema:
        return table
    return pa.concat_tables([schema.empty_table(), table], promote_options="default")


def flagged(
    tables: Iterable[pa.Table], calibration: Calibration, level: float, counts: Counts
) -> Iterator[pa.Table]:
    """Finish each chunk, adding to ``counts`` on the way."""
    for chunk in tables:
        table = finished(chunk, counts.read + 1 + np.arange(len(chunk)), calibration, level)
        failed = table["anomaly_score"].null_count
        if failed and not counts.failed:
            first = table.filter(table["anomaly_score"].is_null()).slice(0, 1).to_pylist()[0]
            counts.first_error = f"record {first['row']}: {first['message']}"
        counts.read += len(table)
        counts.failed += failed
        counts.trained_on += count_trained_on(chunk)
        counts.scored += len(table) - failed
        counts.flagged += int(table["is_anomaly"].drop_null().to_numpy().sum())
        yield table


def highest(tables: Iterable[pa.Table], top: int) -> Iterator[pa.Table]:
    """The ``top`` highest scores, highest first. Error rows have none."""

    def best(found: list[pa.Table]) -> pa.Table:
        whole = pa.concat_tables(found).sort_by(
            [("anomaly_score", "descending"), ("row", "ascending")]
        )
        return whole.slice(0, min(top, len(whole) - whole["anomaly_score"].null_count))

    held, size = [], 0
    for table in tables:
        held.append(table)
        if (size := size + len(table)) > 2 * top + 50_000:
            held, size = [best(held)], top
    yield best(held)
