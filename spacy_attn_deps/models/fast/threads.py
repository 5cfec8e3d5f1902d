"""Runs our kernels on torch's own threads. A second pool would compete with them for cores."""

import ctypes
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

_PIECES_A_THREAD = 48  # less work than this is not worth waking one
_Callback = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p)


def _find_parallel_for() -> Any:
    """Find torch's `parallel_for`, which is in its stable C interface from release 2.10."""
    for path in Path(torch.__file__).with_name("lib").glob("*torch_cpu.*"):
        with suppress(OSError, AttributeError):
            function = ctypes.CDLL(str(path)).torch_parallel_for
            function.argtypes = [*[ctypes.c_int64] * 3, _Callback, ctypes.c_void_p]
            return function
    return None


_parallel_for = _find_parallel_for()
HAS_THREADS = _parallel_for is not None


def thread_count() -> int:
    return torch.get_num_threads()


def in_parallel(kernel: Callable[..., None], count: int, *arguments: Any, pieces: int = 0) -> None:
    """Call `kernel(start, stop, *arguments)` on ranges that cover `count`.

    pieces: how much work that is, where `count` is not itself a number of word pieces.
    """
    threads = min(thread_count(), (pieces or count) // _PIECES_A_THREAD)
    if threads < 2 or not HAS_THREADS:
        kernel(0, count, *arguments)
        return
    kernel(0, 0, *arguments)  # compile here, where Ctrl-C can stop it
    done: list[int] = []
    errors: list[BaseException] = []

    def run(start: int, stop: int, _context: Any) -> None:
        try:
            kernel(start, stop, *arguments)
            done.append(stop - start)
        except BaseException as error:  # ctypes would only print it
            errors.append(error)

    failed = _parallel_for(0, count, -(-count // threads), _Callback(run), None)
    if errors:
        raise errors[0]
    if failed or sum(done) != count:
        raise RuntimeError("A thread was interrupted before it had done its share of a layer.")
