"""Compilation of the numeric kernels."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
from numba.extending import register_jitable

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile on first call, and cache beside the source or else in the user's cache."""
    try:
        return numba.njit(function, nogil=True, cache=True, **options)
    except RuntimeError:  # numba found no folder that it can write to
        return numba.njit(function, nogil=True, **options)


# Sums may be taken in any order, which lets loops run on vectors. NaN still spreads.
_ON_VECTORS: dict[str, Any] = {"fastmath": {"contract", "reassoc", "nsz"}, "error_model": "numpy"}
vector_kernel: Decorator = partial(kernel, **_ON_VECTORS)
# For what only kernels call, which then compiles faster.
kernel_part: Decorator = register_jitable(no_cfunc_wrapper=True, **_ON_VECTORS)
