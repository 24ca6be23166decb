"""What a model keeps of its training data, and the words that tell its user."""

from typing import TYPE_CHECKING

from graphad.model.settings import Values

if TYPE_CHECKING:
    from graphad.model.model import Model

# Without the reference, a model keeps no text that fewer training records than this have.
_FEW_RECORDS = 10


def least_count(settings: Values) -> int:
    """How many training records must have a category for the model to keep its name."""
    return 1 if settings["keep_reference"] else _FEW_RECORDS


def category_names(count: int) -> str:
    if count > 1:
        return f"the names of categories that at least {count} records have"
    return "the names of categories, however rare"


def privacy_line(model: "Model") -> str:
    """Say all that the model's file holds of its training data."""
    held = model.reference.describe(model.library)
    whole = [model.held_out, model.verdicts and model.verdicts.packed]
    # Where the calibration is of fitted records, the typical ones are among them.
    if not model.calibrates_left_out:
        whole.append(model.typical)
    if n_whole := sum(len(records or ()) for records in whole):
        held += f", and {n_whole:,} whole records for updates"
    only_sums = model.blueprint.get("only_sums", False)
    others = [] if only_sums else ["hashes and embeddings of training records"]
    # The paper's heads keep only a centre. Verdicts are compared as examples are, under any head.
    terms = model.blueprint["head"].get("terms", {})
    has_examples = (bool(terms) and not only_sums) or model.likeness is not None
    if model.whitens:
        width = len(model.network.whitening.total)
        has_examples &= model.kind.family != "molecules" or "fingerprint" in terms
        others.append(f"the sphere's sums, which can confirm any of up to {width:,} records")
    if has_examples and model.adapter.example_contents:
        others.append(f"examples as {model.adapter.example_contents}")
    others += model.adapter.summaries()
    besides = "also" if model.reference.ids else "still"
    return f"privacy: the model holds {held}. It {besides} holds {'; '.join(others)}"
