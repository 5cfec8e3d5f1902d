"""Decides whether a model's weights fit in memory, or must be read from disk layer by layer."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch.nn import Module

from ..errors import ModelError
from ..free_memory import free_memory
from .devices import CPU
from .parts import layers_in

HALF_FLOATS = (torch.float16, torch.bfloat16)
_SHARE_OF_FREE = 0.7  # the rest is for the attention, and for the machine's other work


@dataclass(frozen=True)
class Budget:
    """The device that a model runs on, and the bytes that its weights may take there at once."""

    device: torch.device
    limit: int
    is_given: bool

    @classmethod
    def on(cls, device: torch.device | None, given: int | None) -> "Budget":
        """The budget on a device: the limit that the user gave, or else most of the free memory."""
        device = device or CPU
        return cls(device, given or int(_SHARE_OF_FREE * _free_bytes(device)), bool(given))

    def fits(self, module: Module) -> bool:
        """Whether all of a model's weights fit, beside a float32 copy of the largest half one."""
        narrow = [
            float32_bytes([weights])
            for layer in layers_in(module)
            for weights in layer.parameters()
            if weights.dtype in HALF_FLOATS
        ]
        saved = sum(weights.nbytes for weights in module.parameters())
        return saved + max(narrow, default=0) <= self.limit

    def check_one_layer_fits(self, name: str, module: Module) -> None:
        """Refuse a model that could not even be read layer by layer."""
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
    return free_memory()


def spell_size(size: int) -> str:
    """A size as `max_memory` takes it, rounded up."""
    units = (("GB", 10**9), ("MB", 10**6), ("kB", 10**3), ("B", 1))
    unit, scale = next((pair for pair in units if size >= pair[1]), units[-1])
    return f"{-(-10 * size // scale) / 10:g}{unit}"


def at_least_float32(dtype: torch.dtype) -> torch.dtype:
    return torch.float32 if dtype in HALF_FLOATS else dtype


def float32_bytes(tensors: Iterable[torch.Tensor]) -> int:
    return 4 * sum(tensor.numel() for tensor in tensors)


def detach_from_files(module: Module) -> None:
    """Copy mapped weights into memory, since they would change if their file were overwritten."""
    for tensor in (*module.parameters(), *module.buffers()):
        if tensor.is_cpu:
            tensor.data = tensor.data.clone()
