"""Loads a model's tokenizer, and refuses one whose pieces cannot be aligned to words."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from transformers import AutoTokenizer, PreTrainedTokenizerBase

from ...errors import ModelError, note
from ..patches import building_unigram_once
from ..reference import Tokenizer, is_named
from . import adapters
from .checkpoint import load_config, loading
from .hub import adapter_folder, locate


def open_tokenizer(
    model: str, given: Any, model_options: Mapping[str, Any], options: Mapping[str, Any]
) -> PreTrainedTokenizerBase:
    """The tokenizer that is given, or else the model's own, from the model's revision."""
    if given is not None and not is_named(given):
        return checked_tokenizer(given, model)
    shared = ["cache_dir", "local_files_only", "token", "trust_remote_code"]
    shared += ["revision", "subfolder"] if given in (None, model) else []
    where = {key: model_options[key] for key in shared if key in model_options}
    return load_tokenizer(os.fspath(given or model), {**where, **options})


def open_tokenizer_first(
    model: str,
    given: Tokenizer | None,
    model_options: Mapping[str, Any],
    options: Mapping[str, Any],
) -> PreTrainedTokenizerBase:
    """Open a model's tokenizer before any weight is fetched.

    If the model itself cannot be found, the error says that, and does not blame the tokenizer.
    """
    try:
        return open_tokenizer(model, given, model_options, options)
    except ModelError:
        load_config(model, model_options)
        raise


def load_tokenizer(name: str, options: Mapping[str, Any]) -> PreTrainedTokenizerBase:
    """A model's tokenizer. An adapter that has none uses its base model's."""
    with loading(name), building_unigram_once():
        place, where = locate(name, options)
        adapter = adapter_folder(place, where)
        if (
            adapter
            and not any(Path(adapter).glob("tokenizer*"))
            and (base := adapters.separate_base(adapter))
        ):
            return load_tokenizer(base, adapters.base_options(adapter, options))
        others = {key: value for key, value in options.items() if key != "revision"}
        settings = {"trust_remote_code": False, **others, **where, "use_fast": True}
        tokenizer = AutoTokenizer.from_pretrained(place, **settings)
        # transformers suspects other vocabularies too, which Mistral's pattern would spoil.
        if _has_suspect_regex(tokenizer) and "[INST]" in tokenizer.get_added_vocab():
            settings = {"fix_mistral_regex": True, **settings}
            tokenizer = AutoTokenizer.from_pretrained(place, **settings)
        return checked_tokenizer(tokenizer, name)


def _has_suspect_regex(tokenizer: PreTrainedTokenizerBase) -> bool:
    backend = getattr(tokenizer, "backend_tokenizer", None)
    return getattr(backend, "fix_mistral_regex", None) is False


def checked_tokenizer(tokenizer: PreTrainedTokenizerBase, name: str) -> PreTrainedTokenizerBase:
    """Return a tokenizer, unless it is empty or gives no character offsets."""
    if not getattr(tokenizer, "is_fast", False):
        raise ModelError(
            f"The tokenizer of {name} gives no character offsets, so pieces cannot be aligned to "
            "words. Use a fast tokenizer, or a model that has a tokenizer.json."
        )
    # With no tokenizer files in a folder, transformers builds an empty one without a word.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise ModelError(f"{name} has no tokenizer. Save one there, or name one with --tokenizer.")
    if _has_suspect_regex(tokenizer):
        note(
            f"transformers warns that the tokenizer of {name} has an incorrect regex pattern, and "
            "so gives wrong pieces. If it is Mistral's, load it with fix_mistral_regex=True and "
            "give it as the tokenizer."
        )
    return tokenizer
