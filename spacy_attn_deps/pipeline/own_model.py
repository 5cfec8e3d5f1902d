"""Finds, loads and saves the transformer that a component runs itself."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from spacy_transformers import TransformerModel
from thinc.api import get_torch_default_device

from ..about import DEFAULT_MODEL, MULTILINGUAL_MODEL
from ..errors import AttnDepsError, ModelError
from ..models.encoder import Encoder
from ..models.loading.hub import cached_revision
from ..models.naming import is_folder_name, public_name
from ..models.reference import bytes_in
from ..models.resolve import find_live
from ..output.records import found_from
from .consent import TRUST, has_consent, how_to_consent, without_consent
from .patches import options_of, overrides_of, settings_origin
from .settings import SourceSettings

_FOLDER = "transformer"
_KEPT_WHEN_SAVED = (TRUST, "attn_implementation")
_CREDENTIALS = ("token", "use_auth_token", "proxies")
_PATH_KEYS = ("_file", "_path", "_dir")
_RELATIVE_SINCE = 3  # the first version of a saved component whose paths start at its pipeline


@dataclass(frozen=True)
class SavedModel:
    """What a saved component's state says of its own transformer.

    transformer: its name, if it was saved too. weights_hash: what it must be, if it was not.
    commits: of the hub, by repository.
    """

    transformer: str | None = None
    weights_hash: str | None = None
    commits: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def from_json(cls, state: Mapping[str, Any]) -> "SavedModel":
        return cls(state["transformer"], state.get("weights_hash"), dict(state.get("commits", {})))

    def to_json(self) -> dict[str, object]:
        state: dict[str, object] = {"commits": self.commits, "transformer": self.transformer}
        return {**state, "weights_hash": self.weights_hash} if self.weights_hash else state


class OwnModel:
    """The model that a component's settings name, which is loaded only when it is needed.

    weights_hash: what the weights must be, where a run or a saved state says so.
    """

    def __init__(self, component: str, settings: SourceSettings) -> None:
        block = settings.model
        if not isinstance(block, TransformerModel):
            raise AttnDepsError("model must be a spacy-transformers.TransformerModel.v3.")
        self.component, self.name = component, str(block.attrs["name"])
        self.tokenizer, self.weights_hash = settings.tokenizer, settings.weights_hash
        given = {"revision": settings.revision, TRUST: settings.trust_remote_code}
        options, self.tokenizer_options = options_of(block)
        self.options = {**options, **{key: value for key, value in given.items() if value}}
        self.device, self.max_memory = get_torch_default_device(), bytes_in(settings.max_memory)
        self.loaded: Encoder | None = None
        self._commits: dict[str, str] = {}  # of the hub, by repository, as a saved state has them
        self._working_folder = os.getcwd()
        self._origin, self._has_consent = settings_origin(), has_consent({})
        # A folder's settings are never trusted, and a config's only until a saved state is loaded.
        self._trusts_settings = self._origin.built_from != "folder"

    def encoder(self) -> Encoder:
        """The model, which the first call loads."""
        if self.loaded is None:
            self.loaded = self._find()
        return self.loaded

    def use(self, encoder: Encoder) -> None:
        """Take a model that is loaded already."""
        self.loaded, self.device = encoder, encoder.device

    def move_to(self, device: torch.device) -> None:
        """Run on this device from now on. A live model stays where its owner put it."""
        self.device = device
        if self.loaded is not None:
            self.loaded.move_to(device)

    def save(self, folder: Path, *, weights: bool) -> SavedModel:
        """Write the transformer, or else only give the state by which it is found and checked."""
        encoder = self.encoder()
        name = public_name(encoder.name)
        found = {**self._commits, name: encoder.revision}
        if self.tokenizer and self.tokenizer not in found:
            options, tokenizer_options = self._allowed_options()
            where = {"cache_dir": options.get("cache_dir"), **tokenizer_options}
            found[self.tokenizer] = cached_revision(self.tokenizer, where)
        commits = {repository: commit for repository, commit in found.items() if commit}
        if not weights:
            return SavedModel(weights_hash=encoder.hashes.weights, commits=commits)
        encoder.save(folder / _FOLDER)
        for file in ("config.json", "tokenizer_config.json"):
            _forget_paths(folder / _FOLDER / file)
        return SavedModel(name, commits=commits)

    def restore(self, folder: Path, saved: SavedModel, version: int, *, weights: bool) -> None:
        """Load a saved state, and the transformer if that was saved with it."""
        if self._origin.built_from == "folder":
            overrides = overrides_of(self.component)
            self._origin = replace(self._origin, by_caller={**self._origin.by_caller, **overrides})
            self._has_consent = self._has_consent or has_consent(overrides)
        if self._origin.built_from != "call":
            self._trusts_settings = False
            if version >= _RELATIVE_SINCE:
                self._find_paths_from(folder.parent)
        self.weights_hash = saved.weights_hash or self.weights_hash
        self._commits = dict(saved.commits)
        if saved.transformer is not None and weights:
            encoder = self._load_saved(folder / _FOLDER, saved.transformer)
            self._refuse_another(encoder, version)
            self.name, self.loaded = saved.transformer, encoder
            return
        if self._origin.built_from == "folder" and "revision" in self._origin.by_caller:
            self._commits.pop(self.name, None)
        if self.loaded and saved.weights_hash and self.loaded.hashes.weights != saved.weights_hash:
            self.loaded = None

    def settings_to_share(self, spell: Callable[[str], str]) -> dict[str, Any]:
        """The model's settings for a saved config, with no consent and no credential.

        spell: writes a path as the saved pipeline may hold it.
        """

        def shared(name: str | None) -> str | None:
            path = os.path.join(self._working_folder, name or "")
            return spell(path) if name and (os.path.isabs(name) or os.path.exists(path)) else name

        def shared_options(options: Mapping[str, Any]) -> dict[str, Any]:
            kept = {k: v for k, v in without_consent(options).items() if k not in _CREDENTIALS}
            return {k: shared(v) if _is_path(k, v) else v for k, v in kept.items()}

        options = shared_options(self.options)
        return {
            TRUST: False,
            "tokenizer": shared(self.tokenizer),
            "revision": options.pop("revision", None),
            "model": {
                "name": shared(self.name),
                "tokenizer_config": shared_options(self.tokenizer_options),
                "transformer_config": options,
            },
        }

    @torch.inference_mode(False)  # weights that are made in that mode cannot be watched for changes
    def _find(self) -> Encoder:
        """Load it by name, and check its weights where their hash is known."""
        if self.weights_hash and (live := find_live(self.name, self.weights_hash)):
            return live
        fix = (
            "A small parser needs the very model that it was fitted on: restore that, or fit "
            "again. If it was a live model that has since changed or gone, evaluate it again, or "
            "save it and give run.config(model=FOLDER)."
        )
        with self._advising(fix if self.weights_hash else ""):
            encoder = self._load_by_name(self.device)
        if self.weights_hash and self.weights_hash != encoder.hashes.weights:
            raise ModelError(
                f"The weights of {self.name} are not those that {self.component!r} was set up "
                f"for. {fix}"
            )
        return encoder

    @torch.inference_mode(False)
    def _load_saved(self, folder: Path, name: str) -> Encoder:
        options, tokenizer_options = self._allowed_options()
        with self._advising(""):
            encoder = Encoder.load(
                folder,
                device=self.device,
                model_options={k: v for k, v in options.items() if k in _KEPT_WHEN_SAVED},
                tokenizer_options={k: v for k, v in tokenizer_options.items() if k == TRUST},
                max_memory=self.max_memory,
            )
        encoder.name, encoder.revision = name, self._commits.get(name)
        return encoder

    @torch.inference_mode(False)
    def _load_by_name(self, device: torch.device) -> Encoder:
        options, tokenizer_options = self._allowed_options()
        if (commit := self._commits.get(self.name)) and not is_folder_name(self.name):
            options["revision"] = commit
        if self.tokenizer and (commit := self._commits.get(self.tokenizer)):
            tokenizer_options["revision"] = commit
        return Encoder.load(
            self.name,
            device=device,
            tokenizer_options=tokenizer_options,
            model_options=options,
            tokenizer=self.tokenizer,
            max_memory=self.max_memory,
        )

    def _allowed_options(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The options of the model and the tokenizer, which run code only if the caller said so."""
        if self._trusts_settings:
            return dict(self.options), dict(self.tokenizer_options)
        if self._has_consent:
            return {**self.options, TRUST: True}, dict(self.tokenizer_options)
        return without_consent(self.options), without_consent(self.tokenizer_options)

    def _find_paths_from(self, pipeline: Path) -> None:
        """Resolve the relative paths of a saved config, which start at the pipeline's folder."""

        def found(setting: str, name: str) -> str:
            is_relative = name.startswith((".", "~")) and setting not in self._origin.by_caller
            path = found_from(pipeline, name) if is_relative else name
            is_only_here = not os.path.exists(path) and os.path.exists(name)
            return name if is_only_here and self._origin.built_from == "config" else path

        self.name = found("model.name", self.name)
        self.tokenizer = self.tokenizer and found("tokenizer", self.tokenizer)
        sections = {"transformer_config": self.options, "tokenizer_config": self.tokenizer_options}
        for section, options in sections.items():
            for key in [key for key, value in options.items() if _is_path(key, value)]:
                options[key] = found(f"model.{section}.{key}", options[key])

    def _refuse_another(self, saved: Encoder, version: int) -> None:
        """Refuse settings that ask for another model, since the saved one would stay."""
        given, is_stored = self._origin.by_caller, self._origin.built_from == "folder"
        is_named = "model.name" in given
        # Earlier versions could write the default name beside the model that they had loaded.
        is_default = self.name in (DEFAULT_MODEL, MULTILINGUAL_MODEL)
        is_unnamed = is_default and not (is_stored and version >= _RELATIVE_SINCE)
        if self.name == saved.name or (is_unnamed and not is_named):
            differs = False
        elif os.path.isdir(self.name) and (is_named or public_name(self.name) != saved.name):
            differs = self._load_by_name(torch.device("cpu")).hashes != saved.hashes
        else:
            differs = public_name(self.name) != saved.name
        asked = [self.name] if differs else []
        if is_stored:
            changed = (key for key in ("revision", "tokenizer") if given.get(key))
            asked += [f"the {key} {given[key]}" for key in changed if given[key] != saved.revision]
        if asked:
            raise ModelError(
                f"{self.component!r} was saved with {saved.name}, not {' and '.join(asked)}. "
                "Build a new pipeline to change the model."
            )

    @contextmanager
    def _advising(self, fix: str) -> Iterator[None]:
        """Add advice to an error in loading the model."""
        try:
            yield
        except ModelError as error:
            if TRUST in str(error) and self._origin.built_from != "call":
                fix = how_to_consent(self.component)
            raise ModelError(f"{error} {fix}".strip()) from error.__cause__


def _is_path(key: str, value: object) -> bool:
    return key.endswith(_PATH_KEYS) and isinstance(value, str)


def _forget_paths(file: Path) -> None:
    """Remove the absolute paths that transformers has written into a saved JSON file."""

    def pathless(part: dict[str, Any]) -> dict[str, Any]:
        return {k: v for k, v in part.items() if not (_is_path(k, v) and os.path.isabs(v))}

    text = file.read_text(encoding="utf-8")
    if (cleaned := json.loads(text, object_hook=pathless)) != json.loads(text):
        file.write_text(json.dumps(cleaned, indent=2), encoding="utf-8")
