"""The packed pass on a CPU, with one kernel of our own from each matrix product to the next."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
import torch
from torch.nn import LayerNorm, Linear

from ..request import Request
from ..running.pooling import PieceOutput
from ..running.structure import ModelStructure
from .kernels.attention import attend
from .kernels.states import NO_CODES, Codes, Sums, add_and_normalise, gelu
from .layers import LayerStep, embed, steps_of
from .linear import ALL, Multiply
from .packed import by_window
from .threads import in_parallel

_NOTHING = np.empty((0, 0), np.float32)


class Product(Protocol):
    """The matrix product of some Linear layers that read the same input."""

    def room(self, pieces: int) -> Codes:
        """Allocate the input's bytes, for a kernel to fill. A product of floats needs none."""

    def __call__(self, inputs: np.ndarray, codes: Codes) -> list[Sums]:
        """Multiply the codes, or the (pieces, width) inputs if there are no codes."""


Products = Callable[[tuple[Linear, ...], slice], Product]


class FloatProduct:
    """A `Product` in floating point."""

    def __init__(self, multiply: Multiply, parts: tuple[Linear, ...], outputs: slice) -> None:
        self._multiply, self._parts, self._outputs = multiply, parts, outputs

    def room(self, pieces: int) -> Codes:
        return NO_CODES

    def __call__(self, inputs: np.ndarray, codes: Codes) -> list[Sums]:
        ranges, sums = np.zeros((len(inputs), 2), np.float32), []
        ranges[:, 0] = 1
        for part in self._parts:
            raw = self._multiply(part, torch.from_numpy(inputs), self._outputs).numpy()
            columns = np.zeros((2, raw.shape[1]), np.float32)
            columns[1] = array_of(part.bias)[self._outputs]
            sums.append((raw, ranges, columns, 0))
        return sums


def array_of(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()


def forward_fused(
    structure: ModelStructure,
    inputs: Sequence[Sequence[int]],
    request: Request,
    products: Products,
    before_layer: Callable[[], None],
) -> list[PieceOutput]:
    """Run one batch through our kernels. before_layer: is called as each layer starts."""
    lengths, n_slots = np.array([len(ids) for ids in inputs]), len(request.heads)
    states = array_of(embed(structure.module, inputs))  # each layer overwrites it
    pieces, sizes = len(states), (n_slots * lengths**2).tolist()
    kept, mixed = torch.empty(sum(sizes), dtype=torch.float32), np.empty_like(states)
    hidden = [torch.from_numpy(states.copy())] if 0 in request.hidden_layers else []
    steps = list(steps_of(structure, request))
    projections = [products(_projected(step), step.outputs) for step in steps]
    codes = NO_CODES
    for step, project, following in zip(steps, projections, [*projections[1:], None], strict=True):
        before_layer()
        layer, projected = step.layer, project(states, codes)
        slots = np.full(len(step.computed), -1)
        slots[step.kept] = step.first_slot + np.arange(len(step.kept))
        in_parallel(
            attend,
            len(slots) * len(lengths),
            (projected[0], projected[1], projected[-1]),
            *(lengths, float(layer.attention.scaling)),
            *(slots, n_slots, kept.numpy(), mixed if step.goes_on else _NOTHING),
            pieces=pieces,
        )
        del projected  # so that the next product takes the same memory, which is in the cache
        if step.goes_on:
            output, up, down = (
                products((part,), ALL) for part in (layer.output, layer.up, layer.down)
            )
            codes = _add(output(mixed, NO_CODES)[0], states, layer.first_norm, up)
            codes = _add(
                _project_down(up(states, codes)[0], pieces, down),
                states,
                layer.second_norm,
                following,
            )
        if step.keeps_states:
            hidden.append(torch.from_numpy(states.copy()))
    windows = zip(kept.split(sizes), lengths.tolist(), strict=True)
    return by_window([window.view(n_slots, n, n) for window, n in windows], hidden)


def _projected(step: LayerStep) -> tuple[Linear, ...]:
    layer = step.layer
    return (layer.query, layer.key, layer.value) if step.goes_on else (layer.query, layer.key)


def _project_down(inner: Sums, pieces: int, down: Product) -> Sums:
    codes = down.room(pieces)
    in_parallel(gelu, pieces, inner, codes)
    return down(inner[0][:pieces], codes)[0]


def _add(sums: Sums, states: np.ndarray, norm: LayerNorm, reader: Product | None) -> Codes:
    """Add to the states and normalise them. Returns them as their next reader wants them."""
    codes = reader.room(len(states)) if reader else NO_CODES
    gains, biases = array_of(norm.weight), array_of(norm.bias)
    in_parallel(add_and_normalise, len(states), sums, states, gains, biases, float(norm.eps), codes)
    return codes
