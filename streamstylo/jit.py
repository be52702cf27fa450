"""Compiles the inner loops with Numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.extending import is_jitted

F = TypeVar("F", bound=Callable[..., Any])


def njit(*, cache: bool, **options: Any) -> Callable[[F], F]:
    """As Numba's, except that code is compiled at each start where no folder can keep it.

    Division is NumPy's, as Python's checks for zero would keep loops from being vectorised.
    """

    def compiled(function: F) -> F:
        dispatcher = numba.njit(error_model="numpy", **options)(function)  # noqa: TID251
        if cache and is_jitted(dispatcher):  # not under NUMBA_DISABLE_JIT
            with suppress(RuntimeError):  # a read-only file system
                dispatcher.enable_caching()
        return cast(F, dispatcher)

    return compiled
