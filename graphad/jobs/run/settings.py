"""The settings of a job that fits a model, from its keywords and from a TOML file."""

import tomllib
from dataclasses import fields
from typing import Any

from graphad.errors import SettingError, listed
from graphad.kinds import KINDS
from graphad.kinds.base import Kind
from graphad.model.settings import Values, check_settings, with_listed_names
from graphad.readers.source import ReadOptions
from graphad.support.files import Location

_READ_OPTIONS = {part.name for part in fields(ReadOptions)} - {
    "family",
    "remembered",
    "settings",
    "trained",
}


def with_config(config: Location | None, given: Values) -> dict[str, Any]:
    """Put the given settings over those of a TOML file, if there is one."""
    if config is None:
        return with_listed_names(given)
    try:
        with open(config, encoding="utf-8-sig") as stream:
            written = tomllib.loads(stream.read())
    except ValueError as error:
        raise SettingError(f"{config}: not valid TOML in UTF-8: {error}") from None
    except RecursionError:
        raise SettingError(
            f"{config}: it is nested too deeply; write each as name = value"
        ) from None
    if nested := [name for name, value in written.items() if isinstance(value, dict)]:
        raise SettingError(f"{config}: {listed(nested)} is a table; write each as name = value")
    settings = {name.replace("-", "_"): value for name, value in written.items()}
    if "seed" in settings:
        settings["random_state"] = settings.pop("seed")
    return with_listed_names({**settings, **given})


def split_options(options: Values) -> tuple[ReadOptions, dict[str, Any]]:
    """Separate the options of ``graphad.read`` from the settings of a detector."""
    read_options = {name: value for name, value in options.items() if name in _READ_OPTIONS}
    settings = {name: value for name, value in options.items() if name not in _READ_OPTIONS}
    return ReadOptions(**read_options, settings=settings), settings


def all_settings(kind: Kind, given: Values) -> dict[str, Any]:
    """Fill in a kind's defaults, and refuse a setting that it lacks or a value that is wrong."""
    defaults = vars(kind.settings())
    if unknown := [name for name in given if name not in defaults]:
        hint = f"the settings are {', '.join(defaults)}"
        if any(set(unknown) <= set(vars(other.settings())) for other in KINDS.values()):
            hint = kind.wording.setting_hint or hint
        raise SettingError(f"there is no setting {listed(unknown)} for {kind.plural}; {hint}")
    settings = defaults | with_listed_names(given)
    check_settings(settings)
    return settings
