"""Lists a model's modules and weights once, and checks quickly that none has changed since."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from itertools import chain
from operator import attrgetter, is_
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import Module, Parameter
from transformers import PreTrainedModel

from ..devices import accelerate_hook
from .upcasting import OTHER_FLOATS

T = TypeVar("T")

_TABLES = attrgetter(
    "__dict__", "_modules", "_parameters", "_buffers", "_forward_hooks", "_forward_pre_hooks"
)
_SAMPLED_VALUES = 4096


class ModelStructure:
    """A model's modules, weights and buffers, as one walk through it found them."""

    def __init__(self, module: PreTrainedModel) -> None:
        self.module, self.parts = module, list(module.modules())
        self.weights: list[Tensor] = _present(part._parameters for part in self.parts)
        self.buffers: list[Tensor] = _present(part._buffers for part in self.parts)
        self.training = [part for part in self.parts if part.training]
        self.models = [part for part in self.parts if isinstance(part, PreTrainedModel)]
        self.dispatched = [part for part in self.parts if accelerate_hook(part)]
        self.has_other_floats = any(t.dtype in OTHER_FLOATS for t in self.weights + self.buffers)
        self._tables = [table for part in self.parts for table in _TABLES(part)]
        self._kinds: list[type[Module]] = list(set(map(type, self.parts)))
        self._objects, self._places = self._list_objects(), self._list_places()
        self._cached: dict[object, Any] = {}

    def is_current(self) -> bool:
        """Whether no module, hook, attribute or weight has been replaced since the walk."""
        objects = self._list_objects()
        return (
            len(objects) == len(self._objects)
            and all(map(is_, objects, self._objects))
            and self._list_places() == self._places
        )

    def cached(self, find: Callable[[PreTrainedModel], T]) -> T:
        """The result of `find(module)`, which is computed only once for this structure."""
        if find not in self._cached:
            self._cached[find] = find(self.module)
        return self._cached[find]

    def weight_versions(self) -> object:
        """A value that differs once a weight has been replaced, moved or changed in place."""
        versions = [None if t.is_inference() else t._version for t in self.weights]
        return self._places, versions

    def sample(self) -> bytes:
        """Some values of every row and column, since an edit through `.data` changes no version."""
        return np.concatenate(self._diagonals).tobytes() if self._diagonals else b""

    @cached_property
    def quantisation(self) -> str | None:
        """The method by which the model is quantised, if it is."""
        settings = getattr(self.module.config, "quantization_config", None)
        for part in self.parts:
            weights = [w for w in part._parameters.values() if w is not None]
            is_packed = any(type(w) is not Parameter or w.itemsize < 2 for w in weights)
            is_integer = any(not w.is_floating_point() for w in weights)
            has_codes = settings and "qweight" in part._buffers
            if is_packed or is_integer or has_codes or ".quantized" in type(part).__module__:
                method = getattr(settings, "quant_method", None)
                return getattr(method, "value", method) or type(part).__module__.partition(".")[0]
        return None

    @cached_property
    def _diagonals(self) -> list[np.ndarray]:
        """A strided view of each weight, which follows it while this structure is current."""
        return [_diagonal(weights) for weights in self.weights if weights.is_cpu]

    def _list_objects(self) -> list[object]:
        return [
            *chain.from_iterable(map(dict.values, self._tables)),
            *map(type, self.parts),
            *(kind.forward for kind in self._kinds),
        ]

    def _list_places(self) -> list[tuple[int, torch.dtype, torch.Size]]:
        return [(_address(weights), weights.dtype, weights.shape) for weights in self.weights]


class StructureCache:
    """Keeps a model's structure for as long as it is current. A pickle or a copy starts afresh."""

    def __init__(self) -> None:
        self._known: ModelStructure | None = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return StructureCache, ()

    def of(self, module: PreTrainedModel) -> ModelStructure:
        known = self._known
        if known is None or known.module is not module or not known.is_current():
            known = self._known = ModelStructure(module)
        return known


def _present(tables: Iterable[Mapping[str, Tensor | None]]) -> list[Tensor]:
    return [tensor for table in tables for tensor in table.values() if tensor is not None]


def _address(weights: Tensor) -> int:
    """Where a weight is in memory. A quantised one may have no memory, and gives its id."""
    return weights.data_ptr() if type(weights) is Parameter else id(weights)


def _diagonal(weights: Tensor) -> np.ndarray:
    stride = max(min(weights.shape, default=0) + 1, weights.numel() // _SAMPLED_VALUES | 1)
    in_memory_order = weights.detach().permute(weights.dim_order()).flatten()
    values = in_memory_order[:: stride if weights.ndim > 1 else 1]
    bits = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}[values.itemsize]
    return values.view(bits).numpy()
