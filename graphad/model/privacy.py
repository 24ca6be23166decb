"""Which categories a model may keep the names of."""

from graphad.model.settings import Values

# Without the reference set, a model keeps no text that fewer training records than this have.
_FEW_RECORDS = 10


def least_count(settings: Values) -> int:
    """Return how many training records must have a category for the model to keep its name."""
    return 1 if settings["keep_reference"] else _FEW_RECORDS


def category_names(count: int) -> str:
    if count > 1:
        return f"the names of categories that at least {count} records have"
    return "the names of categories, however rare"
