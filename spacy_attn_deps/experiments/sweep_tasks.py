"""The part of a sweep that runs on a worker. Sentences come with the task, never from a file."""

import threading
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from ..about import SHARD_SENTENCES, __version__
from ..errors import ModelError
from ..formats.sentence import Sentence
from ..models.encoder import Encoder
from ..models.opening import describe_model, open_encoder
from ..models.pieces import cut_pieces
from ..models.reference import ModelRef
from ..models.request import passages_of
from ..scoring.passes import Plan, run_passes
from ..scoring.protocols import PROTOCOLS
from ..scoring.tally import Tally, read_all_heads

_lock = threading.Lock()  # a model and its tokenizer serve one task at a time
_loaded: dict[tuple["ModelSpec", int | None], Encoder] = {}
_identities: dict["ModelSpec", str] = {}


@dataclass(frozen=True)
class ModelSpec:
    """sweep: differs for each sweep, so that a lasting worker reads a changed model again."""

    name: str
    sweep: str
    gpu_id: int
    threads: int | None
    ref: ModelRef | None = field(default=None, compare=False)


def describe(spec: ModelSpec, precision: str = "float32") -> dict[str, Any]:
    with _lock:
        encoder = _encoder(spec, None)
        found = {"model_identity": _identity(spec), "device": encoder.module.device.type}
        used, notes = encoder.precision_for(precision)
        return {**describe_model(encoder), **found, "precision": used, "notes": notes}


def tally(
    spec: ModelSpec,
    identity: str,
    random_seed: int | None,
    sentences: Sequence[Sentence],
    start: int,
    show: Collection[int],
    plan: Plan | None = None,
) -> Tally:
    """A tally keeps the links of every sentence, so `start` and `show` change nothing."""
    with _lock:
        if _identity(spec) != identity:
            raise ModelError(
                f"Workers differ in their copy of {spec.name}, or of spacy-attn-deps. "
                "Give all of them the same."
            )
        encoder, plan = _encoder(spec, random_seed), plan or Plan()
        if encoder.precision_for(plan.precision)[0] != plan.precision:
            raise ModelError(
                f"Only some workers can run {spec.name} in {plan.precision}. Give all of them the "
                "same kind of CPU, or leave out --precision."
            )
        stream = read_all_heads(encoder, sentences, PROTOCOLS, SHARD_SENTENCES, plan.precision)
        passes = run_passes(
            lambda _: stream,
            [sentences],
            encoder.grid,
            plan,
            keep_links=random_seed is None,
            threads=torch.get_num_threads(),
        )
        return passes.scored[0]


def reads_as_version_1(spec: ModelSpec, sentences: Sequence[Sentence]) -> bool:
    """Whether none of the results that have been corrected since then would change."""
    with _lock:
        encoder = _encoder(spec, None)
        pieces = cut_pieces(encoder.tokenizer, passages_of(sentences))
    composed = all(unicodedata.is_normalized("NFC", w) for s in sentences for w in s.words)
    differs = encoder.causal or encoder.grid.is_hybrid or any(found.mended for found in pieces)
    return composed and not differs


def release_models() -> None:
    _loaded.clear()
    _identities.clear()


def _identity(spec: ModelSpec) -> str:
    encoder = _encoder(spec, None)
    if spec not in _identities:
        _identities[spec] = f"{encoder.identity}/{__version__}"
    return _identities[spec]


def _encoder(spec: ModelSpec, random_seed: int | None) -> Encoder:
    """One model stays loaded, with its random twin."""
    if spec.threads:
        torch.set_num_threads(spec.threads)
    if (spec, None) not in _loaded:
        release_models()
        _loaded[spec, None] = open_encoder(spec.ref or spec.name, spec.gpu_id)
    if random_seed is not None and (spec, random_seed) not in _loaded:
        _loaded[spec, random_seed] = _loaded[spec, None].randomised(random_seed)
    return _loaded[spec, random_seed]
