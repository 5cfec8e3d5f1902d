"""From whatever a user gives as a model to an Encoder."""

from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from ..errors import ModelError
from .adapters import merged_copy
from .borrowing import unwrap
from .commits import commit_of
from .devices import choose_device
from .encoder import Encoder, open_tokenizer
from .hub import cached_revision
from .identity import weights_hash
from .reference import ModelRef, tokenizer_name

# The tokenizer of each live model that was lent, for as long as its owner keeps the model.
_lent: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()


def open_encoder(ref: ModelRef) -> Encoder:
    """A live model stays on its own device."""
    if isinstance(ref.source, Encoder):
        return ref.source
    options = options_of(ref)
    if not ref.is_live:
        device = choose_device(ref.gpu_id)
        encoder = Encoder.load(
            ref.source, device=device, model_options=options, tokenizer=ref.tokenizer
        )
        if ref.name != encoder.name:
            encoder.origin["source"], encoder.name = encoder.name, ref.name
        return encoder
    whole = unwrap(ref.source, ref.name)
    revision = ref.revision or commit_of(whole, for_tokenizer=ref.tokenizer is None)
    tokenizer = live_tokenizer(replace(ref, revision=revision), whole)
    encoder = _borrow(ref.name, whole.base_model, tokenizer)
    encoder.revision = revision and (
        cached_revision(whole.name_or_path, {"revision": revision}) or revision
    )
    encoder.origin.update(
        tokenizer=tokenizer_name(encoder.tokenizer), trust_remote_code=ref.trust_remote_code
    )
    _lent[encoder.module] = encoder.tokenizer
    return encoder


def frozen(ref: ModelRef) -> ModelRef:
    """For a result that keeps its model: a copy of a live one, whose owner may train it further."""
    if not ref.is_live:
        return ref
    lent = open_encoder(ref)
    copied = Encoder(lent.name, merged_copy(lent.module), lent.tokenizer, lent.revision)
    return replace(ref, source=copied)


def options_of(ref: ModelRef) -> dict[str, Any]:
    return {"revision": ref.revision, "trust_remote_code": ref.trust_remote_code}


def live_tokenizer(ref: ModelRef, whole: Any) -> Any:
    if ref.tokenizer is None and not whole.name_or_path:
        raise ModelError("This model was not loaded by name. Give its tokenizer as tokenizer=.")
    return open_tokenizer(whole.name_or_path, ref.tokenizer, options_of(ref), {})


def find_lent(name: str, weights: str) -> Encoder | None:
    """The live model that a run was made with, if it still exists and has these weights."""
    for module, tokenizer in list(_lent.items()):
        if weights_hash(module) == weights:
            return _borrow(name, module, tokenizer)
    return None


def describe_model(encoder: Encoder) -> dict[str, Any]:
    """What a run's manifest says of its model."""
    grid = encoder.grid
    return {
        "model": encoder.name,
        "revision": encoder.revision,
        **encoder.origin,
        "start_token": encoder.start_token,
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


def _borrow(name: str, module: Any, tokenizer: Any) -> Encoder:
    encoder = Encoder(name, module, tokenizer)
    encoder.origin["live"] = True
    return encoder
