"""The job. What needs torch is imported only on the paths that use it."""

from pathlib import Path
from typing import Any

from graphad.model.file.archive import is_model_file, read_archive
from graphad.support.files import Location, check_is_not_input, is_path


def inspect(data: Any, **read_options: Any) -> list[str]:
    """Return the lines of ``graphad inspect``, for any input or for a model's file."""
    if is_path(data) and is_model_file(data):
        check_is_not_input(Path("-"), Path(data))
        return read_archive(data)[0].get("description") or _describe_by_loading(data)
    from graphad.jobs.inspect.data import describe_input

    return describe_input(data, read_options)


def _describe_by_loading(path: Location) -> list[str]:
    """Describe a model whose file holds no description, as those of earlier formats do not."""
    from graphad.model.describing import describe_file
    from graphad.model.file.loading import read_model_file

    return describe_file(*read_model_file(path))
