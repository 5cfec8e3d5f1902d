"""Where weights are kept: in private memory where they fit, and otherwise in mapped files.

The system reads a mapped file as it is used, and drops it again when memory runs short.
"""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import torch
from accelerate.utils import patch_environment
from torch.nn import Module
from torch.overrides import TorchFunctionMode

from ..errors import ModelError
from .devices import CPU

HALF_FLOATS = (torch.float16, torch.bfloat16)
_SHARE_OF_FREE = 0.7  # the rest is for the attention, and for the machine's other work
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_WORTH_A_FILE = 2**18  # bytes
_ON_DISK = "/var/tmp"  # where /tmp is often in memory


@dataclass(frozen=True)
class Budget:
    """The device that a model runs on, and the bytes that its weights may take there at once."""

    device: torch.device
    limit: int
    is_given: bool

    @classmethod
    def on(cls, device: torch.device | None, given: int | None) -> "Budget":
        device = device or CPU
        return cls(device, given or int(_SHARE_OF_FREE * _free_bytes(device)), bool(given))

    def holds(self, module: Module) -> bool:
        """Whether all its weights fit as they are, beside the largest one that must be widened."""
        narrow = [
            float32_bytes([weights])
            for layer in layers_in(module)
            for weights in layer.parameters()
            if weights.dtype in HALF_FLOATS
        ]
        saved = sum(weights.nbytes for weights in module.parameters())
        return saved + max(narrow, default=0) <= self.limit

    def check_one_layer_fits(self, name: str, module: Module) -> None:
        sizes = [float32_bytes(layer.parameters()) for layer in layers_in(module)]
        if (needed := max(sizes, default=0)) > self.limit:
            has = "--max-memory allows" if self.is_given else "the free memory leaves room for"
            fix = "Give" if self.is_given else "Free some memory, or give"
            raise ModelError(
                f"One layer of {name} needs {spell_size(needed)}, and {has} "
                f"{spell_size(self.limit)}. {fix} --max-memory {spell_size(needed)} or more."
            )


def _free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        unused = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + unused
    free = psutil.virtual_memory().available
    for path in _CGROUP_LIMITS:  # psutil sees the host's memory, and not a container's
        with suppress(OSError, ValueError):
            own = psutil.Process().memory_info()
            free = min(free, int(Path(path).read_text()) - (own.rss - own.shared))
    return max(free, 0)


def spell_size(size: int) -> str:
    """A size as `max_memory` takes it, rounded up."""
    units = (("GB", 10**9), ("MB", 10**6), ("kB", 10**3), ("B", 1))
    unit, scale = next((pair for pair in units if size >= pair[1]), units[-1])
    return f"{-(-10 * size // scale) / 10:g}{unit}"


def float32_bytes(tensors: Iterable[torch.Tensor]) -> int:
    return 4 * sum(tensor.numel() for tensor in tensors)


def layers_in(module: Module) -> list[Module]:
    """The members of a model's outermost lists of modules."""
    if isinstance(module, torch.nn.ModuleList):
        return list(module)
    return [layer for child in module.children() for layer in layers_in(child)]


def detach_from_files(module: Module) -> None:
    """Copy mapped weights into memory, since they would change if their file were overwritten."""
    for tensor in (*module.parameters(), *module.buffers()):
        if tensor.is_cpu:
            tensor.data = tensor.data.clone()


def scratch_like(tensor: torch.Tensor, dtype: torch.dtype | None = None) -> torch.Tensor:
    """An unfilled tensor on the CPU, kept in a nameless temporary file unless it is small."""
    dtype = dtype or tensor.dtype
    if (size := tensor.numel() * dtype.itemsize) < _WORTH_A_FILE:
        return torch.empty(tensor.shape, dtype=dtype, device=CPU)
    check_scratch_room(size)
    with tempfile.TemporaryDirectory(dir=_scratch_folder(), ignore_cleanup_errors=True) as folder:
        path = os.path.join(folder, "weights")
        if hasattr(os, "posix_fallocate"):  # else a full disk would kill the process at a write
            with open(path, "wb") as file:
                os.posix_fallocate(file.fileno(), 0, size)
        mapped = torch.from_file(path, shared=True, size=tensor.numel(), dtype=dtype, device=CPU)
    return mapped.view(tensor.shape)


def scratch_copy(tensor: torch.Tensor, dtype: torch.dtype | None = None) -> torch.Tensor:
    return scratch_like(tensor, dtype).copy_(tensor.detach())


def widen_into_scratch(module: Module) -> None:
    """Make weights fit to be changed: in float32, which rounds little, and in files of our own."""
    for weights in module.parameters():
        if weights.is_cpu:
            wider = torch.float32 if weights.dtype in HALF_FLOATS else None
            weights.data = scratch_copy(weights, wider)


def check_scratch_room(size: int) -> None:
    folder = _scratch_folder()
    if size > (free := shutil.disk_usage(folder).free):
        raise ModelError(
            f"Random or merged weights need {spell_size(size)} of temporary files, and {folder} "
            f"has {spell_size(free)} free. Set TMPDIR to a larger disk. --no-random leaves out "
            "the random baseline."
        )


def _scratch_folder() -> str:
    is_usable = "TMPDIR" not in os.environ and os.access(_ON_DISK, os.W_OK)
    return _ON_DISK if is_usable else tempfile.gettempdir()


class MadeInScratch(TorchFunctionMode):
    """Within it, the weights that this thread allocates or joins go to temporary files."""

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
            return scratch_like(made) if function is torch.empty else scratch_copy(made)
        return made


class _NeverWidened(TorchFunctionMode):
    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        args: tuple[Any, ...] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        kwargs = dict(kwargs or {})
        is_cast = function is torch.Tensor.to and kwargs.get("dtype") == torch.float32
        if is_cast and args[0].dtype in HALF_FLOATS:
            del kwargs["dtype"]
        return function(*args, **kwargs)


@contextmanager
def keeping_weights_as_saved(*, spill: bool) -> Iterator[None]:
    """Within it, a model that is loaded as float32 keeps each weight mapped, in its saved type.

    To ask transformers for the saved type would round a checkpoint of mixed types to one, and
    would compute the model's constants in that type too.

    spill: weights that transformers must join, as those of experts, go to temporary files.
    """
    with ExitStack() as stack:
        stack.enter_context(patch_environment(HF_DEACTIVATE_ASYNC_LOAD="1"))  # modes are a thread's
        stack.enter_context(_NeverWidened())
        if spill:
            stack.enter_context(MadeInScratch())
        yield
