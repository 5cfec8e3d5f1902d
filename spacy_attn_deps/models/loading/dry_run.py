"""Runs a model once on a short text, to learn its shape and to check its attention."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ...core.heads import Grid
from ...errors import AttnDepsError, ModelError, cause_of
from ...wording import counted
from ..devices import input_device
from ..fast.layers import can_pack
from ..parts import layers_in, text_encoder
from ..patches import quiet
from ..running.engine import InferenceEngine
from ..running.forward import forward_whole, model_inputs, pads_safely
from ..running.pooling import is_causal
from .validation import USE_TEXT, check_ids

_TEXT, _PADDING = "a b c d e", 3
_TOLERANCE = 1e-3


class DryRunResult(NamedTuple):
    """What a dry run shows of a model.

    depends_on_batch: a sentence's attention changes with its batch, so each must be run alone.
    """

    grid: Grid
    causal: bool
    width: int
    depends_on_batch: bool


def dry_run(name: str, engine: InferenceEngine, tokenizer: PreTrainedTokenizerBase) -> DryRunResult:
    """Try a model on a short text, and refuse it if its attention cannot be read."""
    with engine.eval_mode() as structure:
        checks_padding = pads_safely(engine.module) and not can_pack(structure)
        with engine.upcasting(structure), quiet():
            return _dry_run(name, engine, tokenizer, checks_padding, bool(structure.quantisation))


def _dry_run(
    name: str,
    engine: InferenceEngine,
    tokenizer: PreTrainedTokenizerBase,
    checks_padding: bool,
    is_quantised: bool,
) -> DryRunResult:
    module, ids = text_encoder(engine.module), tokenizer(_TEXT)["input_ids"]
    check_ids(name, module, max(ids))
    problem = f"{name} gives no attention of each word piece to each other"
    passes = [partial(forward_whole, module, [ids], hidden_states=False)]
    if checks_padding:
        passes += [partial(_forward_padded, module, ids, filler) for filler in (min(ids), max(ids))]
    try:
        output, *padded = engine.run(passes, layers=len(layers_in(module)) or 1)
        layers = getattr(output, "attentions", None) or []
        shapes = {tuple(getattr(layer, "shape", ())) for layer in layers}
        if len(shapes) != 1 or shapes.pop()[2:] != (len(ids), len(ids)):
            raise ModelError(f"{problem}. {_advice(module)}")
        weights = _joined(layers)
        check_probabilities(name, weights, max(_TOLERANCE, 2 * torch.finfo(layers[0].dtype).eps))
        leaks = bool(padded) and _changes_with_padding(weights, *padded)
    except (AttnDepsError, MemoryError):
        raise
    except Exception as error:  # what an unsuitable architecture raises is its own affair
        raise ModelError(f"{problem}: {cause_of(error)} {_advice(module)}") from error
    if leaks and not is_quantised:  # which may scale a whole batch at once
        raise ModelError(
            f"The attention of {name} changes with padding, so a sentence's tree would depend on "
            f"its batch. {USE_TEXT}"
        )
    grid = _grid_of(name, module, ids, len(layers), layers[0].shape[1])
    return DryRunResult(
        grid, is_causal(weights.flatten(0, 1)), output.last_hidden_state.shape[-1], leaks
    )


def count_states(name: str, engine: InferenceEngine, tokenizer: PreTrainedTokenizerBase) -> int:
    """How many hidden states a model gives. It is refused unless they all have one shape."""
    module, ids = text_encoder(engine.module), tokenizer(_TEXT)["input_ids"]
    with engine.eval_mode() as structure, engine.upcasting(structure), quiet():
        trial = partial(forward_whole, module, [ids], hidden_states=True)
        (output,) = engine.run([trial], layers=len(layers_in(module)) or 1)
    states = getattr(output, "hidden_states", None) or ()
    if {state.shape for state in states} != {output.last_hidden_state.shape}:
        raise ModelError(
            f"{name} does not give each word piece one hidden state of one width in every layer. "
            "Leave out --probe or hidden=True, or use another model."
        )
    return len(states)


def _joined(layers: Sequence[torch.Tensor]) -> torch.Tensor:
    return torch.cat([layer.float().cpu() for layer in layers])


def _grid_of(name: str, module: PreTrainedModel, ids: list[int], layers: int, heads: int) -> Grid:
    """The layers and heads. Those layers of a hybrid that attend keep their own numbers."""
    if layers >= (getattr(module.config.get_text_config(), "num_hidden_layers", None) or 0):
        return Grid(layers, heads)
    numbers = _attending_layers(module, ids)
    if len(set(numbers)) != layers:
        some = counted(layers, "layer")
        raise ModelError(f"{name} attends in only {some}, and does not say which. {USE_TEXT}")
    return Grid(layers, heads, tuple(numbers))


def _attending_layers(module: PreTrainedModel, ids: list[int]) -> list[int]:
    """The number of the layer that each attention matrix comes out of, seen in one pass."""
    sources: dict[torch.Tensor, int] = {}

    def watch(number: int, _part: object, _inputs: object, output: object) -> None:
        for item in output if isinstance(output, tuple) else ():
            if isinstance(item, torch.Tensor):
                sources.setdefault(item, number)

    with ExitStack() as hooks:
        for path, part in module.named_modules():
            if number := re.search(r"\.([0-9]+)\b", path):
                hooks.enter_context(part.register_forward_hook(partial(watch, int(number[1]))))
        attentions = forward_whole(module, [ids], hidden_states=False).attentions
    return [sources[weights] for weights in attentions if weights in sources]


def check_probabilities(name: str, weights: torch.Tensor, tolerance: float) -> None:
    """Refuse what is no softmax. A row may sum to less than one, where a sink takes the rest."""
    if not weights.isfinite().all():
        raise ModelError(
            f"The attention of {name} holds NaN. Check its weights: training may have diverged."
        )
    if weights.min() < 0 or weights.sum(-1).max() > 1 + tolerance:
        raise ModelError(
            f"{name} returns attention scores that are not probabilities, perhaps those from "
            f"before the softmax. {USE_TEXT}"
        )


def _forward_padded(module: PreTrainedModel, ids: list[int], filler: int) -> Any:
    inputs = model_inputs(module, [ids + [filler] * _PADDING])
    mask = torch.tensor([[1] * len(ids) + [0] * _PADDING], device=input_device(module))
    return module(**inputs | {"attention_mask": mask}, output_attentions=True, return_dict=True)


def _changes_with_padding(alone: torch.Tensor, first: Any, second: Any) -> bool:
    """Whether what pads a text shows in it. Two passes of one shape round alike."""
    length = alone.shape[-1]
    states = [output.last_hidden_state[0, :length] for output in (first, second)]
    padded = _joined(first.attentions)[:, :, :length, :length]
    leak = (states[0] - states[1]).abs().max() / states[0].abs().max().clamp_min(1e-9)
    return not (leak < 1e-5 and (padded - alone).abs().mean() < 1e-2)


def _advice(module: PreTrainedModel) -> str:
    if (
        module.config.get_text_config() is not module.config
        or module.main_input_name != "input_ids"
    ):
        return "It is multimodal, or reads no text. Save its text model alone, and give that."
    if module.config._attn_implementation != "eager":
        return 'Load it with attn_implementation="eager".'
    return USE_TEXT
