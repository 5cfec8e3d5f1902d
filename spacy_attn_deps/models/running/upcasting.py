"""Runs a model in float32, wherever and in whatever type its weights are kept.

Each operation gets an upcast copy of the weights that it reads. The model itself is not changed,
and other threads see it as it is.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn import Parameter, functional
from torch.overrides import TorchFunctionMode

OTHER_FLOATS = (torch.float16, torch.bfloat16, torch.float64)
_READ_NO_VALUES = {
    *("size", "dim", "numel", "stride", "data_ptr", "is_floating_point", "is_contiguous"),
    *("__len__", "__hash__", "__set__"),
}
_HEAD_ROWS = 4096


class Upcasting(TorchFunctionMode):
    """A torch mode in which this thread sees every weight as float32.

    device: where to bring weights that are kept in files. None leaves each where it is.
    room: how many bytes of upcast weights may be kept for another batch, until `clear_cache`.
    bfloat16: multiply by the weights in bfloat16. All else stays in float32.
    head: the table of a language-model head, which is upcast a part at a time.
    """

    def __init__(
        self,
        buffers: Iterable[Tensor],
        *,
        device: torch.device | None = None,
        room: int = 0,
        bfloat16: bool = False,
        head: Tensor | None = None,
    ) -> None:
        super().__init__()
        self._buffers = {id(buffer): buffer for buffer in buffers}
        self._device, self._room, self._bfloat16, self._head = device, room, bfloat16, head
        self._kept: dict[tuple[int, torch.dtype], tuple[Tensor, Tensor]] = {}
        self._kept_bytes, self._is_paused = 0, False
        self._spare = torch.empty(0, dtype=torch.float32)

    def clear_cache(self) -> None:
        self._kept.clear()
        self._kept_bytes = 0

    def add_buffers(self, buffers: Iterable[Tensor]) -> None:
        self._buffers.update((id(buffer), buffer) for buffer in buffers)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Show the weights as they are for a while, to code that moves them between devices."""
        was_paused, self._is_paused = self._is_paused, True
        try:
            yield
        finally:
            self._is_paused = was_paused

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        args: tuple[Any, ...] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        kwargs, name = kwargs or {}, getattr(function, "__name__", "")
        if self._is_paused or name in _READ_NO_VALUES:
            return function(*args, **kwargs)
        if function is functional.linear and not kwargs and self._is_weight(args[1]):
            return self._linear(*args)
        if function is torch.addmm and self._bfloat16 and not kwargs and self._is_weight(args[2]):
            bias, states, weight = args  # GPT-2's form of a Linear layer
            product = states.bfloat16() @ self._cached_copy(weight, torch.bfloat16)
            return product.float() + self._upcast(bias)
        if function is functional.embedding and self._needs_copy(table := args[1]):
            return self._copy(function(args[0].to(table.device), *args[1:], **kwargs))
        if args and self._needs_copy(weight := args[0]):
            if name == "__get__":
                return self._attribute(function, weight)
            if name == "bfloat16":
                return self._cached_copy(weight, torch.bfloat16)
            if name == "__getitem__" and weight.ndim == 3 and _is_one_index(args[1]):
                return self._copy(weight[int(args[1])])  # one expert of many
        seen = {key: self._upcast(value) for key, value in kwargs.items()}
        return function(*map(self._upcast, args), **seen)

    def _is_weight(self, value: object) -> bool:
        return type(value) is Parameter or id(value) in self._buffers

    def _needs_copy(self, value: Any) -> bool:
        """Whether it is a weight that cannot be used as it is."""
        return self._is_weight(value) and (self._device is not None or value.dtype in OTHER_FLOATS)

    def _upcast(self, value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(self._upcast, value))
        return self._cached_copy(value, _upcast_type(value)) if self._needs_copy(value) else value

    def _attribute(self, getter: Callable[[Tensor], Any], weight: Tensor) -> Any:
        value = getter(weight)
        if isinstance(value, torch.dtype):
            return _upcast_type(weight)
        if isinstance(value, torch.device):
            return self._device or value
        return getter(self._upcast(weight)) if isinstance(value, Tensor) else value

    def _linear(self, states: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        bias = self._upcast(bias)
        if weight is self._head and (self._bfloat16 or self._needs_copy(weight)):
            dtype = torch.bfloat16 if self._bfloat16 else torch.float32
            parts = (self._copy(part, dtype) for part in weight.split(_HEAD_ROWS))
            states = states.to(dtype)
            product = torch.cat([functional.linear(states, part).float() for part in parts], -1)
        elif self._bfloat16:
            narrow = self._cached_copy(weight, torch.bfloat16)
            product = functional.linear(states.bfloat16(), narrow).float()
        else:
            return functional.linear(states, self._for_one_product(weight), bias)
        return product if bias is None else product.add_(bias)

    def _for_one_product(self, weight: Tensor) -> Tensor:
        """Upcast a weight into one spare block, since new ones would fragment the heap."""
        is_plain = weight.is_cpu and weight.is_contiguous() and weight.dtype in OTHER_FLOATS
        if not is_plain or self._device is not None or torch.is_grad_enabled():
            return self._upcast(weight)
        if len(self._spare) < weight.numel():
            self._spare = torch.empty(weight.numel(), dtype=torch.float32, device=weight.device)
        return self._spare[: weight.numel()].view(weight.shape).copy_(weight)

    def _cached_copy(self, weight: Tensor, dtype: torch.dtype) -> Tensor:
        if kept := self._kept.get((id(weight), dtype)):
            return kept[1]
        copy = self._copy(weight, dtype)
        if self._kept_bytes + copy.nbytes <= self._room:
            self._kept[id(weight), dtype] = weight, copy  # while it lives, no other has its id
            self._kept_bytes += copy.nbytes
        return copy

    def _copy(self, values: Tensor, dtype: torch.dtype | None = None) -> Tensor:
        # What is mapped is always copied: a product's last bits can depend on its alignment.
        is_mapped = self._device is not None
        return values.detach().to(self._device, dtype or _upcast_type(values), copy=is_mapped)


def _upcast_type(tensor: Tensor) -> torch.dtype:
    return torch.float32 if tensor.dtype in OTHER_FLOATS else tensor.dtype


def _is_one_index(index: object) -> bool:
    return isinstance(index, int) or (isinstance(index, Tensor) and index.ndim == 0)
