"""The ``graphad`` command, and how its failures and warnings reach the user."""

import atexit
import gc
import io
import os
import sys
import warnings
from typing import Any

import click

import graphad
from graphad.errors import GraphadError, GraphadWarning, SettingError
from graphad_cli import demo, embed, evaluate, explain, inspect, score, train


def _show_warning(message: Any, *_: Any, **__: Any) -> None:
    click.echo(f"Warning: {message}", err=True)


def _failure(message: object, exit_code: int) -> click.ClickException:
    failure = click.ClickException(" ".join(str(message).splitlines()))
    failure.exit_code = exit_code  # type: ignore[misc]
    return failure


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        # Sweeping the objects that torch's import makes would cost a second, and another on exit.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        try:
            with warnings.catch_warnings(action="always", category=GraphadWarning):
                warnings.showwarning = _show_warning
                return super().invoke(context)
        except BrokenPipeError:
            # The reader has what it wanted. Python would complain when it flushes on exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return None
        except KeyboardInterrupt:
            raise _failure("interrupted", 130) from None
        except GraphadError as error:
            raise _failure(error, 2 if isinstance(error, SettingError) else 1) from None
        except OSError as error:
            raise _failure(
                f"{error.filename or 'the output'}: {error.strerror or error}", 1
            ) from None
        except MemoryError:
            raise _failure("out of memory; try a smaller --batch-size, or less data", 1) from None


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(graphad.__version__, prog_name="graphad")
def main() -> None:
    """Learn what normal molecules, graphs, rows or images look like, and rank new ones."""


for module in (demo, train, score, evaluate, explain, embed, inspect):
    main.add_command(module.command)
