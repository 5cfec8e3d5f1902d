"""Applies a PEFT adapter to its base model, and merges the two into a plain model."""

import os
import warnings
from collections import Counter
from collections.abc import Collection, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from transformers import PreTrainedConfig, PreTrainedModel

from ...errors import ModelError, cause_of
from ..devices import real_weights
from ..parts import without_head
from ..patches import copy_without_offload, forget_loading
from ..reference import ADAPTER_CONFIG, adapter_settings
from .hub import weight_files
from .temp_files import copy_to_temp_file, upcast_into_temp_files
from .validation import encoder_keys

if TYPE_CHECKING:
    from peft import PeftConfig

_SAVED_PREFIX = "base_model.model."
_MORE_THAN_WEIGHTS = ("ADAPTION_PROMPT", "POLY", "SHADOW", "XLORA")
_FIX = "Use an adapter that changes weights, such as LoRA."


def base_of(folder: str) -> str | None:
    """The model that an adapter's folder builds on. That folder may hold the model too."""
    if not (settings := adapter_settings(folder)):
        return None
    is_whole = Path(folder, "config.json").exists() and weight_files(Path(folder))
    return folder if is_whole else settings.get("base_model_name_or_path")


def separate_base(adapter: str) -> str | None:
    """An adapter's base model, unless that is in the adapter's own folder."""
    base = base_of(adapter)
    return None if base == adapter else base


def base_options(folder: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options for loading an adapter's base: the revision is the one that the adapter names."""
    revision = (
        None if os.path.exists(base_of(folder) or "") else adapter_settings(folder).get("revision")
    )
    return {**{k: v for k, v in options.items() if k != "subfolder"}, "revision": revision}


def check_adapter(folder: str, name: str) -> None:
    """Refuse an adapter that cannot be loaded or merged."""
    if find_spec("peft") is None:
        raise ModelError(f"{name} holds a PEFT adapter, which needs peft. Run: pip install peft")
    from peft import PeftConfig

    check_changes_weights(PeftConfig.from_pretrained(folder), name)
    if not base_of(folder):
        raise ModelError(
            f"The adapter {name} names no base model. Set base_model_name_or_path in its "
            f"{ADAPTER_CONFIG}."
        )


def check_changes_weights(config: "PeftConfig", name: str) -> None:
    """Refuse an adapter whose effect is not a fixed change to the weights."""
    if config.is_prompt_learning:
        raise ModelError(
            f"{name} is a prompt-tuning adapter, which adds positions that are no words. {_FIX}"
        )
    is_activated = getattr(config, "alora_invocation_tokens", None)
    if is_activated or config.peft_type in _MORE_THAN_WEIGHTS:
        kind = "aLoRA" if is_activated else getattr(config.peft_type, "value", config.peft_type)
        raise ModelError(
            f"{name} is an adapter of type {kind}, whose effect is no fixed change to the "
            f"weights. {_FIX}"
        )


class _UnderPrefix(torch.nn.Module):
    """Wraps a model so that its parts have the names that they have under a task head."""

    def __init__(self, module: PreTrainedModel) -> None:
        super().__init__()
        self._modules[module.base_model_prefix] = module

    def __getattr__(self, name: str) -> Any:
        ((prefix, module),) = self._modules.items()
        return module if name == prefix else getattr(module, name)


def apply_adapter(whole: PreTrainedModel, folder: str, name: str, *, with_head: bool) -> None:
    """Change a base model into the one that peft would compute. with_head: its head counts too."""
    import peft

    config: Any = peft.PeftConfig.from_pretrained(folder)
    config.inference_mode = True
    shapes = {
        key.removeprefix(_SAVED_PREFIX): weights.shape
        for key, weights in peft.load_peft_weights(folder, device="cpu").items()
    }
    module, host = _as_trained(whole, shapes)
    if not with_head and getattr(config, "modules_to_save", None):
        parts = encoder_keys(module, dict(host.named_modules()))
        parts = [f"{module.base_model_prefix}.{part}" for part in parts]
        config.modules_to_save = [
            saved for saved in config.modules_to_save if any(p.endswith(saved) for p in parts)
        ]
    with torch.random.fork_rng(devices=[]), warnings.catch_warnings():
        # The keys are checked below, the base may have moved, and merging unties what it must.
        warnings.filterwarnings("ignore", "Found .* adapter keys|.*tie_word_embeddings")
        _resize_embeddings(module, host, shapes)
        adapted = peft.PeftModel(host, config)
        report = adapted.load_adapter(folder, "default", torch_device="cpu")
    missing, unused = (
        [key.removeprefix(_SAVED_PREFIX) for key in keys]
        for keys in (report.missing_keys, report.unexpected_keys)
    )
    in_head = [key for key in missing if with_head and "pooler." not in key]
    if faulty := encoder_keys(module, missing + unused) or in_head:
        raise ModelError(
            f"The adapter {name} does not fit its base model: see {faulty[0]}. Check its "
            "base_model_name_or_path, or merge it with peft and save the result."
        )
    if ranges := getattr(config, "layer_replication", None):
        _replicate_layer_types(module.config, ranges)
    merge_adapters(whole.eval(), name)


def _as_trained(module: PreTrainedModel, keys: Collection[str]) -> tuple[PreTrainedModel, Any]:
    """The model that an adapter changes, and the same with its parts named as in training.

    The adapter's patterns, as for its ranks and scales, match those names only.
    """
    base, prefix = without_head(module), f"{module.base_model_prefix}."
    is_multimodal = base.config.get_text_config() is not base.config
    if is_multimodal and module is base and not encoder_keys(module, keys):
        module = base = base.get_decoder()  # it was trained on the text model alone
        prefix = f"{module.base_model_prefix}."
    if not any(key.startswith(prefix) for key in keys):
        return module, base
    return module, _UnderPrefix(module) if module is base else module


def _resize_embeddings(
    module: PreTrainedModel, host: torch.nn.Module, shapes: Mapping[str, torch.Size]
) -> None:
    """Make room for the whole table of embeddings that an adapter with added tokens brings."""
    table = module.get_input_embeddings()
    name = next((name for name, part in host.named_modules() if part is table), None)
    shape = shapes.get(f"{name}.weight") or shapes.get(f"{name}.base_layer.weight")
    if shape and shape[0] != len(table.get_parameter("weight")):
        module.resize_token_embeddings(shape[0], mean_resizing=False)


def _replicate_layer_types(config: PreTrainedConfig, ranges: list[tuple[int, int]]) -> None:
    """Update the config's list of layer types, since peft updates only their number."""
    types = getattr(config, "layer_types", None)
    if types and len(types) != config.num_hidden_layers:
        config.layer_types = [kind for start, stop in ranges for kind in types[start:stop]]


def has_adapters(module: PreTrainedModel) -> bool:
    return any(type(part).__module__.startswith("peft.") for part in module.modules())


def merged_copy(module: PreTrainedModel) -> PreTrainedModel:
    """A copy of a model with its adapters merged in, and with nothing offloaded."""
    # What deepcopy finds here it takes as copied. So large weights go to files, and not to memory.
    copies: dict[int, object] = {
        id(weights): torch.nn.Parameter(copy_to_temp_file(values), weights.requires_grad)
        for _, weights, values in real_weights(module)
        if type(weights) is torch.nn.Parameter and not (weights.is_cuda or weights.is_mps)
    }
    module = copy_without_offload(module, copies)
    if has_adapters(module):
        # In half precision, merging would round away much of a small update.
        upcast_into_temp_files(module)
        merge_adapters(module.float().eval(), module.name_or_path or type(module).__name__)
    return module


def merge_adapters(module: PreTrainedModel, name: str) -> None:
    """Merge a model's adapters into its weights, so that it saves and loads without peft."""
    problem = f"The adapter of {name} cannot be merged into its base model"
    expected = _sample_states(module)
    _part_shared_weights(module)
    try:
        _merge_parts(module)
    except (NotImplementedError, RuntimeError, ValueError, TypeError) as error:
        raise ModelError(f"{problem}: {cause_of(error)} {_FIX}") from error
    error_size = (_sample_states(module) - expected).norm() / expected.norm()
    if has_adapters(module) or error_size > 1e-3:
        raise ModelError(f"{problem}: the result differs from what peft computes. {_FIX}")
    forget_loading(module)


@torch.no_grad()
def _sample_states(module: PreTrainedModel) -> torch.Tensor:
    base = without_head(module)
    encoder = base.get_encoder() if base.config.is_encoder_decoder else base
    ids = torch.arange(4, 12, device=module.device)[None]
    return encoder(input_ids=ids, attention_mask=torch.ones_like(ids), return_dict=True)[0]


def _part_shared_weights(module: PreTrainedModel) -> None:
    """Give replicated layers and tied embeddings their own weights, for their own updates."""
    from peft.tuners.tuners_utils import BaseTunerLayer

    parts = list(module.modules())
    adapted = {part.get_base_layer() for part in parts if isinstance(part, BaseTunerLayer)}
    owned = [(part, *item) for part in parts for item in part.named_parameters(recurse=False)]
    owners = Counter(weights for _, _, weights in owned)
    tables = {weights for part, _, weights in owned if isinstance(part, torch.nn.Embedding)}
    for part, key, weights in owned:
        if owners[weights] > 1 and (part in adapted or weights not in tables):
            owners[weights] -= 1
            setattr(part, key, torch.nn.Parameter(weights.detach().clone(), weights.requires_grad))


def _merge_parts(module: torch.nn.Module) -> None:
    from peft.tuners.tuners_utils import BaseTunerLayer
    from peft.utils.other import AuxiliaryTrainingWrapper

    for name, part in list(module.named_children()):
        while isinstance(part, AuxiliaryTrainingWrapper | BaseTunerLayer):
            is_due = not part.disable_adapters and not getattr(part, "merged", False)
            if unload := getattr(part, "unload_and_optionally_merge_module", None):
                part = unload(merge=is_due, safe_merge=False, adapter_names=None)
            else:
                if is_due:
                    part.merge()
                part = part.get_base_layer()
            setattr(module, name, part)
        _merge_parts(part)


def unwrap(model: Any, name: str) -> PreTrainedModel:
    """The PreTrainedModel inside what torch.compile, DataParallel or peft made of it."""
    for wrapper in ("_orig_mod", "module", "_orig_mod"):
        model = getattr(model, "_modules", {}).get(wrapper, model)
    if hasattr(model, "active_peft_config"):
        check_changes_weights(model.active_peft_config, name)
        model = model.get_base_model()
    if not isinstance(model, PreTrainedModel):
        raise ModelError(
            f"The model is of type {type(model).__name__}. Give a hub name, a folder, or a "
            "PreTrainedModel from transformers."
        )
    return model
