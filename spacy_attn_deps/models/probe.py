"""Whether a model's attention can be trusted, and its shape, both learned from what it does."""

import re
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import torch

from ..core.heads import Grid
from ..errors import AttnDepsError, ModelError, cause_of
from .builder import is_causal
from .fast.anatomy import can_pack
from .hooked import forward_whole, pads_safely
from .soundness import check_ids

_TEXT, _PADDING = "a b c d e", 3
_FIX = "Use a text transformer such as BERT, RoBERTa, T5 or GPT-2."


class Shape(NamedTuple):
    grid: Grid
    causal: bool
    width: int


def probe(name: str, module: Any, tokenizer: Any) -> Shape:
    ids = tokenizer(_TEXT)["input_ids"]
    check_ids(name, module, max(ids))
    problem = f"{name} gives no attention of each word piece to each other"
    try:
        output = forward_whole(module, [ids], hidden_states=False)
        layers = getattr(output, "attentions", None) or []
        shapes = {tuple(getattr(layer, "shape", ())) for layer in layers}
        if len(shapes) != 1 or shapes.pop()[2:] != (len(ids), len(ids)):
            raise ModelError(f"{problem}. {_advice(module)}")
        weights = torch.cat(layers)
        check_probabilities(name, weights)
        if pads_safely(module) and not can_pack(module):
            _check_padding(name, module, ids, weights)
    except AttnDepsError:
        raise
    except Exception as error:  # what an unsuitable architecture raises is its own affair
        raise ModelError(f"{problem}: {cause_of(error)} {_advice(module)}") from error
    grid = _grid_of(name, module, ids, len(layers), layers[0].shape[1])
    return Shape(grid, is_causal(weights.flatten(0, 1)), output.last_hidden_state.shape[-1])


def _grid_of(name: str, module: Any, ids: list[int], layers: int, heads: int) -> Grid:
    """In a hybrid model only some layers attend, and they keep the text model's own numbers."""
    if layers >= (getattr(module.config.get_text_config(), "num_hidden_layers", None) or 0):
        return Grid(layers, heads)
    numbers = _attending_layers(module, ids)
    if len(set(numbers)) != layers:
        raise ModelError(f"{name} attends in only {layers} layers, and does not say which. {_FIX}")
    return Grid(layers, heads, tuple(numbers))


def _attending_layers(module: Any, ids: list[int]) -> list[int]:
    """The number of the layer that each attention matrix comes out of, seen in one pass."""
    sources: dict[torch.Tensor, int] = {}

    def watch(number: int, _part: Any, _inputs: Any, output: Any) -> None:
        for item in output if isinstance(output, tuple) else ():
            if isinstance(item, torch.Tensor):
                sources.setdefault(item, number)

    with ExitStack() as hooks:
        for path, part in module.named_modules():
            if number := re.search(r"\.([0-9]+)\b", path):
                hooks.enter_context(part.register_forward_hook(partial(watch, int(number[1]))))
        attentions = forward_whole(module, [ids], hidden_states=False).attentions
    return [sources[weights] for weights in attentions if weights in sources]


def check_probabilities(name: str, weights: torch.Tensor, tolerance: float = 1e-3) -> None:
    """A row may sum to less than one, where an attention sink takes the rest."""
    if not weights.isfinite().all():
        raise ModelError(
            f"The attention of {name} holds NaN. Check its weights: training may have diverged."
        )
    if weights.min() < 0 or weights.sum(-1).max() > 1 + tolerance:
        raise ModelError(
            f"{name} returns attention scores that are not probabilities, perhaps those from "
            f"before the softmax. {_FIX}"
        )


def _check_padding(name: str, module: Any, ids: list[int], alone: torch.Tensor) -> None:
    """Two passes of one shape round alike, so even a faint effect of what pads them shows."""
    mask = torch.tensor([[1] * len(ids) + [0] * _PADDING], device=module.device)
    first, second = (
        module(
            input_ids=torch.tensor([ids + [filler] * _PADDING], device=module.device),
            attention_mask=mask,
            output_attentions=True,
            return_dict=True,
        )
        for filler in (min(ids), max(ids))
    )
    states = [output.last_hidden_state[0, : len(ids)] for output in (first, second)]
    padded = torch.cat(first.attentions)[:, :, : len(ids), : len(ids)]
    leak = (states[0] - states[1]).abs().max() / states[0].abs().max().clamp_min(1e-9)
    if not (leak < 1e-5 and (padded - alone).abs().mean() < 1e-2):
        raise ModelError(
            f"The attention of {name} changes with padding, so a sentence's tree would depend on "
            f"its batch. {_FIX}"
        )


def _advice(module: Any) -> str:
    if (
        module.config.get_text_config() is not module.config
        or module.main_input_name != "input_ids"
    ):
        return "It is multimodal, or reads no text. Save its text model alone, and give that."
    if module.config._attn_implementation != "eager":
        return 'Load it with attn_implementation="eager".'
    return _FIX
