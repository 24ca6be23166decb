"""The report of a scan."""

from typing import NamedTuple

import pyarrow as pa

from graphad.dataset import Dataset
from graphad.model.memory.verdicts import Judged
from graphad.model.model import Model
from graphad.report.listings import audit_listings
from graphad.report.page import MAX_CARDS, USUAL_CARDS, Earlier, Review, write_page
from graphad.report.results import gathered
from graphad.support.files import Location


class Scanned(NamedTuple):
    """A pile, its model and its results, less any rows that filters removed.

    ``gone`` holds the verdicts, by id, on records that the pile no longer has.
    """

    model: Model
    pile: Dataset
    results: pa.Table
    judged: Judged
    gone: dict[str, bool]
    is_audited: bool


def write_scan_report(
    path: Location,
    scanned: Scanned,
    rate: float | None,
    top: int | None,
    property: str | None,
    next_commands: list[str],
) -> None:
    model, pile, results, judged, gone, is_audited = scanned
    ids = pile.block.about["id"]
    earlier = [Earlier(at + 1, ids[at].as_py(), judged[at]) for at in judged]
    earlier += [Earlier(None, *verdict) for verdict in gone.items()]
    review = Review(next_commands, None, True, earlier)
    if is_audited:
        listings, folded = audit_listings(results, property)
        n_filtered = len(pile) - len(results)
        review = review._replace(listings=listings, folded=folded, n_filtered=n_filtered)
    table, n_cards = gathered([results], pile.name), min(top or USUAL_CARDS, MAX_CARDS)
    write_page(model, pile.source(), table, rate, path, n_cards, model.verbose, review)
