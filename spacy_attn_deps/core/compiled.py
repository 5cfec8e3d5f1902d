"""Compilation of the numeric kernels."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first call, and cache beside the source or else in the user's cache."""
    try:
        return numba.njit(function, nogil=True, cache=True)
    except RuntimeError:  # numba found no folder that it can write to
        return numba.njit(function, nogil=True)
