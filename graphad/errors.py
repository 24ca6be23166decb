"""The failures that graphad expects. Each message is one line that a user can act on."""

import importlib
from collections.abc import Iterable, Sequence
from types import ModuleType


class GraphadError(ValueError):
    """Base of every expected failure."""

    def __str__(self) -> str:
        # A cause that another library has worded may have line breaks.
        return " ".join(super().__str__().splitlines())


class InputError(GraphadError):
    """A whole file or collection cannot be used."""


class NoCasesError(InputError):
    """A network has no case. ``samples`` stands for the network, which a model can still learn."""

    def __init__(self, message: str, samples: Sequence[object] = ()) -> None:
        super().__init__(message)
        self.samples = samples


class RecordError(GraphadError):
    """One record cannot be used; the others are unaffected."""


class SettingError(GraphadError):
    """A setting has a value that makes no sense."""


class ModelFileError(GraphadError):
    """A model file is damaged, foreign or from a newer release."""


class TrainingError(GraphadError):
    """Training could not produce a usable model."""


class GraphadWarning(UserWarning):
    """The job ran, but its result needs a caveat."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise GraphadError(
            f"this needs the '{extra}' extra ({error}); "
            f'run pip install ".[{extra}]" in a clone of graphad'
        ) from error


def listed(values: Iterable[object], limit: int = 12) -> str:
    """Quote a few of a collection's values for a message."""
    items = [repr(str(value)[:60]) for value in values]
    more = f" and {len(items) - limit} more" if len(items) > limit else ""
    return (", ".join(items[:limit]) or "none") + more
