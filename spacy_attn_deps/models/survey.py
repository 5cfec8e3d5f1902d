"""What is known of a model's parts, and a quick check that none of them has changed since."""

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

from .widening import OTHER_FLOATS

T = TypeVar("T")

_TABLES = attrgetter(
    "__dict__", "_modules", "_parameters", "_buffers", "_forward_hooks", "_forward_pre_hooks"
)
_SAMPLED_VALUES = 4096


class Survey:
    """One walk through a model. It holds while no part, hook, attribute or weight is replaced."""

    def __init__(self, module: PreTrainedModel) -> None:
        self.module, self.parts = module, list(module.modules())
        self.weights: list[Tensor] = _present(part._parameters for part in self.parts)
        self.buffers: list[Tensor] = _present(part._buffers for part in self.parts)
        self.training = [part for part in self.parts if part.training]
        self.models = [part for part in self.parts if isinstance(part, PreTrainedModel)]
        self.dispatched = [part for part in self.parts if "_hf_hook" in vars(part)]
        self.has_other_floats = any(t.dtype in OTHER_FLOATS for t in self.weights + self.buffers)
        self._tables = [table for part in self.parts for table in _TABLES(part)]
        self._kinds: list[type[Module]] = list(set(map(type, self.parts)))
        self._objects, self._places = self._list_objects(), self._list_places()
        self._facts: dict[object, Any] = {}

    def holds(self) -> bool:
        objects = self._list_objects()
        return (
            len(objects) == len(self._objects)
            and all(map(is_, objects, self._objects))
            and self._list_places() == self._places
        )

    def fact(self, find: Callable[[PreTrainedModel], T]) -> T:
        """What `find` says of the model's structure, which it is asked only once."""
        if find not in self._facts:
            self._facts[find] = find(self.module)
        return self._facts[find]

    def stamp(self) -> object:
        """Differs once a weight has been replaced, moved or changed in place."""
        versions = [None if t.is_inference() else t._version for t in self.weights]
        return self._places, versions

    def sample(self) -> bytes:
        """Some values of every row and column, since an edit through `.data` leaves no stamp."""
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
        """Views, which follow the weights for as long as the survey holds."""
        return [_diagonal(weights) for weights in self.weights if weights.is_cpu]

    def _list_objects(self) -> list[object]:
        return [
            *chain.from_iterable(map(dict.values, self._tables)),
            *map(type, self.parts),
            *(kind.forward for kind in self._kinds),
        ]

    def _list_places(self) -> list[tuple[int, torch.dtype, torch.Size]]:
        return [(_address(weights), weights.dtype, weights.shape) for weights in self.weights]


class Surveyor:
    """Keeps a model's survey for as long as it holds. A pickle or a copy starts afresh."""

    def __init__(self) -> None:
        self._survey: Survey | None = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Surveyor, ()

    def of(self, module: PreTrainedModel) -> Survey:
        known = self._survey
        if known is None or known.module is not module or not known.holds():
            known = self._survey = Survey(module)
        return known


def _present(tables: Iterable[Mapping[str, Tensor | None]]) -> list[Tensor]:
    return [tensor for table in tables for tensor in table.values() if tensor is not None]


def _address(weights: Tensor) -> int:
    """A quantised weight may have no memory of its own."""
    return weights.data_ptr() if type(weights) is Parameter else id(weights)


def _diagonal(weights: Tensor) -> np.ndarray:
    stride = max(min(weights.shape, default=0) + 1, weights.numel() // _SAMPLED_VALUES | 1)
    in_memory_order = weights.detach().permute(weights.dim_order()).flatten()
    values = in_memory_order[:: stride if weights.ndim > 1 else 1]
    bits = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}[values.itemsize]
    return values.view(bits).numpy()
