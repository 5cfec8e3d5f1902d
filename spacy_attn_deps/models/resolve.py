"""From whatever a user gives as a model to an Encoder."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import torch
from safetensors import safe_open
from transformers import PreTrainedModel, PreTrainedTokenizerBase
from transformers.modeling_utils import load_state_dict

from ..errors import ModelError
from .adapters import merged_copy
from .borrowing import unwrap
from .devices import choose_device
from .encoder import Encoder, open_tokenizer
from .hub import cached_revision, cached_snapshots, weight_files
from .identity import weights_hash
from .memory import Budget
from .reference import ModelRef, bytes_in, tokenizer_name
from .runner import Runner
from .soundness import without_head

_SAMPLED_VALUES = 64

# The tokenizer of each live model that was lent, for as long as its owner keeps the model.
_lent: WeakKeyDictionary[PreTrainedModel, PreTrainedTokenizerBase] = WeakKeyDictionary()


def open_encoder(ref: ModelRef) -> Encoder:
    """The Encoder of a model, which is loaded if it is named and borrowed if it is live."""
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
    revision = ref.revision or _commit_of(whole, for_tokenizer=ref.tokenizer is None)
    tokenizer = _live_tokenizer(replace(ref, revision=revision), whole)
    encoder = _borrow(ref.name, without_head(whole), tokenizer)
    encoder.max_memory = bytes_in(ref.max_memory)
    encoder.revision = revision and (
        cached_revision(whole.name_or_path or "", {"revision": revision}) or revision
    )
    encoder.origin.update(
        tokenizer=tokenizer_name(encoder.tokenizer), trust_remote_code=ref.trust_remote_code
    )
    _lent[encoder.module] = encoder.tokenizer
    return encoder


def frozen(ref: ModelRef) -> ModelRef:
    """A model for a result to keep: a copy of a live one, whose owner may train it further."""
    if not ref.is_live:
        return ref
    lent = open_encoder(ref)
    module, budget = merged_copy(lent.module), Budget.on(lent.device, lent.max_memory)
    if lent.quantisation or module.device.type != "cpu":
        runner = Runner(module)
    else:
        runner = Runner.placing(lent.name, module, budget, from_checkpoint=False)
    copied = Encoder(lent.name, runner, lent.tokenizer, lent.revision)
    return replace(ref, source=copied)


def options_of(ref: ModelRef) -> dict[str, Any]:
    return {"revision": ref.revision, "trust_remote_code": ref.trust_remote_code}


def _live_tokenizer(ref: ModelRef, whole: PreTrainedModel) -> PreTrainedTokenizerBase:
    if ref.tokenizer is None and not whole.name_or_path:
        raise ModelError("This model was not loaded by name. Give its tokenizer as tokenizer=.")
    return open_tokenizer(whole.name_or_path or "", ref.tokenizer, options_of(ref), {})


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
        **({"quantisation": encoder.quantisation} if encoder.quantisation else {}),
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


def _borrow(name: str, module: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> Encoder:
    encoder = Encoder(name, Runner(module), tokenizer)
    encoder.origin["live"] = True
    return encoder


def _commit_of(module: PreTrainedModel, *, for_tokenizer: bool) -> str | None:
    """The commit that a live model was loaded from, of which transformers keeps no record.

    It is the cached one whose weights are nearest, since the owner may have trained the model.
    for_tokenizer: the commit will decide the tokenizer, so that must not be in doubt.
    """
    name = module.name_or_path or ""
    snapshots = [folder for folder in cached_snapshots(name) if weight_files(folder)]
    if len(snapshots) < 2:
        return snapshots[0].name if snapshots else cached_revision(name, {})
    live = {
        _label(key, weights): _sample(weights)
        for key, weights in module.named_parameters()
        if not weights.is_meta
    }
    distances = {folder: _distance(live, folder) for folder in snapshots}
    nearest = [folder for folder in snapshots if distances[folder] == min(distances.values())]
    tokenizers = [file for folder in nearest if (file := folder / "tokenizer.json").exists()]
    if for_tokenizer and len({file.read_bytes() for file in tokenizers}) > 1:
        raise ModelError(
            f"This model may be any of {len(nearest)} commits of {name}, whose tokenizers differ: "
            f"{', '.join(folder.name for folder in nearest)}. Give revision= or tokenizer=."
        )
    commits = [folder.name for folder in nearest]
    return main if (main := cached_revision(name, {})) in commits else commits[0]


def _distance(live: dict[str, torch.Tensor], snapshot: Path) -> float:
    stored = {_label(key, weights): _sample(weights) for key, weights in _stored(snapshot)}
    gaps = [
        (stored[label].to(sample.dtype).float() - sample.float()).abs().mean().item()
        for label, sample in live.items()
        if label in stored
    ]
    gaps = [gap for gap in gaps if math.isfinite(gap)]
    return sum(gaps) / len(gaps) if gaps else math.inf


def _stored(snapshot: Path) -> Iterator[tuple[str, torch.Tensor]]:
    for file in weight_files(snapshot):
        if file.suffix == ".bin":
            yield from load_state_dict(str(file)).items()
        else:
            with safe_open(file, "pt") as opened:
                yield from ((key, opened.get_tensor(key)) for key in opened.offset_keys())


def _label(key: str, weights: torch.Tensor) -> str:
    """A weight's name without the prefixes that a task head or an adapter adds, and its shape."""
    tail = re.search(r"\b[0-9]+\..*|[^.]*\.?[^.]*$", key.replace(".base_layer", ""))
    return f"{tail[0] if tail else key} {tuple(weights.shape)}"


def _sample(weights: torch.Tensor) -> torch.Tensor:
    return weights.detach().flatten()[:: weights.numel() // _SAMPLED_VALUES | 1].cpu().clone()
