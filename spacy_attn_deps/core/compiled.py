"""Compilation of the numeric kernels."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
from numba.extending import register_jitable

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


@cache
def _digest_of_sources(folder: Path) -> str:
    """A hash of the code that a kernel in this folder can have compiled into it."""
    files = sorted({*folder.rglob("*.py"), *Path(__file__).parent.rglob("*.py")})
    sources = b"".join(file.read_bytes() for file in files if file.is_file())
    return hashlib.sha256(sources).hexdigest()[:12]


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile on first call, and cache beside the source or else in the user's cache."""
    # numba names the cache after the function, and notices changes only to that one's own file.
    function.__qualname__ += f"_{_digest_of_sources(Path(inspect.getfile(function)).parent)}"
    try:
        return numba.njit(function, nogil=True, cache=True, **options)
    except RuntimeError:  # numba found no folder that it can write to
        return numba.njit(function, nogil=True, **options)


# Sums may be taken in any order, which lets loops run on vectors. NaN still spreads.
_ON_VECTORS: dict[str, Any] = {"fastmath": {"contract", "reassoc", "nsz"}, "error_model": "numpy"}
vector_kernel: Decorator = partial(kernel, **_ON_VECTORS)
# For what only kernels call, which then compiles faster.
kernel_part: Decorator = register_jitable(no_cfunc_wrapper=True, **_ON_VECTORS)
