"""Say what a report holds of the input and of the training data."""

from graphad.model.model import Model

OWN_RECORDS = "the records that have a card, with the columns that were used or asked for by --keep"


def privacy_notice(model: Model, is_scan: bool) -> str:
    """Return the sentences that the page opens with."""
    quoted = "; ".join(model.adapter.summaries())
    if model.memory.overview.ids:
        pictured = " and pictures" if model.kind.family in ("molecules", "images") else ""
        source = "other records of the set" if is_scan else "training data"
        others = f"It also shows {source}: the ids{pictured} of the nearest records."
    else:
        others = "It shows no other record." if is_scan else "It shows no training record."
    if quoted:
        others += f" It may draw on what the model learned from the whole: {quoted}."
    return f"This page holds {OWN_RECORDS}. {others}"
