"""Compile a loop with Numba, and keep the machine code wherever it can be kept."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Decorate a function as ``numba.njit`` does, with a cache if there is a folder to write to."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:
            # Not in a shared temporary folder, where another user could plant the code to run.
            return njit(**options)(function)

    return decorate


@compiled()
def start_numba() -> None:
    """Do nothing. A first call sets Numba up, which workers that are forked later are spared."""
