"""PEFT adapters, which are merged into their base model as they load."""

import copy
import json
import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..errors import ModelError
from .soundness import encoder_keys

ADAPTER_CONFIG = "adapter_config.json"


def base_of(folder: str) -> str | None:
    """The model that an adapter's folder builds on. That folder may hold the model too."""
    try:
        base = json.loads(Path(folder, ADAPTER_CONFIG).read_bytes())["base_model_name_or_path"]
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return folder if os.path.exists(Path(folder, "config.json")) else base


def check_adapter(folder: str, name: str) -> None:
    if find_spec("peft") is None:
        raise ModelError(f"{name} holds a PEFT adapter, which needs peft. Run: pip install peft")
    from peft import PeftConfig

    check_changes_weights(PeftConfig.from_pretrained(folder), name)
    if not base_of(folder):
        raise ModelError(
            f"The adapter {name} names no base model. Set base_model_name_or_path in its "
            f"{ADAPTER_CONFIG}."
        )


def check_changes_weights(config: Any, name: str) -> None:
    if config.is_prompt_learning:
        raise ModelError(
            f"{name} is a prompt-tuning adapter, which adds positions that are no words. Use an "
            "adapter that changes weights, such as LoRA."
        )


def apply_adapter(module: Any, folder: str, name: str) -> None:
    report = module.load_adapter(folder)
    unused = encoder_keys(module, report.unexpected_keys)
    if faulty := sorted(report.missing_keys) or unused:
        raise ModelError(
            f"The adapter {name} does not fit its base model: see {faulty[0]}. Check its "
            "base_model_name_or_path, or merge it with peft and save the result."
        )
    merge_adapters(module)


def has_adapters(module: Any) -> bool:
    return any(type(part).__module__.startswith("peft.") for part in module.modules())


def merged_copy(module: Any) -> Any:
    module = copy.deepcopy(module)
    if has_adapters(module):
        merge_adapters(module)
    return module


def merge_adapters(module: Any) -> None:
    """Afterwards it is a plain model, which saves and loads without peft."""
    from peft.tuners.tuners_utils import BaseTunerLayer
    from peft.utils.other import AuxiliaryTrainingWrapper

    for name, part in list(module.named_children()):
        if isinstance(part, AuxiliaryTrainingWrapper):
            setattr(module, name, part.unload_and_optionally_merge_module(True, False, None))
        elif isinstance(part, BaseTunerLayer):
            if not part.disable_adapters and not part.merged:
                part.merge()
            setattr(module, name, part.get_base_layer())
        else:
            merge_adapters(part)
    # Saving would reverse the renamings of the last load, which are the adapter's.
    for mark in ("peft_config", "_hf_peft_config_loaded", "_weight_conversions"):
        vars(module).pop(mark, None)
