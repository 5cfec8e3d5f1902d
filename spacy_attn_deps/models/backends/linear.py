"""The matrix products of the fast forward pass, which are nearly all of its time."""

import platform
from contextlib import suppress
from typing import Any, Protocol

import torch
from torch.nn import functional

PRECISIONS = ("float32", "bfloat16")
_ALL = slice(None)


def _is_intel() -> bool:
    with suppress(OSError), open("/proc/cpuinfo", encoding="ascii", errors="replace") as info:
        return "GenuineIntel" in info.read(1000)
    return "Intel" in platform.processor()


# On AMD with AVX-512, oneDNN can be twice as fast as torch's default, MKL. Elsewhere it is slower.
_ONEDNN_PAYS = (
    torch.backends.mkldnn.is_available()
    and torch.backends.cpu.get_cpu_capability() == "AVX512"
    and not _is_intel()
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)


class Linear(Protocol):
    """Applies a torch Linear layer to (pieces, width), and computes only the given outputs."""

    def __call__(self, layer: Any, states: torch.Tensor, outputs: slice = _ALL) -> torch.Tensor: ...


def full_linear(layer: Any, states: torch.Tensor, outputs: slice = _ALL) -> torch.Tensor:
    weight, bias = layer.weight[outputs], None if layer.bias is None else layer.bias[outputs]
    suited = states.is_cpu and states.dtype == torch.float32
    if suited and _ONEDNN_PAYS and torch.backends.mkldnn.enabled:
        return torch.ops.mkldnn._linear_pointwise(states, weight, bias, "none", [], "")
    return functional.linear(states, weight, bias)


class BFloat16Linear:
    """Multiplies in bfloat16, on copies of the weights. The softmax stays in float32."""

    def __init__(self) -> None:
        self._copies: dict[Any, tuple[Any, torch.Tensor, torch.Tensor]] = {}

    def __call__(self, layer: Any, states: torch.Tensor, outputs: slice = _ALL) -> torch.Tensor:
        stamp = [(weights.data_ptr(), weights._version) for weights in (layer.weight, layer.bias)]
        if layer not in self._copies or self._copies[layer][0] != stamp:
            self._copies[layer] = stamp, layer.weight.bfloat16(), layer.bias.bfloat16()
        _, weight, bias = self._copies[layer]
        return functional.linear(states.bfloat16(), weight[outputs], bias[outputs]).float()
