"""How the CPU kernels are compiled."""

from collections.abc import Callable

import numba


def kernel(function: Callable[..., None]) -> Callable[..., None]:
    """Compile `function` on its first call: serial, free of the GIL, and cached if possible."""
    try:
        return numba.njit(function, nogil=True, fastmath=True, cache=True)
    except RuntimeError:  # neither the install folder nor the home folder can be written
        return numba.njit(function, nogil=True, fastmath=True)
