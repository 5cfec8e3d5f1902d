"""Decides which models the fast passes can run, and finds the parts of their layers."""

import sys
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple, cast

import torch
from torch.nn import LayerNorm, Linear, Module, ModuleList
from torch.nn.modules import module as torch_modules
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

from ..parts import first_position
from ..patches import is_capture_hook
from ..request import Request
from ..running.structure import ModelStructure

FAMILIES = "BERT, DistilBERT, RoBERTa, CamemBERT and XLM-R"
_DISTILBERT = "DistilBertModel"
_MODEL_CLASSES = ("BertModel", "RobertaModel", "XLMRobertaModel", "CamembertModel", _DISTILBERT)
_STOCK = ("transformers.", "torch.nn.modules.")


class BertLayerParts(NamedTuple):
    """One layer's modules, in the order in which they run. `attention` gives only sizes."""

    attention: Any
    query: Linear
    key: Linear
    value: Linear
    output: Linear
    first_norm: LayerNorm
    up: Linear
    activation: Module
    down: Linear
    second_norm: LayerNorm

    @property
    def has_gelu(self) -> bool:
        return getattr(self.activation, "act", None) is torch.nn.functional.gelu


class LayerStep(NamedTuple):
    """What a request needs of one layer.

    computed: the heads to compute. kept: those to keep, as positions among them.
    first_slot: where the first of those stands among the request's heads.
    goes_on: whether anything reads the layer's output. keeps_states: whether the request does.
    """

    layer: BertLayerParts
    computed: range
    kept: list[int]
    first_slot: int
    goes_on: bool
    keeps_states: bool

    @property
    def outputs(self) -> slice:
        """The columns of the queries and keys that belong to the computed heads."""
        size = self.layer.attention.attention_head_size
        return slice(self.computed.start * size, self.computed.stop * size)


def can_pack(structure: ModelStructure) -> bool:
    """Whether a packed pass computes what the model would. Hooks and replaced parts forbid it."""
    module = structure.module
    config = module.config
    if type(module).__name__ not in _MODEL_CLASSES or getattr(config, "is_decoder", False):
        return False
    attend = getattr(sys.modules.get(type(module).__module__), "eager_attention_forward", None)
    return (
        config._attn_implementation == "eager"
        and getattr(config, "is_causal", None) is not True
        and _is_stock(ALL_ATTENTION_FUNCTIONS.get("eager", attend))
        and not (torch_modules._global_forward_hooks or torch_modules._global_forward_pre_hooks)
        and structure.cached(_is_as_built)
    )


def _is_as_built(module: PreTrainedModel) -> bool:
    return all(map(_is_untouched, module.modules())) and _has_all_parts(module)


def has_gelu(module: PreTrainedModel) -> bool:
    return all(layer.has_gelu for layer in layers_of(module))


def _has_all_parts(module: PreTrainedModel) -> bool:
    """Whether no part was cut down, or swapped for another of torch's such as Identity."""
    try:
        return all(_is_whole(layer, module.config) for layer in layers_of(module))
    except AttributeError:
        return False


def _is_whole(layer: BertLayerParts, config: PreTrainedConfig) -> bool:
    width, inner = config.hidden_size, len(layer.up.weight)
    square = (layer.query, layer.key, layer.value, layer.output)
    matrices = [
        *((part, (width, width)) for part in square),
        *((layer.up, (inner, width)), (layer.down, (width, inner))),
    ]
    return (
        layer.attention.attention_head_size * config.num_attention_heads == width
        and all(_is_a(Linear, part, shape) for part, shape in matrices)
        and _is_a(LayerNorm, layer.first_norm, (width,))
        and _is_a(LayerNorm, layer.second_norm, (width,))
    )


def _is_a(kind: type, part: Linear | LayerNorm, shape: tuple[int, ...]) -> bool:
    weight = part.weight
    plain = type(part) is kind and type(weight) is torch.nn.Parameter
    return plain and weight.shape == shape and part.bias.shape == shape[:1]


def _is_untouched(part: Module) -> bool:
    kind: Any = type(part)
    hooks = [*part._forward_hooks.values(), *part._forward_pre_hooks.values()]
    return (
        kind.__module__.startswith(_STOCK)
        and not any(callable(vars(part)[name]) for name in vars(part).keys() & _names_in(kind))
        and _is_stock(kind.forward)
        and all(map(is_capture_hook, hooks))
    )


@cache
def _names_in(kind: type) -> set[str]:
    return set(dir(kind))


def _is_stock(function: object) -> bool:
    """Whether torch or transformers wrote it. functools.wraps cannot disguise its globals."""
    return str(getattr(function, "__globals__", {}).get("__name__")).startswith(_STOCK)


def layers_of(module: PreTrainedModel) -> list[BertLayerParts]:
    if type(module).__name__ == _DISTILBERT:
        return list(
            map(_distilbert_layer, cast(ModuleList, module.get_submodule("transformer.layer")))
        )
    return list(map(_bert_layer, cast(ModuleList, module.get_submodule("encoder.layer"))))


def _bert_layer(layer: Any) -> BertLayerParts:
    heads, merged, inner = layer.attention.self, layer.attention.output, layer.intermediate
    return BertLayerParts(
        *(heads, heads.query, heads.key, heads.value, merged.dense, merged.LayerNorm),
        *(inner.dense, inner.intermediate_act_fn, layer.output.dense, layer.output.LayerNorm),
    )


def _distilbert_layer(layer: Any) -> BertLayerParts:
    heads, inner = layer.attention, layer.ffn
    return BertLayerParts(
        *(heads, heads.q_lin, heads.k_lin, heads.v_lin, heads.out_lin, layer.sa_layer_norm),
        *(inner.lin1, inner.activation, inner.lin2, layer.output_layer_norm),
    )


def steps_of(structure: ModelStructure, request: Request) -> Iterator[LayerStep]:
    """The work that a request needs of each layer.

    The last layer computes only the queries and keys of the wanted heads.
    """
    filled, count = 0, structure.module.config.num_attention_heads
    for number, layer in enumerate(structure.cached(layers_of)[: request.depth]):
        heads, keeps_states = request.by_layer.get(number, []), number + 1 in request.hidden_layers
        goes_on = number + 1 < request.depth or keeps_states
        computed = range(count) if goes_on else range(heads[0], heads[-1] + 1)
        yield LayerStep(
            layer, computed, [*map(computed.index, heads)], filled, goes_on, keeps_states
        )
        filled += len(heads)


def embed(module: PreTrainedModel, inputs: Sequence[Sequence[int]]) -> torch.Tensor:
    """The (pieces, width) embeddings of the inputs, laid end to end."""
    ids = torch.tensor([[piece for ids in inputs for piece in ids]], device=module.device)
    positions = torch.cat([torch.arange(len(ids)) for ids in inputs]) + first_position(module)
    types = {} if type(module).__name__ == _DISTILBERT else {"token_type_ids": ids * 0}
    embeddings = module.get_submodule("embeddings")
    return embeddings(input_ids=ids, position_ids=positions[None].to(ids), **types)[0]
