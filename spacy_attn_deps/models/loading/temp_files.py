"""Keeps weights that have no checkpoint, such as random or merged ones, in temporary files.

The system reads a mapped file as it is used, and drops it again when memory runs short.
"""

import mmap
import os
import shutil
import tempfile
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch.nn import Module
from torch.overrides import TorchFunctionMode

from ...errors import ModelError
from ..devices import CPU
from ..memory import at_least_float32, spell_size

_WORTH_A_FILE = 2**18  # bytes
_CAN_DELETE_MAPPED = os.name != "nt"
_ON_DISK = "/var/tmp"  # where /tmp is often in memory


def empty_in_temp_file(tensor: torch.Tensor, dtype: torch.dtype | None = None) -> torch.Tensor:
    """An unfilled tensor like this one on the CPU, kept in a temporary file unless it is small."""
    dtype = dtype or tensor.dtype
    if (size := tensor.numel() * dtype.itemsize) < _WORTH_A_FILE:
        return torch.empty(tensor.shape, dtype=dtype, device=CPU)
    check_temp_room(size)
    mapped = _map_unlinked(size) if _CAN_DELETE_MAPPED else _map_until_closed(size)
    return mapped.view(dtype).view(tensor.shape)


def _map_unlinked(size: int) -> torch.Tensor:
    """Map the bytes of a file that is deleted at once. It keeps no file descriptor open."""
    with tempfile.NamedTemporaryFile(dir=_temp_folder()) as file:
        if hasattr(os, "posix_fallocate"):  # else a full disk would kill the process at a write
            os.posix_fallocate(file.fileno(), 0, size)
        return torch.from_file(file.name, shared=True, size=size, dtype=torch.uint8, device=CPU)


def _map_until_closed(size: int) -> torch.Tensor:
    """Map the bytes of a file that the system deletes when the tensor is freed or the process ends.

    The map keeps the file open. That suits only Windows, since other systems allow a process
    fewer open files than a large model has weights.
    """
    with tempfile.TemporaryFile(dir=_temp_folder()) as file:
        file.truncate(size)
        return torch.frombuffer(mmap.mmap(file.fileno(), size), dtype=torch.uint8)


def copy_to_temp_file(tensor: torch.Tensor, dtype: torch.dtype | None = None) -> torch.Tensor:
    return empty_in_temp_file(tensor, dtype).copy_(tensor.detach())


def upcast_into_temp_files(module: Module) -> None:
    """Move weights into temporary files as float32, so that an adapter can be merged in."""
    for weights in module.parameters():
        if weights.is_cpu:
            weights.data = copy_to_temp_file(weights, at_least_float32(weights.dtype))


def check_temp_room(size: int) -> None:
    folder = _temp_folder()
    if size > (free := shutil.disk_usage(folder).free):
        raise ModelError(
            f"Random or merged weights need {spell_size(size)} of temporary files, and {folder} "
            f"has {spell_size(free)} free. Set TMPDIR to a larger disk. --no-random leaves out "
            "the random baseline."
        )


def _temp_folder() -> str:
    is_usable = "TMPDIR" not in os.environ and os.access(_ON_DISK, os.W_OK)
    return _ON_DISK if is_usable else tempfile.gettempdir()


class TempFileAllocation(TorchFunctionMode):
    """A torch mode in which the weights that this thread allocates go to temporary files."""

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        args: tuple[Any, ...] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        made = function(*args, **(kwargs or {}))
        is_weight = function in (torch.empty, torch.zeros, torch.stack, torch.cat)
        if is_weight and made.is_cpu and made.nbytes >= _WORTH_A_FILE and not made.requires_grad:
            return empty_in_temp_file(made) if function is torch.empty else copy_to_temp_file(made)
        return made
