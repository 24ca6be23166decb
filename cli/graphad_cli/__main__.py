"""The process that runs the ``graphad`` command."""

import atexit
import os

from graphad_cli.main import main


def run() -> None:
    """Run the command, and spare the process Python's teardown of torch, a third of a second."""
    status: object = None

    # The handler that is registered first runs last, when all the others have tidied up.
    @atexit.register
    def leave() -> None:
        if isinstance(status, int):
            print(end="", flush=True)
            os._exit(status)

    try:
        main(prog_name="graphad")
    except SystemExit as stop:
        status = stop.code
        raise


if __name__ == "__main__":
    run()
