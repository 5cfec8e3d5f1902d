"""What spaCy does not tell a component: which pipeline runs it, and who wrote its settings.

spaCy tells a component its pipeline only when it builds it, but `add_pipe(source=...)` then
shares the one object between pipelines. And it merges a folder's settings with the caller's before
a factory sees them. It has no hook for either, so we look at the calls that are in progress.
"""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import FrameType
from typing import Any, Literal

from spacy.language import Language
from spacy.util import dict_to_dot, load_model_from_path

_LANGUAGE_FILE = Language.pipe.__code__.co_filename


@dataclass(frozen=True)
class Authorship:
    """Where a component's settings came from.

    built_from: a call such as `add_pipe`, a config that may be anyone's, or a saved folder.
    by_caller: the settings that are known to be the caller's, by their dotted names.
    """

    built_from: Literal["call", "config", "folder"]
    by_caller: Mapping[str, Any]


def authorship_of(name: str) -> Authorship:
    """For the component whose factory is running."""
    found, prefix = None, f"components.{name}."
    for frame in _frames():
        if frame.f_code is load_model_from_path.__code__:
            overrides = dict_to_dot(frame.f_locals["overrides"])
            ours = {k.removeprefix(prefix): v for k, v in overrides.items() if k.startswith(prefix)}
            return Authorship("folder", ours)
        if frame.f_code is Language.from_config.__code__:
            found = Authorship("config", {})
        elif frame.f_code is Language.add_pipe.__code__ and found is None:
            found = Authorship("call", dict_to_dot(frame.f_locals["config"]))
    return found or Authorship("call", {})


def calling_pipeline(component: object) -> Language | None:
    for frame in _frames():
        if frame.f_code.co_filename == _LANGUAGE_FILE:
            nlp = frame.f_locals.get("self")
            if isinstance(nlp, Language) and any(pipe is component for _, pipe in nlp.components):
                return nlp
    return None


def _frames() -> Iterator[FrameType]:
    frame = sys._getframe(1).f_back
    while frame is not None:
        yield frame
        frame = frame.f_back


def neighbours(nlp: Language, component: object) -> tuple[list[Any], list[str]]:
    """The enabled pipes before the component, and the factories of those after it."""
    earlier: list[Any] = []
    later: list[str] | None = None
    for name, pipe in nlp.components:
        if pipe is component:
            later = []
        elif name not in nlp.disabled and later is None:
            earlier.append(pipe)
        elif name not in nlp.disabled and later is not None:
            later.append(nlp.get_pipe_meta(name).factory)
    return earlier, later or []
