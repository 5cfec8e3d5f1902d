"""Finds the parts of a transformers model: its body, its encoder and its layers."""

from typing import cast

import torch
from torch.nn import Module
from transformers import PreTrainedModel


def without_head(module: Module) -> PreTrainedModel:
    """A model without its task head: its `base_model`."""
    return cast(PreTrainedModel, module.base_model)


def text_encoder(module: PreTrainedModel) -> PreTrainedModel:
    """The part of a model whose attention is read."""
    return module.get_encoder() if module.config.is_encoder_decoder else module


def layers_in(module: Module) -> list[Module]:
    """A model's layers, which are the members of its outermost lists of modules."""
    if isinstance(module, torch.nn.ModuleList):
        return list(module)
    return [layer for child in module.children() for layer in layers_in(child)]


def first_position(module: Module) -> int:
    """The number of the first position, which RoBERTa and its kin put past the padding index."""
    padding = getattr(getattr(module, "embeddings", None), "padding_idx", None)
    return 0 if padding is None else padding + 1


def padding_id(module: PreTrainedModel) -> int:
    """The piece that pads a batch. It is masked, so any piece serves where the config has none."""
    return max(getattr(module.config, "pad_token_id", None) or 0, 0)
