"""How a user names a model."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..about import DEFAULT_MODEL
from .adapters import base_of

Model = str | os.PathLike[str] | Any


@dataclass(frozen=True)
class ModelRef:
    """source: a hub name, a folder, an adapter's folder or a live model.

    tokenizer: a name, a folder or a live tokenizer, where the source has none or another.
    label: the name to go by, where its own is taken.
    """

    source: Model = DEFAULT_MODEL
    revision: str | None = None
    tokenizer: Any = None
    trust_remote_code: bool = False
    label: str | None = None

    @classmethod
    def of(cls, model: Model) -> "ModelRef":
        return model if isinstance(model, cls) else cls(model)

    @property
    def is_live(self) -> bool:
        return not is_named(self.source)

    @property
    def name(self) -> str:
        if self.label or not self.is_live:
            return self.label or os.fspath(self.source)
        known = getattr(self.source, "name_or_path", None) or getattr(self.source, "name", None)
        return str(known or type(self.source).__name__)

    @property
    def record(self) -> dict[str, Any]:
        """What a stored result says of how the model was named."""
        return {
            "revision": self.revision,
            "tokenizer": tokenizer_name(self.tokenizer),
            "trust_remote_code": self.trust_remote_code,
        }

    @property
    def folders(self) -> list[Path]:
        """What the model is read from, which no output may destroy."""
        named = [os.fspath(item) for item in (self.source, self.tokenizer) if is_named(item)]
        bases = [base_of(name) for name in named if os.path.isdir(name)]
        return [Path(name) for name in [*named, *bases] if name and os.path.isdir(name)]


def by_name(models: Iterable[Model]) -> tuple[dict[str, ModelRef], list[str]]:
    """The distinct models by name, and each given one's name. Live namesakes are numbered."""
    refs: dict[str, ModelRef] = {}
    names = []
    for ref in map(ModelRef.of, models):
        name, number = ref.name, 1
        while (
            name in refs
            and (refs[name].is_live or ref.is_live)
            and refs[name].source is not ref.source
        ):
            name = f"{ref.name} ({(number := number + 1)})"
        refs.setdefault(name, replace(ref, label=name))
        names.append(name)
    return refs, names


def is_named(item: object) -> bool:
    return isinstance(item, str | os.PathLike)


def tokenizer_name(given: Any) -> str | None:
    if given is None or is_named(given):
        return given and os.fspath(given)
    return str(given.name_or_path or type(given).__name__)
