"""The fast forward pass, for BERT and its close kin.

Pieces are packed end to end with no padding, and the last layer computes only the queries and
keys of the heads that are asked for.
"""

import sys
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import torch
from torch.nn.modules import module as torch_modules
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

from ..borrowing import is_capture_hook
from ..builder import PieceOutput
from ..request import Request
from .linear import Linear

_MODEL_CLASSES = ("BertModel", "RobertaModel", "XLMRobertaModel", "CamembertModel")
_STOCK = ("transformers.", "torch.nn.modules.")


def can_pack(module: Any) -> bool:
    """Hooks and replaced parts, as in ablation studies, need the model's own forward pass."""
    config = module.config
    if type(module).__name__ not in _MODEL_CLASSES or config.is_decoder:
        return False
    attend = getattr(sys.modules.get(type(module).__module__), "eager_attention_forward", None)
    return (
        config._attn_implementation == "eager"
        and getattr(config, "is_causal", None) is not True
        and _is_stock(ALL_ATTENTION_FUNCTIONS.get("eager", attend))
        and not (torch_modules._global_forward_hooks or torch_modules._global_forward_pre_hooks)
        and all(map(_is_untouched, module.modules()))
    )


def _is_untouched(part: Any) -> bool:
    hooks = [*part._forward_hooks.values(), *part._forward_pre_hooks.values()]
    return (
        type(part).__module__.startswith(_STOCK)
        and not any(hasattr(type(part), key) and callable(v) for key, v in vars(part).items())
        and _is_stock(type(part).forward)
        and all(map(is_capture_hook, hooks))
    )


def _is_stock(function: Any) -> bool:
    """By its globals, since functools.wraps copies the name of the module."""
    return str(getattr(function, "__globals__", {}).get("__name__")).startswith(_STOCK)


def first_position(module: Any) -> int:
    """RoBERTa and its kin count positions from just past the padding index."""
    padding = getattr(getattr(module, "embeddings", None), "padding_idx", None)
    return 0 if padding is None else padding + 1


def forward_packed(
    module: Any, inputs: Sequence[Sequence[int]], request: Request, linear: Linear
) -> list[PieceOutput]:
    """Inputs of equal length should be neighbours: each run of them is one attention product."""
    lengths = [len(ids) for ids in inputs]
    runs = [(len(list(same)), length) for length, same in groupby(lengths)]
    ids = torch.tensor([[piece for ids in inputs for piece in ids]], device=module.device)
    positions = torch.cat([torch.arange(length) for length in lengths]) + first_position(module)
    states = module.embeddings(
        input_ids=ids, token_type_ids=torch.zeros_like(ids), position_ids=positions[None].to(ids)
    )[0]
    kept = [states.new_empty(count, len(request.heads), length, length) for count, length in runs]
    hidden = [states] if 0 in request.hidden_layers else []
    filled = 0
    for number, layer in enumerate(module.encoder.layer[: request.depth]):
        heads = request.by_layer.get(number, [])
        goes_on = number + 1 < request.depth or number + 1 in request.hidden_layers
        needed = (
            range(module.config.num_attention_heads) if goes_on else range(heads[0], heads[-1] + 1)
        )
        weights = _attend(layer.attention.self, needed, states, runs, linear)
        if heads:
            for store, run_weights in zip(kept, weights, strict=True):
                store[:, filled : filled + len(heads)] = run_weights[:, [*map(needed.index, heads)]]
            filled += len(heads)
        if goes_on:
            states = _finish_layer(layer, states, weights, runs, linear)
        if number + 1 in request.hidden_layers:
            hidden.append(states)
    attention = [window for store in kept for window in store]
    if not hidden:
        return [PieceOutput(window) for window in attention]
    return list(map(PieceOutput, attention, torch.cat(hidden, 1).split(lengths)))


def _by_head(states: torch.Tensor, runs: list[tuple[int, int]], size: int) -> list[torch.Tensor]:
    """View (pieces, width) as one (inputs, heads, length, size) tensor for each run."""
    parts = states.split([count * length for count, length in runs])
    return [
        part.view(count, length, -1, size).transpose(1, 2)
        for part, (count, length) in zip(parts, runs, strict=True)
    ]


def _attend(
    heads: Any, needed: range, states: torch.Tensor, runs: list[tuple[int, int]], linear: Linear
) -> list[torch.Tensor]:
    size = heads.attention_head_size
    outputs = slice(needed.start * size, needed.stop * size)
    queries = _by_head(linear(heads.query, states, outputs).mul_(heads.scaling), runs, size)
    keys = _by_head(linear(heads.key, states, outputs), runs, size)
    return [(query @ key.mT).softmax(-1) for query, key in zip(queries, keys, strict=True)]


def _finish_layer(
    layer: Any,
    states: torch.Tensor,
    weights: list[torch.Tensor],
    runs: list[tuple[int, int]],
    linear: Linear,
) -> torch.Tensor:
    attention = layer.attention
    values = linear(attention.self.value, states)
    by_run = _by_head(values, runs, attention.self.attention_head_size)
    for run_weights, run_values in zip(weights, by_run, strict=True):
        run_values.copy_(run_weights @ run_values)
    states = attention.output.LayerNorm(linear(attention.output.dense, values).add_(states))
    inner = _activate(
        layer.intermediate.intermediate_act_fn, linear(layer.intermediate.dense, states)
    )
    return layer.output.LayerNorm(linear(layer.output.dense, inner).add_(states))


def _activate(function: Any, states: torch.Tensor) -> torch.Tensor:
    """In place where it can be, since these states are the largest tensor of the pass."""
    if getattr(function, "act", None) is torch.nn.functional.gelu:
        return torch.ops.aten.gelu_(states)
    return function(states)
