"""Finds the commit of the hub that a live model was loaded from, by comparing weights."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

import torch
from safetensors import safe_open
from transformers import PreTrainedModel
from transformers.modeling_utils import load_state_dict

from ...errors import ModelError
from .hub import cached_revision, cached_snapshots, weight_files

_SAMPLED_VALUES = 64


def commit_of(module: PreTrainedModel, *, for_tokenizer: bool) -> str | None:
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
