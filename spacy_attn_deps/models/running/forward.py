"""Reads attention from any transformer's own forward pass, through temporary hooks."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import Any

import torch
from torch.nn import Module
from transformers import PreTrainedModel

from ...core.heads import Grid
from ..devices import input_device
from ..parts import padding_id
from ..request import Request
from .hooks import local_hook
from .pooling import PieceOutput

_FUSED = ("sdpa", "flash", "flex", "paged", "kernels")


class _StopForward(Exception):
    """Ends the pass after the last layer that is needed."""


def forward_hooked(
    module: PreTrainedModel, inputs: Sequence[Sequence[int]], request: Request, grid: Grid
) -> list[PieceOutput]:
    """Run one padded batch as far as a request needs, and return the attention that it asks for."""
    lengths = [len(ids) for ids in inputs]
    layers: list[torch.Tensor] = []
    last, device = grid.numbers.index(request.heads[-1].layer), input_device(module)

    def keep(weights: torch.Tensor) -> None:
        layers.append(weights[:, request.by_layer.get(grid.numbers[len(layers)], [])].to(device))

    def watch(_module: Module, _inputs: object, output: Sequence[torch.Tensor]) -> None:
        keep(output[index])
        if len(layers) > last:
            raise _StopForward

    watched, index = _attention_modules(module)
    hidden = None
    if watched and not request.hidden_layers:
        with ExitStack() as hooks, suppress(_StopForward):
            for part in watched:
                hooks.enter_context(local_hook(part.register_forward_hook, watch))
            module(**model_inputs(module, inputs))
    else:
        output = forward_whole(module, inputs, hidden_states=bool(request.hidden_layers))
        for weights in output.attentions:
            keep(weights)
        if request.hidden_layers:
            states = [output.hidden_states[k].to(device) for k in request.hidden_layers]
            hidden = torch.cat(states, -1)
    attention = torch.cat(layers, 1)
    return [
        PieceOutput(attention[row, :, :n, :n], None if hidden is None else hidden[row, :n])
        for row, n in enumerate(lengths)
    ]


def keeps_every_layer(module: PreTrainedModel, request: Request) -> bool:
    """Whether `forward_hooked` has the model return all its attention, whatever is asked for."""
    return bool(request.hidden_layers) or not _attention_modules(module)[0]


def forward_whole(
    module: PreTrainedModel, inputs: Sequence[Sequence[int]], *, hidden_states: bool
) -> Any:
    """Run one padded batch through all layers, and return transformers' output with attention."""
    return module(
        **model_inputs(module, inputs),
        output_attentions=True,
        output_hidden_states=hidden_states,
        return_dict=True,
    )


def pads_safely(module: PreTrainedModel) -> bool:
    """Whether padding is masked, which it is not for an attention function of the user's."""
    return bool(module.config._attn_implementation == "eager")


def model_inputs(module: PreTrainedModel, inputs: Sequence[Sequence[int]]) -> dict[str, object]:
    """The arguments of a forward pass, padded to one length and without a cache of keys."""
    width, device = max(map(len, inputs)), input_device(module)
    padding = padding_id(module)
    ids = [[*ids, *[padding] * (width - len(ids))] for ids in inputs]
    mask = [[1] * len(ids) + [0] * (width - len(ids)) for ids in inputs]
    caches = getattr(module.config.get_text_config(), "use_cache", False)
    return {
        "input_ids": torch.tensor(ids, device=device),
        "attention_mask": torch.tensor(mask, device=device),
        **({"use_cache": False} if caches else {}),
    }


def _attention_modules(module: PreTrainedModel) -> tuple[list[Module], int]:
    """The self-attention modules that the model declares, and where their weights come out."""
    declared = (getattr(module, "_can_record_outputs", None) or {}).get("attentions")
    kind = getattr(declared, "target_class", declared)
    if not isinstance(kind, type):
        return [], 0
    within = "." + (getattr(declared, "layer_name", None) or "").strip(".")
    found: list[Any] = [
        part
        for name, part in module.named_modules()
        if isinstance(part, kind) and (within == "." or f"{within}." in f".{name}.")
    ]
    return found, getattr(declared, "index", 1)


def gives_weights(implementation: str | None) -> bool:
    """Whether an attention function returns its weights, as fused kernels do not."""
    return implementation is not None and not any(name in implementation for name in _FUSED)
