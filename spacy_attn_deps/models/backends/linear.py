"""The floating-point matrix products of the packed passes, which are nearly all of their time."""

import os
import platform
from contextlib import suppress
from typing import Any, Protocol

import torch

ALL = slice(None)


def onednn_limit() -> str:
    """The newest instructions that the user lets oneDNN use."""
    limit = os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA")
    return (limit or "DEFAULT").upper()


def onednn_is_faster(vendor: str, capability: str, limit: str) -> bool:
    """Than MKL, torch's default, which uses AVX-512 only on Intel's CPUs and is else the faster.

    The two round differently, so this is a rule: a race could end otherwise in the next run.
    """
    held_back = limit.startswith(("SSE", "AVX2")) or limit == "AVX"
    return "AuthenticAMD" in vendor and capability == "AVX512" and not held_back


def _vendor() -> str:
    with suppress(OSError), open("/proc/cpuinfo", encoding="ascii", errors="replace") as info:
        return info.read(1000)
    return platform.processor()


_ONEDNN_PAYS = (
    torch.backends.mkldnn.is_available()
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
    and onednn_is_faster(_vendor(), torch.backends.cpu.get_cpu_capability(), onednn_limit())
)


class Multiply(Protocol):
    """Gives some outputs of a Linear layer for (pieces, width), without their bias."""

    def __call__(self, part: Any, states: torch.Tensor, outputs: slice = ALL) -> torch.Tensor: ...


def uses_onednn() -> bool:
    return bool(_ONEDNN_PAYS and torch.backends.mkldnn.enabled)


def multiply_float32(part: Any, states: torch.Tensor, outputs: slice = ALL) -> torch.Tensor:
    weight = part.weight[outputs]
    if states.is_cpu and uses_onednn():
        return torch.ops.mkldnn._linear_pointwise(states, weight, None, "none", [], "")
    return states @ weight.T


class BFloat16Weights(dict[Any, torch.Tensor]):
    """Multiplies in bfloat16, on copies of the weights. All else stays in float32."""

    def __call__(self, part: Any, states: torch.Tensor, outputs: slice = ALL) -> torch.Tensor:
        if part not in self:
            self[part] = part.weight.bfloat16()
        return torch.nn.functional.linear(states.bfloat16(), self[part][outputs]).float()
