"""Saves a whole pipeline so that it can be shared: no absolute path, consent or credential.

The live pipeline keeps its real config. Only the copy that is saved is changed.
"""

import json
import os
import shlex
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import srsly
from spacy.language import Language
from spacy_transformers import Transformer
from thinc.api import Config

from ..models.naming import public_name
from ..output.command import CommandLine
from ..output.credit import Credit, give_credit
from ..output.folders import check_folder
from ..output.ledger import COMPONENT
from ..output.records import seen_from, shareable
from .consent import without_consent
from .patches import hiding_path, patch_saving
from .source import model_of

_CONFIG, _META = "config.cfg", "meta.json"
_FOR_TRAINING = ("corpora", "initialize")


def save_shareably(nlp: Language) -> None:
    """Make this pipeline's own `to_disk` and `to_bytes` save it so that it can be shared."""
    patch_saving(nlp, pipeline_to_disk, _pipeline_to_bytes)


def _credit_components(nlp: Language) -> None:
    for _, pipe in nlp.components:
        if isinstance(credit := getattr(pipe, "credit", None), Credit):
            give_credit(nlp, credit)


def pipeline_to_disk(
    nlp: Language, path: str | Path, *, exclude: Iterable[str] = (), bound_for: Path | None = None
) -> None:
    """Write the pipeline's folder. bound_for: where its files will be moved to."""
    folder, exclude = Path(path), list(exclude)
    for name, pipe in nlp.components:  # a refusal must come before spaCy has replaced its own files
        if hasattr(pipe, "settings_to_share") and name not in exclude:
            check_folder(folder / name, COMPONENT)
    _credit_components(nlp)
    start, upstream = bound_for or folder, _transformer_pipes(nlp, exclude)
    type(nlp).to_disk(nlp, folder, exclude=[*exclude, *upstream, "config"])
    for name, pipe in upstream.items():
        with hiding_path(model_of(pipe)):
            pipe.to_disk(folder / name, exclude=["vocab"])
    if "config" not in exclude:
        _shared_config(nlp, partial(seen_from, start)).to_disk(folder / _CONFIG)
    if "meta" not in exclude:
        srsly.write_json(folder / _META, shareable(_meta((folder / _META).read_bytes()), start))


def _pipeline_to_bytes(nlp: Language, *, exclude: Iterable[str] = ()) -> bytes:
    """Serialise the pipeline. Bytes lie in no folder, so each path becomes a bare name."""
    exclude = list(exclude)
    _credit_components(nlp)
    upstream = _transformer_pipes(nlp, exclude)
    parts = srsly.msgpack_loads(type(nlp).to_bytes(nlp, exclude=[*exclude, *upstream]))
    for name, pipe in upstream.items():
        with hiding_path(model_of(pipe)):
            parts[name] = pipe.to_bytes(exclude=["vocab"])
    if _CONFIG in parts:
        parts[_CONFIG] = _shared_config(nlp, public_name).to_bytes()
    if _META in parts:
        parts[_META] = json.dumps(_respelled(_meta(parts[_META]), public_name))
    return bytes(srsly.msgpack_dumps(parts))


def _meta(saved: str | bytes) -> Any:
    """The meta that spaCy has saved, with the command of its fit known as a command again."""
    meta = json.loads(saved)
    match meta:
        case {"fit": {"manifest": {"command": str(command)} as manifest}}:
            manifest["command"] = CommandLine(command)
    return meta


def _shared_config(nlp: Language, spell: Callable[[str], str]) -> Config:
    """The config to save. spell: writes a path as the saved pipeline may hold it."""
    config, upstream = nlp.config.copy(), _transformer_pipes(nlp, [])
    needed_to_load = [config["nlp"]]
    for name, pipe in nlp.components:
        settings = config["components"][name]
        if hasattr(pipe, "settings_to_share"):
            shared = pipe.settings_to_share(spell)
            model = settings["model"] if isinstance(settings["model"], dict) else None
            model = model or nlp.config.interpolate()["components"][name]["model"]
            settings.update(shared, model={**model, **shared["model"]})
        elif name in upstream and isinstance(settings["model"], dict):
            label = public_name(str(upstream[name].model.attrs["name"]))
            settings["model"] = {**without_consent(settings["model"]), "name": label}
        needed_to_load.append(settings)
    # Another library's component may open its path at load, and would not know ours.
    paths, in_use = config.get("paths", {}), str(needed_to_load)
    paths.update(_respelled({k: v for k, v in paths.items() if f"paths.{k}" not in in_use}, spell))
    config.update({key: _respelled(config[key], spell) for key in _FOR_TRAINING if key in config})
    return config


def _respelled(data: Any, spell: Callable[[str], str]) -> Any:
    """A copy with each absolute path as `spell` gives it, also where other text quotes it."""
    paths = {text for text in _strings(data) if os.path.isabs(text) and Path(text).name}
    text = json.dumps(data)
    for path in sorted(paths, key=len, reverse=True):
        text = text.replace(json.dumps(path)[1:-1], json.dumps(spell(path))[1:-1])
    return json.loads(text)


def _strings(data: object) -> Iterator[str]:
    if isinstance(data, CommandLine):
        yield from shlex.split(data)
    elif isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for part in data.values() if isinstance(data, dict) else data:
            yield from _strings(part)


def _transformer_pipes(nlp: Language, exclude: list[str]) -> dict[str, Transformer]:
    """The `transformer` pipes that have loaded their models, by name."""
    pipes = {name: pipe for name, pipe in nlp.components if isinstance(pipe, Transformer)}
    loaded = {name: pipe for name, pipe in pipes.items() if model_of(pipe).transformer is not None}
    return {name: pipe for name, pipe in loaded.items() if name not in exclude}
