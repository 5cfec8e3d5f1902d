"""Arrays that wait on disk, so that a model reads each sentence once and memory stays bounded."""

import math
import os
import shutil
import tempfile
import weakref
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from ..errors import AttnDepsError
from .pooling import Units

Key = TypeVar("Key", bound=Hashable)
_HALF = np.dtype(np.float16)
_MOST_BYTES_IN_MEMORY = 1 << 24


class _Entry(NamedTuple):
    offset: int
    shapes: tuple[tuple[int, ...], ...]
    units: Units


class Spool(Generic[Key]):
    """A nameless temporary file, which holds some half-precision arrays for each sentence."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the spool
        weakref.finalize(self, self._file.close)
        self._entries: dict[Key, _Entry] = {}

    def __contains__(self, key: Key) -> bool:
        return key in self._entries

    def write(self, key: Key, units: Units, arrays: Iterable[np.ndarray]) -> None:
        """Add one sentence's arrays to the file.

        units: what the arrays' rows stand for. Values must be within half precision's range.
        """
        halves = [np.asarray(array, _HALF) for array in arrays]
        with _with_room():
            offset = self._file.seek(0, os.SEEK_END)
            for array in halves:
                self._file.write(array.tobytes())
            self._file.flush()
        self._entries[key] = _Entry(offset, tuple(array.shape for array in halves), units)

    def units(self, key: Key) -> Units:
        return self._entries[key].units

    def read(self, key: Key, wanted: Iterable[int] | None = None) -> list[np.ndarray]:
        """The arrays that were written under this key, or only those at the wanted places."""
        offset, shapes, _ = self._entries[key]
        arrays = []
        for place in range(len(shapes)) if wanted is None else wanted:
            self._file.seek(offset + _HALF.itemsize * sum(map(math.prod, shapes[:place])))
            arrays.append(np.empty(shapes[place], _HALF))
            self._file.readinto(arrays[-1].reshape(-1).view(np.uint8).data)
        return arrays


def check_spool_room(values: int, what: str) -> None:
    """Refuse early if a spool of so many values would not fit on its disk."""
    folder, size = tempfile.gettempdir(), values * _HALF.itemsize
    if size > (free := shutil.disk_usage(folder).free):
        raise AttnDepsError(
            f"{what} need {size / 1e9:.1f} GB of temporary files, and {folder} has "
            f"{free / 1e9:.1f} GB free. Set TMPDIR to a larger disk, or use fewer sentences."
        )


def spooled_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """A large array lives in a nameless temporary file, whose pages the system can drop."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size <= _MOST_BYTES_IN_MEMORY:
        return np.zeros(shape, dtype)
    with _with_room(), tempfile.TemporaryFile() as file:
        while file.tell() < size:  # a full disk is an error now, and would be a crash later
            file.write(bytes(min(_MOST_BYTES_IN_MEMORY, size - file.tell())))
        file.flush()
        return np.asarray(np.memmap(file, dtype, "r+", shape=shape))


@contextmanager
def _with_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise AttnDepsError(
            f"Cannot keep temporary files in {tempfile.gettempdir()}: {error.strerror}. Set "
            "TMPDIR to a folder with more room."
        ) from error
