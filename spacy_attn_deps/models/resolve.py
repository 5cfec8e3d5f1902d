"""Turns whatever a user gives as a model into an Encoder."""

from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ..errors import ModelError
from .devices import choose_device
from .encoder import Encoder
from .identity import weights_hash
from .loading.adapters import merged_copy, unwrap
from .loading.commits import commit_of
from .loading.hub import cached_revision
from .loading.tokenizers import open_tokenizer
from .memory import Budget
from .parts import without_head
from .reference import ModelRef, bytes_in, tokenizer_name
from .running.engine import InferenceEngine

# The tokenizer of each live model that was read, for as long as its owner keeps the model.
_live_tokenizers: WeakKeyDictionary[PreTrainedModel, PreTrainedTokenizerBase] = WeakKeyDictionary()


def open_encoder(ref: ModelRef) -> Encoder:
    """The Encoder of a model. A named model is loaded, and a live one is used as it is."""
    return _open(ref).starting_with(ref.start_token)


def _open(ref: ModelRef) -> Encoder:
    if isinstance(ref.source, Encoder):
        return ref.source
    options = options_of(ref)
    if not ref.is_live:
        device = choose_device(ref.gpu_id)
        encoder = Encoder.load(
            ref.source,
            device=device,
            model_options=options,
            tokenizer=ref.tokenizer,
            max_memory=ref.max_memory,
        )
        if ref.name != encoder.name:
            encoder.origin["source"], encoder.name = encoder.name, ref.name
        return encoder
    whole = unwrap(ref.source, ref.name)
    revision = ref.revision or commit_of(whole, for_tokenizer=ref.tokenizer is None)
    tokenizer = _live_tokenizer(replace(ref, revision=revision), whole)
    encoder = _live_encoder(ref.name, without_head(whole), tokenizer)
    encoder.max_memory = bytes_in(ref.max_memory)
    encoder.revision = revision and (
        cached_revision(whole.name_or_path or "", {"revision": revision}) or revision
    )
    encoder.origin.update(
        tokenizer=tokenizer_name(encoder.tokenizer), trust_remote_code=ref.trust_remote_code
    )
    _live_tokenizers[encoder.module] = encoder.tokenizer
    return encoder


def frozen(ref: ModelRef) -> ModelRef:
    """A model for a result to keep: a copy of a live one, whose owner may train it further."""
    if not ref.is_live:
        return ref
    live = open_encoder(ref)
    module, budget = merged_copy(live.module), Budget.on(live.device, live.max_memory)
    if live.quantisation or module.device.type != "cpu":
        engine = InferenceEngine(module)
    else:
        engine = InferenceEngine.place(live.name, module, budget, files_may_change=False)
    copied = Encoder(live.name, engine, live.tokenizer, live.revision)
    return replace(ref, source=copied)


def options_of(ref: ModelRef) -> dict[str, Any]:
    return {"revision": ref.revision, "trust_remote_code": ref.trust_remote_code}


def _live_tokenizer(ref: ModelRef, whole: PreTrainedModel) -> PreTrainedTokenizerBase:
    if ref.tokenizer is None and not whole.name_or_path:
        raise ModelError("This model was not loaded by name. Give its tokenizer as tokenizer=.")
    return open_tokenizer(whole.name_or_path or "", ref.tokenizer, options_of(ref), {})


def find_live(name: str, weights: str) -> Encoder | None:
    """The live model that a run was made with, if it still exists and has these weights."""
    for module, tokenizer in list(_live_tokenizers.items()):
        if weights_hash(module) == weights:
            return _live_encoder(name, module, tokenizer)
    return None


def describe_model(encoder: Encoder) -> dict[str, Any]:
    """What a run's manifest says of its model."""
    grid = encoder.grid
    return {
        "model": encoder.name,
        "revision": encoder.revision,
        **encoder.origin,
        **({"quantisation": encoder.quantisation} if encoder.quantisation else {}),
        "start_token": encoder.start_token,
        "special_tokens": encoder.special_tokens,
        "model_hash": encoder.fingerprint,
        "weights_hash": weights_hash(encoder.module),
        "architecture": {
            "type": encoder.module.config.model_type,
            "layers": grid.layers,
            "heads": grid.heads,
            "width": encoder.width,
            "causal": encoder.causal,
            **({"attention_layers": list(grid.numbers)} if grid.is_hybrid else {}),
        },
    }


def _live_encoder(
    name: str, module: PreTrainedModel, tokenizer: PreTrainedTokenizerBase
) -> Encoder:
    encoder = Encoder(name, InferenceEngine(module), tokenizer)
    encoder.origin["live"] = True
    return encoder
