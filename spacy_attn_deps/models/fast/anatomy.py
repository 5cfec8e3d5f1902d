"""Which models the packed passes can run, and where their parts are."""

import sys
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple, cast

import torch
from torch.nn import LayerNorm, Linear, Module, ModuleList
from torch.nn.modules import module as torch_modules
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

from ..borrowing import is_capture_hook
from ..request import Request
from ..survey import Survey

FAMILIES = "BERT, DistilBERT, RoBERTa, CamemBERT and XLM-R"
_DISTILBERT = "DistilBertModel"
_MODEL_CLASSES = ("BertModel", "RobertaModel", "XLMRobertaModel", "CamembertModel", _DISTILBERT)
_STOCK = ("transformers.", "torch.nn.modules.")


class Layer(NamedTuple):
    """One layer's modules, in the order in which they run. `attention` gives only sizes."""

    attention: Any
    query: Linear
    key: Linear
    value: Linear
    merge: Linear
    first_norm: LayerNorm
    widen: Linear
    activation: Module
    narrow: Linear
    second_norm: LayerNorm

    @property
    def has_gelu(self) -> bool:
        return getattr(self.activation, "act", None) is torch.nn.functional.gelu


class Step(NamedTuple):
    """What a request needs of one layer.

    computed: the heads to compute. kept: those to keep, as positions among them.
    first_slot: where the first of those stands among the request's heads.
    goes_on: whether anything reads the layer's output. keeps_states: whether the request does.
    """

    layer: Layer
    computed: range
    kept: list[int]
    first_slot: int
    goes_on: bool
    keeps_states: bool

    @property
    def outputs(self) -> slice:
        """Those of the queries and keys that belong to the computed heads."""
        size = self.layer.attention.attention_head_size
        return slice(self.computed.start * size, self.computed.stop * size)


def can_pack(survey: Survey) -> bool:
    """Whether a packed pass computes what the model would. Hooks and replaced parts forbid it."""
    module = survey.module
    config = module.config
    if type(module).__name__ not in _MODEL_CLASSES or getattr(config, "is_decoder", False):
        return False
    attend = getattr(sys.modules.get(type(module).__module__), "eager_attention_forward", None)
    return (
        config._attn_implementation == "eager"
        and getattr(config, "is_causal", None) is not True
        and _is_stock(ALL_ATTENTION_FUNCTIONS.get("eager", attend))
        and not (torch_modules._global_forward_hooks or torch_modules._global_forward_pre_hooks)
        and survey.fact(_is_as_built)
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


def _is_whole(layer: Layer, config: PreTrainedConfig) -> bool:
    width, inner = config.hidden_size, len(layer.widen.weight)
    square = (layer.query, layer.key, layer.value, layer.merge)
    matrices = [
        *((part, (width, width)) for part in square),
        *((layer.widen, (inner, width)), (layer.narrow, (width, inner))),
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


def layers_of(module: PreTrainedModel) -> list[Layer]:
    if type(module).__name__ == _DISTILBERT:
        return list(
            map(_distilbert_layer, cast(ModuleList, module.get_submodule("transformer.layer")))
        )
    return list(map(_bert_layer, cast(ModuleList, module.get_submodule("encoder.layer"))))


def _bert_layer(layer: Any) -> Layer:
    heads, merged, inner = layer.attention.self, layer.attention.output, layer.intermediate
    return Layer(
        *(heads, heads.query, heads.key, heads.value, merged.dense, merged.LayerNorm),
        *(inner.dense, inner.intermediate_act_fn, layer.output.dense, layer.output.LayerNorm),
    )


def _distilbert_layer(layer: Any) -> Layer:
    heads, inner = layer.attention, layer.ffn
    return Layer(
        *(heads, heads.q_lin, heads.k_lin, heads.v_lin, heads.out_lin, layer.sa_layer_norm),
        *(inner.lin1, inner.activation, inner.lin2, layer.output_layer_norm),
    )


def steps_of(survey: Survey, request: Request) -> Iterator[Step]:
    """The work of each layer. The last computes only the wanted heads' queries and keys."""
    filled, count = 0, survey.module.config.num_attention_heads
    for number, layer in enumerate(survey.fact(layers_of)[: request.depth]):
        heads, keeps_states = request.by_layer.get(number, []), number + 1 in request.hidden_layers
        goes_on = number + 1 < request.depth or keeps_states
        computed = range(count) if goes_on else range(heads[0], heads[-1] + 1)
        yield Step(layer, computed, [*map(computed.index, heads)], filled, goes_on, keeps_states)
        filled += len(heads)


def first_position(module: Module) -> int:
    """The number of the first position, which RoBERTa and its kin put past the padding index."""
    padding = getattr(getattr(module, "embeddings", None), "padding_idx", None)
    return 0 if padding is None else padding + 1


def embed(module: PreTrainedModel, inputs: Sequence[Sequence[int]]) -> torch.Tensor:
    """(pieces, width), with the inputs end to end."""
    ids = torch.tensor([[piece for ids in inputs for piece in ids]], device=module.device)
    positions = torch.cat([torch.arange(len(ids)) for ids in inputs]) + first_position(module)
    types = {} if type(module).__name__ == _DISTILBERT else {"token_type_ids": ids * 0}
    embeddings = module.get_submodule("embeddings")
    return embeddings(input_ids=ids, position_ids=positions[None].to(ids), **types)[0]
