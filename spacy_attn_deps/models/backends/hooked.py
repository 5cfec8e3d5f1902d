"""The forward pass for any transformer: the model's own, watched through temporary hooks."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Any

import torch

from ..builder import PieceOutput
from ..request import Request


class _Enough(Exception):
    """Ends the pass after the last layer that is needed."""


def forward_hooked(
    module: Any, inputs: Sequence[Sequence[int]], request: Request
) -> list[PieceOutput]:
    lengths = [len(ids) for ids in inputs]
    layers: list[torch.Tensor] = []

    def keep(weights: torch.Tensor) -> None:
        layers.append(weights[:, request.by_layer.get(len(layers), [])])

    def watch(_module: Any, _inputs: Any, output: Any) -> None:
        keep(output[index])
        if len(layers) == request.depth:
            raise _Enough

    watched, index = _attention_modules(module)
    hidden = None
    if watched and not request.hidden_layers:
        with ExitStack() as hooks, suppress(_Enough):
            for part in watched:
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
    try:
        return module(
            **_pad(module, inputs),
            output_attentions=True,
            output_hidden_states=hidden_states,
            return_dict=True,
        )
    finally:
        remove_capture_hooks(module)


def remove_capture_hooks(module: torch.nn.Module) -> None:
    """transformers leaves local functions hooked to a used model, which then cannot be pickled.

    It installs them again when it next needs them.
    """
    for part in module.modules():
        for key, hook in list(part._forward_hooks.items()):
            if _is_capture_hook(hook):
                del part._forward_hooks[key]
        part.__dict__.pop("_output_capturing_hooks_installed", None)


def restore_capture(module: Any) -> None:
    """transformers learns what a class can output as it builds one, and unpickling builds none."""
    with torch.device("meta"):
        type(module)(module.config)


def _is_capture_hook(hook: Callable[..., Any]) -> bool:
    return getattr(hook, "__module__", "") == "transformers.utils.output_capturing"


def _pad(module: Any, inputs: Sequence[Sequence[int]]) -> dict[str, torch.Tensor]:
    width = max(map(len, inputs))
    padding = max(getattr(module.config, "pad_token_id", None) or 0, 0)
    ids = [[*ids, *[padding] * (width - len(ids))] for ids in inputs]
    mask = [[1] * len(ids) + [0] * (width - len(ids)) for ids in inputs]
    return {
        "input_ids": torch.tensor(ids, device=module.device),
        "attention_mask": torch.tensor(mask, device=module.device),
    }


def _attention_modules(module: Any) -> tuple[list[torch.nn.Module], int]:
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
