"""What spaCy does not tell a component: which pipeline runs it, and who wrote its settings.

spaCy tells a component its pipeline only when it builds it, but `add_pipe(source=...)` then
shares the one object between pipelines. And it merges a folder's settings with the caller's before
a factory sees them. It has no hook for either, so this module alone looks at the call stack.
"""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import FrameType
from typing import Literal

from spacy.language import Language
from spacy.util import dict_to_dot, load_model_from_path

_LANGUAGE_FILE = Language.pipe.__code__.co_filename
_Pipes = list[tuple[str, object]]


@dataclass(frozen=True)
class Authorship:
    """Where a component's settings came from.

    built_from: a call such as `add_pipe`, a config that may be anyone's, or a saved folder.
    by_caller: the settings that are known to be the caller's, by their dotted names.
    """

    built_from: Literal["call", "config", "folder"]
    by_caller: Mapping[str, object]


def authorship_of(name: str) -> Authorship:
    """Who wrote the settings of the component whose factory is running."""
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


class Host:
    """A component's place: its name, its pipeline, and the pipes around it.

    joined: the pipeline that it last joined.
    """

    def __init__(self, nlp: Language, name: str) -> None:
        self.joined, self.name = nlp, name
        self.component: object = None
        self._is_shared = False

    @property
    def nlp(self) -> Language:
        """The pipeline that is calling. The stack is walked only if several have the component."""
        return (self._is_shared and self._caller()) or self.joined

    def join(self, name: str) -> None:
        """Note the pipeline that is adding or renaming the component."""
        nlp = self._caller() or self.joined
        self._is_shared = self._is_shared or nlp is not self.joined
        self.joined, self.name = nlp, name

    def earlier_pipes(self) -> list[object]:
        """The enabled pipes that run before the component."""
        return [pipe for _, pipe in self._neighbours(self.nlp)[0]]

    def later_factories(self) -> set[str]:
        """The factories of the enabled pipes that run after it."""
        nlp = self.nlp
        return {nlp.get_pipe_meta(name).factory for name, _ in self._neighbours(nlp)[1]}

    def _neighbours(self, nlp: Language) -> tuple[_Pipes, _Pipes]:
        earlier: _Pipes = []
        later: _Pipes = []
        side, disabled = earlier, nlp.disabled
        for name, pipe in nlp.components:
            if pipe is self.component:
                side = later = []
            elif name not in disabled:
                side.append((name, pipe))
        return earlier, later

    def _caller(self) -> Language | None:
        for frame in _frames():
            if frame.f_code.co_filename != _LANGUAGE_FILE:
                continue
            nlp = frame.f_locals.get("self")
            if isinstance(nlp, Language) and any(p is self.component for _, p in nlp.components):
                return nlp
        return None


def _frames() -> Iterator[FrameType]:
    frame = sys._getframe(1).f_back
    while frame is not None:
        yield frame
        frame = frame.f_back
