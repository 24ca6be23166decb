"""Keep the best of a stream of scored rows, in bounded memory."""

from collections.abc import Iterable

from graphad.jobs.results.table import Scored, by_score

_SPARE_ROWS = 50_000


def highest(chunks: Iterable[Scored], top: int) -> Scored:
    """Return the ``top`` highest scores, highest first. Error rows have none."""
    held, size = [], 0
    for chunk in chunks:
        held.append(chunk)
        size += len(chunk)
        if size > 2 * top + _SPARE_ROWS:
            held, size = [_highest(held, top)], top
    return _highest(held, top)


def _highest(chunks: list[Scored], top: int) -> Scored:
    whole = Scored.join(chunks)
    order = by_score(whole.table, ties="row")
    return whole.take(order[: min(top, len(whole) - whole.table["anomaly_score"].null_count)])
