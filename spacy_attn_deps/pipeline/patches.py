"""Everything that the components do to spaCy beyond its API, each with its reason.

tests/pipeline/test_patches.py checks each reason against the installed release. The patch of a
`transformer` pipe's `predict` is with those of the other libraries, in `models/patches.py`.
"""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path
from types import FrameType, MappingProxyType
from typing import Any, Literal

import spacy
from spacy.language import Language
from spacy.util import dict_to_dot, load_model, load_model_from_path
from spacy_transformers import TransformerModel

from ..models.naming import public_name

_LOADING = {function.__code__ for function in (spacy.load, load_model, load_model_from_path)}
_ADDING = {
    method.__code__ for method in (Language.add_pipe, Language.replace_pipe, Language.create_pipe)
}
_overrides: ContextVar[Mapping[str, object]] = ContextVar("overrides", default=MappingProxyType({}))


# Reading the call stack


@dataclass(frozen=True)
class SettingsOrigin:
    """Where a component's settings came from, which decides how far they are trusted.

    built_from: a call such as `add_pipe`, a config that may be anyone's, or a saved folder.
    by_caller: the settings that are known to be the caller's, by their dotted names.
    """

    built_from: Literal["call", "config", "folder"]
    by_caller: Mapping[str, object] = field(default_factory=dict)


def settings_origin() -> SettingsOrigin:
    """Tell where the settings of the component whose factory is running came from.

    spaCy calls a factory in the same way for `add_pipe` as for a stranger's folder, so this looks
    at which of spaCy's public functions are running. Any way that it does not know is given the
    least trust, that of a folder.
    """
    frames = list(_frames())
    running = {frame.f_code for frame in frames}
    if running & _LOADING:
        return SettingsOrigin("folder")
    if Language.from_config.__code__ in running:
        return SettingsOrigin("config")
    for frame, caller in pairwise(frames):
        if frame.f_code in _ADDING and not _is_in_spacy(caller):
            return SettingsOrigin("call", _settings_given_to_add_pipe(frames))
    return SettingsOrigin("folder")


def _settings_given_to_add_pipe(frames: list[FrameType]) -> dict[str, object]:
    """Its `config` argument, which tells a named model from the default. No trust rests on it."""
    calls = (frame for frame in frames if frame.f_code is Language.add_pipe.__code__)
    return next((dict_to_dot(frame.f_locals.get("config", {})) for frame in calls), {})


def calling_pipeline(component: object) -> Language | None:
    """Find the pipeline that holds this component and is now calling it, if there is one.

    spaCy gives a component its pipeline only when it builds it, but `add_pipe(source=...)` then
    shares the one object between pipelines, and tells it nothing but its name.
    """
    for frame in _frames():
        nlp = frame.f_locals.get("self") if _is_in_spacy(frame) else None
        if isinstance(nlp, Language) and any(pipe is component for _, pipe in nlp.components):
            return nlp
    return None


def _frames() -> Iterator[FrameType]:
    """The call stack above the function that asks, from the inside out."""
    frame = sys._getframe(1).f_back
    while frame is not None:
        yield frame
        frame = frame.f_back


def _is_in_spacy(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).partition(".")[0] == "spacy"


# Replacing a pipeline's methods. Its class, and so every other pipeline, is left alone.


def patch_saving(
    nlp: Language, to_disk: Callable[..., None], to_bytes: Callable[..., bytes]
) -> None:
    """Make `nlp.to_disk` and `nlp.to_bytes` call these functions, with the pipeline first.

    spaCy saves its live config and meta as they are, and asks no component. Those hold paths,
    tokens for the hub and consent to run code, none of which may be shared.
    """
    vars(nlp).setdefault("to_disk", partial(to_disk, nlp))
    vars(nlp).setdefault("to_bytes", partial(to_bytes, nlp))


def patch_loading(nlp: Language) -> None:
    """Make `nlp.from_disk` keep its overrides at hand, for `overrides_of`.

    `spacy.load` merges the caller's `config` into the folder's before a factory sees either. It
    then gives the caller's part to `nlp.from_disk`, which does not pass it on to the components.
    """
    vars(nlp).setdefault("from_disk", partial(_from_disk, nlp))


def _from_disk(nlp: Language, path: str | Path, **options: Any) -> Language:
    earlier = _overrides.set(dict_to_dot(options.get("overrides", {})))
    try:
        return type(nlp).from_disk(nlp, path, **options)
    finally:
        _overrides.reset(earlier)


def overrides_of(component: str) -> dict[str, object]:
    """The settings that the caller of `spacy.load` gave for a component that is being loaded."""
    prefix, overrides = f"components.{component}.", _overrides.get()
    return {key.removeprefix(prefix): overrides[key] for key in overrides if key.startswith(prefix)}


# The insides of spacy-transformers


def options_of(model: TransformerModel) -> tuple[dict[str, Any], dict[str, Any]]:
    """A model block's `transformer_config` and `tokenizer_config`.

    spacy-transformers keeps them in private attributes, and has no other way to ask for them.
    """
    return dict(model._init_transformer_config), dict(model._init_tokenizer_config)


@contextmanager
def hiding_path(model: TransformerModel) -> Iterator[None]:
    """Hide the path of a `transformer` pipe's model, which the pipe would save in two places."""
    config = model.transformer.config
    name, path = model.attrs["name"], config.name_or_path
    model.attrs["name"], config.name_or_path = public_name(str(name)), public_name(path)
    try:
        yield
    finally:
        model.attrs["name"], config.name_or_path = name, path
