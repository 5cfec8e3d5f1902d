"""Refuses a model that was not loaded as it was saved, or whose attention cannot be read."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from transformers import PreTrainedConfig, PreTrainedModel

from ...errors import ModelError
from ...wording import counted
from ..parts import without_head

USE_TEXT = "Use a text transformer such as BERT, RoBERTa, T5 or GPT-2."
# Constants that older releases of transformers saved among the weights.
_BUFFERS = (
    *("position_ids", "token_type_ids", "inv_freq", "masked_bias", "attn.bias"),
    *("attention.bias", "causal_mask", "_float_tensor", ".version"),
)


def encoder_keys(module: PreTrainedModel, keys: Iterable[str]) -> list[str]:
    """The keys that lie in the encoder, and not in a pooler, a decoder or a task head."""
    base = without_head(module)
    aside = {"pooler", "decoder"} if base.config.is_encoder_decoder else {"pooler"}
    parts = {name for name, _ in base.named_children()} - aside
    names = (key.removeprefix(f"{module.base_model_prefix}.") for key in keys)
    return sorted(n for n in names if n.partition(".")[0] in parts and not n.endswith(_BUFFERS))


def check_config(name: str, config: PreTrainedConfig) -> None:
    """Refuse a config that transformers would load wrongly."""
    if any(dict(getattr(config, "pruned_heads", None) or {}).values()):
        raise ModelError(
            f"{name} has pruned heads, which transformers no longer loads. Use the model from "
            "before the pruning."
        )


def check_architecture(name: str, module: PreTrainedModel) -> None:
    """Refuse a model whose parts show that it cannot be read. This needs no weights."""
    kinds = [type(part).__name__ for part in module.modules()]
    is_built_in = type(module).__module__.startswith("transformers.")
    if is_built_in and not any(re.search("attention|attn", kind, re.I) for kind in kinds):
        raise ModelError(f"{name} gives no attention of each word piece to each other. {USE_TEXT}")
    positions = str(getattr(module.config, "position_embedding_type", ""))
    has_distances = any("distance_embedding" in key for key, _ in module.named_parameters())
    if positions.startswith("relative_key") and not has_distances:
        raise ModelError(
            f"{name} has {positions} positions, which this release of transformers would leave "
            "unused. Use a model with absolute positions."
        )


def check_weights(
    name: str, module: PreTrainedModel, report: Mapping[str, Any], *, cut: bool = False
) -> None:
    """Refuse a model whose weights are not exactly its checkpoint's.

    cut: the user asked for fewer layers, so weights are left over on purpose.
    """
    if reshaped := encoder_keys(module, [entry[0] for entry in report["mismatched_keys"]]):
        raise ModelError(
            f"{name} has {counted(len(reshaped), 'weight')} whose shape is not what its config "
            f"says, such as {reshaped[0]}. Restore the config that they were saved with."
        )
    if missing := encoder_keys(module, report["missing_keys"]):
        raise ModelError(
            f"{name} lacks {counted(len(missing), 'weight')}, such as {missing[0]}, which would be "
            "random. Use a whole checkpoint."
        )
    unused = [] if cut else encoder_keys(module, report["unexpected_keys"])
    if unused:
        raise ModelError(
            f"{name} has {counted(len(unused), 'weight')} that {type(module).__name__} would leave "
            f"unused, such as {unused[0]}, so the attention would not be that model's. Check its "
            "config, or load its own code with trust_remote_code."
        )


def no_head(name: str) -> ModelError:
    return ModelError(
        f"{name} has no trained language-model head, so it gives sentences no probability. Use "
        "the pretrained checkpoint, or one that was tuned as a language model."
    )


def check_ids(name: str, module: PreTrainedModel, largest: int) -> None:
    """Refuse a piece that the model has no embedding for."""
    size = getattr(module.config.get_text_config(), "vocab_size", None)
    if size and largest >= size:
        raise ModelError(
            f"The tokenizer gives piece {largest}, and {name} has only {size} embeddings. Use the "
            "model's own tokenizer, or save the model after resize_token_embeddings."
        )
