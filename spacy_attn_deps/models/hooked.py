"""The forward pass for any transformer: the model's own, watched through temporary hooks."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import Any

import torch

from ..core.heads import Grid
from .builder import PieceOutput
from .request import Request


class _Enough(Exception):
    """Ends the pass after the last layer that is needed."""


def forward_hooked(
    module: Any, inputs: Sequence[Sequence[int]], request: Request, grid: Grid
) -> list[PieceOutput]:
    lengths = [len(ids) for ids in inputs]
    layers: list[torch.Tensor] = []

    thread, last = threading.get_ident(), grid.numbers.index(request.heads[-1].layer)

    def keep(weights: torch.Tensor) -> None:
        layers.append(weights[:, request.by_layer.get(grid.numbers[len(layers)], [])])

    def watch(_module: Any, _inputs: Any, output: Any) -> None:
        if threading.get_ident() == thread:  # the model's owner may be running it too
            keep(output[index])
            if len(layers) > last:
                raise _Enough

    watched, index = _attention_modules(module)
    hidden = None
    if watched and not request.hidden_layers:
        with ExitStack() as hooks, suppress(_Enough):
            for part in watched.values():
                hooks.enter_context(part.register_forward_hook(watch))
            module(**_pad(module, inputs))
    else:
        output = forward_whole(module, inputs, hidden_states=bool(request.hidden_layers))
        for weights in output.attentions:
            keep(weights)
        if request.hidden_layers:
            hidden = torch.cat([output.hidden_states[k] for k in request.hidden_layers], -1)
    attention = torch.cat(layers, 1)
    return [
        PieceOutput(attention[row, :, :n, :n], None if hidden is None else hidden[row, :n])
        for row, n in enumerate(lengths)
    ]


def forward_whole(module: Any, inputs: Sequence[Sequence[int]], *, hidden_states: bool) -> Any:
    return module(
        **_pad(module, inputs),
        output_attentions=True,
        output_hidden_states=hidden_states,
        return_dict=True,
    )


def pads_safely(module: Any) -> bool:
    """transformers builds no mask for an attention function that a user registered."""
    return bool(module.config._attn_implementation == "eager")


def _pad(module: Any, inputs: Sequence[Sequence[int]]) -> dict[str, torch.Tensor]:
    width = max(map(len, inputs))
    padding = max(getattr(module.config, "pad_token_id", None) or 0, 0)
    ids = [[*ids, *[padding] * (width - len(ids))] for ids in inputs]
    mask = [[1] * len(ids) + [0] * (width - len(ids)) for ids in inputs]
    return {
        "input_ids": torch.tensor(ids, device=module.device),
        "attention_mask": torch.tensor(mask, device=module.device),
    }


def _attention_modules(module: Any) -> tuple[dict[str, torch.nn.Module], int]:
    """The self-attention modules that the model declares, and where their weights come out."""
    declared = (getattr(module, "_can_record_outputs", None) or {}).get("attentions")
    kind = getattr(declared, "target_class", declared)
    if not isinstance(kind, type):
        return {}, 0
    within = "." + (getattr(declared, "layer_name", None) or "").strip(".")
    found: dict[str, Any] = {
        name: part
        for name, part in module.named_modules()
        if isinstance(part, kind) and (within == "." or f"{within}." in f".{name}.")
    }
    return found, getattr(declared, "index", 1)
