"""The matrix products of the fast forward pass, which are nearly all of its time."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

PRECISIONS = ("float32", "bfloat16")
Linear = Callable[[Any, torch.Tensor], torch.Tensor]

_HAS_ONEDNN = (
    torch.backends.mkldnn.is_available()
    and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)


def full_linear(layer: Any, states: torch.Tensor) -> torch.Tensor:
    """On x86, oneDNN is up to twice as fast as torch's default, and rounds alike in any batch."""
    suited = states.is_cpu and states.dtype == torch.float32
    if suited and _HAS_ONEDNN and torch.backends.mkldnn.enabled:
        return torch.ops.mkldnn._linear_pointwise(states, layer.weight, layer.bias, "none", [], "")
    return functional.linear(states, layer.weight, layer.bias)


class BFloat16Linear:
    """Multiplies in bfloat16, on copies of the weights. The softmax stays in float32."""

    def __init__(self) -> None:
        self._copies: dict[tuple[Any, torch.device], tuple[torch.Tensor, torch.Tensor]] = {}

    def __call__(self, layer: Any, states: torch.Tensor) -> torch.Tensor:
        key = layer, states.device
        if key not in self._copies:
            self._copies[key] = layer.weight.bfloat16(), layer.bias.bfloat16()
        return functional.linear(states.bfloat16(), *self._copies[key]).float()
