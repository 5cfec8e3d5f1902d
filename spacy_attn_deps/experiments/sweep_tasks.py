"""The part of a sweep that runs on a worker. Sentences come with the task, never from a file."""

import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ..about import __version__
from ..errors import ModelError
from ..formats.sentence import Sentence
from ..models.encoder import Encoder
from ..models.loading import choose_device
from ..scoring.tally import Tally, tally_shard
from .assemble import describe_model

_lock = threading.Lock()  # a model and its tokenizer serve one task at a time
_loaded: dict[tuple["ModelSpec", int | None], Encoder] = {}


@dataclass(frozen=True)
class ModelSpec:
    """sweep: differs for each sweep, so that a lasting worker reads a changed model again."""

    name: str
    sweep: str
    gpu_id: int
    threads: int | None


def describe(spec: ModelSpec) -> dict[str, Any]:
    with _lock:
        encoder = _encoder(spec, None)
        return {**describe_model(encoder), "model_identity": _identity(encoder)}


def tally(
    spec: ModelSpec,
    identity: str,
    random_seed: int | None,
    sentences: Sequence[Sentence],
    start: int,
    show: Collection[int],
) -> Tally:
    with _lock:
        if _identity(_encoder(spec, None)) != identity:
            raise ModelError(
                f"Workers differ in their copy of {spec.name}, or of spacy-attn-deps. "
                "Give all of them the same."
            )
        return tally_shard(_encoder(spec, random_seed), sentences, start=start, show=show)


def release_models() -> None:
    _loaded.clear()


def _identity(encoder: Encoder) -> str:
    return f"{encoder.identity}/{__version__}"


def _encoder(spec: ModelSpec, random_seed: int | None) -> Encoder:
    """One model stays loaded, with its random twin."""
    if spec.threads:
        torch.set_num_threads(spec.threads)
    if (spec, None) not in _loaded:
        release_models()
        _loaded[spec, None] = Encoder.load(spec.name, device=choose_device(spec.gpu_id))
    if random_seed is not None and (spec, random_seed) not in _loaded:
        _loaded[spec, random_seed] = _loaded[spec, None].randomised(random_seed)
    return _loaded[spec, random_seed]
