"""The ``graphad`` command, and how its failures and warnings reach the user."""

import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from typing import Any

import click

import graphad
from graphad.errors import GraphadError, GraphadWarning, SettingError
from graphad_cli import (
    compare,
    demo,
    embed,
    evaluate,
    explain,
    inspect,
    pick,
    pretrain,
    scan,
    score,
    train,
    update,
)
from graphad_cli.help import Group


def _show_warning(message: Any, *_: Any, **__: Any) -> None:
    click.echo(f"Warning: {message}", err=True)


def _failure(message: object, exit_code: int) -> click.ClickException:
    failure = click.ClickException(" ".join(str(message).splitlines()))
    failure.exit_code = exit_code  # type: ignore[misc]
    return failure


@contextmanager
def _buffered_output() -> Iterator[None]:
    """Buffer standard output, which under PYTHONUNBUFFERED drops what a full disk does not take."""
    is_redirected = sys.stdout is not sys.__stdout__
    if is_redirected:
        yield
        return
    settings: dict[str, Any] = {"encoding": sys.stdout.encoding, "errors": sys.stdout.errors}
    with (
        open(sys.stdout.fileno(), "w", closefd=False, **settings) as stream,
        redirect_stdout(stream),
    ):
        yield


def _unmasking_interrupts(run: Callable[[], Any]) -> Any:
    """A library that is stopped midway may fail again as it tidies up, and so hide the cause."""
    try:
        return run()
    except Exception as error:
        cause: BaseException | None = error
        while cause := cause and cause.__context__:
            if isinstance(cause, KeyboardInterrupt | SystemExit):
                raise cause from None
        raise


class _Commands(Group):
    def invoke(self, context: click.Context) -> Any:
        # Sweeping the objects that torch's import makes would cost a second.
        gc.set_threshold(100_000)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        for name in {"SIGTERM", "SIGHUP"} & set(dir(signal)):
            # Left alone, they end the process without removing its temporary files.
            if signal.getsignal(number := getattr(signal, name)) is signal.SIG_DFL:
                signal.signal(number, lambda received, _: sys.exit(128 + received))
                context.call_on_close(partial(signal.signal, number, signal.SIG_DFL))
        try:
            with (
                _buffered_output(),
                warnings.catch_warnings(action="always", category=GraphadWarning),
            ):
                warnings.showwarning = _show_warning
                return _unmasking_interrupts(partial(super().invoke, context))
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
                f"{error.filename or 'standard output'}: {error.strerror or error}", 1
            ) from None
        except MemoryError:
            raise _failure("out of memory; try a smaller --batch-size, or less data", 1) from None
        except RuntimeError as error:
            # CUDA reports some such failures with no class of their own.
            if "out of memory" not in str(error):
                raise
            remedy = "try a smaller --batch-size, or --device cpu"
            raise _failure(f"out of GPU memory; {remedy}", 1) from None


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(graphad.__version__, prog_name="graphad")
def main() -> None:
    """Find the unusual molecules, graphs, nodes, time windows, table rows or images."""


for module in (
    *(demo, scan, train, score, update, pick, compare),
    *(evaluate, explain, embed, inspect, pretrain),
):
    main.add_command(module.command)
