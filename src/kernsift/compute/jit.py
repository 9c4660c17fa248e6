"""The one way that this package compiles a loop."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numba.extending

intrinsic: Any = numba.extending.intrinsic  # its own annotations describe the definition, not the call


def compiled(*, fastmath: bool = False, inline: bool = False) -> Callable[[Any], Any]:
    """Compile without the GIL, and keep the machine code on disk where there is a writable place.

    Numba checks only a function's own file for changes, so kernels that call each other share a file.
    `fastmath` lets sums be reordered, which vectorises them; infinities keep their meaning. It is only for
    loops that no other loop calls. Each caller holds a copy of its callee, optimised anew and so rounding
    differently, and which copy runs depends on what was in the cache.
    """
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"reassoc", "contract", "nsz", "arcp"} if fastmath else False,
        "inline": "always" if inline else "never",
        "no_cfunc_wrapper": True,
    }

    def decorate(function: Any) -> Any:
        try:
            dispatcher: Any = numba.njit(cache=True, **options)(function)
        except RuntimeError:  # neither the installation nor the home folder is writable
            return numba.njit(**options)(function)
        if numba.extending.is_jitted(dispatcher):  # it is not under NUMBA_DISABLE_JIT
            dispatcher.compile = partial(_compile_despite_full_disk, dispatcher.compile)  # type: ignore[method-assign]
        return dispatcher

    return decorate


def _compile_despite_full_disk(compile_signature: Callable[[Any], Any], signature: Any) -> Any:
    """Numba raises when it cannot save what it has compiled. By then it holds the code, so a second call finds it."""
    try:
        return compile_signature(signature)
    except OSError:
        return compile_signature(signature)
