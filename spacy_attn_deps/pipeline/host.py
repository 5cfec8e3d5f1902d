"""The pipeline that a component is running in.

spaCy tells a component its pipeline only when it builds it, but `add_pipe(source=...)` then
shares the one object between pipelines. So we look for the `Language` that is calling.
"""

import sys
from typing import Any

from spacy.language import Language

_LANGUAGE_FILE = Language.pipe.__code__.co_filename


def calling_pipeline(component: object) -> Language | None:
    frame: Any = sys._getframe(1)
    while frame is not None:
        if frame.f_code.co_filename == _LANGUAGE_FILE:
            nlp = frame.f_locals.get("self")
            if isinstance(nlp, Language) and any(pipe is component for _, pipe in nlp.components):
                return nlp
        frame = frame.f_back
    return None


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
