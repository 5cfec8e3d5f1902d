"""The forward pass for BERT and its close kin in torch's operations, on any device.

Pieces are packed end to end with no padding.
"""

from collections.abc import Callable, Sequence
from itertools import groupby

import torch
from torch.nn import Linear

from ..request import Request
from ..running.pooling import PieceOutput
from ..running.structure import ModelStructure
from .layers import BertLayerParts, LayerStep, embed, steps_of
from .linear import Multiply

Runs = list[tuple[int, int]]


def forward_packed(
    structure: ModelStructure,
    inputs: Sequence[Sequence[int]],
    request: Request,
    multiply: Multiply,
    before_layer: Callable[[], None],
) -> list[PieceOutput]:
    """Run one batch without padding. before_layer: is called as each layer starts.

    Inputs of equal length should be neighbours, since each run of them is one attention product.
    """
    lengths = [len(ids) for ids in inputs]
    runs = [(len(list(same)), length) for length, same in groupby(lengths)]
    states = embed(structure.module, inputs)
    kept = [states.new_empty(count, len(request.heads), length, length) for count, length in runs]
    hidden = [states] if 0 in request.hidden_layers else []
    for step in steps_of(structure, request):
        before_layer()
        weights = _attend(step, states, runs, multiply)
        if step.kept:
            slots = slice(step.first_slot, step.first_slot + len(step.kept))
            for store, run_weights in zip(kept, weights, strict=True):
                store[:, slots] = run_weights[:, step.kept]
        if step.goes_on:
            states = _finish_layer(step.layer, states, weights, runs, multiply)
        if step.keeps_states:
            hidden.append(states)
    return by_window([window for store in kept for window in store], hidden)


def by_window(attention: list[torch.Tensor], hidden: list[torch.Tensor]) -> list[PieceOutput]:
    """Pair each window's attention with its own rows of the hidden states.

    hidden: (pieces, width) for each layer that is kept.
    """
    if not hidden:
        return [PieceOutput(window) for window in attention]
    lengths = [window.shape[-1] for window in attention]
    return list(map(PieceOutput, attention, torch.cat(hidden, 1).split(lengths)))


def _by_head(states: torch.Tensor, runs: Runs, layer: BertLayerParts) -> list[torch.Tensor]:
    """View (pieces, width) as one (inputs, heads, length, size) tensor for each run."""
    parts = states.split([count * length for count, length in runs])
    return [
        part.view(count, length, -1, layer.attention.attention_head_size).transpose(1, 2)
        for part, (count, length) in zip(parts, runs, strict=True)
    ]


def _attend(
    step: LayerStep, states: torch.Tensor, runs: Runs, multiply: Multiply
) -> list[torch.Tensor]:
    layer, outputs = step.layer, step.outputs
    queries, keys = (
        multiply(part, states, outputs).add_(part.bias[outputs])
        for part in (layer.query, layer.key)
    )
    queries.mul_(layer.attention.scaling)
    pairs = zip(_by_head(queries, runs, layer), _by_head(keys, runs, layer), strict=True)
    return [(query @ key.mT).softmax(-1) for query, key in pairs]


def _finish_layer(
    layer: BertLayerParts,
    states: torch.Tensor,
    weights: list[torch.Tensor],
    runs: Runs,
    multiply: Multiply,
) -> torch.Tensor:
    def linear(part: Linear, inputs: torch.Tensor) -> torch.Tensor:
        return multiply(part, inputs).add_(part.bias)

    values = linear(layer.value, states)
    for run_weights, run_values in zip(weights, _by_head(values, runs, layer), strict=True):
        run_values.copy_(run_weights @ run_values)
    states = layer.first_norm(linear(layer.output, values).add_(states))
    inner = linear(layer.up, states)
    # In place where it can be, since this is the largest tensor of the pass.
    inner = torch.ops.aten.gelu_(inner) if layer.has_gelu else layer.activation(inner)
    return layer.second_norm(linear(layer.down, inner).add_(states))
