"""The floating-point matrix products of the packed passes, which are nearly all of their time."""

import os
import platform
from contextlib import suppress
from typing import Protocol

import torch
from torch.nn import Linear

from ...errors import check_choice

ALL = slice(None)
_FEW_PIECES = 48
LIBRARY_VARIABLE, LIBRARIES = "ATTN_DEPS_MATRIX_LIBRARY", ("torch", "onednn")


def onednn_limit() -> str:
    """The newest instructions that the user lets oneDNN use."""
    limit = os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA")
    return (limit or "DEFAULT").upper()


def faster_library(vendor: str, capability: str, limit: str, *, few_pieces: bool = False) -> str:
    """Choose the matrix library for a CPU: torch's default, MKL, except on AMD's CPUs.

    There MKL uses no AVX-512, and it is slow on as few pieces as one sentence has.
    The two round differently, so this is a rule: a race could end otherwise in the next run.
    """
    held_back = limit.startswith(("SSE", "AVX2")) or limit == "AVX"
    pays = "AuthenticAMD" in vendor and (few_pieces or (capability == "AVX512" and not held_back))
    return "onednn" if pays else "torch"


def _vendor() -> str:
    with suppress(OSError), open("/proc/cpuinfo", encoding="ascii", errors="replace") as info:
        return info.read(1000)
    return platform.processor()


_THIS_CPU = _vendor(), torch.backends.cpu.get_cpu_capability(), onednn_limit()
_BY_RULE = {few: faster_library(*_THIS_CPU, few_pieces=few) for few in (False, True)}
_HAS_ONEDNN = torch.backends.mkldnn.is_available() and hasattr(
    torch.ops.mkldnn, "_linear_pointwise"
)


class Multiply(Protocol):
    """Gives some outputs of a Linear layer for (pieces, width), without their bias."""

    def __call__(
        self, part: Linear, states: torch.Tensor, outputs: slice = ALL
    ) -> torch.Tensor: ...


def float32_library(*, few_pieces: bool = False) -> str:
    """The matrix library to use: the one that the user names, or else the faster one here.

    oneDNN is used only if torch has it and has it switched on.
    """
    library = os.environ.get(LIBRARY_VARIABLE, "").lower() or _BY_RULE[few_pieces]
    check_choice(LIBRARY_VARIABLE, library, LIBRARIES)
    return library if _HAS_ONEDNN and torch.backends.mkldnn.enabled else "torch"


def multiply_float32(part: Linear, states: torch.Tensor, outputs: slice = ALL) -> torch.Tensor:
    weight = part.weight[outputs]
    if states.is_cpu and float32_library(few_pieces=len(states) <= _FEW_PIECES) == "onednn":
        return torch.ops.mkldnn._linear_pointwise(states, weight, None, "none", [], "")
    return states @ weight.T


def multiply_bfloat16(part: Linear, states: torch.Tensor, outputs: slice = ALL) -> torch.Tensor:
    """Multiply in bfloat16 without keeping copies, for a model that has no room for them."""
    return torch.nn.functional.linear(states.bfloat16(), part.weight.bfloat16()[outputs]).float()


class BFloat16Weights(dict[Linear, torch.Tensor]):
    """Multiplies in bfloat16, on copies of the weights. All else stays in float32."""

    def __call__(self, part: Linear, states: torch.Tensor, outputs: slice = ALL) -> torch.Tensor:
        if part not in self:
            self[part] = part.weight.bfloat16()
        return torch.nn.functional.linear(states.bfloat16(), self[part][outputs]).float()
