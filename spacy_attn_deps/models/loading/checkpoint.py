"""Loads and saves Hugging Face checkpoints, with errors that say what to do."""

import copy
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import torch
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForTextEncoding,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.models.auto.auto_factory import _BaseAutoModelClass

from ...errors import AttnDepsError, ModelError, cause_of
from ..devices import is_dispatched
from ..memory import Budget, at_least_float32
from ..patches import IGNORE_ADAPTER, keeping_configs, keeping_saved_dtypes, quiet
from ..running.engine import InferenceEngine
from ..running.forward import gives_weights
from . import adapters
from .hub import adapter_folder, cached_folder, cached_revision, locate
from .temp_files import TempFileAllocation, upcast_into_temp_files
from .validation import check_architecture, check_config, check_weights, no_head

AutoClass: TypeAlias = type[_BaseAutoModelClass]


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Turn whatever loading `name` raises into one error."""
    try:
        with quiet():
            yield
    except AttnDepsError:
        raise
    except Exception as error:  # the hub, the tokenizers and safetensors each raise their own
        raise ModelError(_explain(name, error)) from error


def _explain(name: str, error: Exception) -> str:
    if "trust_remote_code" in str(error):
        return (
            f"{name} brings its own code, which would run on this machine. If you trust it, give "
            "--trust-remote-code, or set trust_remote_code."
        )
    # Later lines are advice for other programs, or a list of every architecture.
    detail = cause_of(ValueError(str(error).strip().partition("\n")[0] or type(error).__name__))
    if os.path.exists(name):
        return (
            f"Cannot load a model from {name}: {detail} Give a folder that save_pretrained "
            "wrote, with the config, the weights and the tokenizer."
        )
    return (
        f"Cannot load the model {name!r}: {detail} Check the name on the Hugging Face hub, log in "
        "if it is gated, or give a local folder."
    )


def load_config(source: str | os.PathLike[str], options: Mapping[str, Any]) -> PreTrainedConfig:
    """A model's config, or for an adapter that of its base model."""
    with loading(name := os.fspath(source)):
        place, where = locate(name, options)
        adapter = adapter_folder(place, where)
        if adapter and (base := adapters.separate_base(adapter)):
            return load_config(base, adapters.base_options(adapter, options))
        settings = {"trust_remote_code": False, **options, "revision": None, **where}
        return AutoConfig.from_pretrained(place, **settings)


def load_engine(
    name: str,
    options: Mapping[str, Any],
    budget: Budget,
    auto_class: AutoClass | None = None,
    *,
    with_head: bool = False,
) -> InferenceEngine:
    """Load a model for inference, with any adapter merged in. By default it has no task head.

    with_head: the head of `auto_class` must be in the checkpoint too.
    """
    module, is_merged = _map_module(name, options, budget, auto_class, with_head)
    # The hub's cache names each file by its content, and never writes into one that is there.
    may_change = not is_merged and cached_folder(name, options) is None
    return InferenceEngine.place(name, module, budget, files_may_change=may_change)


def load_trainable(name: str, options: Mapping[str, Any], auto_class: AutoClass) -> PreTrainedModel:
    """Load a model for training: all of it in memory, in float32."""
    module, _ = _map_module(name, options, None, auto_class, False)
    for weights in (*module.parameters(), *module.buffers()):
        weights.data = weights.data.to(at_least_float32(weights.dtype), copy=True)
    return module.requires_grad_()


def _map_module(
    name: str,
    options: Mapping[str, Any],
    budget: Budget | None,
    auto_class: AutoClass | None,
    with_head: bool,
) -> tuple[PreTrainedModel, bool]:
    """The model with its weights still in files, and whether an adapter was merged into them."""
    options = {key: value for key, value in options.items() if not key.startswith("output_")}
    with loading(name):
        place, where = locate(name, options)
        adapter = adapter_folder(place, where)
        if adapter is None:
            options = {**options, "revision": None, **where}
            return _load_plain(name, place, options, budget, auto_class, with_head), False
        adapters.check_adapter(adapter, name)
        for_base = adapters.base_options(adapter, options)
        if base := adapters.separate_base(adapter):
            module, _ = _map_module(base, for_base, budget, auto_class, with_head)
        else:
            plain = {**for_base, **IGNORE_ADAPTER}
            module = _load_plain(name, adapter, plain, budget, auto_class, with_head)
        upcast_into_temp_files(module)
        adapters.apply_adapter(module, adapter, name, with_head=with_head)
        return module.eval(), True


def base_record(name: str, options: Mapping[str, Any]) -> dict[str, str]:
    """The commit of the base model of an adapter that was just loaded, for a manifest."""
    snapshot = cached_folder(name, options)
    folder = os.path.join(snapshot or name, options.get("subfolder") or "")
    base = adapters.separate_base(folder)
    commit = base and cached_revision(base, adapters.base_options(folder, options))
    return {"base_revision": commit} if commit else {}


def _load_plain(
    name: str,
    place: str,
    options: dict[str, Any],
    budget: Budget | None,
    auto_class: AutoClass | None,
    with_head: bool,
) -> PreTrainedModel:
    options = {"trust_remote_code": False, **options}
    config = AutoConfig.from_pretrained(place, **options)
    check_config(name, config)
    if not gives_weights(options.get("attn_implementation", "sdpa")):
        options["attn_implementation"] = "eager"
    if getattr(config, "attention_type", None) == "block_sparse":
        options["attention_type"] = "original_full"  # BigBird's own choice for 512 pieces
    auto_class = auto_class or _auto_class(config)
    # A model's own code is fetched with its weights, so that model is checked once they are mapped.
    has_own_code = options["trust_remote_code"] and getattr(config, "auto_map", None)
    meta_model = None if has_own_code else _meta_model(config, auto_class)
    if meta_model is not None:
        _check_meta_model(name, meta_model, budget)
    spill = bool(budget and (meta_model is None or not budget.fits(meta_model)))
    is_quantised = getattr(config, "quantization_config", None) is not None
    with ExitStack() as modes:
        if not is_quantised:
            modes.enter_context(keeping_saved_dtypes())
            if spill:  # weights that transformers must join, as those of experts
                modes.enter_context(TempFileAllocation())
        module, report = auto_class.from_pretrained(
            place,
            **{**options, "dtype": torch.float32},
            ignore_mismatched_sizes=True,  # a task head may differ, and the rest is checked below
            output_loading_info=True,
        )
    if meta_model is None:
        _check_meta_model(name, module, budget)
    check_weights(name, module, report, cut=any("layer" in key for key in options))
    if with_head and (report["missing_keys"] or report["mismatched_keys"]):
        raise no_head(name)
    return module.eval()


def _meta_model(config: PreTrainedConfig, auto_class: AutoClass) -> PreTrainedModel:
    """The model that a config describes, in float32 and without any values."""
    with torch.device("meta"):
        return auto_class.from_config(
            copy.deepcopy(config),
            attn_implementation="eager",
            dtype=torch.float32,
            trust_remote_code=False,
        )


def _check_meta_model(name: str, module: PreTrainedModel, budget: Budget | None) -> None:
    check_architecture(name, module)
    if budget:
        budget.check_one_layer_fits(name, module)


def save_checkpoint(
    module: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, folder: Path
) -> None:
    """Write a plain model that loads without peft, however this one is adapted or offloaded."""
    if adapters.has_adapters(module) or is_dispatched(module):
        module = adapters.merged_copy(module)
    try:
        # Saving undoes what loading joined, in new tensors that may be as large as the model.
        with quiet(), keeping_configs(module), TempFileAllocation():
            module.save_pretrained(folder)
            tokenizer.save_pretrained(folder)
    except Exception as error:  # safetensors and tokenizers report a full disk in their own classes
        if isinstance(error, OSError) or "os error" not in str(error):
            raise
        raise OSError(str(error)) from error


def random_factory(module: PreTrainedModel, seed: int) -> Callable[[], PreTrainedModel]:
    """A function that builds the same architecture with untrained weights, in temporary files."""
    is_built_in = type(module).__module__.startswith("transformers.")
    return partial(_random_module, None if is_built_in else type(module), module.config, seed)


def _random_module(
    own_class: type[PreTrainedModel] | None, config: PreTrainedConfig, seed: int
) -> PreTrainedModel:
    config = copy.deepcopy(config)  # building changes the config that it is given
    vars(config).pop("quantization_config", None)
    build = own_class._from_config if own_class else _auto_class(config).from_config
    with torch.random.fork_rng(devices=[]), quiet(), TempFileAllocation():
        torch.default_generator.manual_seed(seed)
        return build(config, attn_implementation="eager", dtype=torch.float32).eval()


def _auto_class(config: PreTrainedConfig) -> AutoClass:
    """The class that loads no more than is read. T5's encoder is a model of its own."""
    return AutoModelForTextEncoding if config.model_type in ("t5", "mt5", "umt5") else AutoModel
